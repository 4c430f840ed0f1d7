"""The model file, and the one `Classifier` that every command goes through."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .classifier import Classifier

__all__ = ["Classifier"]


def __getattr__(name: str) -> Any:
    # Reading a manifest should not wait for Numba and ONNX Runtime to load.
    if name != "Classifier":
        raise AttributeError(name)
    from .classifier import Classifier

    return Classifier
