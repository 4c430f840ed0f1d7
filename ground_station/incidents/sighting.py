"""What is known of one slick from one look or many, and how a later look adds to it."""

from collections import Counter
from typing import Any, Literal

import shapely
from msgspec import Struct
from msgspec.structs import replace
from shapely.geometry.base import BaseGeometry

from ..plane import area_m2, scale_at

PASS_S = 6.0
DRIFT_M_S = 0.2
_USUAL_RATE_HZ = 4.0
# Plain GPS, and a gimbal's or airframe's attitude.
_POSITION_ERROR_M, _ERROR_A_METRE_OF_RANGE = 3.0, 0.06

Kind = Literal["oil", "unknown"]


class Moment(Struct, frozen=True, array_like=True, order=True):
    time_s: float
    run: int
    frame: int

    def since(self, other: "Moment") -> float:
        """In seconds. Cubes from files may be played faster than they were flown, so frames count too."""
        if self.run != other.run:
            return self.time_s - other.time_s
        frames = self.frame - other.frame
        return max(abs(self.time_s - other.time_s), abs(frames) / _USUAL_RATE_HZ) * (-1 if frames < 0 else 1)


class Sighting(Struct, frozen=True, eq=False):
    kind: Kind
    realm: str
    """Keeps simulations and replays apart from real flights."""
    outline: BaseGeometry
    """On the plane; empty where the position is not known."""
    view: BaseGeometry
    """The water that was judged in the looks that the outline comes from."""
    whole: bool
    coarse: bool
    pose_error_m: float
    placed: Moment
    """When the oldest part of the outline was seen."""
    first: Moment
    last: Moment
    best: Moment
    best_worth: float
    pixels: dict[str, float]
    """By class, summed over the looks."""
    confidence: float | None
    largest_m2: float
    largest_share: float
    """Of a frame."""
    looks: int = 1
    stitched: bool = False
    """Whether the outline comes from several looks, each with its own error of pose."""
    clean_looks: int = 0
    """Of the same pass, since the last look."""
    gone_s: float | None = None
    """When a later pass found the place clean."""
    may_follow: bool = False
    """Whether a little more of it might show it to be a known slick that has drifted."""
    keys: tuple[str, ...] = ()
    runs: tuple[int, ...] = ()

    @property
    def metres(self) -> float:
        """In a unit of the plane, here."""
        return scale_at(self.outline.bounds[1])[0]


def pose_error_m(range_m: float) -> float:
    return _POSITION_ERROR_M + _ERROR_A_METRE_OF_RANGE * range_m


def as_stored(shape: BaseGeometry) -> bytes:
    return shapely.to_wkb(shape)


def from_stored(_: type, stored: bytes) -> Any:
    return shapely.from_wkb(stored)


def lies_within(outline: BaseGeometry, view: BaseGeometry, margin: float) -> bool:
    return view.contains(outline.point_on_surface()) and view.boundary.distance(outline) > margin


def _tally(first: Sighting, second: Sighting) -> dict[str, Any]:
    weights = [0 if s.confidence is None else sum(s.pixels.values()) for s in (first, second)]
    confidence = sum(weight * (s.confidence or 0) for weight, s in zip(weights, (first, second)))
    best, pixels = max(first, second, key=lambda s: s.best_worth), Counter(first.pixels)
    pixels.update(second.pixels)
    return {
        "first": min(first.first, second.first),
        "last": max(first.last, second.last),
        "best": best.best,
        "best_worth": best.best_worth,
        "pixels": dict(pixels),
        "confidence": confidence / sum(weights) if any(weights) else None,
        "largest_m2": max(first.largest_m2, second.largest_m2),
        "largest_share": max(first.largest_share, second.largest_share),
        "keys": first.keys + second.keys,
        "runs": tuple(sorted({*first.runs, *second.runs})),
        "clean_looks": 0,
        "gone_s": None,
        "may_follow": False,
    }


def _joined(first: BaseGeometry, second: BaseGeometry) -> BaseGeometry:
    """Without the slivers and the growth in points that many unions leave."""
    return first.union(second).buffer(0.02, join_style="mitre").buffer(-0.02, join_style="mitre").simplify(0.02)


def beside(first: Sighting, second: Sighting) -> Sighting:
    """Two parts of one slick."""
    outline = _joined(first.outline, second.outline)
    parts = {"whole": first.whole and second.whole, "placed": min(first.placed, second.placed)}
    tally = _tally(first, second) | {"looks": max(first.looks, second.looks)}
    return replace(first, outline=outline, view=first.view.union(second.view), **parts, **tally)


def followed_by(earlier: Sighting, later: Sighting) -> Sighting:
    tally = _tally(earlier, later) | {"looks": earlier.looks + later.looks}
    if later.outline.is_empty:
        return replace(later, **tally)
    shaped = _shaped(earlier, later)
    tally["largest_m2"] = max(tally["largest_m2"], area_m2(shaped.outline))
    return replace(shaped, **tally)


def _shaped(earlier: Sighting, later: Sighting) -> Sighting:
    """The latest pass says how it lies, and earlier ones only what that pass did not see."""
    old, new = earlier.outline, later.outline
    same_pass = later.first.since(earlier.last) <= PASS_S
    both_views = earlier.view.union(later.view).simplify(0.1)
    view = both_views if same_pass else later.view
    if earlier.whole and later.whole and later.last.since(earlier.placed) <= PASS_S:
        return replace(max(earlier, later, key=lambda s: (not s.coarse, not s.stitched, s.outline.area)), view=view)
    if earlier.whole and same_pass and later.stitched and not earlier.stitched and new.area <= 2 * old.area:
        return replace(earlier, view=view)
    rest = old.difference(later.view)
    if later.whole and rest.area <= 2.5 * new.area:
        return replace(later, view=view)
    if earlier.whole and not later.whole and new.area <= 1.1 * old.area:
        unmoved = not same_pass and old.intersection(later.view).symmetric_difference(new).area < 0.2 * new.area
        return replace(earlier, view=both_views, placed=later.placed if unmoved else earlier.placed)
    outline = _joined(new, rest)
    placed = earlier.placed if rest.area > 0.1 * outline.area else later.placed
    whole = lies_within(outline, both_views, 0.3)
    return replace(later, outline=outline, view=both_views, whole=whole, placed=placed, stitched=True)
