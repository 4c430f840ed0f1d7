"""What a flight looked at, and what it missed."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ...core.named_json import to_json
from ...core.readiness import MIN_JUDGED_SHARE, distrust
from ..evidence.plane import placement_of
from ..evidence.state import State
from ..records import Records
from ..store.archive import Stored
from ..store.flights import Flight, Leg

_LONGEST_INTERVAL_S = 5.0
"""A longer time between two frames is a gap."""
_ONE_SPELL_S = 3.0


@dataclass
class Gap:
    cause: str
    first_s: float
    last_s: float | None
    """None where it has no known end."""
    frames: int


@dataclass
class Coverage:
    area_m2: Counter[str] = field(default_factory=Counter)
    """By the map's legend."""
    state_m2: Counter[State] = field(default_factory=Counter)
    frames: int = 0
    coarse_frames: int = 0
    ground_clock: bool = False
    """Whether the aircraft lacked the time for some frame."""
    gaps: list[Gap] = field(default_factory=list)
    references: dict[str, None] = field(default_factory=dict)
    sha256: str = ""
    """Of each summary and then its map, in order."""

    def add_gap(self, cause: str, first_s: float, last_s: float | None, frames: int) -> None:
        """Spells of one cause that are a few seconds apart are one."""
        recent = (gap for gap in self.gaps[:-4:-1] if first_s - (gap.last_s or first_s) < _ONE_SPELL_S)
        if known := next((gap for gap in recent if gap.cause == cause), None):
            known.last_s, known.frames = last_s, known.frames + frames
        else:
            self.gaps.append(Gap(cause, first_s, last_s, frames))


def coverage_of(records: Records, flight: Flight) -> Coverage:
    found, digest, mosaic, last_s = Coverage(), hashlib.sha256(), records.mosaic(flight), None
    for window, drawn in mosaic.tiles():
        areas_m2 = (np.bincount(drawn.ravel()) * window.cell_area_m2).tolist()
        for name, state, area_m2 in zip(mosaic.legend.names, mosaic.legend.states, areas_m2):
            found.area_m2[name] += area_m2
            found.state_m2[State(state)] += area_m2
    for leg in flight.legs:
        expected = 0
        for stored in records.archive.every_frame(leg.number):
            summary, time_s = stored.summary, leg.epoch_s + stored.summary.elapsed_s
            if missing := summary.frame - expected:
                found.add_gap("results have not come down", last_s or time_s, time_s, missing)
            elif last_s and time_s - last_s > _LONGEST_INTERVAL_S:
                found.add_gap("no frame was taken", last_s, time_s, 0)
            if cause := _shortcoming(leg, stored):
                found.add_gap(cause, time_s, time_s, 1)
            digest.update(to_json(summary) + (records.archive.packed_map(leg.number, summary.frame) or b""))
            found.frames, found.coarse_frames = found.frames + 1, found.coarse_frames + (not stored.has_map)
            found.ground_clock |= summary.time_s is None
            found.references |= dict.fromkeys(filter(None, [summary.references]))
            expected, last_s = summary.frame + 1, time_s
        if leg.frames_made > expected:
            found.add_gap("results have not come down", leg.last_s, None, leg.frames_made - expected)
    if not flight.legs[-1].finished:
        cause = "the aircraft has not said that its flight has ended, so later results may not have come down"
        found.add_gap(cause, flight.last_s, None, 0)
    found.sha256 = digest.hexdigest()
    return found


def _shortcoming(leg: Leg, stored: Stored) -> str | None:
    summary = stored.summary
    if sum(summary.pixels[1:-1]) < MIN_JUDGED_SHARE * sum(summary.pixels):
        return "most of the frame could not be judged"
    if placement_of(summary, leg.run.field_of_view_deg) is None:
        return "no usable position, so not on the map"
    reason = distrust(leg.run, summary)
    return reason and f"no water can be called clean, because {reason}"
