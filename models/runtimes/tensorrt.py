"""Run a model on TensorRT: build or load an engine for each kind of frame, prove it, and use it."""

import atexit
import hashlib
import logging
import os
import queue
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ...calibration.projector import Projection, Projector
from ...calibration.references import Calibration
from ...core import Cube
from ...core.errors import BackendError, SlickwatchError
from ...core.outputs import written_whole
from ..decision import Decision, Layers
from ..known_answer import check_agreement, tiled
from ..model_file import Model
from ..tiles import tiles
from .context import Context
from .cpu import cpu_runtime
from .engine import Engine, Gpu
from .frame_graph import FrameKind, frame_graph, frame_values, reference_values

log = logging.getLogger(__name__)
_Result = TypeVar("_Result")
_DIGEST_BYTES = 32


def engine_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slickwatch", "engines")


class TensorRtRuntime:
    """One thread makes, uses and frees everything on the GPU, whichever thread calls."""

    def __init__(self, model: Model, half: bool) -> None:
        self._model, self._half = model, half
        self._decide = Decision(model.manifest, model.stem)
        self._loaded: tuple[FrameKind, Engine] | None = None
        self._projector: Projector | None = None
        self._work: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        # A daemon, so that it is still there at exit to pop the context. PyCUDA aborts the process otherwise.
        self._thread = threading.Thread(target=self._serve, name="gpu", daemon=True)
        self._thread.start()
        try:
            self._gpu = self._on_gpu(Gpu)
        except BaseException:
            self._work.put(None)
            raise
        self.name = f"{self._gpu.name}, {'FP16' if half else 'FP32'}"
        atexit.register(self.close)

    def prepare(self, like: Cube) -> None:
        tiles(like.data.shape[:2], self._model.manifest.window, 1)
        self._on_gpu(lambda: bool(self._engine_for(like)))

    def run(self, projector: Projector, cube: Cube, context: Context) -> Layers:
        self.prepare(cube)
        return self._on_gpu(lambda: self._run(self._engine_for(cube), projector, cube, context))

    def close(self) -> None:
        def release() -> None:
            self._loaded = None
            self._gpu.close()

        if self._thread.is_alive():
            atexit.unregister(self.close)
            self._on_gpu(release)
            self._work.put(None)
            self._thread.join()

    def _serve(self) -> None:
        for job in iter(self._work.get, None):
            job()

    def _on_gpu(self, work: Callable[[], _Result]) -> _Result:
        outcome: Future[_Result] = Future()

        def job() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                # A traceback's frames would carry GPU buffers to another thread, to be freed there.
                traceback.clear_frames(error.__traceback__)
                known = isinstance(error, SlickwatchError | ImportError)
                outcome.set_exception(error if known else BackendError(f"the GPU failed: {error}"))

        if not self._thread.is_alive():
            raise BackendError("the classifier is closed")
        self._work.put(job)
        return outcome.result()

    def _run(self, engine: Engine, projector: Projector, cube: Cube, context: Context) -> Layers:
        if projector is not self._projector:
            engine.keep(reference_values(self._model, projector, FrameKind.of(cube)))
            self._projector = projector
        logits, energy, residual, colour = engine.run(frame_values(self._model, cube, context))
        return self._decide(logits, Projection(np.zeros(0), energy, residual, colour), context.light)

    def _engine_for(self, cube: Cube) -> Engine:
        kind = FrameKind.of(cube)
        if self._loaded is None or self._loaded[0] != kind:
            self._loaded = None
            self._loaded = kind, self._load_or_build(kind, cube)
        return self._loaded[1]

    def _load_or_build(self, kind: FrameKind, like: Cube) -> Engine:
        graph = frame_graph(self._model, kind, self._half)
        path = engine_folder() / f"{self._gpu.engine_key(graph)}.engine"
        if path.exists():
            stored = path.read_bytes()
            try:
                if stored[:_DIGEST_BYTES] != hashlib.sha256(plan := stored[_DIGEST_BYTES:]).digest():
                    raise BackendError("it is damaged")
                return self._proved(plan, kind, like)
            except BackendError as error:
                log.warning("the cached engine is not used: %s", error)
        log.warning("building a TensorRT engine for %s, which takes minutes and is done once", self._model.name)
        plan = self._gpu.build(graph)
        engine = self._proved(plan, kind, like)
        with written_whole(path) as partial:
            partial.write_bytes(hashlib.sha256(plan).digest() + plan)
        return engine

    def _proved(self, plan: bytes, kind: FrameKind, like: Cube) -> Engine:
        """An engine must answer the model's sample, as a whole frame, like the CPU, which gives the saved answer."""
        model = self._model
        engine = Engine(self._gpu, plan, kind.frame_inputs(model), kind.reference_inputs(model), kind.outputs(model))
        projector, frame = _sample_frame(model, kind, like)
        context = Context.of_cube(frame, projector, model.manifest.window)
        with closing(cpu_runtime(model)) as cpu:
            expected = cpu.run(projector, frame, context)
        check_agreement(f"{model.name} on {self.name}", self._run(engine, projector, frame, context), expected)
        return engine


def _sample_frame(model: Model, kind: FrameKind, like: Cube) -> tuple[Projector, Cube]:
    """The known-answer sample in a frame's size, bands and type, behind made-up references."""
    stem, (rows, columns, bands) = model.stem, kind.shape
    if stem.wavelengths_nm is None or like.wavelengths_nm is None:
        # Its bands may yet be named by references. For the proof they need only span the model's.
        wanted = stem.bands + 1000.0 if stem.wavelengths_nm is None else stem.wavelengths_nm
        stem = replace(stem, wavelengths_nm=wanted)
        have = np.linspace(wanted.min(), wanted.max(), bands)
    else:
        have, wanted = like.wavelengths_nm, stem.wavelengths_nm
    spectra = model.sample.reflectance[:, :, np.abs(have[:, None] - wanted).argmin(axis=1)]
    span, dark = 30_000 / max(1, np.abs(spectra).max()), 30_000
    counts = np.rint(dark + span * spectra).astype(np.uint16 if kind.counts else np.float32)
    frame = Cube(tiled(counts, rows, columns), have, like.name)
    line = np.ones((1, columns, bands), np.float32)
    return Projector(stem, Calibration(line * np.float32(span), line * dark, np.ones(bands)), frame), frame
