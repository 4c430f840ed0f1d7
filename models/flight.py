"""Classify the frames of a flight, carrying the clean water and following the light from one to the next."""

import math
from dataclasses import dataclass

import numpy as np

from ..calibration.kernel import CONTRAST_FLOOR
from ..calibration.projector import Projector
from ..core import ClassMap, Cube
from ..core.background import BANDS, MAX_VALUE, Background
from ..core.pose import ULTRIS_FIELD_OF_VIEW_DEG, Pose, between_images
from .classifier import Classifier
from .light import agreed, log_change, registered, smoothed

TRUSTED_LIGHT = (0.25, 3.6)
"""The model is trained for 0.3 to 3 times the white's light. The margin allows for the estimate's error."""
# With less clean water than this in a frame, the background is carried instead.
_ENOUGH_WATER = 0.1
# Small errors add up over thousands of frames, so the light may stray only this far beyond the water's own change.
_MAX_DRIFT = math.log(1.3)


@dataclass(frozen=True, eq=False)
class _Previous:
    sample: np.ndarray
    pose: Pose | None
    present: np.ndarray


def light_level(background: Background) -> float:
    """As one multiple of the white's light: the geometric mean over the bands that the camera has."""
    logs = np.log(np.maximum(background.light, 1 / MAX_VALUE))[np.array(background.water) > 0]
    return float(np.exp(logs.mean())) if len(logs) else 1.0


class Flight:
    """Give it the frames in order, all under one white. A model that needs no background classifies each alone."""

    def __init__(self, classifier: Classifier, field_of_view_deg: float = ULTRIS_FIELD_OF_VIEW_DEG) -> None:
        self._classifier, self._field_of_view_deg = classifier, field_of_view_deg
        self.restart()

    def restart(self) -> None:
        """Forget the earlier frames."""
        self._previous: _Previous | None = None
        self._log_light, self._oil_share = np.zeros(BANDS), 0.0
        self._water: np.ndarray | None = None
        self._first_water: np.ndarray | None = None
        """In the light of the white."""

    def classify(self, cube: Cube, pose: Pose | None = None) -> ClassMap:
        classifier = self._classifier
        if not classifier.by_contrast:
            return classifier.classify(cube)
        projector = classifier.projector_for(cube)
        if self._previous and not np.array_equal(self._previous.present, projector.stem.present):
            self.restart()
        sample = projector.sample(cube)
        self._follow_light(self._change(sample, pose, cube, projector))
        if np.isnan(sample[..., 0]).mean() < 0.5:
            self._previous = _Previous(sample, pose, projector.stem.present)
        class_map = classifier.classify(cube, self._background(projector))
        self._learn(class_map, sample, projector)
        return class_map

    def _change(self, sample: np.ndarray, pose: Pose | None, cube: Cube, projector: Projector) -> np.ndarray:
        """The light's step since the last frame, as a logarithm. It is zero where it cannot be measured.

        Light changes both the same pixel and the same water. Flying into other water changes only the first, and a
        reflection that moves with the camera only the second.
        """
        previous = self._previous
        if previous is None or previous.sample.shape != sample.shape:
            return np.zeros(BANDS)
        if (same_pixels := log_change(previous.sample, sample, previous.present)) is None:
            return np.zeros(BANDS)
        if pose and previous.pose:
            to_before = between_images(pose, previous.pose, (cube.rows, cube.columns), self._field_of_view_deg)
            moved = None if to_before is None else registered(previous.sample, to_before, projector.sample_steps)
            if moved is not None and (same_water := log_change(moved, sample, previous.present)) is not None:
                return agreed(same_pixels, same_water)
        return same_pixels

    def _follow_light(self, change: np.ndarray) -> None:
        self._log_light = self._log_light + change
        if self._water is None or self._first_water is None:
            return
        self._water = np.minimum(self._water * np.exp(change), MAX_VALUE)
        own_change = np.log((self._water + CONTRAST_FLOOR / 20) / (self._first_water + CONTRAST_FLOOR / 20))
        least, most = np.minimum(own_change, 0) - _MAX_DRIFT, np.maximum(own_change, 0) + _MAX_DRIFT
        self._log_light = self._log_light.clip(least, most)

    def _background(self, projector: Projector) -> Background | None:
        """None until water has been seen. Each frame then has only itself to go by."""
        if self._water is None:
            return None
        present = projector.stem.present
        light = np.exp(smoothed(self._log_light, present))
        # A cloud that is reflected overhead brightens only some bands. The light itself is out of range in all.
        trusted = light[present].max() >= TRUSTED_LIGHT[0] and light[present].min() <= TRUSTED_LIGHT[1]
        light = light.clip(*TRUSTED_LIGHT) if trusted else light.clip(1 / MAX_VALUE, MAX_VALUE)
        return Background(tuple(self._water.tolist()), tuple(light.tolist()), self._oil_share, bool(trusted))

    def _learn(self, class_map: ClassMap, sample: np.ndarray, projector: Projector) -> None:
        """Only pixels that were called water change the background, so a slick wider than the frame stays oil."""
        assert class_map.oil_probability is not None
        labels, oil = class_map.labels[projector.sampled], class_map.oil_probability[projector.sampled]
        if (water := self._classifier.clean_water(sample, labels, _ENOUGH_WATER)) is not None:
            self._water = np.array(water)
            if self._first_water is None:
                self._first_water = self._water / np.exp(self._log_light)
        # A frame that a hull or glint fills says nothing about the slick beneath.
        afloat = self._classifier.is_afloat[labels]
        if afloat.mean() >= _ENOUGH_WATER:
            self._oil_share = float(oil[afloat].mean().clip(0, 1))
