"""The model file, and the one `Classifier` that every command goes through."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .classifier import Classifier
    from .flight import Flight

__all__ = ["Classifier", "Flight"]


def __getattr__(name: str) -> Any:
    # Reading a manifest should not wait for Numba and ONNX Runtime to load.
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f".{name.lower()}", __name__), name)
