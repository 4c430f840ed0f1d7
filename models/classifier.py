"""From a cube to a class map."""

import os

from ..calibration.projector import Projectors
from ..calibration.references import Radiometry
from ..core import ClassMap, Cube
from ..core.class_map import map_names
from .known_answer import check_answer, sample_cube
from .model_file import Model, load_model
from .runtimes.cpu import CpuRuntime


class Classifier:
    """A model, ready for cubes that are either raw (give `white` and `dark`) or reflectance x `scale`."""

    def __init__(
        self,
        model: str | os.PathLike[str] | Model,
        *,
        white: Cube | None = None,
        dark: Cube | None = None,
        scale: float | None = None,
    ) -> None:
        self.model = model if isinstance(model, Model) else load_model(model)
        self.names = map_names(self.model.manifest.classes)
        self.radiometry = Radiometry.of(white, dark, scale, self.model.manifest.input_scale)
        self._runtime = CpuRuntime(self.model)
        self._projectors = Projectors(self.model.stem, kept=2)
        sample = sample_cube(self.model.stem, self.model.sample.reflectance, self.model.manifest.window)
        projector = self._projectors.for_cube(sample, Radiometry(scale=1))
        check_answer(self.model, *self._runtime.run(projector, sample.data)[:2])

    def classify(self, cube: Cube) -> ClassMap:
        labels, confidence, colour = self._runtime.run(self._projectors.for_cube(cube, self.radiometry), cube.data)
        return ClassMap(labels, self.names, self.model.manifest.oil, confidence, colour)

    def close(self) -> None:
        self._runtime.close()

    def __enter__(self) -> "Classifier":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
