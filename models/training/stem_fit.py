"""Fit a stem, and the limits of what it explains, to training pixels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...calibration.band_groups import EDGES_NM, NO_GROUP, groups_of
from ...calibration.references import same_wavelengths
from ...calibration.reflectance import reflectance_rows
from ...calibration.stem import COMPONENTS, Stem, band_matrix, fitted_stem
from ...core import SlickwatchError
from ...core.cube_files import release
from ...simulation.synthetic_spectra import OTHER, Specimens
from ..features import Wishes, picked
from ..manifest import Thresholds
from ..model_file import Model
from .dataset import Capture
from .examples import LabelledPixels
from .recipe import Recipe

STEM_PIXELS = 30_000
_GROUPED_STEM_PIXELS = 3000
# Dimmer than this share of the dimmest training pixels is no measurement: a cap, or lost data.
_DARKEST_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Fitted:
    stem: Stem
    thresholds: Thresholds
    spectra: np.ndarray
    """The sampled pixels' reflectance in the stem's bands."""
    features: np.ndarray
    labels: np.ndarray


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
        here = np.flatnonzero(places[:, 0] == index)
        for row in np.unique(places[here, 1]).tolist():
            line = reflectance_rows(cube, calibration, row, row + 1)[0]
            slots = here[places[here, 1] == row]
            columns = places[slots, 2]
            spectra[:, slots] = line[[columns, np.minimum(np.abs(columns - 1), cube.columns - 1)]]
        release(cube)
    return spectra[0], spectra[1], bad_bands


def usable_bands(
    captures: Sequence[Capture],
    spectra: np.ndarray,
    bad_bands: set[int],
    range_nm: tuple[float, float] | None,
    wishes: Wishes,
) -> tuple[np.ndarray, np.ndarray | None]:
    """A mask of the cube's bands, and their wavelengths."""
    cube, references = captures[0].cube, captures[0].radiometry.references
    nm = references.wavelengths_nm if cube.wavelengths_nm is None and references else cube.wavelengths_nm
    measured = np.isfinite(spectra)
    usable = measured.sum(axis=0) > 0.5 * measured.any(axis=1).sum()
    usable[list(bad_bands)] = False
    if range_nm:
        if nm is None:
            raise SlickwatchError(f"{cube.name} states no wavelengths, so no range of them can be chosen")
        usable &= (range_nm[0] <= nm) & (nm <= range_nm[1])
    if wishes.bands:
        if max(wishes.bands) > cube.bands:
            raise SlickwatchError(f"{cube.name} has {cube.bands} bands, so there is no band {max(wishes.bands)}")
        usable &= np.isin(np.arange(1, cube.bands + 1), wishes.bands)
    whole = spectra[measured[:, usable].all(axis=1)][:, usable]
    if wishes.pick and len(whole) > 1:
        usable = np.isin(np.arange(cube.bands), np.flatnonzero(usable)[picked(whole, wishes.pick)])
    return usable, nm


def fit_stem(
    captures: Sequence[Capture], places: np.ndarray, keeps_bands: bool, range_nm: tuple[float, float] | None,
    wishes: Wishes, base: Model | None, wider: Specimens | None = None,
) -> Fitted:  # fmt: skip
    """With a base, its stem is kept, and its limits are widened to the new pixels.

    With specimens of a wider world, the stem is made to hold those too.
    """
    spectra, beside, bad_bands = sample_spectra(captures, places)
    cube, (usable, nm) = captures[0].cube, usable_bands(captures, spectra, bad_bands, range_nm, wishes)
    matrix, was = np.eye(cube.bands)[:, usable], base and base.stem
    if was:
        calibration = captures[0].radiometry.calibration_for(cube)
        matrix = band_matrix(cube, calibration, was.sensor_bands, was.bands, was.wavelengths_nm)
    used, whole = _whole_spectra(spectra, matrix)
    spectra, beside = (values[whole][:, used] @ matrix[used] for values in (spectra, beside))
    wider = wider.at(None if nm is None else nm[usable]) if wider and not was else None
    others = wider.bodies + wider.mirrored if wider else spectra[:0]
    weights, basis = (was.weights, was.basis) if was else _directions(spectra, beside, others)
    weighted = spectra * weights
    components, energy = weighted @ basis, (weighted**2).sum(axis=1)
    features = spectra if keeps_bands else components
    dimmest = float(np.quantile(components[:, 0], 0.001))
    darkest, limits = (
        dimmest - (1 - _DARKEST_SHARE) * abs(dimmest),
        _thresholds(energy, energy - (components**2).sum(axis=1)),
    )
    if wider:
        afloat = others[wider.kinds != OTHER] * weights
        missed = 1 - ((afloat @ basis) ** 2).sum(axis=1) / (afloat**2).sum(axis=1)
        limits = Thresholds(limits.residual_floor, max(limits.residual_share, 2 * float(np.quantile(missed, 0.995))))
        darkest = min(darkest, _DARKEST_SHARE * float(np.quantile(afloat @ basis[:, 0], 0.02)))
    if base and was:
        old = base.manifest.thresholds
        limits = Thresholds(
            max(old.residual_floor, limits.residual_floor), max(old.residual_share, limits.residual_share)
        )
        stem = replace(was, darkest=min(was.darkest, darkest))
    else:
        bands, fill = np.flatnonzero(usable), np.median(features, axis=0)
        stem = Stem(cube.bands, bands, None if nm is None else nm[bands], weights, basis, darkest, keeps_bands, fill)
    return Fitted(stem, limits, spectra, features, places[whole, 3])


