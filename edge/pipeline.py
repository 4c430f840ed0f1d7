"""Frames in, observations down the link."""

import itertools
import logging
import time
import uuid
from collections.abc import Iterator

import numpy as np

from ..core import ClassMap, Cube, SlickwatchError
from ..core.class_map import MAX_NAME_LENGTH
from ..core.map_coding import MAX_MAP_PIXELS
from ..core.messages import Health, Run
from ..models import Classifier
from .downlink import Downlink
from .newest import NewestFrames
from .observation import observe
from .sources.frames import Frame, Source

log = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, source: Source, classifier: Classifier, address: str) -> None:
        """Tries the first frame at once, so that a model or references that do not fit stop the run here."""
        self._classifier = classifier
        self._count, self._finished = 0, False
        self._classify_ms: float | None = None
        self._classified_s: float | None = None
        self._problem: str | None = None
        frames = source.frames()
        first = next(frames)
        if isinstance(first.cube, str):
            raise SlickwatchError(first.cube)
        class_map = self._classify(first.cube)
        self._shape = class_map.labels.shape
        model = classifier.model
        manifest = model.manifest
        run = Run(
            uuid.uuid4().hex, model.name[:MAX_NAME_LENGTH], manifest.classes, manifest.oil,
            simulated_model=manifest.trained_on.simulated, simulated_source=first.cube.simulated,
        )  # fmt: skip
        self._newest: NewestFrames | None = None
        self.downlink = Downlink(address, run, self.health)
        self._publish(first, class_map)
        self._newest = NewestFrames(frames) if source.live else None
        self._frames: Iterator[Frame] = self._newest or frames

    def run(self, frame_limit: int | None = None) -> None:
        """Until the source ends or the limit is reached. The downlink goes on serving until `close`."""
        for frame in itertools.islice(self._frames, frame_limit and frame_limit - self._count):
            self._publish(frame, self._judge(frame))
        if self._newest:
            self._newest.close()
        self._finished = True

    def health(self) -> Health:
        age_s = None if self._classified_s is None else time.monotonic() - self._classified_s
        dropped = self._newest.dropped if self._newest else 0
        return Health(self._count, dropped, self._classify_ms, age_s, self._finished, self._problem)

    def close(self) -> None:
        if self._newest:
            self._newest.close()
        self.downlink.close()

    def _classify(self, cube: Cube) -> ClassMap:
        if cube.rows * cube.columns > MAX_MAP_PIXELS:
            raise SlickwatchError(f"{cube.name} has over {MAX_MAP_PIXELS:,} pixels, too many for the link")
        started_s = time.perf_counter()
        class_map = self._classifier.classify(cube)
        self._classify_ms = 1000 * (time.perf_counter() - started_s)
        return class_map

    def _judge(self, frame: Frame) -> ClassMap:
        """One bad cube costs that frame, which goes down as unseen, and not the flight."""
        try:
            if isinstance(frame.cube, str):
                raise SlickwatchError(frame.cube)
            class_map, self._problem = self._classify(frame.cube), None
        except SlickwatchError as error:
            if str(error)[:300] != self._problem:
                log.warning("frame %d is unseen: %s", self._count, error)
            self._problem = str(error)[:300]
            labels, oil = np.zeros(self._shape, np.uint8), self._classifier.model.manifest.oil
            return ClassMap(labels, self._classifier.names, oil, np.zeros(self._shape, np.float32))
        return class_map

    def _publish(self, frame: Frame, class_map: ClassMap) -> None:
        self.downlink.publish(observe(self._count, frame, class_map))
        self._count, self._classified_s = self._count + 1, time.monotonic()
