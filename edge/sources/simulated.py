"""The simulator as a live camera."""

import time
from collections.abc import Iterator

from ...calibration.reference_set import ReferenceSet
from ...simulation.captures import FlightCamera
from ...simulation.world import FRAME_RATE_HZ, Scene, World
from .frames import Frame
from .pacing import ticks


class SimulatedSource:
    live = True

    def __init__(self, scene: Scene, seed: int, rate_hz: float | None = None) -> None:
        self._world, self._camera = World(scene, seed), FlightCamera(seed)
        self.rate_hz: float | None = rate_hz or FRAME_RATE_HZ

    def references(self) -> ReferenceSet:
        return self._camera.references

    def frames(self) -> Iterator[Frame]:
        for number in ticks(self.rate_hz):
            truth = self._world.frame(number)
            yield Frame(self._camera.capture(truth.view), time.monotonic(), truth.pose)
