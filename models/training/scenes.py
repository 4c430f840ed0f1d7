"""The frame that each training crop is shown in."""

from collections.abc import Sequence

import numpy as np

from ...calibration.projector import Projectors, median_features
from ...calibration.stem import Stem
from .dataset import Capture
from .targets import Targets

MIN_MIXED_CAPTURES = 200
"""With fewer, a network would learn the frames by heart."""
_FILLING_SHARE = 0.05


def teaches_scenes(captures: Sequence[Capture], targets: Targets) -> bool:
    """Only oil that was captured among water shows what contrast means."""
    found = (np.unique(capture.labels[::4, ::4]).astype(int) - 1 for capture in captures)
    mixed = sum(targets.is_oil[labels].any() and targets.is_water[labels].any() for labels in found)
    return bool(mixed >= MIN_MIXED_CAPTURES)


class Scenes:
    def __init__(self, captures: Sequence[Capture], stem: Stem, used: bool, rng: np.random.Generator) -> None:
        self._rng, self._used = rng, used
        self._own = np.tile(stem.fill.astype(np.float32), (len(captures), 1))
        self._is_tank = np.array([not c.frame and c.labels.min() == c.labels.max() for c in captures])
        kinds = Projectors(stem, kept=64)
        for index, capture in enumerate(captures if used else ()):
            cube, radiometry = (capture.frame or capture).cube, (capture.frame or capture).radiometry
            projector = kinds.for_cube(cube, radiometry)
            if capture.frame:
                self._own[index] = median_features(
                    projector.project(cube, range(cube.rows), range(cube.columns)).features
                )
            else:
                self._own[index] = projector.scene(cube)

    def own(self, places: np.ndarray) -> np.ndarray:
        return self._own[places[:, 0]][:, None, None]

    def mixed(self, places: np.ndarray, features: np.ndarray) -> np.ndarray:
        """A tank's own frame would give its class away, so it gets any. Now and then a crop fills its frame."""
        rng, scenes = self._rng, self.own(places)
        for slot, index in enumerate(places[:, 0].tolist() if self._used else ()):
            if rng.random() < (0.3 if self._is_tank[index] else _FILLING_SHARE):
                scenes[slot] = median_features(features[slot, ::3, ::3])
            elif self._is_tank[index]:
                scenes[slot] = self._own[rng.integers(len(self._own))]
        return scenes
