"""Register each frame with those before it, so that an error of pose does not smear a small slick over the water.

The oil in a frame is matched with the oil of the last few seconds, by cross-correlation on the water's plane. The
search reaches only as far as the poses jump about, so a reflection that moves with the camera finds no match.
"""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.class_map import map_names
from ..core.map_coding import Coarse, meanings_of, unpack_layers
from ..core.messages import Run
from ..core.pose import Pose, footprint_area_m2, image_to_water, offset_m, pose_error_m
from .observation import Observation

_SIDE = 192
"""Cells along each side of the square that a frame is drawn on. Its diagonal fits, at about 20 cm a cell from 60 m."""
_MEMORY_S = 2.5
"""Earlier oil fades, and an old shift is given up, with this time constant."""
_SLIP_M_S = 0.6
"""How fast drift and a slowly changing error of position can move a slick. An aircraft flies several times faster."""
_JUMPS_KEPT = 12
_MIN_AGREEMENT_CELLS, _MIN_AGREEMENT_SHARE = 6.0, 0.4
"""A shift must lay this much oil on oil: in cells, and as a share of the most that any shift does."""
_WORTHWHILE = 0.75
"""It must also cut the mismatch to this share. A smaller gain is noise, and would let a wide slick creep."""
_MAX_TILT_DEG = 30.0


@dataclass(frozen=True, eq=False)
class _Memory:
    """What the frames so far have shown, on a square of water."""

    centre_m: np.ndarray
    cell_m: float
    oil: np.ndarray
    clean: np.ndarray

    def around(self, centre_m: np.ndarray, cell_m: float, side: int, weight: float) -> list[np.ndarray]:
        """Both layers on another square, faded."""
        scale = cell_m / self.cell_m
        corner = (centre_m - self.centre_m) / self.cell_m + (_SIDE - 1) / 2 - scale * (side - 1) / 2
        matrix, flags = np.column_stack([scale * np.eye(2), corner]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return [cv2.warpAffine(layer, matrix, (side, side), flags=flags) * weight for layer in (self.oil, self.clean)]


class Registration:
    """Takes a run's frames in order. Places are metres east and north of its first pose."""

    def __init__(self, run: Run) -> None:
        self._run, self._meanings = run, meanings_of(map_names(run.classes), run.oil)
        self._origin: Pose | None = None
        self._centres: deque[tuple[float, np.ndarray]] = deque(maxlen=2)
        self._jumps_m: deque[float] = deque(maxlen=_JUMPS_KEPT)
        self._memory: _Memory | None = None
        self._matched_s, self._shift_m = -math.inf, np.zeros(2)

    def shift_m(self, observation: Observation) -> tuple[float, float] | None:
        """What to add to the frame's position, east and north. None where it needs nothing."""
        summary, view_deg = observation.summary, self._run.field_of_view_deg
        pose, shape = summary.pose, (summary.rows, summary.columns)
        if pose is None or max(abs(pose.pitch_deg), abs(pose.roll_deg)) > _MAX_TILT_DEG:
            return None
        if not footprint_area_m2(pose, shape, view_deg):
            return None
        self._origin = self._origin or pose
        to_water = image_to_water(pose, shape, view_deg)
        middle = to_water @ ((summary.columns - 1) / 2, (summary.rows - 1) / 2, 1)
        aside_m = middle[:2] / middle[2]
        centre_m = offset_m(self._origin, pose) + aside_m
        self._note_jump(summary.elapsed_s, centre_m)
        since_s = max(summary.elapsed_s - self._matched_s, 0)
        if summary.shows_oil:
            cell_m = 2 * pose.height_m * math.tan(math.radians(view_deg) / 2) / _SIDE
            to_cells = np.vstack([np.column_stack([np.eye(2) / cell_m, (_SIDE - 1) / 2 - aside_m / cell_m]), (0, 0, 1)])
            labels = unpack_layers(observation.packed_map, *shape, len(summary.pixels)).labels
            drawn = cv2.warpPerspective(labels, to_cells @ to_water, (_SIDE, _SIDE), flags=cv2.INTER_NEAREST)
            self._register(cv2.LUT(drawn, self._meanings), centre_m, cell_m, since_s, 2 * pose_error_m(pose))
            self._matched_s, since_s = summary.elapsed_s, 0
        east_m, north_m = (self._shift_m * math.exp(-since_s / _MEMORY_S)).round(2).tolist()
        return (east_m, north_m) if east_m or north_m else None

    def _note_jump(self, elapsed_s: float, centre_m: np.ndarray) -> None:
        """How far a frame's centre lies from where the two before it were heading."""
        if len(self._centres) == 2:
            (first_s, first_m), (second_s, second_m) = self._centres
            if 0 < elapsed_s - second_s <= 2 * (second_s - first_s):
                expected_m = second_m + (second_m - first_m) * (elapsed_s - second_s) / (second_s - first_s)
                self._jumps_m.append(math.dist(centre_m, expected_m))
        self._centres.append((elapsed_s, centre_m))

    def _register(
        self, meaning: np.ndarray, centre_m: np.ndarray, cell_m: float, since_s: float, most_m: float
    ) -> None:
        oil, clean = ((meaning == kind.value).astype(np.float32) for kind in (Coarse.OIL, Coarse.CLEAN))
        if self._memory is None or since_s > _MEMORY_S:
            self._shift_m, self._memory = np.zeros(2), _Memory(centre_m, cell_m, oil, clean)
            return
        jitter_m = float(np.median(self._jumps_m)) if self._jumps_m else 0.0
        reach = math.ceil(min(2 * jitter_m + _SLIP_M_S * since_s, most_m) / cell_m) + 1
        old_oil, old_clean = self._memory.around(centre_m + self._shift_m, cell_m, _SIDE + 2 * reach, 1)
        agreement = cv2.matchTemplate(old_oil, oil, cv2.TM_CCORR)
        if agreement.max() >= _MIN_AGREEMENT_CELLS:
            mismatch = cv2.matchTemplate(old_clean, oil, cv2.TM_CCORR) + cv2.matchTemplate(old_oil, clean, cv2.TM_CCORR)
            shift_m = self._shift_m + _best_step(agreement, mismatch) * cell_m
            self._shift_m = shift_m if math.hypot(*shift_m) <= most_m else self._shift_m
        kept = math.exp(-since_s / _MEMORY_S)
        old_oil, old_clean = self._memory.around(centre_m + self._shift_m, cell_m, _SIDE, kept)
        gain = np.maximum(1 - old_oil - old_clean, 0)
        self._memory = _Memory(centre_m + self._shift_m, cell_m, old_oil + gain * oil, old_clean + gain * clean)


def _best_step(agreement: np.ndarray, mismatch: np.ndarray) -> np.ndarray:
    """Cells east and north of the middle: the nearest step that lays the least oil on clean water, or none."""
    reach = len(mismatch) // 2
    steps = np.arange(-reach, reach + 1)
    # Along a straight edge many steps fit alike.
    cost = (mismatch + _MIN_AGREEMENT_CELLS) * (1 + 0.2 * (steps**2 + steps[:, None] ** 2) / reach**2)
    allowed = np.where(agreement >= _MIN_AGREEMENT_SHARE * agreement.max(), cost, np.inf)
    row, column = divmod(int(allowed.argmin()), len(steps))
    step = np.array([steps[column], steps[row]])
    # At the edge of the search, the true match lies beyond it.
    is_better = np.abs(step).max() < reach and allowed[row, column] < _WORTHWHILE * allowed[reach, reach]
    return step * is_better
