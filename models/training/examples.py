"""Draw labelled pixels and crops from captures, reading only what is drawn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...calibration.projector import Projectors
from ...calibration.stem import Stem
from ...core.cube_files import release
from ..tiles import Span
from .dataset import Capture
from .targets import NOTHING

_KEPT_A_CLASS = 200_000
# Flight fills masked pixels before the network sees them, so some crops are trained with holes.
_HOLED_CROPS, _MOST_HOLES = 0.2, 0.3
_MAPPED_BYTES = 2**30
"""Past about this much, the pages that were read are given back."""


class LabelledPixels:
    """An even sample of each class's pixels, as rows of (capture, row, column, class)."""

    def __init__(self, captures: Sequence[Capture], classes: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self.counts = np.sum([np.bincount(c.labels.ravel(), minlength=classes + 1)[1:] for c in captures], axis=0)
        odds = np.concatenate([[0], _KEPT_A_CLASS / np.maximum(self.counts, 1)]).astype(np.float32)
        found = []
        for index, capture in enumerate(captures):
            rows, columns = np.nonzero(rng.random(capture.labels.shape, np.float32) < odds[capture.labels])
            found.append(np.column_stack([np.full_like(rows, index), rows, columns, capture.labels[rows, columns] - 1]))
        table = np.concatenate(found)
        self._places = [table[table[:, 3] == label] for label in range(classes)]

    def draw(self, count: int, evenness: float = 0.25, among: np.ndarray | None = None) -> np.ndarray:
        """Rare classes come more often than their share, so that they are learnt. `among` is a mask of classes."""
        wanted = (self.counts > 0) & (True if among is None else among[: len(self.counts)])
        odds = wanted * self.counts ** (1.0 - evenness)
        drawn = self._rng.multinomial(count, odds / odds.sum())
        return np.concatenate(
            [places[self._rng.integers(len(places), size=n)] for places, n in zip(self._places, drawn) if n]
        )


class Crops:
    def __init__(
        self,
        captures: Sequence[Capture],
        stem: Stem,
        side: int,
        margin: int,
        cell: int | None,
        rng: np.random.Generator,
    ) -> None:
        """Features reach a margin beyond the labels.

        No crop crosses the lines of a grid of `cell` pixels, so none reads a square that is held out.
        """
        self._margin = margin
        kinds = Projectors(stem, kept=len(captures))
        self._projectors = [kinds.for_cube(capture.cube, capture.radiometry) for capture in captures]
        self._captures, self._fill, self._side, self._cell, self._rng = captures, stem.fill, side, cell, rng
        self._large = sum(capture.cube.data.nbytes for capture in captures) > _MAPPED_BYTES
        self._read: set[int] = set()
        self._rows_read = 0

    def __call__(self, places: np.ndarray, holes: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Features (batch, side, side, features), and each pixel's target."""
        rng, side, margin = self._rng, self._side, self._margin
        features = np.empty((len(places), side + 2 * margin, side + 2 * margin, len(self._fill)), np.float32)
        targets = np.zeros((len(places), side, side), np.int64)
        for slot, (index, row, column, _) in enumerate(places.tolist()):
            capture = self._captures[index]
            spans = [self._around(at, length) for at, length in zip((row, column), capture.labels.shape)]
            seen = self._projectors[index].project(capture.cube, spans[0].read, spans[1].read, 1 if margin else side)
            labels, (rows, columns) = np.zeros((side, side), np.uint8), spans
            inside = capture.labels[rows.outer, columns.outer] * np.isfinite(seen.energy[rows.inner, columns.inner])
            labels[: len(inside), : inside.shape[1]], crop = inside, seen.features
            if margin:
                lacking = [
                    replace(span, write=range(span.write.start, span.write.start + side)).lacking(margin)
                    for span in spans
                ]
                crop = np.pad(crop, [*lacking, (0, 0)], "edge")
            elif holes and rng.random() < _HOLED_CROPS:
                holed = rng.random((side, side)) < rng.uniform(0, _MOST_HOLES)
                crop[holed], labels[holed] = self._fill, 0
            turns, mirror = int(rng.integers(4)), 1 - 2 * int(rng.integers(2))
            features[slot], targets[slot] = (np.rot90(array[::mirror], turns) for array in (crop, labels))
        self._give_back(places)
        return features, targets + NOTHING

    def _around(self, at: int, length: int) -> Span:
        first, stop = 0, length
        if self._cell:
            first = min(at // self._cell, max(0, length // self._cell - 1)) * self._cell
            stop = length if first + 2 * self._cell > length else first + self._cell
        start = max(first, min(at - int(self._rng.integers(self._side)), stop - self._side))
        stop = min(stop, start + self._side)
        return Span(range(max(0, start - self._margin), min(length, stop + self._margin)), range(start, stop))

    def _give_back(self, places: np.ndarray) -> None:
        if not self._large:
            return
        self._read.update(places[:, 0].tolist())
        self._rows_read += len(places) * (self._side + 2 * self._margin)
        # Linux maps 64 kB around each page that is touched.
        if self._rows_read * 2**17 > _MAPPED_BYTES:
            for index in self._read:
                release(self._captures[index].cube)
            self._read, self._rows_read = set(), 0


def commonest(targets: np.ndarray) -> np.ndarray:
    """One target for each crop, (batch, 1, 1)."""
    found = [np.bincount(crop[crop != NOTHING] - NOTHING, minlength=1).argmax() + NOTHING for crop in targets]
    return np.array(found, np.int64)[:, None, None]
