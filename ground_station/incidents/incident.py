"""An incident: what was seen of a slick, and what has been decided about it."""

import math
from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Literal

import msgspec
import numpy as np
import shapely
from msgspec.structs import replace
from shapely.geometry.base import BaseGeometry

from ...core.messages import Run
from ..evidence.detection import NOWHERE, Extent
from ..evidence.plane import area_m2, beside, to_degrees, to_plane
from ..evidence.shapes import solid, union
from .association import DRIFT_M_S, MAX_DRIFT_S
from .track import Track, bounded

State = Literal["review", "doubtful", "withdrawn", "muted", "probable", "confirmed", "dismissed", "merged"]
ALERTED: tuple[State, ...] = ("confirmed", "probable", "dismissed")
"""When incidents turn out to be one, the first of these lives on, so that a merge never hides a live one."""
SURE_OF_TYPE = 0.6
_UNPLACED_ERROR_M = 50.0
"""Around the aircraft, for oil in a frame that could not be placed. Its height is added."""

BONN_CODES = {
    1: ("sheen", 0.04, 0.3),
    2: ("rainbow", 0.3, 5.0),
    3: ("metallic", 5.0, 50.0),
    4: ("discontinuous true colour", 50.0, 200.0),
    5: ("continuous true colour", 200.0, None),
}
"""The Bonn Agreement Oil Appearance Code: a name, and thickness in um from and to."""


class Evidence(msgspec.Struct, frozen=True):
    oil_class: str | None
    """None for a patch of possible oil."""
    confidence: float | None
    """That the type is right."""
    outline: str
    """Well-known text, in degrees; empty where the frames could not be placed."""
    lat: float | None
    lon: float | None
    error_radius_m: float | None
    area_m2: float | None
    whole: bool
    """Whether all of its edge was seen. If not, it may be larger."""
    largest_m2: float
    largest_share: float
    looks: int
    first_seen_s: float
    last_seen_s: float
    no_longer_seen_s: float | None
    best_frame: tuple[int, int]
    runs: tuple[int, ...]
    simulated: bool
    replay: bool
    thick_m2: float | None = None
    """Of the area, what a skimmer can collect. None where the aircraft does not tell."""

    @property
    def shape(self) -> BaseGeometry | None:
        return _parsed(self.outline) if self.outline else None

    @property
    def sure_class(self) -> str | None:
        return self.oil_class if (self.confidence or 0) >= SURE_OF_TYPE else None

    def extent(self, error_m: float = 0) -> Extent:
        """On the plane. Only what has an outline has one."""
        outline = _on_plane(self.outline)
        return Extent(outline, NOWHERE, self.whole, (self.area_m2 or 0) / area_m2(outline), None, error_m, 0)


@lru_cache(1024)
def _parsed(outline: str) -> BaseGeometry:
    return shapely.from_wkt(outline)


@lru_cache(1024)
def _on_plane(outline: str) -> BaseGeometry:
    return solid(shapely.transform(_parsed(outline), to_plane))


class Incident(msgspec.Struct, frozen=True):
    id: int
    state: State
    seen: Evidence
    told: Evidence | None = None
    """As it was at the last alert or decision."""
    bonn_code: int | None = None
    merged_into: int | None = None
    announced: Evidence | None = None
    """As it was in the last alert or update."""
    alert_reason: str = ""
    """Why it last alerted again, if it has."""

    @property
    def volume_l(self) -> tuple[float, float | None] | None:
        """The least and the most. A micrometre on 1,000 square metres is a litre."""
        if self.bonn_code is None or (area := self.seen.area_m2) is None:
            return None
        _, thin, thick = BONN_CODES[self.bonn_code]
        return area * thin / 1000, thick and area * thick / 1000

    @property
    def precedence(self) -> tuple[int, int]:
        return (*ALERTED, self.state).index(self.state), self.id


