"""What one ground station is owed, and in which order it gets it."""

import bisect
import heapq
from collections import deque
from collections.abc import Iterable, Iterator

from ..core.link import HEARTBEAT_S, MIN_CREDIT_BYTES
from ..core.messages import PIECE_BYTES, BlobKind, Dial, Health, Piece, Ranges, Run, encode
from .backlog import Backlog


class _Owed:
    """Frames to send: the newest of the run first, then those with oil, then the rest, each newest first."""

    def __init__(self, backlog: Backlog, frames: Iterable[int]) -> None:
        self._backlog = backlog
        self._newest: int | None = None
        self._heap: list[tuple[bool, int]] = []
        for frame in frames:
            self.add(frame)

    def add(self, frame: int) -> None:
        if self._newest is not None:
            heapq.heappush(self._heap, (not self._backlog.oily.get(self._newest), -self._newest))
        self._newest = frame

    def take(self, kept: dict[int, bytes]) -> tuple[int, bytes] | None:
        frame, self._newest = self._newest, None
        while frame not in kept:
            if not self._heap:
                return None
            frame = -heapq.heappop(self._heap)[1]
        assert frame is not None
        return frame, kept[frame]


class Watcher:
    """One connection. TCP delivers all that is sent on it or breaks, and then the ground dials anew."""

    def __init__(self, run: Run, backlog: Backlog, dial: Dial, now_s: float) -> None:
        self.heard_s = now_s
        self.limit_bytes = MIN_CREDIT_BYTES
        self._backlog, self._sent_bytes = backlog, 0
        self._greeting: bytes | None = encode(run)
        self._health_due_s = now_s
        same_run = dial.run_id == run.id
        self._summaries = _Owed(backlog, _outside(backlog.summaries, dial.summaries if same_run else ()))
        self._maps = _Owed(backlog, _outside(backlog.maps, dial.maps if same_run else ()))
        self._pieces: dict[BlobKind, deque[bytes]] = {"map": deque(), "picture": deque()}
        self._pictured: int | None = None

    def owe(self, frame: int) -> None:
        self._summaries.add(frame)
        self._maps.add(frame)

    def sendable(self, health: Health, now_s: float) -> Iterator[bytes]:
        while self._sent_bytes < self.limit_bytes and (message := self._next(health, now_s)):
            self._sent_bytes += len(message)
            yield message

    def _next(self, health: Health, now_s: float) -> bytes | None:
        if greeting := self._greeting:
            self._greeting = None
            return greeting
        if now_s >= self._health_due_s:
            self._health_due_s = now_s + HEARTBEAT_S
            return encode(health)
        if summary := self._summaries.take(self._backlog.summaries):
            return summary[1]
        maps, pictures = self._pieces["map"], self._pieces["picture"]
        if not maps and (packed := self._maps.take(self._backlog.maps)):
            maps.extend(_cut("map", *packed))
        picture = self._backlog.picture
        if not maps and not pictures and picture and picture[0] != self._pictured:
            self._pictured = picture[0]
            pictures.extend(_cut("picture", *picture))
        return (maps or pictures).popleft() if maps or pictures else None


def _cut(kind: BlobKind, frame: int, blob: bytes) -> Iterator[bytes]:
    for offset in range(0, len(blob), PIECE_BYTES):
        yield encode(Piece(kind, frame, offset, len(blob), blob[offset : offset + PIECE_BYTES]))


def _outside(frames: Iterable[int], ranges: Ranges) -> Iterator[int]:
    edges = [edge for pair in sorted(ranges) for edge in pair]
    return (frame for frame in frames if bisect.bisect_right(edges, frame) % 2 == 0)
