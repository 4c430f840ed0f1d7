"""Fit a stem, and the limits of what it explains, to training pixels."""

from collections.abc import Sequence

import numpy as np

from ...calibration.references import same_wavelengths
from ...calibration.reflectance import reflectance_rows
from ...calibration.stem import COMPONENTS, Stem
from ...core import SlickwatchError
from ..manifest import Thresholds
from .dataset import Capture

# Dimmer than this share of the dimmest training pixels is no measurement: a cap, or lost data.
_DARKEST_SHARE = 0.25


def sample_spectra(captures: Sequence[Capture], places: np.ndarray) -> tuple[np.ndarray, np.ndarray, set[int]]:
    """Reflectance at each place and beside it, and the bands that any capture marks as bad."""
    first = captures[0].cube
    spectra = np.empty((2, len(places), first.bands), np.float32)
    bad_bands: set[int] = set()
    for index, capture in enumerate(captures):
        cube = capture.cube
        if cube.bands != first.bands or not same_wavelengths(cube.wavelengths_nm, first.wavelengths_nm):
            raise SlickwatchError(f"{cube.name} and {first.name} have different bands; train on one sensor's cubes")
        calibration = capture.radiometry.calibration_for(cube)
        bad_bands |= {*cube.bad_bands, *calibration.bad_bands}
        here = places[:, 0] == index
        for row in np.unique(places[here, 1]).tolist():
            line = reflectance_rows(cube, calibration, row, row + 1)[0]
            slots = np.flatnonzero(here & (places[:, 1] == row))
            columns = places[slots, 2]
            spectra[:, slots] = line[[columns, np.minimum(np.abs(columns - 1), cube.columns - 1)]]
    return spectra[0], spectra[1], bad_bands


def fit_stem(
    captures: Sequence[Capture], places: np.ndarray, keeps_bands: bool, range_nm: tuple[float, float] | None
) -> tuple[Stem, Thresholds, np.ndarray, np.ndarray]:
    """Also gives the sampled pixels' reflectance in the stem's bands, and their features."""
    spectra, beside, bad_bands = sample_spectra(captures, places)
    cube, references = captures[0].cube, captures[0].radiometry.references
    nm = references.wavelengths_nm if cube.wavelengths_nm is None and references else cube.wavelengths_nm
    usable = np.isfinite(spectra).mean(axis=0) > 0.5
    usable[list(bad_bands)] = False
    if range_nm:
        if nm is None:
            raise SlickwatchError(f"{cube.name} states no wavelengths, so no range of them can be chosen")
        usable &= (range_nm[0] <= nm) & (nm <= range_nm[1])
    bands = np.flatnonzero(usable)
    spectra, beside = spectra[:, bands].astype(np.float64), beside[:, bands]
    whole = np.isfinite(spectra).all(axis=1) & spectra.any(axis=1)
    if not whole.any():
        raise SlickwatchError("no labelled pixel has a usable spectrum: all are saturated, missing or out of range")
    spectra, beside = spectra[whole], beside[whole]
    # Neighbours differ mostly by noise. Weighing bands by it keeps noisy ones from using up components.
    noise = 1.05 * np.median(np.abs(np.nan_to_num(spectra - beside)), axis=0)
    weights = 1 / np.maximum(noise, max(0.2 * np.median(noise), 1e-3 * np.abs(spectra).mean()))
    weighted = spectra * weights
    energy = (weighted**2).sum(axis=1)
    # Every pixel counts alike, however dark: the shapes of water matter as much as those of white paint.
    directions = weighted / np.sqrt(energy)[:, None]
    basis = np.linalg.eigh(directions.T @ directions)[1][:, ::-1][:, :COMPONENTS]
    basis = np.pad(
        basis * np.where(directions.mean(axis=0) @ basis < 0, -1, 1),
        ((0, 0), (0, COMPONENTS - basis.shape[1])),
    )
    components = weighted @ basis
    features = spectra if keeps_bands else components
    dimmest = float(np.quantile(components[:, 0], 0.001))
    stem = Stem(
        cube.bands, bands, None if nm is None else nm[bands], weights, basis,
        dimmest - (1 - _DARKEST_SHARE) * abs(dimmest), keeps_bands, fill=np.median(features, axis=0),
    )  # fmt: skip
    return stem, _thresholds(energy, energy - (components**2).sum(axis=1)), spectra, features


def _thresholds(energy: np.ndarray, residual: np.ndarray) -> Thresholds:
    """The floor allows for noise, the share for bright pixels; each is well above what training showed."""
    floor = 3 * max(float(np.median(residual)), 0)
    return Thresholds(floor, max(2 * float(np.quantile((residual - floor) / energy, 0.999)), 1e-3))
