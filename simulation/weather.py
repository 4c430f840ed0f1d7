"""One day's light, wind and water, and the seeded noise that gives them texture."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from .optics import Light, daylight, log_uniform, water_reflectance

WATER_STEPS = 96
_NOISE_SIDE = 512
_NOISE_GRAIN = 4


@cache
def _noise_tile() -> np.ndarray:
    """Smooth noise of unit variance that wraps round."""
    white = np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE))
    frequencies = np.fft.fftfreq(_NOISE_SIDE)
    kept = np.exp(-2 * (np.pi * _NOISE_GRAIN / 2) ** 2 * (frequencies[:, None] ** 2 + frequencies**2))
    tile = np.fft.ifft2(np.fft.fft2(white) * kept).real
    return (tile / tile.std()).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Weather:
    sun_elevation_deg: float
    sun_bearing_rad: float
    light: Light
    cloudiness: float
    """From 0 to 1: how often a passing cloud shades the water or is mirrored in it."""
    wind_m_s: float
    waters: np.ndarray
    """(WATER_STEPS, bands), from the day's clearest water to its plumes and blooms."""
    noise_origins: np.ndarray

    @staticmethod
    def draw(seed: int) -> "Weather":
        rng = np.random.default_rng([seed, 3])
        elevation = rng.uniform(20, 60)
        overcast = float(np.clip(rng.uniform(-0.9, 1.3), 0, 1))
        light = daylight(elevation, log_uniform(rng, 0.04, 0.4), rng.uniform(0.6, 1.6), overcast)
        plume = np.linspace(-1, 1, WATER_STEPS)[:, None]
        waters = water_reflectance(
            log_uniform(rng, 0.1, 50) * rng.uniform(1, 3) ** (plume * rng.choice([-1, 1])),
            log_uniform(rng, 0.02, 2.5),
            log_uniform(rng, 0.2, 150) * rng.uniform(1.1, 3) ** plume,
            rng.uniform(0.013, 0.02),
            log_uniform(rng, 0.015, 0.07),
            rng.uniform(0.2, 1.3),
        )
        cloudiness = max(0, rng.uniform(-0.6, 0.8)) * (1 - overcast)
        origins = rng.uniform(0, _NOISE_SIDE, (16, 2))
        return Weather(elevation, rng.uniform(0, math.tau), light, cloudiness, rng.uniform(0.5, 6), waters, origins)

    def noise(self, layer: int, east: np.ndarray, north: np.ndarray, size_m: float) -> np.ndarray:
        """One of 16 independent fields, with features about `size_m` across."""
        scale = _NOISE_GRAIN / size_m
        # OpenCV takes coordinates as 16-bit numbers, so whole tiles are taken off first.
        x, y = (
            axis * scale + np.float32(origin - axis[0, 0] * scale // _NOISE_SIDE * _NOISE_SIDE + 4 * _NOISE_SIDE)
            for axis, origin in zip((east, north), self.noise_origins[layer])
        )
        return cv2.remap(_noise_tile(), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def patchy(self, layer: int, east: np.ndarray, north: np.ndarray, size_m: float) -> np.ndarray:
        """Noise with finer detail on it."""
        return 0.92 * self.noise(layer, east, north, size_m) + 0.35 * self.noise(layer + 1, east, north, size_m / 3.7)
