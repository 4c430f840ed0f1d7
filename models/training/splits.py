"""Hold data out for testing, so that neighbouring pixels never sit on both sides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..manifest import Window
from .dataset import Capture, Dataset

SQUARE = 24
GAP = 4
"""The least distance from a test pixel to a training square."""


@dataclass(frozen=True, eq=False)
class Split:
    train: Sequence[Capture]
    test: Sequence[Capture]
    method: str


def split(dataset: Dataset, share: float, window: Window, rng: np.random.Generator) -> Split:
    """By capture where there are enough of them, the last in name order; otherwise by squares."""
    captures, size = dataset.captures, len(dataset.classes) + 1
    if not share:
        return Split(captures, [], "nothing held out")
    counts = np.array([np.bincount(capture.labels.ravel(), minlength=size)[1:] for capture in captures])
    if held := _held_out(counts, np.arange(len(captures))[::-1], share):
        return Split(
            [c for i, c in enumerate(captures) if i not in held],
            [captures[i] for i in sorted(held)],
            "by capture",
        )
    side = max(SQUARE, window.patch)
    squares = [
        (index, slice(top, top + side), slice(left, left + side))
        for index, capture in enumerate(captures)
        for top in range(0, capture.cube.rows, side)
        for left in range(0, capture.cube.columns, side)
    ]
    counts = np.array([np.bincount(captures[i].labels[r, c].ravel(), minlength=size)[1:] for i, r, c in squares])
    trains = [np.ones(capture.labels.shape, np.uint8) for capture in captures]
    for square in _held_out(counts, rng.permutation(len(squares)), share):
        index, rows, columns = squares[square]
        trains[index][rows, columns] = 0
    near = np.ones((2 * GAP - 1, 2 * GAP - 1), np.uint8)
    test = [replace(c, labels=c.labels * (cv2.dilate(mask, near) == 0)) for c, mask in zip(captures, trains)]
    return Split(
        [replace(capture, labels=capture.labels * mask) for capture, mask in zip(captures, trains)],
        [capture for capture in test if capture.labels.any()],
        f"by {side}-pixel squares",
    )


def _held_out(counts: np.ndarray, order: np.ndarray, share: float) -> set[int]:
    """Take units in order while their main class lacks its share, leaving every class enough to learn from."""
    totals = counts.sum(axis=0)
    most = totals * max(0.5, share)
    taken, held = np.zeros_like(totals), set()
    for unit in order.tolist():
        main = counts[unit].argmax()
        if counts[unit].any() and taken[main] < share * totals[main] and (taken + counts[unit] <= most).all():
            taken += counts[unit]
            held.add(unit)
    return held
