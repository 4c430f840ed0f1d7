"""The run's results, kept in memory so that the link can fill gaps."""

from collections import deque

from ..core.messages import encode
from .observation import Observation

MAX_FRAMES = 100_000
"""Seven hours at 4 Hz."""
MAX_MAP_BYTES = 128 * 2**20


class Backlog:
    """Past its limits it forgets the oldest frames, and the maps without oil before those with."""

    def __init__(self) -> None:
        self.summaries: dict[int, bytes] = {}
        self.maps: dict[int, bytes] = {}
        self.oily: dict[int, bool] = {}
        self.picture: tuple[int, bytes] | None = None
        self._map_bytes = 0
        self._maps_by_oil: tuple[deque[int], deque[int]] = (deque(), deque())

    def add(self, observation: Observation) -> None:
        summary = observation.summary
        frame = summary.frame
        self.summaries[frame], self.maps[frame] = encode(summary), observation.packed_map
        self.oily[frame] = summary.shows_oil
        self.picture = (frame, observation.picture) if observation.picture else None
        self._map_bytes += len(observation.packed_map)
        self._maps_by_oil[summary.shows_oil].append(frame)
        if (oldest := frame - MAX_FRAMES) in self.summaries:
            del self.summaries[oldest]
            if (queue := self._maps_by_oil[self.oily.pop(oldest)]) and queue[0] == oldest:
                self._forget_map(queue)
        while self._map_bytes > MAX_MAP_BYTES:
            self._forget_map(self._maps_by_oil[False] or self._maps_by_oil[True])

    def _forget_map(self, queue: deque[int]) -> None:
        self._map_bytes -= len(self.maps.pop(queue.popleft()))
