"""An incident: what was seen of a slick, and what has been decided about it."""

import math
from typing import Literal

import msgspec
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ...core.pose import metres_a_degree
from ..plane import area_m2, to_degrees
from .sighting import DRIFT_M_S, Sighting

State = Literal["review", "doubtful", "withdrawn", "muted", "probable", "confirmed", "dismissed", "merged"]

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
    """None for a patch of something unknown."""
    confidence: float | None
    """That the type is right."""
    outline: str
    """Well-known text, in degrees; empty where the position is not known."""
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
    contradicted: bool
    best_frame: tuple[int, int]
    runs: tuple[int, ...]
    simulated: bool
    replay: bool

    @property
    def shape(self) -> BaseGeometry | None:
        return shapely.from_wkt(self.outline) if self.outline else None

    def gap_m(self, other: "Evidence") -> float:
        """From outline to outline. Infinite where either has no position."""
        if self.lat is None or other.lat is None:
            return math.inf
        scale = np.array(metres_a_degree(self.lat))
        return shapely.distance(
            *(shapely.transform(seen.shape, lambda points: points * scale) for seen in (self, other))
        )


class Incident(msgspec.Struct, frozen=True):
    id: int
    state: State
    seen: Evidence
    told: Evidence | None = None
    """As it was at the last alert or decision."""
    bonn_code: int | None = None
    merged_into: int | None = None

    @property
    def volume_l(self) -> tuple[float, float | None] | None:
        """The least and the most. A micrometre on 1,000 square metres is a litre."""
        if self.bonn_code is None or (area := self.seen.area_m2) is None:
            return None
        _, thin, thick = BONN_CODES[self.bonn_code]
        return area * thin / 1000, thick and area * thick / 1000


def evidence_of(s: Sighting, simulated: bool) -> Evidence:
    outline, lat, lon, radius_m, area = "", None, None, None, None
    if not s.outline.is_empty:
        area = round(area_m2(s.outline), 2)
        lon, lat = to_degrees(np.array(s.outline.centroid.coords))[0].tolist()
        lat, lon = round(lat, 8), round(math.remainder(lon, 360), 8)
        unseen_m = 0 if s.whole else math.sqrt(area / math.pi)
        radius_m = round(s.pose_error_m + unseen_m + DRIFT_M_S * max(s.last.since(s.placed), 0), 1)
        # A buffer leaves only polygons, whatever lines a union has added.
        outline = shapely.to_wkt(
            shapely.set_precision(shapely.transform(s.outline.buffer(0), to_degrees).buffer(0), 1e-9), 9
        )
    oil_class = max(sorted(s.pixels), key=s.pixels.__getitem__) if s.kind == "oil" else None
    agreement = s.pixels[oil_class] / sum(s.pixels.values()) if oil_class else 0
    return Evidence(
        oil_class, s.confidence and round(s.confidence * agreement, 2), outline, lat, lon, radius_m, area, s.whole,
        round(s.largest_m2, 2), round(s.largest_share, 5), s.looks, s.first.time_s, s.last.time_s, s.gone_s,
        s.clean_looks >= 2 + s.looks, (s.best.run, s.best.frame), s.runs, simulated, s.realm.startswith("replay"),
    )  # fmt: skip
