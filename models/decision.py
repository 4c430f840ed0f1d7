"""From a network's logits and the projection's masks to labels and confidence."""

import numpy as np

from ..calibration.kernel import compiled
from .manifest import Manifest


def decide(
    manifest: Manifest, logits: np.ndarray, energy: np.ndarray, residual: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`logits` is (classes, rows, columns), perhaps padded, or (classes, 1, 1) for a patch. It is overwritten."""
    limits = manifest.thresholds
    logits = np.ascontiguousarray(logits[:, : energy.shape[0], : energy.shape[1]])
    logits -= logits.max(axis=0)
    odds = np.exp(logits, out=logits).reshape(len(logits), -1)
    is_oil = np.array([name in manifest.oil for name in manifest.classes])
    labels, confidence = _choose(odds, is_oil, np.float32(limits.oil))
    if (patch := manifest.window.patch) > 1:
        void = np.isnan(energy[:patch, :patch]).mean() > limits.void_share
        labels = np.full(energy.size, 0 if void else labels[0], np.uint8)
        confidence = np.full(energy.size, confidence[0], np.float32)
    floor, share = np.float32(limits.residual_floor), np.float32(limits.residual_share)
    _reserve(labels, confidence, energy.ravel(), residual.ravel(), floor, share, np.uint8(len(is_oil) + 1))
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
def _choose(odds: np.ndarray, is_oil: np.ndarray, oil_threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Oil or not comes first, so that oil split between three types cannot lose to water."""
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
        fits = residual[at] <= floor + share * whole
        labels[at] = (label if fits else unknown) * seen
        confidence[at] = sureness if seen & fits else np.float32(0)
