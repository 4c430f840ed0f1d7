"""The network on ONNX Runtime."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import onnxruntime

from ...core.errors import BackendError
from ..model_file import Model
from .tiled import THREADS, TiledRuntime


def cpu_runtime(model: Model) -> TiledRuntime:
    threads = THREADS if model.manifest.window.by_contrast else 1
    return TiledRuntime("cpu", model, cpu_network(model.graph, model.name, threads))


def session_options(shape: Sequence[int], threads: int = 1) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Threads that spin take the cores from ours, and from the recorder and the link.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    for axis, size in zip(("batch", "rows", "columns"), shape):
        options.add_free_dimension_override_by_name(axis, size)
    return options


def cpu_network(graph: bytes, name: str, threads: int = 1) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    # A session for each tile size: ONNX Runtime fuses a sum into a convolution only when it knows the shapes.
    @lru_cache(32)
    def session(*shape: int) -> onnxruntime.InferenceSession:
        return onnxruntime.InferenceSession(graph, session_options(shape, threads), ["CPUExecutionProvider"])

    def network(features: np.ndarray, scene: np.ndarray) -> np.ndarray:
        try:
            opened, given = session(*features.shape), {"features": features, "scene": scene}
            return np.asarray(opened.run(None, {wanted.name: given[wanted.name] for wanted in opened.get_inputs()})[0])
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
            raise BackendError(f"the network of {name} does not run: {error}") from None

    return network
