"""Show a network more than its captures hold: other light, water and noise, and things that it must not name."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ...calibration.stem import Stem
from ...simulation.optics import WATER_MIRROR, log_uniform
from ...simulation.synthetic_spectra import OTHER, Specimens, any_light, any_water, to_bands
from .collage import Collage
from .targets import Targets

SPECIMENS = 9000
_DAYS = 1500
_MAX_DAY_SPREAD = 0.35
"""Water that differs by more than this from capture to capture already shows many days."""


class Variation:
    def __init__(
        self,
        stem: Stem,
        spectra: np.ndarray,
        labels: np.ndarray,
        targets: Targets,
        specimens: Specimens | None,
        rng: np.random.Generator,
    ) -> None:
        """`spectra` are training pixels' reflectance, and `labels` their classes' places."""
        self._stem, self._rng, self._targets = stem, rng, targets
        self._to_features = None if stem.keeps_bands else (stem.weights[:, None] * stem.basis).astype(np.float32)
        self._noise = (1 / stem.weights if stem.keeps_bands else np.ones(len(stem.fill))).astype(np.float32)
        self._normals = rng.standard_normal(2**22, np.float32)
        self._days: tuple[np.ndarray, np.ndarray] | None = None
        if drawn := specimens and specimens.at(stem.wavelengths_nm):
            self._days = self._other_days(spectra, labels)
        else:
            bodies = _strangers(spectra, stem, rng)
            drawn = Specimens(np.full(len(bodies), OTHER), bodies, 0 * bodies, 0 * bodies)
        bodies, mirrored, kinds = drawn.bodies, drawn.mirrored, drawn.kinds
        # The captures have the last word on anything that looks like them.
        near, distance = _nearest((bodies + mirrored) * stem.weights, spectra * stem.weights)
        side_of = np.select([targets.is_water, targets.is_oil], [targets.water, targets.oil], targets.other)
        sides = np.array([targets.water, *[targets.oil] * 3, targets.other])[kinds]
        close = distance < (0.02 if self._days is None and targets.afloat else 0.12)
        clashes = close & ((side_of[labels[near]] != sides) | (not targets.afloat))
        named = np.array([targets.water, *targets.oils, targets.other])[kinds]
        codes = np.where(close | (self._days is None), sides, named)
        levels = np.abs(bodies + mirrored).mean(axis=1) / np.median(np.abs(spectra).mean(axis=1))
        bodies, mirrored, glinting = map(self.features, (bodies, mirrored, drawn.glinting))
        drawn = replace(drawn, bodies=bodies, mirrored=mirrored, glinting=glinting)
        self.collage = Collage(drawn, ~clashes, codes, np.sqrt(0.3 + 0.7 * levels), stem.keeps_bands, self._grain, rng)

    def features(self, spectra: np.ndarray) -> np.ndarray:
        return (spectra if self._to_features is None else spectra @ self._to_features).astype(np.float32)

    def for_a_gate(self, features: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features that are familiar, and strange ones."""
        afloat, strange = self.collage.spectra()
        varied = features[::5].astype(np.float32)
        for pixel, label in zip(varied, labels[::5]):
            self.vary(pixel, label)
        return np.concatenate([features[::5], varied, afloat]), strange

    def _other_days(self, spectra: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Changes of water and sky (days, 2, features), and how much of each every class shows (classes, 2)."""
        rng, weights, targets = self._rng, self._stem.weights, self._targets
        water = spectra[targets.is_water[labels]] * weights
        if not len(water):
            return None
        centre = np.median(water, axis=0)
        if np.median(np.linalg.norm(water - centre, axis=1)) > _MAX_DAY_SPREAD * np.linalg.norm(centre) + 1.5 * np.sqrt(
            len(centre)
        ):
            return None
        days = np.array([[any_water(rng), WATER_MIRROR * any_light(rng).zenith] for _ in range(_DAYS)])
        days = days @ to_bands(np.asarray(self._stem.wavelengths_nm))
        # The sky is the one that best explains the water. What is left came from within it.
        sky = days[np.linalg.norm(days.sum(axis=1) * weights - centre, axis=1).argmin(), 1]
        today = np.array([np.maximum(centre / weights - sky, 0), sky])
        shows = np.zeros((len(targets.is_oil), 2))
        shows[targets.is_water] = 1
        for label in np.flatnonzero(targets.is_oil):
            if (labels == label).any():
                own = np.median(spectra[labels == label], axis=0) * weights
                through = np.linalg.lstsq((today * weights).T, own, rcond=None)[0][0]
                # Oil mirrors about twice as much sky as water does.
                shows[label] = np.clip(through, 0, 1), 1.9
        return self.features(days - today), shows.astype(np.float32)

    def vary(self, features: np.ndarray, targets: np.ndarray) -> None:
        """One crop, in place. `targets` broadcasts to its pixels."""
        rng = self._rng
        if self._days:
            changes, shows = self._days
            change = np.float32(min(1, rng.uniform(0, 1.6))) * changes[rng.integers(len(changes))]
            features += shows[targets] @ change
        features *= np.float32(log_uniform(rng, 0.87, 1.15))
        features += self._grain(features.shape, rng.uniform(0, 1.2))

    def _grain(self, shape: tuple[int, ...], size: float) -> np.ndarray:
        """From a random place in a table, which is many times quicker than drawing it."""
        count = math.prod(shape)
        start = self._rng.integers(len(self._normals) - count)
        return self._normals[start : start + count].reshape(shape) * (np.float32(size) * self._noise)


def _strangers(spectra: np.ndarray, stem: Stem, rng: np.random.Generator) -> np.ndarray:
    """With no physics to go by: training spectra bent and scaled out of recognition."""
    knots = rng.normal(0, 1, (SPECIMENS // 3, 8)).cumsum(axis=1) * rng.uniform(0, 0.5, (SPECIMENS // 3, 1))
    bends = cv2.resize(knots - knots.mean(axis=1, keepdims=True), (len(stem.bands), len(knots)))
    return spectra[rng.integers(len(spectra), size=len(bends))] * np.exp(bends + rng.normal(0, 1, (len(bends), 1)))


def _nearest(queries: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest known spectrum, and the distance to it beyond noise, as a share of its length."""
    step = max(1, len(known) // 3000)
    known = known[::step]
    lengths = (known**2).sum(axis=1)
    near = np.concatenate([(lengths - 2 * part @ known.T).argmin(axis=1) for part in np.array_split(queries, 16)])
    beyond = np.sqrt(np.maximum(((queries - known[near]) ** 2).sum(axis=1) - known.shape[1], 0))
    return near * step, beyond / np.maximum(np.sqrt(lengths[near]), 1e-9)
