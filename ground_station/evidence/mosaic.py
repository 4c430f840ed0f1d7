"""The map: each section's codes, drawn in order of time at any scale."""

import json
import threading
import zlib
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product, takewhile

import cv2
import numpy as np

from ..store.damage import Damage
from ..store.database import Database
from ..store.flights import Leg
from .legend import FIRM, NOT_FLOWN, Code, Legend
from .plane import CELL, WORLD, Window, mapped, turns_to
from .state import State

TILE = 256
FINEST_ZOOM = 19
"""Of the usual web tiles: the one whose pixels are the finest cells."""
MAX_SPREAD_KM = 50
"""A section further than this from the middle of its flight is taken for a wild fix."""
_TILES_KEPT = 256
_CHANGING_SECTIONS = 4
"""So many of a tile's last sections are drawn anew each time. Those before them are kept as one picture."""
_COLUMNS = "revision, run, elapsed_s, frames, level, west, south, east, north"


@dataclass(frozen=True)
class Patch:
    """A section, as it is stored."""

    revision: int
    run: int
    elapsed_s: float
    frames: int
    level: int
    west: float
    south: float
    east: float
    north: float

    @property
    def window(self) -> Window:
        cell = CELL * 2**self.level
        sides = self.west, -self.north, self.east - self.west, self.north - self.south
        return Window(self.level, *(round(side / cell) for side in sides))


def squeezed_codes(codes: np.ndarray) -> bytes:
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    return packer.compress(codes.tobytes()) + packer.flush()


def store_section(
    db: Database, run: int, block: int, elapsed_s: float, frames: int, window: Window, data: bytes
) -> None:
    sql = "INSERT INTO sections VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    db.write(sql, run, block, elapsed_s, frames, window.level, *window.bounds, data)


@dataclass(frozen=True, eq=False)
class _Partial:
    """A tile, drawn from the first so many of its sections."""

    revisions: list[int]
    count: int
    picture: np.ndarray


class TileCache:
    """Keeps the cost of a tile level, however often its water has been flown."""

    def __init__(self) -> None:
        self._tiles, self._lock = OrderedDict[object, _Partial](), threading.Lock()

    def take(self, key: object) -> _Partial | None:
        with self._lock:
            return self._tiles.pop(key, None)

    def put(self, key: object, partial: _Partial) -> None:
        with self._lock:
            self._tiles[key] = partial
            if len(self._tiles) > _TILES_KEPT:
                self._tiles.popitem(last=False)


