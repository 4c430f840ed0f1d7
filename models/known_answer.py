"""A runtime is trusted only once it gives the answer that the model was saved with."""

import math
from collections.abc import Sequence

import numpy as np

from ..calibration.stem import Stem
from ..core import Cube
from ..core.errors import BackendError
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
    """A contrast model sees too far for a margin, so its sample is a whole small image."""
    return 0 if window.by_contrast else window.halo + -window.halo % period_for(window)


def tiled(period: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return period[np.arange(rows)[:, None] % len(period), np.arange(columns) % len(period)]


def check_answer(model: Model, labels: np.ndarray, confidence: np.ndarray) -> None:
    """`labels` and `confidence` are a runtime's for the model's sample, tiled to any size."""
    rows, columns = labels.shape
    edge = margin(model.manifest.window)
    inner = slice(edge, rows - edge), slice(edge, columns - edge)
    expected = [tiled(answer, rows, columns)[inner] for answer in (model.sample.labels, model.sample.confidence)]
    check_agreement(model.name, (labels[inner], confidence[inner]), expected)


def check_agreement(name: str, answer: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> None:
    """Each is labels, then confidence."""
    agreement = ((answer[0] == expected[0]) & (np.abs(answer[1] - expected[1]) <= CONFIDENCE_TOLERANCE)).mean()
    if not agreement >= MIN_AGREEMENT:
        raise BackendError(f"{name} fails its known-answer check: {agreement:.0%} of pixels agree")
