"""The ways to run a model. One that is missing or fails is an error: none falls back to another."""

from typing import TYPE_CHECKING, Protocol

from ...core import Cube
from ...core.errors import BackendError
from ..model_file import Model

if TYPE_CHECKING:
    from ...calibration.projector import Projector
    from ..decision import Layers
    from .context import Context

BACKENDS = ("cpu", "tensorrt", "tensorrt-fp32", "torch")


class Runtime(Protocol):
    name: str

    def prepare(self, like: Cube) -> None:
        """Do now whatever slow work the first cube of this kind would need."""
        ...

    def run(self, projector: "Projector", cube: Cube, context: "Context") -> "Layers": ...

    def close(self) -> None: ...


def open_runtime(backend: str, model: Model) -> Runtime:
    if backend not in BACKENDS:
        raise BackendError(f"there is no backend '{backend}'; choose from {', '.join(BACKENDS)}")
    try:
        if backend == "cpu":
            from .cpu import cpu_runtime

            return cpu_runtime(model)
        if backend == "torch":
            from .pytorch import torch_runtime

            return torch_runtime(model)
        from .tensorrt import TensorRtRuntime

        return TensorRtRuntime(model, half=backend == "tensorrt")
    except ImportError as error:
        raise BackendError(f"the {backend} backend cannot start: {error}") from None
