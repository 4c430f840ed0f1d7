"""What the grid hands on: the regions that each section of a pass shows, and the water that it judged."""

from typing import Any, Literal

import msgspec
import shapely
from msgspec import Struct
from msgspec.structs import replace
from shapely.geometry.base import BaseGeometry

from .plane import area_m2, beside, scale_at
from .shapes import difference

Kind = Literal["oil", "possible"]
NOWHERE = shapely.Polygon()
_EDGE_M = 1.0
"""A region that comes this near to water that was not judged may go on into it."""
_BROKEN_FILL, _BROKEN_EDGE_M = 0.7, 2.5
"""Oil that fills less of its outline is broken, and its next piece may lie further off."""
_OVERHANG_M2 = 0.3
"""So little unjudged water beside a region hides nothing."""
_CORNERS_TOUCHED = 3
"""A region that touches so many corners of the water judged overhangs it by more."""


class Extent(Struct, frozen=True):
    """Where a slick lies. Shapes are on the plane, and empty where the position is not known."""

    outline: BaseGeometry
    view: BaseGeometry
    """The water that was judged in the looks that the outline comes from."""
    whole: bool
    """Whether all of its edge was seen."""
    fill: float
    """The share of the outline that is oil."""
    thick_share: float | None
    """Of the oil. None where the aircraft does not tell."""
    error_m: float
    placed_s: float
    """When the oldest part of the outline was seen, on the run's clock."""
    blur_m: float = 0.0
    """How far the outline may lie from the oil, where it has been simplified."""

    @property
    def area_m2(self) -> float:
        return self.fill * area_m2(self.outline)

    @property
    def metres(self) -> float:
        """In a unit of the plane, here."""
        return scale_at(self.outline.bounds[1])[0]

    def gap_m(self, other: "Extent") -> float:
        apart_m = self.outline.distance(beside(other.outline, self.outline.bounds[0])) * self.metres
        return max(apart_m - self.blur_m - other.blur_m, 0)

    def beside(self, other: "Extent") -> "Extent":
        """On the other's side of the antimeridian."""
        x = other.outline.bounds[0]
        return replace(self, outline=beside(self.outline, x), view=beside(self.view, x))

    def with_wholeness(self) -> "Extent":
        margin = (_BROKEN_EDGE_M if self.fill < _BROKEN_FILL else _EDGE_M) / self.metres
        corners = shapely.points(shapely.get_coordinates(self.view))
        shapely.prepare(self.outline)
        # Most slicks that run out of view show it at once, and the full test is costly for a ragged one.
        if shapely.dwithin(self.outline, corners, margin / 4).sum() >= _CORNERS_TOUCHED:
            return replace(self, whole=False)
        overhang = difference(self.outline.buffer(margin, quad_segs=2), self.view)
        return replace(self, whole=area_m2(overhang) < _OVERHANG_M2)


class Support(Struct, frozen=True):
    """The looks behind a region. Times are on the run's clock."""

    looks: int
    first_s: float
    last_s: float
    last_time_s: float
    """The UTC of the last look."""
    best: tuple[float, int]
    """The worth of the best look, and its frame."""
    pixels: dict[str, float]
    """Oil by class, summed over the looks."""
    confidence: float | None
    largest_share: float
    """Of a frame."""
    below: tuple[float, float, float] | None = None
    """For frames with a position that could not be placed: the aircraft's latitude, longitude and height."""

    def plus(self, other: "Support") -> "Support":
        latest, both = max(self, other, key=lambda support: support.last_s), (self, other)
        weights = [0 if support.confidence is None else sum(support.pixels.values()) for support in both]
        confidence = sum(weight * (support.confidence or 0) for weight, support in zip(weights, both))
        at_once = self.first_s <= other.last_s and other.first_s <= self.last_s
        return replace(
            latest,
            looks=max(self.looks, other.looks) if at_once else self.looks + other.looks,
            first_s=min(self.first_s, other.first_s),
            best=max(self.best, other.best),
            pixels={name: self.pixels.get(name, 0) + other.pixels.get(name, 0) for name in self.pixels | other.pixels},
            confidence=confidence / sum(weights) if any(weights) else None,
            largest_share=max(self.largest_share, other.largest_share),
        )


class Detection(Struct, frozen=True):
    kind: Kind
    extent: Extent
    support: Support
    in_doubt: bool = False
    """Whether it may yet turn out to move with the camera."""


class Survey(Struct, frozen=True):
    """One section, or one frame that has no place."""

    first_s: float
    first_time_s: float
    """When it began, on the run's clock and in UTC."""
    detections: list[Detection]
    clean: BaseGeometry
    error_m: float = 0.0


def packed(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=shapely.to_wkb)


def unpacked(data: bytes, kind: Any) -> Any:
    return msgspec.msgpack.decode(data, type=kind, dec_hook=lambda _, shape: shapely.from_wkb(shape))
