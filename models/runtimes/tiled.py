"""Run a model tile by tile: the Numba kernel, a network, and the decision."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numba.core import config

from ...calibration.projector import Projection, Projector, Projectors
from ...calibration.radiometry import Radiometry
from ...core import Cube
from ..decision import Decision, Layers
from ..known_answer import check_answer, sample_cube
from ..model_file import Model
from ..tiles import Span, tiles
from .context import Context

THREADS: int = config.NUMBA_NUM_THREADS  # pyright: ignore[reportAttributeAccessIssue]
# The decision's arrays for this many pixels stay in a core's cache.
_DECIDED_PIXELS = 24_000


class TiledRuntime:
    """Each thread takes a tile through every step, so that no two pools compete.

    A contrast model's tile is the whole frame. The threads then share each step in turn.
    """

    def __init__(self, name: str, model: Model, network: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        """`network` maps one tile's features and the scene, as a batch of one, to logits."""
        self.name, self._network, self._window = name, network, model.manifest.window
        self._decide = Decision(model.manifest, model.stem)
        self._pool = ThreadPoolExecutor(THREADS, "classify")
        sample = sample_cube(model.stem, model.sample.reflectance, self._window)
        projector = Projectors(model.stem, 1).for_cube(sample, Radiometry(scale=1))
        check_answer(model, *self.run(projector, sample, Context.of_cube(sample, projector, self._window))[:2])

    def prepare(self, like: Cube) -> None:
        tiles(like.data.shape[:2], self._window, THREADS)

    def run(self, projector: Projector, cube: Cube, context: Context) -> Layers:
        parts, shared = tiles(cube.data.shape[:2], self._window, THREADS), self._window.by_contrast
        classify = partial(self._on_all_threads if shared else self._on_one_thread, projector, cube, context)
        if len(parts) == 1:
            return classify(*parts[0])
        whole = Layers.empty(cube.rows, cube.columns)

        def place(tile: tuple[Span, Span]) -> None:
            rows, columns = tile
            found = classify(rows, columns)
            found = found if self._window.unpadded else found.window(rows.inner, columns.inner)
            for layer, part in zip(whole.window(rows.outer, columns.outer), found):
                layer[:] = part

        list((map if shared else self._pool.map)(place, parts))
        return whole

    def _on_one_thread(self, projector: Projector, cube: Cube, context: Context, rows: Span, columns: Span) -> Layers:
        window = self._window
        seen = projector.project(cube, rows.read, columns.read, window.multiple)
        features = seen.features[: window.patch, : window.patch] if window.patch > 1 else seen.features
        if window.unpadded:
            features = np.pad(features, [rows.lacking(window.halo), columns.lacking(window.halo), (0, 0)], "edge")
            inner = rows.inner, columns.inner
            seen = Projection(features, *(a[inner].copy() for a in (seen.energy, seen.residual, seen.colour)))
        return self._decide(self._network(np.ascontiguousarray(features[None]), context.scene)[0], seen)

    def _on_all_threads(self, projector: Projector, cube: Cube, context: Context, rows: Span, columns: Span) -> Layers:
        seen = projector.project(cube, rows.read, columns.read, self._window.multiple, context.water, self._pool)
        (height, width), features = seen.energy.shape, seen.features
        # Padding with anything but the last pixel would make an edge, as a slick does.
        features[:height, width:] = features[:height, width - 1 : width]
        features[height:] = features[height - 1]
        logits, layers = self._network(features[None], context.scene)[0], Layers.empty(height, width)

        def decide(strip: slice) -> None:
            self._decide(logits[:, strip], seen[strip], context.light, layers.window(strip))

        step = max(1, _DECIDED_PIXELS // width)
        list(self._pool.map(decide, (slice(first, first + step) for first in range(0, height, step))))
        return layers

    def close(self) -> None:
        self._pool.shutdown()
