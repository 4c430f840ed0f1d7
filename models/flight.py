"""Classify the frames of a flight, carrying the clean water and following the light from one to the next."""

import math
from dataclasses import dataclass

import numpy as np

from ..calibration.projector import Projector
from ..core import ClassMap, Cube
from ..core.background import BANDS, MAX_VALUE, Background
from ..core.pose import ULTRIS_FIELD_OF_VIEW_DEG, Pose, between_images
from .classifier import TANK_OIL_SHARE, Classifier
from .light import agreed, log_change, log_ratio, registered, smoothed
from .runtimes.context import median_spectrum

TRUSTED_LIGHT = (0.25, 3.6)
"""The model is trained for 0.3 to 3 times the white's light. The margin allows for the estimate's error."""
# Untrusted light has come back once the frame is within this factor of the last clean water, whatever the steps said.
_RETURNED = math.log(2.5)
# With less clean water than this in a frame, the background is carried instead.
_ENOUGH_WATER = 0.1
# Small errors add up over thousands of frames, so the light may stray only this far beyond the water's own change.
_MAX_DRIFT = math.log(1.3)
# The share of oil to expect after a gap, in which a slick's edge may have passed unseen.
_AFTER_A_GAP = (0.25, TANK_OIL_SHARE)


@dataclass(frozen=True, eq=False)
class _Previous:
    sample: np.ndarray
    """NaN where there was no water or oil to be seen."""
    pose: Pose | None
    number: int


def light_level(background: Background) -> float:
    """As one multiple of the white's light: the geometric mean over the bands that the camera has."""
    logs = np.log(np.maximum(background.light, 1 / MAX_VALUE))[np.array(background.water) > 0]
    return float(np.exp(logs.mean())) if len(logs) else 1.0


class Flight:
    """Give it the frames in order. A model that needs no background classifies each alone."""

    def __init__(self, classifier: Classifier, field_of_view_deg: float = ULTRIS_FIELD_OF_VIEW_DEG) -> None:
        self._classifier, self._field_of_view_deg, self._number = classifier, field_of_view_deg, 0
        self.restart()

    def restart(self) -> None:
        """Forget the earlier frames."""
        self._previous: _Previous | None = None
        self._log_light, self._oil_share, self._after_gap = np.zeros(BANDS), 0.0, False
        self._water = np.zeros(BANDS)
        """In the present light. It is zero until water has been seen."""
        self._first_water = self._last_water = np.zeros(BANDS)
        """In the light of the white."""

    def skip(self) -> None:
        """A frame was lost or could not be classified."""
        self._number += 1

    def new_white(self) -> None:
        """The light is 1 again, and the water is as it was under the old white."""
        self._previous, self._log_light, self._water = None, np.zeros(BANDS), self._last_water

    def classify(self, cube: Cube, pose: Pose | None = None) -> ClassMap:
        classifier = self._classifier
        if not classifier.by_contrast:
            return classifier.classify(cube)
        projector, background = classifier.projector_for(cube), None
        sample, present = projector.sample(cube), projector.stem.present
        self._number += 1
        if not self._water[present].all():
            # Until water has been seen in all of this camera's bands, each frame has only itself to go by.
            self.restart()
        else:
            self._follow_light(self._change(sample, pose, cube, projector), sample, present)
            background = self._background(present)
        class_map = classifier.classify(cube, background)
        self._learn(class_map, sample, pose, projector)
        return class_map

    def _change(self, sample: np.ndarray, pose: Pose | None, cube: Cube, projector: Projector) -> np.ndarray | None:
        """The light's step since the last frame, as a logarithm. None if the two may not show the same water.

        Light changes both the same pixel and the same water. Flying into other water changes only the first, and a
        reflection that moves with the camera only the second.
        """
        previous, present = self._previous, projector.stem.present
        if previous is None or previous.sample.shape != sample.shape:
            return None
        same_pixels = log_change(previous.sample, sample, present)
        if not (pose and previous.pose):
            return same_pixels if previous.number == self._number - 1 else None
        to_before = between_images(pose, previous.pose, (cube.rows, cube.columns), self._field_of_view_deg)
        if same_pixels is None or to_before is None:
            return same_pixels
        same_water = log_change(registered(previous.sample, to_before, projector.sample_steps), sample, present)
        return None if same_water is None else agreed(same_pixels, same_water)

    def _follow_light(self, change: np.ndarray | None, sample: np.ndarray, present: np.ndarray) -> None:
        if change is None:
            self._after_gap = True
        else:
            self._water = np.minimum(self._water * np.exp(change), MAX_VALUE)
            own_change = log_ratio(self._water, self._first_water)
            least, most = np.minimum(own_change, 0) - _MAX_DRIFT, np.maximum(own_change, 0) + _MAX_DRIFT
            self._log_light = (self._log_light + change).clip(least, most)
        if not self._background(present).trusted:
            level = log_ratio(np.array(median_spectrum(sample)), self._last_water)[present].mean()
            if abs(level) < _RETURNED:
                self._water, self._log_light, self._after_gap = self._last_water * np.exp(level), level * present, True

    def _background(self, present: np.ndarray) -> Background:
        light = np.exp(smoothed(self._log_light, present))
        # A cloud that is reflected overhead brightens only some bands. The light itself is out of range in all.
        trusted = light[present].max() >= TRUSTED_LIGHT[0] and light[present].min() <= TRUSTED_LIGHT[1]
        light = light.clip(*TRUSTED_LIGHT) if trusted else light.clip(1 / MAX_VALUE, MAX_VALUE)
        oil_share = float(np.clip(self._oil_share, *_AFTER_A_GAP)) if self._after_gap else self._oil_share
        return Background(tuple((self._water * present).tolist()), tuple(light.tolist()), oil_share, bool(trusted))

    def _learn(self, class_map: ClassMap, sample: np.ndarray, pose: Pose | None, projector: Projector) -> None:
        """Only pixels that were called water change the background, so a slick wider than the frame stays oil."""
        background, oil = class_map.background, class_map.oil_probability
        assert background and oil is not None
        if not background.trusted:
            self._previous = _Previous(sample, pose, self._number)
            return
        labels = class_map.labels[projector.sampled]
        if (water := self._classifier.clean_water(sample, labels, _ENOUGH_WATER)) is not None:
            self._water, self._after_gap = np.array(water), False
            self._last_water = self._water / background.light
            self._first_water = self._first_water if self._first_water.any() else self._last_water
        # A frame that a hull or glint fills says nothing about the slick beneath, or about the light.
        if (afloat := self._classifier.is_afloat[labels]).mean() >= _ENOUGH_WATER:
            self._oil_share = float(oil[projector.sampled][afloat].mean().clip(0, 1))
            self._previous = _Previous(np.where(afloat[..., None], sample, np.nan), pose, self._number)
