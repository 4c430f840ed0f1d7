"""What one look says of a cell, what several add up to, and the one function that gives a cell its state."""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from ...core.class_map import map_names
from ...core.map_coding import Coarse, unpack_coarse
from ...core.messages import Run, Summary
from ...core.readiness import distrust

State = Coarse
"""The four states of a place are those of the coarse map: not observed, clean, oil and possible oil."""


class Look(IntEnum):
    NOTHING = 0
    """Out of the frame, unseen, or covered by a hull, foam or the like."""
    DOUBT = 1
    WATER = 2
    UNTRUSTED_WATER = 3
    """It counts against oil like any water, but cannot make a place clean."""
    LIKELY_OIL = 4
    VERY_LIKELY_OIL = 5
    CERTAIN_OIL = 6


_LOG_ODDS = {
    Look.WATER: -1.5,
    Look.UNTRUSTED_WATER: -1.5,
    Look.LIKELY_OIL: 1.0,
    Look.VERY_LIKELY_OIL: 2.0,
    Look.CERTAIN_OIL: 3.0,
}
"""Water counts half as much as oil, because a classifier misses a film more often than it invents one."""
_UNITS = 2
"""Log-odds are summed in halves. Whole numbers give the same sum in any order."""
INDEPENDENT_LOOKS = 4
"""Looks a fraction of a second apart share their errors, so a pass counts as no more than this many."""
OIL_LOG_ODDS = 1.0
POSSIBLE_SHARE = 0.4
"""Of a cell's looks, those with oil or doubt. A reflection that moves with the camera seldom covers a place so long."""

_COUNTS = np.zeros((5, 256), np.int16)
"""What each `Look` adds to each field of a `Tally`."""
_COUNTS[0, list(_LOG_ODDS)] = [_UNITS * log_odds for log_odds in _LOG_ODDS.values()]
_COUNTS[1, Look.DOUBT :] = 1
_COUNTS[2, Look.LIKELY_OIL :] = 1
_COUNTS[3, Look.DOUBT] = 1
_COUNTS[4, Look.WATER] = 1
TALLY_FIELDS = len(_COUNTS)


@dataclass(frozen=True, eq=False)
class Tally:
    """Sums over the looks of one pass, for each cell."""

    log_odds: np.ndarray
    looks: np.ndarray
    oil: np.ndarray
    doubt: np.ndarray
    trusted_water: np.ndarray


def counts_of(looks: np.ndarray) -> list[np.ndarray]:
    """The fields of one frame's `Tally`."""
    return [cv2.LUT(looks, table) for table in _COUNTS]


def state_of(tally: Tally) -> np.ndarray:
    """A `State` for each cell. The status bar, the map, the incidents and the hand-over all come from this."""
    state = np.full(tally.looks.shape, State.NOT_OBSERVED, np.uint8)
    state[tally.trusted_water > 0] = State.CLEAN
    suspect = tally.oil + tally.doubt
    state[(suspect > 0) & (suspect >= np.float32(POSSIBLE_SHARE) * tally.looks)] = State.POSSIBLE_OIL
    needed = np.float32(OIL_LOG_ODDS * _UNITS / INDEPENDENT_LOOKS) * np.maximum(tally.looks, INDEPENDENT_LOOKS)
    state[tally.log_odds >= needed] = State.OIL
    return state


def look_table(run: Run, summary: Summary) -> np.ndarray:
    """The `Look` for what a label means, given the frame's readiness."""
    table = np.zeros(256, np.uint8)
    table[State.CLEAN] = Look.UNTRUSTED_WATER if distrust(run, summary) else Look.WATER
    table[State.OIL], table[State.POSSIBLE_OIL] = Look.CERTAIN_OIL, Look.DOUBT
    return table


def coarse_meanings(summary: Summary) -> np.ndarray:
    """A cell of the coarse map may stand for a speck of noise. The summary says whether it does."""
    meanings = unpack_coarse(summary.coarse)
    if not summary.shows_oil:
        meanings[meanings == State.OIL] = State.POSSIBLE_OIL
    return meanings


def frame_states(run: Run, summary: Summary) -> np.ndarray:
    """What one frame shows by itself, on its coarse map."""
    return state_of(Tally(*counts_of(cv2.LUT(coarse_meanings(summary), look_table(run, summary)))))


def oil_pixels(run: Run, summary: Summary) -> dict[str, int]:
    return {name: count for name, count in zip(map_names(run.classes), summary.pixels) if name in run.oil}
