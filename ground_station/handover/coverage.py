"""What a flight looked at, and what it missed."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ...core.named_json import to_json
from ..flights import Flight
from ..mosaic import NOT_FLOWN, cell_area_m2, legend_of
from ..plane import placement_of
from ..records import Records

MIN_JUDGED_SHARE = 0.5


@dataclass
class Gap:
    cause: str
    first_s: float
    last_s: float
    frames: int


@dataclass
class Coverage:
    area_m2: Counter[str] = field(default_factory=Counter)
    """By what the latest pass found."""
    frames: int = 0
    coarse_frames: int = 0
    ground_clock: bool = False
    """Whether the aircraft lacked the time for some frame."""
    gaps: list[Gap] = field(default_factory=list)
    references: dict[str, None] = field(default_factory=dict)
    sha256: str = ""
    """Of each summary and then its map, in order."""

    def add_gap(self, cause: str, first_s: float, last_s: float, frames: int) -> None:
        """Spells of one cause that are a few seconds apart are one."""
        known = next((gap for gap in self.gaps[:-4:-1] if gap.cause == cause and first_s - gap.last_s < 3), None)
        if known:
            known.last_s, known.frames = last_s, known.frames + frames
        else:
            self.gaps.append(Gap(cause, first_s, last_s, frames))


def coverage_of(records: Records, flight: Flight) -> Coverage:
    found, digest, names, last_s = Coverage(), hashlib.sha256(), list(legend_of(flight)), None
    for tile in records.mosaic.tiles(flight.runs):
        counts = np.bincount(records.mosaic.labels(flight, tile).ravel(), minlength=NOT_FLOWN)
        found.area_m2.update(dict(zip(names, (counts * cell_area_m2(tile)).tolist())))
    for leg in flight.legs:
        expected = 0
        for stored in records.archive.every_frame(leg.number):
            summary, time_s = stored.summary, stored.time_s
            if missing := summary.frame - expected:
                found.add_gap("results have not come down", last_s or time_s, time_s, missing)
            elif last_s and time_s - last_s > 5:
                found.add_gap("no frame was taken", last_s, time_s, 0)
            if sum(summary.pixels[1:-1]) < MIN_JUDGED_SHARE * sum(summary.pixels):
                found.add_gap("most of the frame could not be judged", time_s, time_s, 1)
            elif placement_of(summary, leg.run.field_of_view_deg) is None:
                found.add_gap("position unknown, so not on the map", time_s, time_s, 1)
            digest.update(to_json(summary) + (records.archive.packed_map(leg.number, summary.frame) or b""))
            found.frames, found.coarse_frames = found.frames + 1, found.coarse_frames + (not stored.has_map)
            found.ground_clock |= summary.time_s is None
            found.references |= dict.fromkeys(filter(None, [summary.references]))
            expected, last_s = summary.frame + 1, time_s
    found.sha256 = digest.hexdigest()
    return found
