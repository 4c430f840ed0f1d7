"""One day's light, wind and water, and the seeded noise that gives them texture."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import cv2
import numpy as np

from .constants import WAVELENGTHS_NM as NM
from .measured import SKIES, WATERS
from .optics import Light, daylight, log_uniform, water_reflectance

Illumination = Callable[[float], np.ndarray | float]
"""From a time in seconds to the light as a multiple of that on the white: one number, or one for each band."""

MEASURED_SHARE = 0.7
"""Of days. The rest are modelled, because no measured site is muddy or in bloom."""
DIMMEST = 1 / 3
"""What the thickest passing cloud leaves of the light at 550 nm."""
_PLUME = np.linspace(-1, 1, 96)[:, None]
"""From the day's clearest water to the middle of a plume."""
_DRIFT_SHARES = (0.02, 0.05)
"""Oil moves at about 3% of the wind's speed. The range stands for a current with the wind or against it."""
_PASSING_CLOUDS = 200
"""Enough for two hours."""
_NOISE_SIDE = 512
_NOISE_GRAIN = 4


def steady_light(_time_s: float) -> float:
    return 1.0


@dataclass(frozen=True, eq=False)
class Weather:
    sun_elevation_deg: float
    sun_bearing_rad: float
    light: Light
    """When the white was taken."""
    illumination: Illumination
    cloudiness: float
    """From 0 to 1: how much of the sky that the water reflects is cloud."""
    cloud_shadow: float
    """The share of the sunlight that is lost in the shadows of small clouds, which cover part of a frame."""
    wind_m_s: float
    downwind_rad: float
    """The bearing that the wind blows towards."""
    drift_m_s: float
    """The speed at which all oil moves downwind."""
    waters: np.ndarray
    """(count, bands), from the day's clearest water to its plumes and blooms."""
    noise_origins: np.ndarray

    @staticmethod
    def draw(seed: int, water: np.ndarray | None = None, sky: np.ndarray | None = None) -> "Weather":
        """`water` and `sky`, spectra such as those in `measured`, take the place of the seed's own."""
        rng = np.random.default_rng([seed, 3])
        elevation, overcast = rng.uniform(20, 60), float(np.clip(rng.uniform(-0.9, 1.3), 0, 1))
        clear_or_overcast = partial(daylight, elevation, log_uniform(rng, 0.04, 0.4), rng.uniform(0.6, 1.6))
        modelled_waters, plume = _modelled_waters(rng), _sediment_plume(rng)
        if rng.random() < MEASURED_SHARE:
            site = str(rng.choice(list(WATERS)))
            water, sky = WATERS[site] if water is None else water, SKIES[site] if sky is None else sky
        # A clear sky is nearly black in the near infrared, so a measured sky's darkest band tells how overcast it is.
        light = (
            clear_or_overcast(overcast) if sky is None else replace(clear_or_overcast(min(sky.min(), 1)), zenith=sky)
        )
        clouds = rng.choice(["none", "far", "small", "large"], p=[0.35, 0.2, 0.15, 0.3])
        wind_m_s = rng.uniform(0.5, 6)
        return Weather(
            sun_elevation_deg=elevation,
            sun_bearing_rad=rng.uniform(0, math.tau),
            light=light,
            illumination=_passing_clouds(rng) if clouds == "large" else steady_light,
            cloudiness=0.0 if clouds == "none" else rng.uniform(0.3, 0.8),
            cloud_shadow=0.85 if clouds == "small" else 0.0,
            wind_m_s=wind_m_s,
            downwind_rad=rng.uniform(0, math.tau),
            drift_m_s=wind_m_s * rng.uniform(*_DRIFT_SHARES),
            waters=modelled_waters if water is None else water + plume,
            noise_origins=rng.uniform(0, _NOISE_SIDE, (16, 2)),
        )

    def sheltered(self) -> "Weather":
        """The same day in a tank: nearly still, under a steady light."""
        return replace(self, illumination=steady_light, cloudiness=0.0, cloud_shadow=0.0, wind_m_s=0.3, drift_m_s=0.0)

    def drifted_m(self, time_s: float) -> tuple[float, float]:
        """How far east and north the oil has moved since the start."""
        distance_m = self.drift_m_s * time_s
        return distance_m * math.sin(self.downwind_rad), distance_m * math.cos(self.downwind_rad)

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


def _modelled_waters(rng: np.random.Generator) -> np.ndarray:
    chlorophyll_mg_m3 = log_uniform(rng, 0.1, 50) * rng.uniform(1, 3) ** (_PLUME * rng.choice([-1, 1]))
    cdom_per_m = log_uniform(rng, 0.02, 2.5)
    sediment_g_m3 = log_uniform(rng, 0.2, 150) * rng.uniform(1.1, 3) ** _PLUME
    spectral_shapes = rng.uniform(0.013, 0.02), log_uniform(rng, 0.015, 0.07), rng.uniform(0.2, 1.3)
    return water_reflectance(chlorophyll_mg_m3, cdom_per_m, sediment_g_m3, *spectral_shapes)


def _sediment_plume(rng: np.random.Generator) -> np.ndarray:
    """What a plume adds to a measured water. Half of the water gets nothing, and stays as it was measured."""
    sediment_g_m3 = 1 + log_uniform(rng, 0.3, 10) * np.maximum(_PLUME, 0) ** 2
    coastal = water_reflectance(2.0, 0.3, sediment_g_m3)
    return coastal - coastal[0]


def _passing_clouds(rng: np.random.Generator) -> Illumination:
    """Each cloud comes after a sunny spell, dims the light within seconds, stays, and clears as quickly."""
    shortest_s, longest_s = (4, 1.5, 3, 1.5), (30, 5, 25, 5)
    times_s = np.cumsum(rng.uniform(shortest_s, longest_s, (_PASSING_CLOUDS, 4)))
    levels = rng.uniform(DIMMEST, 0.75, (_PASSING_CLOUDS, 1)) ** np.array([0, 1, 1, 0])
    # With the sun hidden, more of the light comes from the sky, so blue is dimmed less than red.
    colour = (NM / 550) ** rng.uniform(0, 0.35)
    return lambda time_s: np.interp(time_s, times_s, levels.ravel()) ** colour


@cache
def _noise_tile() -> np.ndarray:
    """Smooth noise of unit variance that wraps round."""
    white = np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE))
    frequencies = np.fft.fftfreq(_NOISE_SIDE)
    kept = np.exp(-2 * (np.pi * _NOISE_GRAIN / 2) ** 2 * (frequencies[:, None] ** 2 + frequencies**2))
    tile = np.fft.ifft2(np.fft.fft2(white) * kept).real
    return (tile / tile.std()).astype(np.float32)