def fit_grouped_stem(
    captures: Sequence[Capture], classes: int, recipe: Recipe, parent: Model | None, rng: np.random.Generator
) -> tuple[Stem, Thresholds, np.ndarray]:
    """The stem of a contrast model, the residual that its captures need, and some of their spectra in its bands."""
    places = LabelledPixels(captures, classes, rng).draw(_GROUPED_STEM_PIXELS)
    spectra, _, bad_bands = sample_spectra(captures, places)
    cube, (usable, nm) = captures[0].cube, usable_bands(captures, spectra, bad_bands, recipe.range_nm, recipe.wishes)
    if (dead := np.flatnonzero(np.isnan(spectra).all(axis=0))).size and nm is not None:
        # The model groups any camera's bands by their wavelengths, so it could not leave these out in flight.
        used = [band for band in dead.tolist() if band not in bad_bands and EDGES_NM[0] <= nm[band] < EDGES_NM[-1]]
        if used and len(dead) < cube.bands and not (recipe.range_nm or recipe.wishes.bands):
            raise SlickwatchError(
                f"band {used[0] + 1} ({nm[used[0]]:g} nm) of {cube.name} holds no data; mark it bad in the header"
            )
    if parent:
        stem, matrix = fitted_stem(parent.stem, cube, captures[0].radiometry.calibration_for(cube))
    else:
        stem = _grouped(usable, nm, chosen=bool(recipe.range_nm or recipe.wishes != Wishes()))
        matrix = np.eye(cube.bands)[:, stem.bands]
    used, whole = _whole_spectra(spectra, matrix)
    spectra = spectra[whole][:, used] @ matrix[used]
    energy = ((spectra * stem.weights) ** 2).sum(axis=1)
    return stem, _thresholds(energy, energy - ((spectra * stem.weights @ stem.basis) ** 2).sum(axis=1)), spectra


def _grouped(usable: np.ndarray, nm: np.ndarray | None, chosen: bool) -> Stem:
    """The bundled model's groups for a VNIR camera. Other sensors, and bands that were `chosen`, get equal groups."""
    if nm is not None and not chosen:
        with suppress(SlickwatchError):
            edges_nm = np.array(EDGES_NM)
            return Stem.of_groups(groups_of("", nm, np.flatnonzero(~usable).tolist(), edges_nm), nm, edges_nm)
    groups, count = np.full(len(usable), NO_GROUP), int(usable.sum())
    groups[usable] = np.arange(count) * min(count, COMPONENTS) // max(count, 1)
    return Stem.of_groups(groups, nm)


def _whole_spectra(spectra: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bands that a matrix uses, and the spectra that have all of them."""
    used = matrix.any(axis=1)
    whole = np.isfinite(spectra[:, used]).all(axis=1) & spectra[:, used].any(axis=1)
    if not whole.any():
        raise SlickwatchError("no labelled pixel has a usable spectrum: all are saturated, missing or out of range")
    return np.asarray(used), np.asarray(whole)


def _directions(spectra: np.ndarray, beside: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Neighbours differ mostly by noise. Weighing bands by it keeps noisy ones from using up components.
    noise = 1.05 * np.median(np.abs(np.nan_to_num(spectra - beside)), axis=0)
    weights = 1 / np.maximum(noise, max(0.2 * np.median(noise), 1e-3 * np.abs(spectra).mean()))
    # Every pixel counts alike, however dark: the shapes of water matter as much as those of white paint.
    # Noise would else outweigh the specimens, which have none.
    weighted = np.concatenate([spectra[:: 1 + 3 * bool(len(others))], others]) * weights
    directions = weighted / np.linalg.norm(weighted, axis=1, keepdims=True)
    basis = np.linalg.eigh(directions.T @ directions)[1][:, ::-1][:, :COMPONENTS]
    basis = basis * np.where(directions.mean(axis=0) @ basis < 0, -1, 1)
    return weights, np.pad(basis, ((0, 0), (0, COMPONENTS - basis.shape[1])))


def _thresholds(energy: np.ndarray, residual: np.ndarray) -> Thresholds:
    """The floor allows for noise, the share for bright pixels; each is well above what training showed."""
    floor = 3 * max(float(np.median(residual)), 0)
    return Thresholds(floor, max(2 * float(np.quantile((residual - floor) / energy, 0.999)), 1e-3))
