"""QUAC (Bernstein and others, 2005 and 2012): the mean of a scene's most diverse spectra is much the same anywhere.

`docs/minerals.md` states where this departs from the published method.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...core import SlickwatchError
from .delivery import Scene

ENDMEMBERS = 50
_SAMPLE_PIXELS = 100_000
# The mean of diverse spectra from USGS Spectral Library 7 (Kokaly and others, 2017), smoothed.
_USUAL_MEAN = {
    400: 0.259, 450: 0.32, 500: 0.36, 550: 0.382, 600: 0.392, 700: 0.44, 800: 0.48, 900: 0.489, 1000: 0.496,
    1150: 0.502, 1300: 0.519, 1500: 0.49, 1650: 0.5, 1800: 0.471, 2050: 0.448, 2150: 0.427, 2250: 0.38,
    2350: 0.332, 2450: 0.327,
}  # fmt: skip
# Where gases absorb little: each window's middle, and what they let through on one air mass.
_WINDOWS = {480: 0.993, 555: 0.97, 665: 0.975, 790: 0.975, 870: 0.998, 1240: 0.99, 1650: 0.985, 2150: 0.965}
_HAZE_AT_550 = 0.15


@dataclass(frozen=True, eq=False)
class Correction:
    """Reflectance is (radiance - offsets) x gains."""

    offsets: np.ndarray
    gains: np.ndarray
    basis: str


def to_top_of_air(scene: Scene) -> np.ndarray:
    """From radiance to reflectance. Where the sun is not known, it is taken to be 50 degrees high."""
    distance = 1 - 0.01672 * math.cos(math.radians(0.9856 * ((scene.day_of_year or 95) - 4)))
    return math.pi * distance**2 / (scene.sun * math.sin(math.radians(scene.sun_elevation_deg or 50)))


def diverse(spectra: np.ndarray, count: int) -> list[int]:
    """Each is the furthest from all before it, beginning with the most ordinary."""
    chosen = [int(np.abs(spectra - np.median(spectra, axis=0)).sum(axis=1).argmin())]
    distances = np.full(len(spectra), np.inf)
    while len(chosen) < count:
        distances = np.minimum(distances, ((spectra - spectra[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(distances.argmax()))
    return chosen


def quac(scene: Scene) -> Correction:
    cube, to_reflectance = scene.cube, to_top_of_air(scene)
    nm, step = np.asarray(cube.wavelengths_nm), math.ceil(math.sqrt(cube.rows * cube.columns / _SAMPLE_PIXELS))
    sample = scene.radiance(cube.data[::step, ::step]).reshape(-1, cube.bands)
    sample = sample[np.isfinite(sample).all(axis=1)] * to_reflectance.astype(np.float32)
    if len(sample) < 2 * ENDMEMBERS:
        raise SlickwatchError(
            f"{cube.name} has under {2 * ENDMEMBERS} pixels with data in every band, too few to correct"
        )
    # A scene may hold nothing black. Light from the air itself falls with wavelength at least this fast.
    darkest = np.quantile(sample, 0.001, axis=0).clip(0)
    slope = (nm / 550) ** -1.3
    haze = np.minimum(darkest, np.minimum.accumulate(darkest / slope) * slope)
    sample -= haze
    anchors = {int(np.abs(nm - at).argmin()): passed for at, passed in _WINDOWS.items() if np.abs(nm - at).min() < 20}
    windows = sorted(anchors) or list(range(cube.bands))
    red, infrared = (sample[:, np.abs(nm - at).argmin()] for at in (665, 860))
    bare = sample[infrared < 3 * red] if (infrared < 3 * red).sum() > ENDMEMBERS else sample
    mean = bare[diverse(bare[:, windows], ENDMEMBERS)].mean(axis=0)
    gains, basis = np.interp(nm, list(_USUAL_MEAN), list(_USUAL_MEAN.values())) / mean.clip(1e-6), "the scene alone"
    if scene.calibrated and anchors:
        masses = 1 + 1 / math.sin(math.radians(scene.sun_elevation_deg or 50))
        # Half of what air scatters, and most of what haze does, still goes forwards.
        lost = 0.5 * 0.0088 * (nm / 1000) ** -4.05 + 0.25 * _HAZE_AT_550 * slope
        passing = np.array([anchors[band] * math.exp(-lost[band]) for band in windows]) ** masses
        errors = gains[windows] * passing
        if scene.sun_elevation_deg is None:
            errors, basis = errors / np.median(errors), "the scene, with the sun's colour but not its height"
        else:
            basis = f"the scene, with the sun {scene.sun_elevation_deg:.1f} degrees high"
        gains = gains / np.interp(nm, nm[windows], errors)
    return Correction(haze / to_reflectance, gains * to_reflectance, basis)
