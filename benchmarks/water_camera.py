"""A small noisy 12-bit camera for the benchmark frames. It shares no code with the simulator's sensor."""

from dataclasses import dataclass

import numpy as np

from slickwatch.core import Cube
from slickwatch.simulation.constants import DAYLIGHT, WAVELENGTHS_NM

SIDE = 128
PIXEL_M = 0.065
FULL_SCALE = 4095
WHITE_COUNTS = 3400
DARK_COUNTS = 80
ELECTRONS_A_COUNT = 3.5
READ_NOISE_COUNTS = 2.5
REFERENCE_FRAMES = 16
"""The white and the dark are each the mean of this many exposures."""
_FWHM_IN_SIGMAS = 2.355


@dataclass(frozen=True)
class Bands:
    first_nm: float = float(WAVELENGTHS_NM[0])
    last_nm: float = float(WAVELENGTHS_NM[-1])
    count: int = len(WAVELENGTHS_NM)


@dataclass(frozen=True)
class Light:
    """How the light has changed since the white was taken."""

    factor: float = 1.0
    tilt: float = 0.0
    """The factor at a wavelength is `factor` x (wavelength / 600 nm) ^ `tilt`. Above zero, the light is redder."""


class Camera:
    def __init__(self, bands: Bands | None = None, light: Light | None = None) -> None:
        bands, light, rng = bands or Bands(), light or Light(), np.random.default_rng(0)
        self.wavelengths_nm = nm = np.linspace(bands.first_nm, bands.last_nm, bands.count)
        # A band is as wide as the step between bands, less the width that the measured spectra already have.
        step_nm, measured_step_nm = nm[1] - nm[0], WAVELENGTHS_NM[1] - WAVELENGTHS_NM[0]
        sigma_nm = np.sqrt(max(step_nm**2 - measured_step_nm**2, 1)) / _FWHM_IN_SIGMAS
        weights = np.exp(-0.5 * ((WAVELENGTHS_NM[:, None] - nm) / sigma_nm) ** 2)
        self._resampling = weights / weights.sum(axis=0)

        # Assumed: silicon, which is best near 560 nm and keeps a tenth of that at the ends.
        response = self.in_bands(DAYLIGHT) * (0.1 + np.exp(-0.5 * ((nm - 560) / 200) ** 2))
        shape, across = (SIDE, SIDE, bands.count), np.linspace(-1, 1, SIDE) ** 2
        vignetting = 1 - 0.1 * (across[:, None, None] + across[:, None])
        panel = (WHITE_COUNTS * response / response.max() * vignetting * rng.normal(1, 0.015, shape)).astype(np.float32)
        self._dark_level = rng.normal(DARK_COUNTS, 3, shape).astype(np.float32)
        self._gain = panel * (light.factor * (nm / 600) ** light.tilt).astype(np.float32)
        # Drawing new noise would take longer than all the rest. Each frame reads it from another place in this table.
        self._noise = rng.standard_normal(2 * panel.size, np.float32)
        self.white = self._cube(panel, "white", rng, REFERENCE_FRAMES)
        self.dark = self._cube(np.zeros_like(panel), "dark", rng, REFERENCE_FRAMES)

    def in_bands(self, spectra: np.ndarray) -> np.ndarray:
        """From the measured spectra's wavelengths, on the last axis, to this camera's."""
        return (spectra @ self._resampling).astype(np.float32)

    def expose(self, reflectance: np.ndarray, name: str, rng: np.random.Generator) -> Cube:
        return self._cube(reflectance * self._gain, name, rng)

    def reflectance(self, cube: Cube) -> np.ndarray:
        """For detectors that do not calibrate by themselves."""
        return (cube.data.astype(np.float32) - self.dark.data) / (self.white.data - self.dark.data)

    def _cube(self, signal: np.ndarray, name: str, rng: np.random.Generator, averaged: int = 1) -> Cube:
        start = rng.integers(signal.size)
        counts = signal * np.float32(1 / ELECTRONS_A_COUNT / averaged)
        counts += READ_NOISE_COUNTS**2 / averaged
        np.sqrt(counts, out=counts)
        counts *= self._noise[start : start + signal.size].reshape(signal.shape)
        counts += signal
        counts += self._dark_level
        np.rint(counts, out=counts).clip(0, FULL_SCALE, out=counts)
        return Cube(counts.astype(np.uint16), self.wavelengths_nm, name, simulated=True)
