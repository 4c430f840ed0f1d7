"""One frame, laid on the grid."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.class_map import Thickness, map_names
from ...core.map_coding import PROBABILITY_STEPS, Layers, meanings_of
from ...core.messages import Run, Summary
from ..store.archive import Stored
from .legend import Code
from .plane import CELL, Placement, Window, scale_at
from .state import Look, State, coarse_meanings, look_table

_FRAME_CELLS = 512
"""A frame's diagonal takes at most this many cells. From higher up, or nearer the poles, it goes on a coarser level."""
_CENTRALITY_STEPS = 63
# A key is: rank (3 bits), centrality (6), code (7). A cell shows the look with the greatest.
_RANK_SHIFT, _CENTRALITY_SHIFT = 13, 7
CODE_MASK = 127
_UNSEEN_RANK, _COVER_RANK, _COARSE_RANK, _FULL_RANK = 1, 2, 3, 4

_STEP_COUNT = len(PROBABILITY_STEPS) + 1


def _by_probability() -> np.ndarray:
    """For each `Look` from the label alone, and each step of the probability of oil: the `Look` from both."""
    table = np.repeat(np.arange(256 // _STEP_COUNT + 1, dtype=np.uint8)[:, None], _STEP_COUNT, axis=1)
    table[[Look.WATER, Look.UNTRUSTED_WATER], 1:] = Look.DOUBT
    # At a slick's edge, the lowest step is that of the water in the same block, and says nothing of the oil.
    edge, likely, very_likely = Look.VERY_LIKELY_OIL, Look.LIKELY_OIL, Look.VERY_LIKELY_OIL
    table[Look.CERTAIN_OIL] = edge, likely, likely, very_likely, Look.CERTAIN_OIL
    return table.ravel()[:256]


_BY_PROBABILITY = _by_probability()


@dataclass(frozen=True, eq=False)
class Laid:
    stored: Stored
    window: Window
    looks: np.ndarray
    """A `Look` for each cell."""
    keys: np.ndarray
    """uint16: which class the cell shows, and how good a look it was. Zero outside the frame."""
    thick: np.ndarray | None
    """Where the oil is thick, if the frame tells."""
    is_coarse: bool


def laid(run: Run, stored: Stored, placement: Placement, layers: Layers | None) -> Laid:
    """From its layers if they have come, and until then from its summary."""
    summary = stored.summary
    window = Window.around(placement.corners, _level(summary, placement, run.field_of_view_deg))
    to_cells = np.linalg.solve(window.matrix, placement.matrix)

    def warped(layer: np.ndarray) -> np.ndarray:
        across, down = summary.columns / layer.shape[1], summary.rows / layer.shape[0]
        to_pixels = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
        return cv2.warpPerspective(layer, to_cells @ to_pixels, window.shape[::-1], flags=cv2.INTER_NEAREST)

    if layers is None:
        labels, meanings, key_table = warped(coarse_meanings(summary)), np.arange(256, dtype=np.uint8), _coarse_keys()
    else:
        labels, meanings = warped(layers.labels), meanings_of(map_names(run.classes), run.oil)
        key_table = _full_keys(meanings)
    centrality = warped(_CENTRALITY)
    looks, thick = cv2.LUT(labels, look_table(run, summary)[meanings]), None
    if layers and layers.oil_probability is not None:
        looks = cv2.LUT(looks * np.uint8(_STEP_COUNT) + warped(layers.oil_probability), _BY_PROBABILITY)
    if layers and layers.thickness is not None and layers.thickness.any():
        thick = warped(layers.thickness) == Thickness.THICK.value
    keys = (cv2.LUT(labels, key_table) + (centrality.astype(np.uint16) << _CENTRALITY_SHIFT)) * (centrality > 0)
    return Laid(stored, window, looks, keys, thick, layers is None)


def _level(summary: Summary, placement: Placement, field_of_view_deg: float) -> int:
    """By the height, so that it stays the same through a turn. Only a far oblique frame goes by its own size."""
    assert summary.pose
    diagonal_m = 2 * summary.pose.height_m * math.tan(math.radians(field_of_view_deg) / 2)
    size = max(diagonal_m / scale_at(placement.corners[0, 1])[0], np.ptp(placement.corners, axis=0).max() / 2)
    return max(0, math.ceil(math.log2(size / CELL / _FRAME_CELLS)))


def _centrality() -> np.ndarray:
    down, across = np.ogrid[-1:1:64j, -1:1:64j]
    return (
        (_CENTRALITY_STEPS - (_CENTRALITY_STEPS - 1) * np.hypot(down, across) / math.sqrt(2)).round().astype(np.uint8)
    )


_CENTRALITY = _centrality()


def _full_keys(meanings: np.ndarray) -> np.ndarray:
    ranks = np.where(meanings == State.NOT_OBSERVED, _COVER_RANK, _FULL_RANK)
    ranks[0] = _UNSEEN_RANK
    ranks[meanings == State.POSSIBLE_OIL] = _UNSEEN_RANK
    return ((ranks << _RANK_SHIFT) + np.arange(256) * (ranks > _UNSEEN_RANK)).astype(np.uint16)


def _coarse_keys() -> np.ndarray:
    keys = np.full(256, _UNSEEN_RANK << _RANK_SHIFT, np.uint16)
    keys[[State.CLEAN, State.OIL]] = [
        (_COARSE_RANK << _RANK_SHIFT) + code for code in (Code.CLEAN_COARSE, Code.OIL_COARSE)
    ]
    return keys
