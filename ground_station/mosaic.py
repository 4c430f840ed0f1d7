"""Each run's class maps on the water, in tiles. The order in which frames come makes no difference.

A tile has two layers of keys, and painting keeps the greater. The first has the full maps: judged before
unjudged, then the latest pass and its most central look. The second has coarse maps whose full one is yet to come.
"""

import math
from collections.abc import Iterable
from functools import lru_cache

import cv2
import numpy as np

from ..core.class_map import Colour, map_names, palette
from ..core.cube_coding import squeezed, unsqueeze
from ..core.map_coding import unpack_coarse
from ..core.messages import Run
from ..core.pose import EARTH_RADIUS_M
from .archive import Stored
from .database import Database
from .flights import Flight
from .plane import Placement, scale_at

TILE = 256
CELL = math.tau * EARTH_RADIUS_M / 2**19 / TILE
"""In units of the plane: 30 cm of water at the equator, and 19 cm at Antwerp."""
NOT_FLOWN = 255
COARSE_NAMES = ("no oil, coarse", "oil, coarse")
_COARSE_COLOURS = [(110, 160, 205), (255, 120, 0)]

# A key is: judged (1 bit), rank (24), label + 1 (7). Ranks count frames.
_JUDGED, _RANKS = np.uint32(1 << 31), 2**24 - 1
_CENTRE_WORTH, _OIL_WORTH = 24, 4

Tile = tuple[int, int]
"""Counted east and south from the plane's origin."""


@lru_cache(4)
def _centrality(rows: int, columns: int) -> np.ndarray:
    down, across = np.ogrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j]
    return (_CENTRE_WORTH * (1 - np.hypot(down, across) / 1.42)).astype(np.uint8) + 1


def bounds_of(tile: Tile) -> tuple[float, float, float, float]:
    """West, south, east and north."""
    side = CELL * TILE
    return tile[0] * side, -(tile[1] + 1) * side, (tile[0] + 1) * side, -tile[1] * side


def cell_area_m2(tile: Tile) -> float:
    return CELL**2 * math.prod(scale_at(bounds_of(tile)[1]))


def legend_of(flight: Flight) -> dict[str, Colour]:
    """In the order of the labels that `Mosaic.labels` gives."""
    return dict(zip((*flight.names, *COARSE_NAMES), (*palette(flight.names, flight.oil), *_COARSE_COLOURS)))


class Mosaic:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._open: dict[tuple[int, int, int], np.ndarray] = {}

    def paint(self, run: Run, stored: Stored, placement: Placement, labels: np.ndarray | None) -> None:
        summary, full = stored.summary, labels is not None
        shape, frame = (summary.rows, summary.columns), min(summary.frame, _RANKS - 64)
        if labels is None:
            labels = cv2.resize(unpack_coarse(summary.coarse), shape[::-1], interpolation=cv2.INTER_NEAREST)
        cells = placement.corners / (CELL, -CELL)
        (left, top), (right, bottom) = np.floor(cells.min(0)).astype(int).tolist(), np.ceil(cells.max(0)).astype(int)
        to_cells = np.array([[1 / CELL, 0, -left - 0.5], [0, -1 / CELL, -top - 0.5], [0, 0, 1]]) @ placement.matrix
        layers = cv2.merge([labels, _centrality(*shape)])
        size = int(right) - left, int(bottom) - top
        label, central = cv2.split(cv2.warpPerspective(layers, to_cells, size, flags=cv2.INTER_NEAREST))
        names = map_names(run.classes)
        keys_by_label = np.arange(1, 129, dtype=np.uint32) + np.uint32(frame << 7)
        if full:
            keys_by_label[1:] |= _JUDGED
            keys_by_label[[names.index(name) for name in run.oil]] += np.uint32(_OIL_WORTH << 7)
        keys = (keys_by_label.take(np.asarray(label, np.uint8)) + (central.astype(np.uint32) << 7) * full) * (
            central > 0
        )
        for y in range(top // TILE, (bottom - 1) // TILE + 1):
            for x in range(left // TILE, (right - 1) // TILE + 1):
                down, across = y * TILE - top, x * TILE - left
                part = keys[max(down, 0) : down + TILE, max(across, 0) : across + TILE]
                if part.any():
                    tile = self._opened(stored.run, x, y)[:, max(-down, 0) :, max(-across, 0) :]
                    fine, coarse = tile[:, : part.shape[0], : part.shape[1]]
                    np.maximum(fine if full else coarse, part, out=fine if full else coarse)
                    if full:
                        coarse *= coarse >> 7 != frame

    @property
    def unsaved(self) -> int:
        return len(self._open)

    def save(self) -> None:
        """What fails to be saved is painted again, since its frames are still pending."""
        tiles, self._open = self._open, {}
        for key, keys in tiles.items():
            packed = squeezed(keys)
            self._db.rows("REPLACE INTO tiles VALUES (NULL, ?, ?, ?, ?)", *key, packed)

    def _opened(self, *key: int) -> np.ndarray:
        run, x, y = key
        if (run, x, y) not in self._open:
            self._open[run, x, y] = self._read(run, (x, y))
        return self._open[run, x, y]

    def _read(self, run: int, tile: Tile) -> np.ndarray:
        keys = np.zeros((2, TILE, TILE), np.uint32)
        if packed := self._db.value("SELECT data FROM tiles WHERE run = ? AND x = ? AND y = ?", run, *tile):
            unsqueeze(packed, keys)
        return keys

    def tiles(self, runs: Iterable[int], after: int = 0) -> dict[Tile, int]:
        """Those that changed after a revision, each with its own."""
        sql = "SELECT revision, x, y FROM tiles WHERE run = ? AND revision > ?"
        return {(x, y): n for n, x, y in sorted(row for run in runs for row in self._db.rows(sql, run, after))}

    def labels(self, flight: Flight, tile: Tile) -> np.ndarray:
        """Places in `legend_of`, or NOT_FLOWN."""
        count, shown = len(flight.names), np.full((TILE, TILE), NOT_FLOWN, np.uint8)
        from_coarse = np.array([NOT_FLOWN, 0, count, count + 1, count - 1], np.uint8)
        for run in flight.runs:
            fine, coarse = self._read(run, tile)
            later = coarse >> 7 >= (fine >> 7 & _RANKS) * (fine >= _JUDGED)
            for labels, due in (((fine & 127).astype(np.uint8) - 1, True), (from_coarse.take(coarse & 127), later)):
                judged = (labels != NOT_FLOWN) & (labels != 0)
                shown = np.where((judged & due) | (shown == NOT_FLOWN), labels, shown)
        return shown


def coloured(flight: Flight, labels: np.ndarray) -> np.ndarray:
    """Blue, green, red and alpha, as OpenCV writes them."""
    table = np.zeros((256, 4), np.uint8)
    colours = [(*colour[::-1], 255) for colour in legend_of(flight).values()]
    table[: len(colours)] = colours
    return table.take(labels, axis=0)
