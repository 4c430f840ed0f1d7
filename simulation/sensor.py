"""The camera: from what lies under each pixel to 12-bit counts."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import uintp

from ..calibration.kernel import compiled
from .constants import DAYLIGHT
from .constants import WAVELENGTHS_NM as NM
from .optics import Light

FULL_SCALE = 4095
WHITE_EXPOSURE_MS = 2.0
WHITE_COUNTS = 3400
DARK_COUNTS = 100
"""Both at the white's exposure."""
DARK_CURRENT_COUNTS_MS = 1.0
"""Assumed. It is why each exposure needs its own dark."""
WARM_UP_S = 120.0
"""Assumed: the time constant with which the dark level drifts."""
ELECTRONS_A_COUNT = 4
READ_NOISE_COUNTS = 2
DEAD_SHARE = 5e-5
REFERENCE_FRAMES = 16
_TABLE = 2**15
_SAMPLE_STEP = 8
"""Stray light is a small share of a mean, so every eighth row and column give it well enough."""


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
    illumination: np.ndarray | float = 1.0
    """All the light, as a multiple of that on the white: one number, or one for each band."""
    time_s: float = 0.0
    """Since the references were taken."""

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


@dataclass(frozen=True)
class Faults:
    """What is in the frames and not in the references, so that calibration cannot remove it."""

    dark_drift_counts: float = 0.0
    """How far the dark level has risen once the sensor is warm."""
    spatial_stray_light: float = 0.0
    """The share of each pixel's light that is spread over the frame."""
    spectral_stray_light: float = 0.0
    """The share of each band's light that is spread over the pixel's spectrum."""
    shift_nm: float = 0.0
    """Each band sees a wavelength this much longer than the one that it states."""

    @staticmethod
    def draw(seed: int) -> "Faults":
        rng = np.random.default_rng([seed, 6])
        return Faults(rng.uniform(2, 6), rng.uniform(0.005, 0.02), rng.uniform(0.005, 0.02), rng.uniform(-2, 2))


NO_FAULTS = Faults()


class _Spectra(NamedTuple):
    """A view's tables, as the compiled code takes them."""

    waters: np.ndarray
    films: np.ndarray
    covers: np.ndarray
    sun: np.ndarray
    diffuse: np.ndarray
    zenith: np.ndarray
    white_counts: np.ndarray
    """What the panel would give in this light and exposure."""


class _Readout(NamedTuple):
    """What turns light into counts, as the compiled code takes it."""

    gains: np.ndarray
    pattern: np.ndarray
    pattern_at: np.ndarray
    noise: np.ndarray
    noise_at: np.ndarray
    dark_counts: np.float32
    direct_share: np.float32
    """The share of the light that does not stray."""
    veil: np.ndarray
    """The spatial stray light in each band."""
    spectral_stray_light: np.float32
    shift_bands: np.float32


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

    def expose(
        self,
        view: View,
        averaged: int = 1,
        origin: tuple[int, int] = (0, 0),
        step: int = 1,
        exposure_ms: float = WHITE_EXPOSURE_MS,
        faults: Faults = NO_FAULTS,
    ) -> np.ndarray:
        """Counts (rows, columns, bands) for the part of a view that starts at `origin`."""
        window = tuple(slice(start, start + side * step, step) for start, side in zip(origin, self.shape))
        rows = np.stack([a[window] for a in (view.water, view.film, view.cover)], -1, dtype=np.int32)
        fields = (view.covered, view.texture, view.sunlit, view.sky, view.cloud, view.glint)
        weights = np.stack([a[window] for a in fields], -1, dtype=np.float32)
        white_counts = self._response * view.illumination * (exposure_ms / WHITE_EXPOSURE_MS)
        tables = view.waters, view.films, view.covers, view.light.sun, view.light.diffuse, view.light.zenith
        spectra = _Spectra(*(np.ascontiguousarray(table, np.float32) for table in (*tables, white_counts)))
        dark_current = DARK_CURRENT_COUNTS_MS * (exposure_ms - WHITE_EXPOSURE_MS)
        dark_drift = faults.dark_drift_counts * (1 - math.exp(-view.time_s / WARM_UP_S))
        readout = _Readout(
            gains=self._gain,
            pattern=self._pattern,
            pattern_at=self._pattern_at,
            noise=self._rng.standard_normal(_TABLE + len(NM), np.float32) / np.float32(np.sqrt(averaged)),
            noise_at=self._rng.integers(_TABLE, size=self.shape, dtype=np.int32),
            dark_counts=np.float32(DARK_COUNTS + dark_current + dark_drift),
            direct_share=np.float32(1 - faults.spatial_stray_light - faults.spectral_stray_light),
            veil=np.float32(faults.spatial_stray_light) * _mean_signal(spectra, rows, weights),
            spectral_stray_light=np.float32(faults.spectral_stray_light),
            shift_bands=np.float32(faults.shift_nm / (NM[1] - NM[0])),
        )
        counts = np.empty((*self.shape, len(NM)), np.uint16)
        _expose(spectra, rows, weights, readout, counts)
        return counts