def evidence_of(track: Track, number: int, run: Run) -> Evidence:
    """`number` is the run's."""
    extent, support = track.extent, track.support
    pixels = support.pixels
    oil_class = max(sorted(pixels), key=pixels.__getitem__) if pixels else None
    agreement = pixels[oil_class] / sum(pixels.values()) if oil_class else 0
    lat, lon, height_m = support.below or (None, None, None)
    seen = Evidence(
        oil_class=oil_class,
        confidence=support.confidence and round(support.confidence * agreement, 2),
        outline="",
        lat=lat,
        lon=lon,
        error_radius_m=None if height_m is None else round(_UNPLACED_ERROR_M + abs(height_m)),
        area_m2=None,
        whole=extent.whole,
        largest_m2=round(track.largest_m2, 2),
        largest_share=round(support.largest_share, 5),
        looks=support.looks,
        first_seen_s=support.last_time_s - (support.last_s - support.first_s),
        last_seen_s=support.last_time_s,
        no_longer_seen_s=track.gone and track.gone[1],
        best_frame=(number, support.best[1]),
        runs=(number,),
        simulated=run.simulated,
        replay=run.is_replay,
    )
    if not track.is_placed:
        return seen
    drifted_m = DRIFT_M_S * min(max(support.last_s - extent.placed_s, 0), MAX_DRIFT_S)
    unseen_m = 0 if extent.whole else math.sqrt(extent.area_m2 / math.pi)
    thick_m2 = None if extent.thick_share is None else round(extent.thick_share * extent.area_m2, 2)
    seen = replace(seen, error_radius_m=round(extent.error_m + unseen_m + drifted_m, 1), thick_m2=thick_m2)
    return _outlined(seen, extent.outline, extent.area_m2)


def _outlined(seen: Evidence, outline: BaseGeometry, oil_m2: float) -> Evidence:
    lon, lat = to_degrees(np.array(outline.centroid.coords))[0].tolist()
    lon = math.remainder(lon, 360)
    # A buffer mends any ring that the change of units has made cross itself.
    in_degrees = beside(shapely.transform(outline, to_degrees), lon, 360).buffer(0)
    text = shapely.to_wkt(shapely.set_precision(in_degrees, 1e-9), 9)
    return replace(seen, outline=text, lat=round(lat, 8), lon=round(lon, 8), area_m2=round(oil_m2, 2))


@lru_cache(1024)
def combined(parts: Sequence[Evidence]) -> Evidence:
    """What several runs, or several pieces, say of one incident."""
    return reduce(_with_later, sorted(dict.fromkeys(parts), key=lambda seen: (seen.last_seen_s, seen.runs)))


def _with_later(old: Evidence, new: Evidence) -> Evidence:
    shaped, one_run = new, old.runs[-1:] == new.runs
    if old.outline and not new.outline:
        shaped = old
    elif old.outline and not old.no_longer_seen_s and (one_run or not new.whole):
        is_grazed = old.whole and not one_run and (new.area_m2 or 0) <= (old.area_m2 or 0)
        shaped = old if is_grazed else _with_both_outlines(old, new)
    typed = max(old, new, key=lambda seen: (seen.oil_class is not None, seen.largest_m2))
    return replace(
        shaped,
        oil_class=typed.oil_class,
        confidence=typed.confidence,
        best_frame=typed.best_frame,
        largest_m2=max(old.largest_m2, new.largest_m2, shaped.area_m2 or 0),
        largest_share=max(old.largest_share, new.largest_share),
        looks=old.looks + new.looks,
        first_seen_s=min(old.first_seen_s, new.first_seen_s),
        last_seen_s=new.last_seen_s,
        no_longer_seen_s=new.no_longer_seen_s,
        runs=(*(run for run in old.runs if run not in new.runs), *new.runs),
    )


def _with_both_outlines(old: Evidence, new: Evidence) -> Evidence:
    later = new.extent()
    earlier = old.extent().beside(later)
    outline = union(earlier.outline, later.outline)
    oil_m2 = (earlier.area_m2 + later.area_m2) * outline.area / (earlier.outline.area + later.outline.area)
    error_m = max(old.error_radius_m or 0, new.error_radius_m or 0)
    thick_m2 = max((seen.thick_m2 for seen in (old, new) if seen.thick_m2 is not None), default=None)
    both = replace(new, whole=old.whole and new.whole, error_radius_m=error_m, thick_m2=thick_m2)
    return _outlined(both, bounded(outline, 0.05)[0], oil_m2)
