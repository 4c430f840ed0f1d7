"""The camera: from what lies under each pixel to 12-bit counts."""

from dataclasses import dataclass

import numpy as np
from numba import uintp

from ..calibration.kernel import compiled
from .constants import DAYLIGHT
from .constants import WAVELENGTHS_NM as NM
from .optics import Light

FULL_SCALE = 4095
WHITE_COUNTS = 3400
DARK_COUNTS = 100
ELECTRONS_A_COUNT = 4
READ_NOISE_COUNTS = 2
DEAD_SHARE = 5e-5
REFERENCE_FRAMES = 16
_TABLE = 2**15


@dataclass(frozen=True, eq=False)
class View:
    """What lies under each pixel, as rows of a few tables of spectra and a weight for each kind of light."""

    waters: np.ndarray
    """(count, bands): light from within the water."""
    films: np.ndarray
    """(count, 3, bands), as `Oil.layer` gives them. The first is bare water."""
    covers: np.ndarray
    """(count, bands): what floats or stands on top."""
    light: Light
    water: np.ndarray
    film: np.ndarray
    cover: np.ndarray
    covered: np.ndarray
    """The share of the pixel that its cover hides."""
    texture: np.ndarray
    """The cover's brightness."""
    sunlit: np.ndarray
    sky: np.ndarray
    """How much blue sky the surface mirrors."""
    cloud: np.ndarray
    glint: np.ndarray

    @staticmethod
    def of_panel(shape: tuple[int, int], reflectance: float) -> "View":
        nothing, flat = np.zeros(len(NM)), np.ones(len(NM))
        rows, zeros, ones = np.zeros(shape, np.int32), np.zeros(shape), np.ones(shape)
        tables = (
            nothing[None],
            np.zeros((1, 3, len(NM))),
            reflectance * flat[None],
            Light(flat, nothing, nothing),
        )
        return View(*tables, rows, rows, rows, ones, ones, ones, zeros, zeros, zeros)


class Sensor:
    def __init__(self, seed: int, shape: tuple[int, int]) -> None:
        self.shape = shape
        self._rng = rng = np.random.default_rng([seed, 1])
        # Assumed: silicon behind glass, weak at both ends.
        response = DAYLIGHT * (0.12 + np.exp(-0.5 * ((NM - 600) / 185) ** 2))
        self._response = (WHITE_COUNTS * response / response.max()).astype(np.float32)
        down, across = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
        gain = (1 - rng.uniform(0.08, 0.18) * (down**2 + across**2)) * rng.normal(1, 0.01, shape)
        self._gain = (gain * (rng.random(shape) > DEAD_SHARE)).astype(np.float32)
        # Drawing 27 million random numbers a frame would take a second. Each pixel instead reads its
        # bands' worth from a random place in a table: a fixed place for its pattern, a new one for its noise.
        self._pattern = rng.standard_normal((2, _TABLE + len(NM)), np.float32)
        self._pattern_at = rng.integers(_TABLE, size=shape, dtype=np.int32)

    def references(self) -> tuple[np.ndarray, np.ndarray]:
        """White and dark, each the mean of several frames."""
        white, dark = (self.expose(View.of_panel(self.shape, level), REFERENCE_FRAMES) for level in (1, 0))
        return white, dark

    def expose(self, view: View, averaged: int = 1, origin: tuple[int, int] = (0, 0), step: int = 1) -> np.ndarray:
        """Counts (rows, columns, bands) for the part of a view that starts at `origin`."""
        window = tuple(slice(start, start + side * step, step) for start, side in zip(origin, self.shape))
        rows = np.stack([a[window] for a in (view.water, view.film, view.cover)], -1, dtype=np.int32)
        fields = (view.covered, view.texture, view.sunlit, view.sky, view.cloud, view.glint)
        weights = np.stack([a[window] for a in fields], -1, dtype=np.float32)
        light = np.array([view.light.sun, view.light.diffuse, view.light.zenith, self._response], np.float32)
        tables = (np.ascontiguousarray(a, np.float32) for a in (view.waters, view.films, view.covers))
        noise = self._rng.standard_normal(_TABLE + len(NM), np.float32) / np.float32(np.sqrt(averaged))
        noise_at = self._rng.integers(_TABLE, size=self.shape, dtype=np.int32)
        counts = np.empty((*self.shape, len(NM)), np.uint16)
        _expose(
            *tables,
            light,
            rows,
            weights,
            self._gain,
            self._pattern,
            self._pattern_at,
            noise,
            noise_at,
            counts,
        )
        return counts


@compiled
def _expose(
    waters: np.ndarray, films: np.ndarray, covers: np.ndarray, light: np.ndarray, rows: np.ndarray,
    weights: np.ndarray, gains: np.ndarray, pattern: np.ndarray, pattern_at: np.ndarray, noise: np.ndarray,
    noise_at: np.ndarray, counts: np.ndarray,
) -> None:  # fmt: skip
    real, bands = np.float32, uintp(counts.shape[2])
    signal = np.empty(counts.shape[2], np.float32)
    for y in range(counts.shape[0]):
        for x in range(counts.shape[1]):
            water, film, cover = uintp(rows[y, x, 0]), uintp(rows[y, x, 1]), uintp(rows[y, x, 2])
            covered, texture, sunlit = weights[y, x, 0], weights[y, x, 1], weights[y, x, 2]
            sky, cloud, glint = weights[y, x, 3], weights[y, x, 4], weights[y, x, 5]
            for b in range(bands):
                sun = sunlit * light[0, b]
                falling = sun + light[1, b]
                afloat = (waters[water, b] * films[film, 0, b] + films[film, 1, b]) * falling
                afloat += films[film, 2, b] * (sky * light[2, b] + cloud + glint * sun)
                signal[b] = (afloat + covered * (texture * covers[cover, b] * falling - afloat)) * light[3, b]
            fixed, fresh, gain = uintp(pattern_at[y, x]), uintp(noise_at[y, x]), gains[y, x]
            for b in range(bands):
                lit = signal[b] * gain * (real(1) + real(0.015) * pattern[0, fixed + b])
                spread = np.sqrt(lit * real(1 / ELECTRONS_A_COUNT) + real(READ_NOISE_COUNTS**2))
                value = real(DARK_COUNTS + 0.5) + real(3) * pattern[1, fixed + b] + lit + spread * noise[fresh + b]
                counts[y, x, b] = np.int32(min(max(value, real(0)), real(FULL_SCALE)))
