"""The incidents near a slick: those of other runs that it may be, and those that it may yet turn out to be part of."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..evidence.detection import Extent, Survey
from ..evidence.plane import to_degrees
from ..evidence.shapes import share_within
from ..store.archive import Archive
from ..store.flights import realm_of
from .association import CLEARED_SHARE, FOUND_AGAIN_S, MAX_DRIFT_S, MEMORY_S, gate_m, link_cost
from .incident import ALERTED, Evidence
from .register import Finding, Register
from .track import Track

PIECE_REACH_M = 40.0
"""Two slicks that both run out of view within this distance may meet in the water between them."""


@dataclass(frozen=True)
class Neighbour:
    finding: Finding
    extent: Extent
    seconds: float
    """From its last look to the slick's first. It is negative if their looks overlap in time."""


class Neighbours:
    def __init__(self, register: Register, archive: Archive, clock: Callable[[], float]) -> None:
        self._register, self._archive, self._clock = register, archive, clock

    def _near(self, run: int, extent: Extent, first_s: float, reach_m: float) -> Iterator[Neighbour]:
        """Seen within the hour by the aircraft's clock and by the ground's, since either may be wrong."""
        west, south, east, north = extent.outline.bounds
        lon, lat = to_degrees(((west + east) / 2, (south + north) / 2))[0].tolist()
        reach_m += math.hypot(east - west, north - south) / 2 * extent.metres
        realm = realm_of(self._archive.run(run))
        for finding in self._register.near(lat, lon, reach_m, self._clock() - MEMORY_S):
            seen = finding.incident.seen
            apart_s = max(first_s - seen.last_seen_s, seen.first_seen_s - first_s)
            if seen.oil_class and apart_s <= MEMORY_S and realm_of(self._archive.run(finding.run)) == realm:
                yield Neighbour(finding, seen.extent(extent.error_m), first_s - seen.last_seen_s)

    def same_slick(self, run: int, track: Track, seen: Evidence, *, overlapping: bool) -> list[Finding]:
        """Of other runs, the likeliest first: those that it overlaps, or all that the gate lets in."""
        extent, costs = track.extent, []
        reach_m = 0 if overlapping else gate_m(extent.error_m, MAX_DRIFT_S)
        for other in self._near(run, extent, seen.first_seen_s, reach_m):
            finding = other.finding
            gone_s = finding.incident.seen.no_longer_seen_s or finding.cleared_s
            if (finding.run == run and finding.anchors) or (gone_s and seen.first_seen_s - gone_s > FOUND_AGAIN_S):
                continue
            vacated = other.seconds > 0 and bool(gone_s or share_within(other.extent.outline, extent.view) > 0.5)
            cost = link_cost(other.extent, extent, other.seconds, vacated)
            if cost is not None and (cost < 1 or not overlapping):
                costs.append((cost, finding))
        return [finding for _, finding in sorted(costs, key=lambda pair: pair[0])]

    def may_be_known(self, finding: Finding, track: Track) -> bool:
        """Whether a few more seconds may show it to be part of a slick that has alerted, or one that has drifted."""
        extent, seen = track.extent, finding.incident.seen
        for other in self._near(finding.run, extent, seen.first_seen_s, 2 * PIECE_REACH_M):
            incident = other.finding.incident
            if incident.state in ALERTED and incident.id != finding.incident.id:
                reach_m = gate_m(extent.error_m, other.seconds) if other.seconds > 0 else 0
                reach_m = max(reach_m, 0 if extent.whole or other.extent.whole else PIECE_REACH_M)
                if extent.gap_m(other.extent) <= reach_m:
                    return True
        return False

    def cleared_by(self, run: int, survey: Survey) -> Iterator[Finding]:
        """Those of other runs whose place a survey saw clean."""
        water = Extent(survey.clean, survey.clean, False, 1.0, None, survey.error_m, survey.first_s)
        for other in self._near(run, water, survey.first_time_s, 0):
            finding = other.finding
            is_open = not (finding.cleared_s or finding.incident.seen.no_longer_seen_s)
            if finding.run != run and other.seconds > 0 and is_open:
                place = other.extent.outline.buffer(survey.error_m / water.metres, quad_segs=2)
                if share_within(place, survey.clean) >= CLEARED_SHARE:
                    yield finding
