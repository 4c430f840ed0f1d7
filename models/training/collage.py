"""Turn crops into specimens: waters, oils and things that the captures lack."""

from collections.abc import Callable

import cv2
import numpy as np

from ...simulation.optics import log_uniform
from ...simulation.synthetic_spectra import OTHER, WATER, Specimens

_GLINTING_SHARE = 0.25


class Collage:
    def __init__(
        self, specimens: Specimens, kept: np.ndarray, codes: np.ndarray, noisiness: np.ndarray, gated: bool,
        grain: Callable[[tuple[int, ...], float], np.ndarray], rng: np.random.Generator,
    ) -> None:  # fmt: skip
        """`specimens` hold features, and only the `kept` ones are shown. `codes` are their targets."""
        self._bodies, self._mirrored, self._glinting, self._kinds, self._codes, self._noisiness = (
            values[kept]
            for values in (specimens.bodies, specimens.mirrored, specimens.glinting, specimens.kinds, codes, noisiness)
        )
        self._companies, self._in_company = np.flatnonzero(kept) // specimens.company, specimens.company > 1
        self._gated, self._grain, self._rng = gated, grain, rng

    def spectra(self) -> tuple[np.ndarray, np.ndarray]:
        """The features of the waters and oils, and of all else."""
        features, strange = self._bodies + self._mirrored, self._kinds == OTHER
        return features[~strange], features[strange]

    def paste(self, features: np.ndarray, targets: np.ndarray, scene: np.ndarray) -> None:
        """One crop and its scene, in place. Something solid may cover only a part."""
        if not len(self._codes):
            return
        rng, side = self._rng, len(features)
        at = int(rng.integers(len(self._codes)))
        # The papers' networks have a gate for what is strange.
        if self._gated and self._kinds[at] == OTHER:
            return
        covered, shown = np.ones((side, side), bool), np.full((side, side), at)
        if self._in_company and not self._gated:
            first, stop = np.searchsorted(self._companies, self._companies[at] + np.arange(2)).tolist()
            shown = self._with_a_neighbour(at, first, stop, side)
            # It lies on the water that its company begins with, or fills the frame.
            usual = first if rng.random() < 0.5 else at
            scene[:] = self._bodies[usual] + self._mirrored[usual]
        elif self._kinds[at] == OTHER and rng.random() < 0.6:
            covered = self._half(side)
        elif (chance := rng.random()) < 0.75:
            # It fills the frame, or lies among anything.
            usual = at if chance < 0.45 else rng.integers(len(self._codes))
            scene[:] = self._bodies[usual] + self._mirrored[usual]
        waves, texture = (1 + max(0, rng.uniform(-most / 2, most)) * self._field(side, 4) for most in (0.12, 0.06))
        specimen = self._bodies[shown] * texture + self._mirrored[shown] * waves
        if self._in_company and rng.random() < _GLINTING_SHARE:
            glint = log_uniform(rng, 0.02, 1.5) * np.exp(rng.uniform(0.3, 1.5) * self._field(side, side // 3))
            specimen += self._glinting[shown] * np.minimum(glint, 8)
        specimen += self._grain(features.shape, log_uniform(rng, 0.3, 1.6) * self._noisiness[at])
        features[covered], targets[covered] = specimen[covered], self._codes[shown][covered]

    def _with_a_neighbour(self, at: int, first: int, stop: int, side: int) -> np.ndarray:
        """A specimen for each pixel: one alone, one beside another, or two thicknesses of an oil in fringes."""
        rng = self._rng
        if (chance := rng.random()) < 0.4:
            return np.full((side, side), at)
        if chance < 0.65 and self._kinds[at] not in (WATER, OTHER):
            alike = first + np.flatnonzero(self._kinds[first:stop] == self._kinds[at])
            return alike[(2 * self._field(side, int(rng.integers(2, side)))[:, :, 0]).astype(int) % len(alike)]
        return np.where(self._half(side), at, rng.integers(first, stop))

    def _half(self, side: int) -> np.ndarray:
        down, across = np.indices((side, side)) - self._rng.uniform(0, side, (2, 1, 1))
        return down * self._rng.normal() + across * self._rng.normal() > 0

    def _field(self, side: int, knots: int) -> np.ndarray:
        return cv2.resize(self._rng.standard_normal((knots, knots), np.float32), (side, side))[:, :, None]
