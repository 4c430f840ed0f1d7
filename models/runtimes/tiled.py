"""Run a model tile by tile: the Numba kernel, a network, and the decision."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba.core import config

from ...calibration.projector import Projection, Projector, Projectors
from ...calibration.radiometry import Radiometry
from ...core import Cube
from ..decision import Decision
from ..known_answer import check_answer, sample_cube
from ..model_file import Model
from ..tiles import Span, tiles
from . import Answer


class TiledRuntime:
    """Our threads are the only ones: each takes a tile through every step, so no two pools compete."""

    def __init__(self, name: str, model: Model, network: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        """`network` maps one tile's features and the scene, as a batch of one, to logits."""
        self.name, self._network, self._window = name, network, model.manifest.window
        self._decide = Decision(model.manifest, model.stem)
        self._threads: int = config.NUMBA_NUM_THREADS  # pyright: ignore[reportAttributeAccessIssue]
        self._pool = ThreadPoolExecutor(self._threads, "classify")
        sample = sample_cube(model.stem, model.sample.reflectance, self._window)
        check_answer(model, *self.run(Projectors(model.stem, 1).for_cube(sample, Radiometry(scale=1)), sample)[:2])

    def prepare(self, like: Cube) -> None:
        tiles(like.data.shape[:2], self._window, self._threads)

    def run(self, projector: Projector, cube: Cube) -> Answer:
        shape, window = cube.data.shape[:2], self._window
        answer = np.empty(shape, np.uint8), np.empty(shape, np.float32), np.empty((*shape, 3), np.float32)

        scene = np.array(projector.scene(cube) if window.scene else projector.stem.fill, np.float32, ndmin=4)

        def classify(tile: tuple[Span, Span]) -> None:
            rows, columns = tile
            seen = projector.project(cube, rows.read, columns.read, window.multiple)
            features = seen.features[: window.patch, : window.patch] if window.patch > 1 else seen.features
            inner = rows.inner, columns.inner
            if window.unpadded:
                features = np.pad(features, [rows.lacking(window.halo), columns.lacking(window.halo), (0, 0)], "edge")
                seen, inner = (
                    Projection(features, *(a[inner].copy() for a in (seen.energy, seen.residual, seen.colour))),
                    (),
                )
            logits = self._network(np.ascontiguousarray(features[None]), scene)[0]
            # Channel by channel, since NumPy is slow over an axis of three.
            parts = *self._decide(logits, seen), *seen.colour.transpose(2, 0, 1)
            for whole, part in zip((*answer[:2], *answer[2].transpose(2, 0, 1)), parts):
                whole[rows.outer, columns.outer] = part[inner]

        list(self._pool.map(classify, tiles(shape, window, self._threads)))
        return answer

    def close(self) -> None:
        self._pool.shutdown()