def _mean_signal(spectra: _Spectra, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    rows, weights = (np.concatenate(a[::_SAMPLE_STEP, ::_SAMPLE_STEP]) for a in (rows, weights))
    signal = np.empty((len(rows), len(NM)), np.float32)
    _render(spectra, rows, weights, signal)
    return signal.mean(axis=0)


@compiled
def _expose(spectra: _Spectra, rows: np.ndarray, weights: np.ndarray, readout: _Readout, counts: np.ndarray) -> None:
    """One line at a time, so that the signal stays in the processor's cache."""
    signal = np.empty(counts.shape[1:], np.float32)
    for y in range(len(counts)):
        _render(spectra, rows[y], weights[y], signal)
        _read_out(readout, y, signal, counts[y])


@compiled
def _render(spectra: _Spectra, rows: np.ndarray, weights: np.ndarray, signal: np.ndarray) -> None:
    """The counts (pixels, bands) that a perfect sensor would give."""
    waters, films, covers, full_sun, diffuse, zenith, white_counts = spectra
    for x in range(len(signal)):
        water, film, cover = uintp(rows[x, 0]), uintp(rows[x, 1]), uintp(rows[x, 2])
        covered, texture, sunlit = weights[x, 0], weights[x, 1], weights[x, 2]
        sky, cloud, glint = weights[x, 3], weights[x, 4], weights[x, 5]
        for b in range(uintp(signal.shape[1])):
            sun = sunlit * full_sun[b]
            falling = sun + diffuse[b]
            afloat = (waters[water, b] * films[film, 0, b] + films[film, 1, b]) * falling
            afloat += films[film, 2, b] * (sky * zenith[b] + cloud + glint * sun)
            signal[x, b] = (afloat + covered * (texture * covers[cover, b] * falling - afloat)) * white_counts[b]


@compiled
def _read_out(readout: _Readout, y: int, signal: np.ndarray, counts: np.ndarray) -> None:
    """Add one line's faults, fixed pattern and noise to its signal, and round it to 12 bits."""
    real, bands = np.float32, signal.shape[1]
    pattern, noise, veil = readout.pattern, readout.noise, readout.veil
    slope = np.zeros(bands, np.float32)
    for x in range(len(signal)):
        total = real(0)
        for b in range(uintp(bands)):
            total += signal[x, b]
        stray = readout.spectral_stray_light * total / real(bands)
        for b in range(1, bands - 1):
            slope[uintp(b)] = real(0.5) * (signal[x, uintp(b + 1)] - signal[x, uintp(b - 1)])
        fixed, fresh, gain = uintp(readout.pattern_at[y, x]), uintp(readout.noise_at[y, x]), readout.gains[y, x]
        for b in range(uintp(bands)):
            arriving = readout.direct_share * (signal[x, b] + readout.shift_bands * slope[b]) + veil[b] + stray
            lit = max(arriving, real(0)) * gain * (real(1) + real(0.015) * pattern[0, fixed + b])
            spread = np.sqrt(lit * real(1 / ELECTRONS_A_COUNT) + real(READ_NOISE_COUNTS**2))
            value = readout.dark_counts + real(3) * pattern[1, fixed + b] + lit + spread * noise[fresh + b]
            counts[x, b] = np.int32(min(max(value + real(0.5), real(0)), real(FULL_SCALE)))
