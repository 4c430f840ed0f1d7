"""Random patterns on a benchmark frame. Each is (rows, columns)."""

import cv2
import numpy as np
from scipy.special import expit

from slickwatch.simulation.optics import log_uniform

from .water_camera import PIXEL_M, SIDE

FRAME_M = SIDE * PIXEL_M
_DOWN_M, _ACROSS_M = np.mgrid[:SIDE, :SIDE].astype(np.float32) * np.float32(PIXEL_M)


def smooth_noise(rng: np.random.Generator, scale_m: float) -> np.ndarray:
    """Of mean 0 and deviation 1, with hills and hollows about `scale_m` apart."""
    knots = 2 + round(FRAME_M / scale_m)
    field = cv2.resize(rng.standard_normal((knots, knots), np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    return (field - field.mean()) / field.std()


def _turned_axes(rng: np.random.Generator, margin_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Metres along and across a random direction, from a random centre that is `margin_m` inside the frame."""
    down, across = (axis - rng.uniform(margin_m, FRAME_M - margin_m) for axis in (_DOWN_M, _ACROSS_M))
    angle = rng.uniform(0, 2 * np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return cos * down + sin * across, cos * across - sin * down


def ripples(rng: np.random.Generator) -> np.ndarray:
    """The surface's slope, of deviation 1: three trains of waves with bent crests, and chop."""
    slope = smooth_noise(rng, rng.uniform(0.08, 0.25))
    for _ in range(3):
        along, _ = _turned_axes(rng, 0)
        slope += np.sin(2 * np.pi * along / log_uniform(rng, 0.25, 2) + smooth_noise(rng, 1.5))
    return slope / slope.std()


def blob(rng: np.random.Generator, across_m: float, edge_m: float) -> np.ndarray:
    """1 inside a ragged oval and 0 outside. It goes from a tenth to nine tenths over about `edge_m`."""
    along, across = _turned_axes(rng, across_m / 2)
    stretch = rng.uniform(1, 1.4)
    raggedness = across_m * (0.07 * smooth_noise(rng, across_m / 3) + 0.025 * smooth_noise(rng, across_m / 10))
    return _step(across_m / 2 - np.hypot(along / stretch, across * stretch) + raggedness, edge_m)


def box(rng: np.random.Generator, length_m: float, width_m: float, edge_m: float) -> np.ndarray:
    along, across = _turned_axes(rng, 0.5)
    return _step(np.minimum(length_m / 2 - np.abs(along), width_m / 2 - np.abs(across)), edge_m)


def front(rng: np.random.Generator, edge_m: float) -> np.ndarray:
    """1 on one side of a winding line across the frame."""
    along, _ = _turned_axes(rng, 1.5)
    return _step(along + 0.4 * smooth_noise(rng, 2) + 0.1 * smooth_noise(rng, 0.5), edge_m)


def _step(inside_m: np.ndarray, edge_m: float) -> np.ndarray:
    return expit(2 * np.log(9) * inside_m / edge_m).astype(np.float32)
