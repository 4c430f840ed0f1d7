"""From a network's logits and the projection's masks to labels and confidence."""

import numpy as np

from ..calibration.kernel import compiled
from ..calibration.projector import Projection
from ..calibration.stem import Stem
from ..core.class_map import UNKNOWN, map_names
from .class_names import is_water
from .manifest import Manifest

GLINT_FLATNESS = 2.0
"""Glint's near infrared is less than this many times its blue. An emulsion's is more."""


def glinting_labels(manifest: Manifest, stem: Stem) -> np.ndarray:
    """By label, whether glint makes it unseen. Foam and white paint are as bright, but are not called water or oil."""
    applies = stem.sees_glint and bool(manifest.oil)
    return np.array([applies and (name in manifest.oil or is_water(name)) for name in map_names(manifest.classes)])


class Decision:
    def __init__(self, manifest: Manifest, stem: Stem) -> None:
        self._manifest = manifest
        self._is_oil = np.array([name in manifest.oil for name in (*manifest.classes, UNKNOWN)])
        self._glinting = glinting_labels(manifest, stem)

    def __call__(self, logits: np.ndarray, seen: Projection) -> tuple[np.ndarray, np.ndarray]:
        """`logits` is (classes + 1, rows, columns), perhaps padded, or 1 x 1 for a patch. It is overwritten."""
        limits, energy = self._manifest.thresholds, seen.energy
        logits = np.ascontiguousarray(logits[:, : energy.shape[0], : energy.shape[1]])
        logits -= logits.max(axis=0)
        odds = np.exp(logits, out=logits).reshape(len(logits), -1)
        labels, confidence = _choose(odds, self._is_oil, np.float32(limits.oil), np.float32(limits.doubt_or_oil))
        if (patch := self._manifest.window.patch) > 1:
            void = np.isnan(energy[:patch, :patch]).mean() > limits.void_share
            labels = np.full(energy.size, 0 if void else labels[0], np.uint8)
            confidence = np.full(energy.size, confidence[0], np.float32)
        floor, share, unknown = np.float32(limits.residual_floor), np.float32(limits.residual_share), len(odds)
        _reserve(labels, confidence, energy.ravel(), seen.residual.ravel(), floor, share, np.uint8(unknown))
        _mask_glint(labels, confidence, seen.colour.reshape(-1, 4), self._glinting, np.float32(limits.glint))
        return labels.reshape(energy.shape), confidence.reshape(energy.shape)


@compiled
def _best_of(odds: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel: the sum of some classes' odds, the greatest of them, and its label."""
    count = odds.shape[1]
    summed, best, winner = np.zeros(count, np.float32), np.zeros(count, np.float32), np.zeros(count, np.uint8)
    for index in np.flatnonzero(among):
        line, label = odds[index], np.uint8(index + 1)
        for at in range(count):
            value, before, leader = line[at], best[at], winner[at]
            summed[at] += value
            winner[at] = label if value > before else leader
            best[at] = value if value > before else before
    return summed, best, winner


@compiled
def _choose(odds: np.ndarray, is_oil: np.ndarray, oil_threshold: float, doubt: float) -> tuple[np.ndarray, np.ndarray]:
    """Oil or not comes first, so that oil split between three types cannot lose to water."""
    unknown = np.uint8(len(odds))
    oil_sums, oil_bests, oil_labels = _best_of(odds, is_oil)
    sums, bests, labels = _best_of(odds, ~is_oil)
    for at in range(len(labels)):
        whole, oil_best, best, oil_label, label = (
            oil_sums[at] + sums[at],
            oil_bests[at],
            bests[at],
            oil_labels[at],
            labels[at],
        )
        oil = oil_sums[at] >= oil_threshold * whole
        label = unknown if oil_sums[at] >= doubt * whole else label
        labels[at] = oil_label if oil else label
        bests[at] = (oil_best if oil else best) / whole
    return labels, bests


@compiled
def _reserve(
    labels: np.ndarray, confidence: np.ndarray, energy: np.ndarray, residual: np.ndarray,
    floor: float, share: float, unknown: int,
) -> None:  # fmt: skip
    for at in range(len(labels)):
        label, sureness, whole = labels[at], confidence[at], energy[at]
        # NaN, from a mask or from the network, fails these comparisons.
        seen = (whole > 0) & (sureness > 0) & (label > 0)
        fits = (residual[at] <= floor + share * whole) & (label != unknown)
        labels[at] = (label if fits else unknown) * seen
        confidence[at] = sureness if seen & fits else np.float32(0)


@compiled
def _mask_glint(
    labels: np.ndarray, confidence: np.ndarray, colour: np.ndarray, glinting: np.ndarray, level: float
) -> None:
    for at in range(len(labels)):
        blue, infrared = colour[at, 2], colour[at, 3]
        if blue > level and level < infrared < GLINT_FLATNESS * blue and glinting[labels[at]]:
            labels[at], confidence[at] = 0, 0