class Mosaic:
    """Of some runs: one flight, or those of several aircraft."""

    def __init__(self, db: Database, damage: Damage, cache: TileCache, legs: Sequence[Leg]) -> None:
        self._db, self._damage, self._cache, self._legs = db, damage, cache, {leg.number: leg for leg in legs}
        self.legend = Legend([leg.run for leg in legs])
        self._places = {leg.number: self.legend.places(leg.run) for leg in legs}

    def patches(self, after: int = 0, clause: str = "", *values: float) -> list[Patch]:
        """Those that changed after a revision, in order of time."""
        sql = f"SELECT {_COLUMNS} FROM sections WHERE run IN (SELECT value FROM json_each(?)) AND revision > ? {clause}"
        found = [Patch(*row) for row in self._db.rows(sql, json.dumps(list(self._legs)), after, *values)]
        return sorted(found, key=lambda p: (self._legs[p.run].epoch_s + p.elapsed_s, p.run, p.west, p.south))

    def main_boxes(self) -> np.ndarray:
        """Rows of west, south, east, north and level, on one side of the antimeridian and without any wild fix."""
        if not (patches := self.patches()):
            return np.zeros((0, 5))
        boxes = np.array([(p.west, p.south, p.east, p.north, p.level) for p in patches])
        weights = np.array([patch.frames for patch in patches])
        boxes[:, [0, 2]] += WORLD * np.round((boxes[weights.argmax(), 0] - boxes[:, [0]]) / WORLD)
        middle = np.median(np.repeat(boxes[:, :2], weights, axis=0), axis=0)
        km = np.hypot(*(boxes[:, :2] - middle).T) / np.cosh(middle[1] * 2 * np.pi / WORLD) / 1000
        usual_km = np.percentile(np.repeat(km, weights), 90, method="lower")
        return boxes[km <= max(min(1 + 5 * usual_km, MAX_SPREAD_KM), km.min())]

    def drawn(self, matrix: np.ndarray, shape: tuple[int, int], kept_as: object = None) -> np.ndarray:
        """Places in the legend, or NOT_FLOWN. `matrix` takes (column, row, 1) to the plane, and is affine."""
        corners = mapped(matrix, np.array(list(product((-0.5, shape[1] - 0.5), (-0.5, shape[0] - 0.5)))))
        (west, south), (east, north) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        sides = [side + turn for turn in (-WORLD, 0, WORLD) for side in (east, west)]
        clause = f"AND south < ? AND north > ? AND ({' OR '.join(['west < ? AND east > ?'] * 3)})"
        patches = self.patches(0, clause, north, south, *sides)
        revisions, kept = [patch.revision for patch in patches], self._cache.take(kept_as)
        done, picture, unchanged = 0, np.full(shape, NOT_FLOWN, np.uint8), len(patches)
        if kept:
            unchanged = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(kept.revisions, revisions))))
            done, picture = (kept.count, kept.picture) if kept.count <= unchanged else (done, picture)
        settled = max(done, unchanged - _CHANGING_SECTIONS)
        for patch in patches[done:settled]:
            self._draw(patch, matrix, picture)
        if kept_as:
            self._cache.put(kept_as, _Partial(revisions, settled, picture.copy()))
        for patch in patches[settled:]:
            self._draw(patch, matrix, picture)
        return picture

    def tile(self, zoom: int, x: int, y: int) -> np.ndarray:
        half = 2**zoom * TILE // 2
        window = Window(FINEST_ZOOM - zoom, x * TILE - half, y * TILE - half, TILE, TILE)
        return self.drawn(window.matrix, window.shape, kept_as=(tuple(self._legs), window))

    def tiles(self) -> Iterator[tuple[Window, np.ndarray]]:
        """The whole map, at the level that most of it was seen on."""
        if not len(boxes := self.main_boxes()):
            return
        level = int(np.median(boxes[:, 4]))
        edges = np.floor(boxes[:, :4] * (1, -1, 1, -1) / (CELL * 2**level * TILE)).astype(int).tolist()
        found = {tile for w, s, e, n in edges for tile in product(range(w, e + 1), range(n, s + 1))}
        for x, y in sorted(found):
            window = Window(level, x * TILE, y * TILE, TILE, TILE)
            yield window, self.drawn(window.matrix, window.shape)

    def _draw(self, patch: Patch, matrix: np.ndarray, picture: np.ndarray) -> None:
        with self._damage.set_aside(f"the map at {patch.elapsed_s:.0f} s", patch.run):
            data = self._db.value("SELECT data FROM sections WHERE revision = ?", patch.revision)
            if data is None:
                # It has just been replaced, and whoever draws the map will be told so.
                return
            window, places, legend = patch.window, self._places[patch.run], self.legend
            codes = np.frombuffer(zlib.decompress(data), np.uint8).reshape(window.shape)
            to_plane = window.matrix
            to_plane[0, 2] += turns_to(matrix[0, 2] + matrix[0, 0] * picture.shape[1] / 2, patch.west)
            to_cells = np.linalg.solve(to_plane, matrix)
            if (step := round(float(np.hypot(*to_cells[:2, 0])))) > 1:
                # A slick smaller than a pixel must still show.
                oil = codes * (legend.states[places] == State.OIL).take(codes)
                oil = cv2.dilate(oil, np.ones((min(step, max(window.shape)),) * 2, np.uint8))
                codes = np.where(oil, oil, codes)
            flags, outside = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, (int(Code.NOT_FLOWN),)
            codes = cv2.warpAffine(codes, to_cells[:2], picture.shape[::-1], flags=flags, borderValue=outside)
            later = cv2.LUT(codes, places)
            np.copyto(
                picture, later, where=(codes >= FIRM) | (cv2.LUT(later, legend.ranks) >= cv2.LUT(picture, legend.ranks))
            )
