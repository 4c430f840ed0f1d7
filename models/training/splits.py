"""Hold data out for validation and testing, so that neighbouring pixels never sit on both sides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...core import SlickwatchError
from .dataset import Capture

SQUARE = 24
MIN_GAP = 4
PAPER_PATCH = 45

Fold = tuple[int, int]
"""Which, counted from 0, and of how many."""


@dataclass(frozen=True, eq=False)
class Split:
    train: Sequence[Capture]
    validation: Sequence[Capture]
    test: Sequence[Capture]
    method: str
    cell: int | None = None
    """The side of the squares, where a training crop must stay within one."""
    optimistic: bool = False


def honest_split(
    captures: Sequence[Capture], classes: int, share: float, patch: int, rng: np.random.Generator, gap: int = MIN_GAP,
    fold: Fold | None = None,
) -> Split:  # fmt: skip
    """`gap` is the least distance from a held-out pixel to a training square. A small scene gets a smaller one."""
    if not share:
        return Split(captures, [], [], "nothing held out")
    gap = max(MIN_GAP, min(gap, math.isqrt(captures[0].labels.size) // 24))
    side = max(SQUARE, patch, 4 * gap)
    rest, test, whole = _hold_out(captures, classes, share, side, gap, rng, fold)
    train, validation, also_whole = _hold_out(rest, classes, share / 2, side, gap, rng, None)
    method = "by capture" if whole else f"by {side}-pixel squares, {gap} pixels apart"
    return Split(train, validation, test, method, side if patch > 1 and not (whole and also_whole) else None)


def _counts(labels: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(labels.ravel(), minlength=classes + 1)[1:]


def _squares(captures: Sequence[Capture], side: int) -> list[tuple[int, slice, slice]]:
    """What is left at an edge joins the last square, as it does in a patch network's answer."""

    def cuts(length: int) -> list[slice]:
        starts = range(0, max(1, length - side + 1), side)
        return [slice(start, length if start == starts[-1] else start + side) for start in starts]

    return [
        (i, rows, columns)
        for i, c in enumerate(captures)
        for rows in cuts(c.cube.rows)
        for columns in cuts(c.cube.columns)
    ]


def _hold_out(
    captures: Sequence[Capture],
    classes: int,
    share: float,
    side: int,
    gap: int,
    rng: np.random.Generator,
    fold: Fold | None,
) -> tuple[list[Capture], list[Capture], bool]:
    """By capture where there are enough of them, the last in name order; otherwise by squares."""
    counts = np.array([_counts(capture.labels, classes) for capture in captures])
    if held := _held_out(counts, np.arange(len(captures))[::-1], share, fold):
        return [c for i, c in enumerate(captures) if i not in held], [captures[i] for i in sorted(held)], True
    squares = _squares(captures, side)
    counts = np.array([_counts(captures[i].labels[rows, columns], classes) for i, rows, columns in squares])
    trains = [np.ones(capture.labels.shape, np.uint8) for capture in captures]
    for square in _held_out(counts, rng.permutation(len(squares)), share, fold):
        index, rows, columns = squares[square]
        trains[index][rows, columns] = 0
    near = np.ones((2 * gap - 1, 2 * gap - 1), np.uint8)
    apart = [replace(c, labels=c.labels * (cv2.dilate(mask, near) == 0)) for c, mask in zip(captures, trains)]
    kept = [replace(capture, labels=capture.labels * mask) for capture, mask in zip(captures, trains)]
    return kept, [capture for capture in apart if capture.labels.any()], False


def _held_out(counts: np.ndarray, order: np.ndarray, share: float, fold: Fold | None) -> set[int]:
    """Take units in order while their main class lacks its share, leaving every class enough to learn from."""
    if fold:
        units = order[counts[order].any(axis=1)]
        units = units[np.argsort(counts[units].argmax(axis=1), kind="stable")]
        return set(units[fold[0] :: fold[1]].tolist()) if len(units) >= fold[1] * counts.shape[1] else set()
    totals = counts.sum(axis=0)
    most = totals * max(0.5, share)
    taken, held = np.zeros_like(totals), set()
    for unit in order.tolist():
        main = counts[unit].argmax()
        if counts[unit].any() and taken[main] < share * totals[main] and (taken + counts[unit] <= most).all():
            taken += counts[unit]
            held.add(unit)
    return held


def random_split(
    captures: Sequence[Capture], classes: int, share: float, samples: int | None, patch: int, rng: np.random.Generator
) -> Split:
    """The papers' way: patches, or labelled pixels of a scene, drawn from everywhere. Its scores are optimistic.

    `samples` are drawn evenly among the classes for training, and as many again for validation.
    """
    of_tanks = all(c.labels.min() == c.labels.max() and min(c.labels.shape) >= PAPER_PATCH for c in captures)
    side = patch if patch > 1 else PAPER_PATCH if of_tanks else 1
    if side > 1:
        squares = _squares(captures, side)
        mains = np.array([np.bincount(captures[i].labels[r, c].ravel()).argmax() for i, r, c in squares])
    else:
        squares, mains = [], np.concatenate([capture.labels.ravel() for capture in captures])
    roles = np.full(len(mains), 2, np.uint8)
    for label in range(1, classes + 1):
        units = rng.permutation(np.flatnonzero(mains == label))
        training, validating = np.round(len(units) * np.array([1 - 1.5 * share, share / 2])).astype(int).clip(0)
        if samples:
            training = validating = samples // classes + (label <= samples % classes)
            if 2 * training >= len(units):
                raise SlickwatchError(
                    f"{samples} samples need over {2 * training} of each class, and one has {len(units)}"
                )
        roles[units[: training + validating]] = 1
        roles[units[: max(training, 1)]] = 0
    images = [np.empty(capture.labels.shape, np.uint8) for capture in captures]
    for (index, rows, columns), role in zip(squares, roles):
        images[index][rows, columns] = role
    if side == 1:
        parts = np.split(roles, np.cumsum([image.size for image in images])[:-1])
        images = [part.reshape(image.shape) for part, image in zip(parts, images)]
    train, validation, test = (
        [
            kept
            for c, image in zip(captures, images)
            if (kept := replace(c, labels=c.labels * (image == role))).labels.any()
        ]
        for role in range(3)
    )
    unit = f"{side}-pixel patches" if side > 1 else "pixels"
    return Split(train, validation, test, f"{unit} at random", side if side > 1 else None, optimistic=True)
