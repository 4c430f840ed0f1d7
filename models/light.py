"""How much the light changed between two frames, from the pixels that they sampled."""

import numpy as np

_CELL = 3
"""Samples along a cell's side. Cells average out ripples and noise."""
_MIN_CELLS = 8
# If the cells' changes scatter more than this, as natural logarithms, the frames show different things.
_MAX_SCATTER = 0.3
# Daylight changes smoothly with wavelength. A change that is further than this from smooth is other water.
_MAX_ROUGHNESS = 0.12
# Keeps a band that is nearly black from giving a wild ratio.
_FLOOR = 1e-4
_TYPICAL_DEVIATIONS = 3.5
"""Cells within this many median deviations of the median count. The rest hold an edge that has moved."""


def log_ratio(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    return np.log((now + _FLOOR) / (before + _FLOOR))


def log_change(before: np.ndarray, now: np.ndarray, present: np.ndarray) -> np.ndarray | None:
    """The natural logarithm of `now` over `before` in each band, or None where the two cannot be compared.

    Both are (rows, columns, bands), with NaN where unseen. `present` marks the bands that the camera has.
    """
    rows, columns = (side // _CELL for side in now.shape[:2])
    if rows * columns < _MIN_CELLS:
        return None
    both = ~np.isnan(before[..., :1] + now[..., :1])

    def cells(values: np.ndarray) -> np.ndarray:
        values = np.where(both, values, 0)[: rows * _CELL, : columns * _CELL]
        return values.reshape(rows, _CELL, -1).sum(axis=1).reshape(rows, columns, _CELL, -1).sum(axis=2)

    counts = cells(np.ones(1, np.float32))
    usable = 2 * counts[..., 0] > _CELL**2
    if usable.sum() < _MIN_CELLS:
        return None
    old, new = (np.maximum(cells(image)[usable] / counts[usable], 0) + _FLOOR for image in (before, now))
    changes = np.log((new @ present) / (old @ present))
    deviations = np.abs(changes - np.median(changes))
    if (scatter := np.median(deviations)) > _MAX_SCATTER:
        return None
    # Each cell counts alike, so that a bright hull does not outweigh the water.
    weights = (deviations <= _TYPICAL_DEVIATIONS * scatter) / (old + new).sum(axis=1)
    change = np.log((weights @ new) / (weights @ old)) * present
    roughness = (change - smoothed(change, present))[present].std()
    return change if roughness <= _MAX_ROUGHNESS else None


def smoothed(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The nearest parabola over the bands that the camera has, and zero in the others."""
    powers = np.vander(np.linspace(-1, 1, len(values)), 3)
    return powers @ np.linalg.lstsq(powers[present], values[present], rcond=None)[0] * present


def agreed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """As much of a change as two estimates agree on: the smaller one, or none if their signs differ."""
    return np.clip(first, np.minimum(second, 0), np.maximum(second, 0))


def registered(before: np.ndarray, to_before: np.ndarray, steps: tuple[int, int]) -> np.ndarray:
    """An earlier sample, moved so that it shows the same water as the present one.

    `to_before` is the homography from a present pixel to the earlier one, and `steps` are the pixels between samples.
    """
    rows, columns = np.indices(before.shape[:2])
    x, y, depth = np.tensordot(to_before, [columns * steps[1], rows * steps[0], np.ones_like(rows)], 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        row, column = np.rint(y / depth / steps[0]), np.rint(x / depth / steps[1])
    inside = (depth > 0) & (row >= 0) & (row < before.shape[0]) & (column >= 0) & (column < before.shape[1])
    moved = np.full_like(before, np.nan)
    moved[inside] = before[row[inside].astype(np.intp), column[inside].astype(np.intp)]
    return moved
