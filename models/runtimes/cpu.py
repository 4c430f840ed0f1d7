"""Run a model on the CPU: the Numba kernel, then ONNX Runtime, tile by tile."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial

import numpy as np
import onnxruntime
from numba.core import config

from ...calibration.projector import Projector
from ...core import SlickwatchError
from ..decision import decide
from ..model_file import Model
from ..tiles import Span, tiles


class CpuRuntime:
    """Our threads are the only ones: each takes a tile through every step, so no two pools compete."""

    def __init__(self, model: Model) -> None:
        self._session_for = lru_cache(32)(partial(_session, model))
        self._manifest = model.manifest
        self._threads: int = config.NUMBA_NUM_THREADS  # pyright: ignore[reportAttributeAccessIssue]
        self._pool = ThreadPoolExecutor(self._threads, "classify")

    def run(self, projector: Projector, data: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Labels, confidence and colour."""
        shape, window = data.shape[:2], self._manifest.window
        labels, confidence = np.empty(shape, np.uint8), np.empty(shape, np.float32)
        colour = np.empty((*shape, 3), np.float32)

        def classify(tile: tuple[Span, Span]) -> None:
            rows, columns = tile
            seen = projector.project(data, rows.read, columns.read, window.multiple)
            features = seen.features[: window.patch, : window.patch] if window.patch > 1 else seen.features
            session = self._session_for(*features.shape[:2])
            logits = np.asarray(session.run(None, {"features": np.ascontiguousarray(features[None])})[0])[0]
            answers = (*decide(self._manifest, logits, seen.energy, seen.residual), seen.colour)
            for whole, part in zip((labels, confidence, colour), answers):
                whole[rows.outer, columns.outer] = part[rows.inner, columns.inner]

        list(self._pool.map(classify, tiles(shape, window, self._threads)))
        return labels, confidence, colour

    def close(self) -> None:
        self._pool.shutdown()


def _session(model: Model, rows: int, columns: int) -> onnxruntime.InferenceSession:
    """One for each tile size: ONNX Runtime fuses a sum into a convolution only when it knows the shapes."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    for axis, size in {"batch": 1, "rows": rows, "columns": columns}.items():
        options.add_free_dimension_override_by_name(axis, size)
    try:
        return onnxruntime.InferenceSession(model.graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
        raise SlickwatchError(f"the network of {model.name} does not load: {error}") from None
