"""From a cube to a class map."""

import os
from dataclasses import replace

import numpy as np

from ..calibration.kernel import CONTRAST_FLOOR
from ..calibration.projector import Projector, Projectors
from ..calibration.radiometry import Radiometry
from ..calibration.references import Panel
from ..core import ClassMap, Cube, SlickwatchError
from ..core.background import Background
from ..core.class_map import UNKNOWN, Reason, map_names
from ..core.class_names import is_water
from .clipping import explain_clipping, show_bright_patches
from .decision import Layers
from .model_file import Model, load_model
from .runtimes import open_runtime
from .runtimes.context import Context, median_spectrum

# The least share of a single cube that gives a background. Less than this may be a shadow on land.
_ENOUGH_WATER = 0.02
# A cube is classified again if its water differs from its median pixel by this contrast, a fifth of a film's.
_SAME_WATER = 0.04
# A tank holds either water or oil, and nothing says which.
TANK_OIL_SHARE = 0.5


class Classifier:
    """A model, ready for cubes that are either raw (give `white` and `dark`) or reflectance x `scale`."""

    def __init__(
        self,
        model: str | os.PathLike[str] | Model,
        *,
        white: Cube | None = None,
        dark: Cube | None = None,
        scale: float | None = None,
        white_dark: Cube | None = None,
        panel: Panel = 1.0,
        backend: str = "cpu",
    ) -> None:
        self.model = model if isinstance(model, Model) else load_model(model)
        self.names = map_names(self.model.manifest.classes)
        self.by_contrast = self.model.manifest.window.by_contrast
        self.radiometry = Radiometry.of(white, dark, scale, self.model.manifest.input_scale, white_dark, panel)
        self._is_water = np.array([is_water(name) and name not in self.model.manifest.oil for name in self.names])
        self.is_afloat = self._is_water | np.isin(self.names, [*self.model.manifest.oil, UNKNOWN])
        """By label, whether it is water, oil, or may be oil."""
        self._projectors = Projectors(self.model.stem, kept=1)
        self.runtime = open_runtime(backend, self.model)

    def classify(self, cube: Cube, background: Background | None = None) -> ClassMap:
        """With no background, the cube is compared with its own water. Earlier cubes change nothing."""
        projector = self.projector_for(cube)
        if not self.by_contrast:
            return self._run(cube, projector, Context.of_cube(cube, projector, self.model.manifest.window))
        if background:
            if any(background.water) and not np.array(background.water)[projector.stem.present].all():
                raise SlickwatchError(f"the clean water lacks bands that {cube.name} has; take both with one camera")
            return self._against(background, cube, projector)
        # The median pixel is usually water. Where it is land or oil, the first map shows which pixels are.
        sample = projector.sample(cube)
        median = median_spectrum(sample)
        first = self._against(Background(median), cube, projector)
        water = self.clean_water(sample, first.labels[projector.sampled], _ENOUGH_WATER)
        if water is None or _contrast(water, median) < _SAME_WATER:
            return first
        return self._against(Background(water, oil_share=float(first.is_oil.mean())), cube, projector)

    def background_of(self, water: Cube) -> Background | None:
        """From a cube of clean water, for others taken in the same light. None for a model that needs none."""
        if not self.by_contrast:
            return None
        if not any(spectrum := median_spectrum(self.projector_for(water).sample(water))):
            raise SlickwatchError(f"{water.name} has no usable pixel, so it cannot show what clean water is like")
        return Background(spectrum, oil_share=TANK_OIL_SHARE)

    def projector_for(self, cube: Cube) -> Projector:
        return self._projectors.for_cube(cube, self.radiometry)

    def clean_water(self, sample: np.ndarray, labels: np.ndarray, least_share: float) -> tuple[float, ...] | None:
        """The median of the sampled pixels that were called water, if there are enough of them."""
        clean = self._is_water[labels]
        return median_spectrum(sample[clean]) if clean.mean() >= least_share else None

    def _against(self, background: Background, cube: Cube, projector: Projector) -> ClassMap:
        class_map = self._run(cube, projector, Context.of_background(background, projector), background.trusted)
        return replace(class_map, background=background)

    def _run(self, cube: Cube, projector: Projector, context: Context, trusted: bool = True) -> ClassMap:
        layers, oil = self.runtime.run(projector, cube, context), self.model.manifest.oil
        clipped = explain_clipping(layers.reasons, cube, projector)
        if not trusted:
            _hide(layers)
        elif clipped and self.by_contrast:
            show_bright_patches(layers, np.isin(self.names, oil))
        return ClassMap(names=self.names, oil=oil, **layers._asdict())

    def close(self) -> None:
        self.runtime.close()

    def __enter__(self) -> "Classifier":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _contrast(first: tuple[float, ...], second: tuple[float, ...]) -> float:
    return float(np.mean(np.abs(np.subtract(first, second)) / (np.add(first, second) + CONTRAST_FLOOR)))


def _hide(layers: Layers) -> None:
    """Only the picture is left."""
    layers.labels[:] = layers.confidence[:] = layers.thickness[:] = 0
    layers.oil_probability[:], layers.reasons[:] = np.nan, Reason.LIGHT_CHANGED
