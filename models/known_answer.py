"""A runtime is trusted only once it gives the answer that the model was saved with."""

import math

import numpy as np

from ..calibration.stem import Stem
from ..core import Cube, SlickwatchError
from .manifest import Window
from .model_file import Model

# Near ties may fall either way in other arithmetic.
MIN_AGREEMENT = 0.9
CONFIDENCE_TOLERANCE = 0.02


def period_for(window: Window) -> int:
    """A small period that every patch, or every cell of a pooling grid, sees alike."""
    if window.patch > 1:
        return max(size for size in range(1, 10) if window.patch % size == 0)
    return math.lcm(8, window.multiple)


def sample_cube(stem: Stem, reflectance: np.ndarray, window: Window) -> Cube:
    """The smallest image that holds a whole period beyond the reach of its edges."""
    side = window.patch if window.patch > 1 else len(reflectance) + 2 * margin(window)
    data = tiled(reflectance.astype(np.float32), side, side)
    if stem.wavelengths_nm is not None:
        return Cube(data, stem.wavelengths_nm, "the known-answer sample")
    numbered = np.zeros((side, side, stem.sensor_bands), np.float32)
    numbered[:, :, stem.bands] = data
    return Cube(numbered, name="the known-answer sample")


def margin(window: Window) -> int:
    return window.halo + -window.halo % period_for(window)


def tiled(period: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return period[np.arange(rows)[:, None] % len(period), np.arange(columns) % len(period)]


def check_answer(model: Model, labels: np.ndarray, confidence: np.ndarray) -> None:
    """`labels` and `confidence` are a runtime's for the model's sample, tiled to any size."""
    rows, columns = labels.shape
    edge = margin(model.manifest.window)
    same = labels == tiled(model.sample.labels, rows, columns)
    same &= np.abs(confidence - tiled(model.sample.confidence, rows, columns)) <= CONFIDENCE_TOLERANCE
    agreement = same[edge : rows - edge, edge : columns - edge].mean()
    if not agreement >= MIN_AGREEMENT:
        raise SlickwatchError(f"{model.name} fails its known-answer check: {agreement:.0%} of pixels agree")
