"""What a runtime is told about a frame, besides its pixels."""

from dataclasses import dataclass

import numpy as np

from ...calibration.projector import Projector
from ...core import Cube
from ...core.background import MAX_VALUE, Background
from ..manifest import Window

# A band of the background that is zero stands for a band that the camera lacks.
_DARKEST_WATER = 1e-5


@dataclass(frozen=True, eq=False)
class Context:
    scene: np.ndarray
    """float32 (1, 1, 1, values): the network's second input."""
    water: np.ndarray
    """float32: what the features are a contrast with. It is empty for other models."""
    light: np.ndarray | None = None
    """The light in each of the picture's four colours."""

    @staticmethod
    def of_background(background: Background, projector: Projector) -> "Context":
        stem, light = projector.stem, np.array(background.light)
        water = np.maximum(background.water, _DARKEST_WATER) * stem.present
        scene = np.array([*(water / light), background.oil_share], np.float32, ndmin=4)
        return Context(scene, water.astype(np.float32), light[stem.basis[stem.colour_bands()].argmax(axis=1)])

    @staticmethod
    def of_cube(cube: Cube, projector: Projector, window: Window) -> "Context":
        """From the cube alone, in one step."""
        if window.by_contrast:
            return Context.of_background(Background(median_spectrum(projector.sample(cube))), projector)
        scene = projector.stem.fill
        if window.scene:
            pixels = projector.sample(cube).reshape(-1, len(scene))
            scene = np.sort(np.where(np.isnan(pixels), scene, pixels), axis=0)[len(pixels) // 2]
        return Context(np.array(scene, np.float32, ndmin=4), np.zeros(0, np.float32))


def median_spectrum(sample: np.ndarray) -> tuple[float, ...]:
    """Of the pixels that were seen, or zero if none was. It is zero too in a band that the camera lacks."""
    pixels = sample[~np.isnan(sample[..., 0])]
    if not len(pixels):
        return (0.0,) * sample.shape[-1]
    bands = np.sort(pixels.T.copy(), axis=1)
    return tuple((bands[:, len(pixels) // 2].clip(_DARKEST_WATER, MAX_VALUE) * bands[:, [0, -1]].any(axis=1)).tolist())
