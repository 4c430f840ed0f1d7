"""Give each pixel the material of the nearest library spectrum, by spectral angle or information divergence."""

import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from ..calibration.radiometry import Radiometry
from ..core import Cube, SlickwatchError
from ..core.class_map import UNKNOWN, UNSEEN, map_names
from ..core.spectral_library import Spectrum

Method = Literal["sid", "sam"]
THRESHOLDS = {"sam": 0.1, "sid": 0.02}
"""The clay paper's angle, in radians, and a divergence that admits a little more."""
_BLOCK_VALUES = 2**18
# Of a spectrum's mean. Noise takes dark bands below zero, which has no logarithm.
_FLOOR = 1e-3
_WIDEST_NM = 100


@dataclass(frozen=True, eq=False)
class Matches:
    labels: np.ndarray
    names: tuple[str, ...]
    """`unseen`, the materials, then `unknown` for a pixel that is near none."""
    distances: np.ndarray
    """To the nearest spectrum; NaN where unseen."""


def chosen(library: Sequence[Spectrum], materials: Collection[str]) -> list[Spectrum]:
    known = {spectrum.material.lower() for spectrum in library}
    if strangers := [name for name in materials if name.lower() not in known]:
        raise SlickwatchError(f"the library has no '{strangers[0]}'; it has {', '.join(sorted(known)[:40])}")
    return [s for s in library if not materials or s.material.lower() in map(str.lower, materials)]


def resampled(library: Sequence[Spectrum], cube: Cube) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Each spectrum's material, its values in the bands that are used, and those bands."""
    if (nm := cube.wavelengths_nm) is None:
        raise SlickwatchError(f"{cube.name} states no wavelengths, so a library cannot be matched to it")
    gaps = np.abs(nm[:, None] - nm) + np.diag(np.full(len(nm), _WIDEST_NM))
    values = np.array([s.in_bands(nm, gaps.min(axis=1) if cube.fwhm_nm is None else cube.fwhm_nm) for s in library])
    sample = cube.data[:: 1 + cube.rows // 24, :: 1 + cube.columns // 24].reshape(-1, cube.bands)
    measured = (np.isfinite(sample) & (sample != cube.no_data) & (sample != 0)).sum(axis=0)
    # A library may hold a few spectra of another range, and they are left out.
    shared = np.isfinite(values).sum(axis=0)
    used = (shared >= max(1, 0.9 * shared.max())) & (measured >= measured.max() / 2)
    used[list(cube.bad_bands)] = False
    whole = np.isfinite(values[:, used]).all(axis=1) & (values[:, used].sum(axis=1) > 0)
    if used.sum() < 2 or not whole.any():
        raise SlickwatchError(f"the library and {cube.name} have fewer than two bands in common")
    return [s.material for s, kept in zip(library, whole) if kept], values[whole][:, used], np.flatnonzero(used)


def _shares(spectra: np.ndarray) -> np.ndarray:
    floored = np.maximum(spectra, _FLOOR * spectra.mean(axis=1, keepdims=True))
    return floored / floored.sum(axis=1, keepdims=True)


class _Angle:
    def __init__(self, spectra: np.ndarray) -> None:
        self._units = (spectra / np.linalg.norm(spectra, axis=1, keepdims=True)).astype(np.float32)
        # Directions are compared as offsets from their mean, where single precision is enough.
        self._centre = self._units.mean(axis=0)
        self._offsets = self._units - self._centre

    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        units = pixels / np.sqrt(np.einsum("ij,ij->i", pixels, pixels))[:, None]
        nearest = (units @ self._offsets.T).argmax(axis=1)
        units -= self._units[nearest]
        return nearest, 2 * np.arcsin(np.minimum(np.sqrt(np.einsum("ij,ij->i", units, units)) / 2, 1))


class _Divergence:
    def __init__(self, spectra: np.ndarray) -> None:
        self._shares = _shares(spectra).astype(np.float32)
        self._logs = np.log(self._shares * spectra.shape[1])
        self._own = (self._shares * self._logs).sum(axis=1)

    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logs = np.log((shares := _shares(pixels)) * pixels.shape[1])
        nearest = (self._own - shares @ self._logs.T - logs @ self._shares.T).argmin(axis=1)
        return nearest, np.einsum("ij,ij->i", shares - self._shares[nearest], logs - self._logs[nearest])


def nearest_in(cube: Cube, spectra: np.ndarray, bands: np.ndarray, method: Method) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the place of the nearest spectrum and the distance to it. Neither measure heeds a scale."""
    measure = _Angle(spectra) if method == "sam" else _Divergence(spectra)
    nearest, distances = np.empty(cube.data.shape[:2], np.int32), np.empty(cube.data.shape[:2], np.float32)
    step = max(1, _BLOCK_VALUES // (cube.columns * max(cube.bands, len(spectra))))

    def work(start: int) -> None:
        rows = slice(start, start + step)
        block = cube.data[rows] if len(bands) == cube.bands else cube.data[rows].take(bands, axis=2)
        with np.errstate(all="ignore"):
            found, distance = measure(np.ascontiguousarray(block, np.float32).reshape(-1, len(bands)))
        nearest[rows], distances[rows] = found.reshape(block.shape[:2]), distance.reshape(block.shape[:2])
        if cube.no_data is not None:
            distances[rows][(block == cube.no_data).any(axis=2)] = np.nan

    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(work, range(0, cube.rows, step)))
    return nearest, distances


def match(
    cube: Cube, library: Sequence[Spectrum], method: Method = "sid", threshold: float | None = None,
    scale: float | None = None,
) -> Matches:  # fmt: skip
    # Raw counts have the light's shape as well as the ground's, so they are refused.
    Radiometry(scale=scale).scale_of(cube)
    materials, spectra, bands = resampled(library, cube)
    names = map_names([name for name in dict.fromkeys(materials) if name not in (UNSEEN, UNKNOWN)])
    places = {name: place for place, name in enumerate(names)}
    nearest, distances = nearest_in(cube, spectra, bands, method)
    labels = np.array([places[name] for name in materials], np.min_scalar_type(len(names)))[nearest]
    labels[distances > (THRESHOLDS[method] if threshold is None else threshold)] = len(names) - 1
    labels[~np.isfinite(distances)] = 0
    return Matches(labels, names, distances)
