"""From a network's logits and the projection's masks to a class map's layers. Every backend ends here."""

from typing import NamedTuple

import numpy as np
from numba import uintp

from ..calibration.kernel import compiled
from ..calibration.projector import Projection
from ..calibration.stem import Stem
from ..core.class_map import UNKNOWN, Reason, Thickness, map_names
from ..core.class_names import is_water
from .manifest import Manifest

SURE_OF_THICKNESS = 0.85
"""Oil is called thick, or thin, only where the network gives that at least this probability."""
GLINT_FLATNESS = 2.0
"""Glint's near infrared is less than this many times its blue. An emulsion's is more."""


class Layers(NamedTuple):
    """As in `ClassMap`."""

    labels: np.ndarray
    confidence: np.ndarray
    oil_probability: np.ndarray
    thickness: np.ndarray
    reasons: np.ndarray
    colour: np.ndarray

    @staticmethod
    def empty(rows: int, columns: int) -> "Layers":
        labels, thickness, reasons = (np.empty((rows, columns), np.uint8) for _ in range(3))
        confidence, oil_probability = (np.empty((rows, columns), np.float32) for _ in range(2))
        colour = np.empty((rows, columns, 3), np.float32)
        return Layers(labels, confidence, oil_probability, thickness, reasons, colour)

    def window(self, rows: slice, columns: slice = slice(None)) -> "Layers":
        return Layers(*(layer[rows, columns] for layer in self))


class Decision:
    def __init__(self, manifest: Manifest, stem: Stem) -> None:
        self._manifest = manifest
        self._is_oil = np.array([name in manifest.oil for name in (*manifest.classes, UNKNOWN)])
        # Foam and white paint are as bright as glint, but they are not called water or oil.
        afloat = [name in manifest.oil or is_water(name) for name in map_names(manifest.classes)]
        self._hidden_by_glint = np.array(afloat) & stem.sees_glint & bool(manifest.oil)

    def __call__(
        self, logits: np.ndarray, seen: Projection, light: np.ndarray | None = None, out: Layers | None = None
    ) -> Layers:
        """`logits` is (outputs, rows, columns), perhaps padded, or 1 x 1 for a patch.

        `light` is that of the four colours. `out` must be contiguous.
        """
        limits, energy, count = self._manifest.thresholds, seen.energy, len(self._is_oil)
        logits = logits[:, : energy.shape[0], : energy.shape[1]]
        odds = logits[:count] - logits[:count].max(axis=0)
        odds = np.exp(odds, out=odds).reshape(count, -1)
        chosen = _choose(odds, self._is_oil, np.float32(limits.oil), np.float32(limits.doubt_or_oil))
        if (patch := self._manifest.window.patch) > 1 and odds.shape[1] == 1:
            if np.isnan(energy[:patch, :patch]).mean() > limits.void_share:
                chosen[0][:] = 0
            chosen = [np.repeat(layer, energy.size) for layer in chosen]
        out = out or Layers.empty(*energy.shape)
        labels, confidence, oil, thickness, reasons, colour = (layer.reshape(-1) for layer in out)
        labels[:], confidence[:], oil[:] = chosen
        floor, share, doubt = map(np.float32, (limits.residual_floor, limits.residual_share, limits.doubt_or_oil))
        _reserve(labels, confidence, oil, reasons, energy.ravel(), seen.residual.ravel(), floor, share, doubt, count)
        gains = np.ones(4, np.float32) if light is None else 1 / light.astype(np.float32)
        _correct_colour(seen.colour.reshape(-1), gains, colour)
        glint = np.float32(limits.glint)
        _mask_glint(labels, confidence, oil, reasons, seen.colour.reshape(-1, 4), gains, self._hidden_by_glint, glint)
        thick = logits[count].ravel() if self._manifest.window.by_contrast else np.zeros(energy.size, np.float32)
        _grade(labels, thick, np.append(False, self._is_oil), thickness)
        return out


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
def _choose(odds: np.ndarray, is_oil: np.ndarray, oil_threshold: float, doubt: float) -> tuple[np.ndarray, ...]:
    """Labels, confidence and the probability of oil.

    Oil or not comes first, so that oil split between three types cannot lose to water.
    """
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
        oil_sums[at] /= whole
    return labels, bests, oil_sums


@compiled
def _reserve(
    labels: np.ndarray,
    confidence: np.ndarray,
    oil: np.ndarray,
    reasons: np.ndarray,
    energy: np.ndarray,
    residual: np.ndarray,
    floor: float,
    share: float,
    doubt: float,
    unknown: int,
) -> None:
    """Make `unseen` what was not measured, and `unknown` what the stem's components do not explain."""
    for at in range(len(labels)):
        label, sureness, whole, missed, oiliness = labels[at], confidence[at], energy[at], residual[at], oil[at]
        # NaN, from a mask or from the network, fails these comparisons.
        seen = (whole > 0) & (sureness > 0) & (label > 0)
        fits = (missed <= floor + share * whole) & (label != unknown)
        why_unseen = Reason.TOO_DARK.value if (missed < np.inf) & (not whole > 0) else Reason.MISSING.value
        why_unknown = Reason.POSSIBLE_OIL.value if oiliness >= doubt else Reason.UNFAMILIAR.value
        labels[at] = (label if fits else unknown) * seen
        confidence[at] = sureness if seen & fits else np.float32(0)
        oil[at] = oiliness if seen else np.float32(np.nan)
        reasons[at] = (Reason.NONE.value if fits else why_unknown) if seen else why_unseen


@compiled
def _correct_colour(measured: np.ndarray, gains: np.ndarray, colour: np.ndarray) -> None:
    """From four colours a pixel to three, in the light of the white."""
    for at in range(uintp(len(colour) // 3)):
        for channel in range(uintp(3)):
            colour[uintp(3) * at + channel] = measured[uintp(4) * at + channel] * gains[channel]


@compiled
def _mask_glint(
    labels: np.ndarray,
    confidence: np.ndarray,
    oil: np.ndarray,
    reasons: np.ndarray,
    colour: np.ndarray,
    gains: np.ndarray,
    hidden: np.ndarray,
    level: float,
) -> None:
    for at in range(len(labels)):
        blue, infrared = colour[at, 2] * gains[2], colour[at, 3] * gains[3]
        if blue > level and level < infrared < GLINT_FLATNESS * blue and hidden[labels[at]]:
            labels[at], confidence[at], oil[at], reasons[at] = 0, 0, np.nan, Reason.GLINT.value


@compiled
def _grade(labels: np.ndarray, log_odds: np.ndarray, is_oil: np.ndarray, thickness: np.ndarray) -> None:
    """`log_odds` are that oil is thick."""
    sure = np.float32(np.log(SURE_OF_THICKNESS / (1 - SURE_OF_THICKNESS)))
    for at in range(len(labels)):
        grade = Thickness.THICK.value if log_odds[at] >= sure else Thickness.CANNOT_TELL.value
        grade = Thickness.THIN.value if log_odds[at] <= -sure else grade
        thickness[at] = grade if is_oil[labels[at]] else Thickness.NO_OIL.value
