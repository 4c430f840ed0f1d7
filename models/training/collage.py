"""Turn crops into specimens: waters, oils and things that the captures lack."""

from collections.abc import Callable

import cv2
import numpy as np

from ...simulation.optics import log_uniform
from ...simulation.synthetic_spectra import OTHER, Specimens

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
        self._gated, self._grain, self._rng = gated, grain, rng

    def spectra(self) -> tuple[np.ndarray, np.ndarray]:
        """The features of the waters and oils, and of all else."""
        features, strange = self._bodies + self._mirrored, self._kinds == OTHER
        return features[~strange], features[strange]

    def paste(self, features: np.ndarray, targets: np.ndarray) -> None:
        """One crop, in place. Something solid may cover only a part."""
        if not len(self._codes):
            return
        rng, side = self._rng, len(features)
        at = int(rng.integers(len(self._codes)))
        # The papers' networks have a gate for what is strange.
        if self._gated and self._kinds[at] == OTHER:
            return
        covered = self._half(side) if self._kinds[at] == OTHER and rng.random() < 0.6 else np.ones((side, side), bool)
        waves, texture = (1 + max(0, rng.uniform(-most / 2, most)) * self._field(side, 4) for most in (0.12, 0.06))
        specimen = self._bodies[at] * texture + self._mirrored[at] * waves
        if self._glinting[at].any() and rng.random() < _GLINTING_SHARE:
            glint = log_uniform(rng, 0.02, 1.5) * np.exp(rng.uniform(0.3, 1.5) * self._field(side, side // 3))
            specimen += self._glinting[at] * np.minimum(glint, 8)
        specimen += self._grain(features.shape, log_uniform(rng, 0.3, 1.6) * self._noisiness[at])
        features[covered], targets[covered] = specimen[covered], self._codes[at]

    def _half(self, side: int) -> np.ndarray:
        down, across = np.indices((side, side)) - self._rng.uniform(0, side, (2, 1, 1))
        return down * self._rng.normal() + across * self._rng.normal() > 0

    def _field(self, side: int, knots: int) -> np.ndarray:
        return cv2.resize(self._rng.standard_normal((knots, knots), np.float32), (side, side))[:, :, None]
