"""From a cube to a class map."""

import os

from ..calibration.projector import Projectors
from ..calibration.radiometry import Radiometry
from ..calibration.references import Panel
from ..core import ClassMap, Cube
from ..core.class_map import map_names
from .model_file import Model, load_model
from .runtimes import open_runtime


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
        self.radiometry = Radiometry.of(white, dark, scale, self.model.manifest.input_scale, white_dark, panel)
        self._projectors = Projectors(self.model.stem, kept=1)
        self.runtime = open_runtime(backend, self.model)

    def classify(self, cube: Cube) -> ClassMap:
        labels, confidence, colour = self.runtime.run(self._projectors.for_cube(cube, self.radiometry), cube)
        return ClassMap(labels, self.names, self.model.manifest.oil, confidence, colour[:, :, :3])

    def close(self) -> None:
        self.runtime.close()

    def __enter__(self) -> "Classifier":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
