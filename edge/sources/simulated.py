"""The simulator as a live camera."""

import time
from collections.abc import Iterator

from ...calibration.reference_set import ReferenceSet
from ...simulation.canvas import SHAPE
from ...simulation.captures import references_of, simulated_cube
from ...simulation.sensor import Sensor
from ...simulation.world import FRAME_RATE_HZ, Scene, World
from .frames import Frame
from .pacing import ticks


class SimulatedSource:
    live = True

    def __init__(self, scene: Scene, seed: int, rate_hz: float | None = None) -> None:
        self._world, self._sensor = World(scene, seed), Sensor(seed, SHAPE)
        self.rate_hz: float | None = rate_hz or FRAME_RATE_HZ

    def references(self) -> ReferenceSet:
        return ReferenceSet(*references_of(self._sensor))

    def frames(self) -> Iterator[Frame]:
        for number in ticks(self.rate_hz):
            truth = self._world.frame(number)
            yield Frame(simulated_cube(self._sensor.expose(truth.view), "frame"), time.monotonic(), truth.pose)
