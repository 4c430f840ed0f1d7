"""Draw labelled pixels and crops from captures, reading only what is drawn."""

from collections.abc import Sequence

import numpy as np

from ...calibration.projector import Projector
from .dataset import Capture

_KEPT_A_CLASS = 200_000
# Flight fills masked pixels before the network sees them, so some crops are trained with holes.
_HOLED_CROPS, _MOST_HOLES = 0.2, 0.3


class LabelledPixels:
    """An even sample of each class's pixels, as rows of (capture, row, column)."""

    def __init__(self, captures: Sequence[Capture], classes: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self.counts = sum(np.bincount(c.labels.ravel(), minlength=classes + 1)[1:] for c in captures) + np.zeros(
            classes
        )
        odds = np.concatenate([[0], _KEPT_A_CLASS / np.maximum(self.counts, 1)]).astype(np.float32)
        found = []
        for index, capture in enumerate(captures):
            rows, columns = np.nonzero(rng.random(capture.labels.shape, np.float32) < odds[capture.labels])
            found.append(np.column_stack([capture.labels[rows, columns], np.full_like(rows, index), rows, columns]))
        table = np.concatenate(found)
        self._places = [table[table[:, 0] == label + 1, 1:] for label in range(classes)]

    def draw(self, count: int) -> np.ndarray:
        """Rare classes come more often than their share, so that they are learnt."""
        odds = self.counts**0.75
        drawn = self._rng.multinomial(count, odds / odds.sum())
        return np.concatenate(
            [places[self._rng.integers(len(places), size=n)] for places, n in zip(self._places, drawn) if n]
        )


def draw_batch(
    captures: Sequence[Capture], projectors: Sequence[Projector], places: np.ndarray, side: int, patches: bool,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Features (batch, side, side, features), and class indices with -1 where nothing is to be learnt."""
    fill = projectors[0].stem.fill
    features = np.empty((len(places), side, side, len(fill)), np.float32)
    targets = np.zeros((len(places), side, side), np.int64)
    for slot, (index, row, column) in enumerate(places.tolist()):
        capture = captures[index]
        rows, columns = (_around(at, side, length, rng) for at, length in zip((row, column), capture.labels.shape))
        seen = projectors[index].project(capture.cube, rows, columns, side)
        labels = np.zeros((side, side), np.uint8)
        inside = capture.labels[rows.start : rows.stop, columns.start : columns.stop]
        labels[: len(rows), : len(columns)] = inside * np.isfinite(seen.energy)
        if rng.random() < _HOLED_CROPS:
            holes = rng.random((side, side)) < rng.uniform(0, _MOST_HOLES)
            seen.features[holes], labels[holes] = fill, 0
        turns, mirror = int(rng.integers(4)), int(rng.choice([-1, 1]))
        features[slot], targets[slot] = (np.rot90(array[::mirror], turns) for array in (seen.features, labels))
    if patches:
        commonest = [np.bincount(labels[labels > 0], minlength=1).argmax() for labels in targets]
        targets = np.array(commonest, np.int64)[:, None, None]
    return features, targets - 1


def _around(at: int, side: int, length: int, rng: np.random.Generator) -> range:
    start = max(0, min(at - int(rng.integers(side)), length - side))
    return range(start, min(length, start + side))
