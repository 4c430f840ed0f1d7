"""What one ground station is owed, and in which order it gets it."""

import bisect
import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import msgspec

from ...core.link import HEARTBEAT_S
from ...core.messages import PIECE_BYTES, BlobKind, Health, Holding, Offer, Piece, Ranges, Result, encode
from .backlog import Backlog

# Several attempts may get through at once after a blackout, and only one is kept.
FIRST_CREDIT_BYTES = 600
# While there are gaps to fill, pictures get a third of what the newest results leave.
_PICTURE_COST = 2


class _Rank(IntEnum):
    OIL_SUMMARY = 0
    SUMMARY = 1
    EARLIER_SUMMARY = 2
    OIL_MAP = 3
    MAP = 4
    OIL_PICTURE = 5


@dataclass(frozen=True)
class Newest:
    frame: int
    published_s: float
    picture: bytes | None


class Watcher:
    """One connection. TCP delivers all that is sent on it or breaks, and then the ground dials anew."""

    def __init__(self, backlogs: list[Backlog], holding: Holding | None, newest: Newest | None, now_s: float) -> None:
        """Times are on the run's clock."""
        self.heard_s, self.limit_bytes = now_s, FIRST_CREDIT_BYTES
        self.urgent = deque([encode(Offer(0, backlogs[0].run, now_s))])
        self._backlogs, self._watching = backlogs, holding is not None
        self._sent_bytes = self._picture_debt = self._offered = self._accepted = 0
        self._health_due_s = now_s
        self._owed: list[tuple[_Rank, int, int]] = []
        self._summary = self._map = self._picture = newest if self._watching else None
        self._map_pieces, self._picture_pieces, self._gap_pieces = deque[bytes](), deque[bytes](), deque[bytes]()
        if holding:
            self._owe_all(0, holding if holding.run_id == backlogs[0].run.id else Holding(""), newest and newest.frame)

    def accept(self, holding: Holding) -> None:
        """The answer to the offer of an earlier run."""
        if self._accepted < self._offered and holding.run_id == self._backlogs[self._offered].run.id:
            self._accepted = self._offered
            self._owe_all(self._offered, holding, None)

    def publish(self, newest: Newest) -> None:
        """What the newest frame overtakes is owed."""
        if not self._watching:
            return
        if self._summary:
            self._owe_summary(0, self._summary.frame)
        for kind, overtaken in (("map", self._map), ("picture", self._picture)):
            if overtaken:
                self._owe_blob(0, "map" if kind == "map" else "picture", overtaken.frame)
        self._summary = self._map = self._picture = newest

    def sendable(self, health: Health) -> Iterator[bytes]:
        while self._sent_bytes < self.limit_bytes and (message := self._next(health)):
            self._sent_bytes += len(message)
            yield message

    def _owe_all(self, slot: int, holding: Holding, newest: int | None) -> None:
        frames = [frame for frame in self._backlogs[slot].summaries if frame != newest]
        for frame in _outside(frames, holding.summaries):
            self._owe_summary(slot, frame)
        for frame in _outside(frames, holding.maps):
            self._owe_blob(slot, "map", frame)
            self._owe_blob(slot, "picture", frame)

    def _owe_summary(self, slot: int, frame: int) -> None:
        clean = _Rank.EARLIER_SUMMARY if slot else _Rank.SUMMARY
        heapq.heappush(self._owed, (_Rank.OIL_SUMMARY if frame in self._backlogs[slot].oily else clean, slot, -frame))

    def _owe_blob(self, slot: int, kind: BlobKind, frame: int) -> None:
        backlog = self._backlogs[slot]
        if (kind, frame) in backlog.blobs:
            rank = _Rank.OIL_PICTURE if kind == "picture" else _Rank.OIL_MAP if frame in backlog.oily else _Rank.MAP
            heapq.heappush(self._owed, (rank, slot, -frame))

    def _next(self, health: Health) -> bytes | None:
        if self.urgent:
            return self.urgent.popleft()
        if health.uptime_s >= self._health_due_s:
            self._health_due_s = health.uptime_s + HEARTBEAT_S
            return encode(health)
        if newest := self._summary:
            self._summary = None
            return self._result(0, newest.frame, newest.published_s)
        if message := self._from_gaps(_Rank.SUMMARY):
            return message
        if self._watching and self._accepted == self._offered < len(self._backlogs) - 1:
            self._offered += 1
            return encode(Offer(self._offered, self._backlogs[self._offered].run))
        if self._map and not self._map_pieces:
            self._map_pieces += _cut(0, "map", self._map.frame, self._backlogs[0].blob(("map", self._map.frame)))
            self._map = None
        return self._map_pieces.popleft() if self._map_pieces else self._picture_or_gap()

    def _picture_or_gap(self) -> bytes | None:
        pictured = self._picture_pieces or (self._picture and self._picture.picture)
        if self._picture_debt > 0 or not pictured:
            message = self._gap_pieces.popleft() if self._gap_pieces else self._from_gaps(_Rank.OIL_PICTURE)
            self._picture_debt = max(0, self._picture_debt - len(message)) if message else 0
            if message or not pictured:
                return message
        if self._picture and not self._picture_pieces:
            self._picture_pieces += _cut(0, "picture", self._picture.frame, self._picture.picture)
            self._picture = None
        self._picture_debt += _PICTURE_COST * len(self._picture_pieces[0])
        return self._picture_pieces.popleft()

    def _from_gaps(self, down_to: _Rank) -> bytes | None:
        while self._owed and self._owed[0][0] <= down_to:
            rank, slot, frame = heapq.heappop(self._owed)
            if rank <= _Rank.EARLIER_SUMMARY:
                if -frame in self._backlogs[slot].summaries:
                    return self._result(slot, -frame, None)
                continue
            kind: BlobKind = "picture" if rank == _Rank.OIL_PICTURE else "map"
            self._gap_pieces += _cut(slot, kind, -frame, self._backlogs[slot].blob((kind, -frame)))
            if self._gap_pieces:
                return self._gap_pieces.popleft()
        return None

    def _result(self, slot: int, frame: int, published_s: float | None) -> bytes:
        summary: Any = msgspec.Raw(self._backlogs[slot].summaries[frame])
        return encode(Result(slot, summary, published_s))


def _cut(slot: int, kind: BlobKind, frame: int, blob: bytes | None) -> Iterator[bytes]:
    blob = blob or b""
    for offset in range(0, len(blob), PIECE_BYTES):
        yield encode(Piece(slot, kind, frame, offset, len(blob), blob[offset : offset + PIECE_BYTES]))


def _outside(frames: Iterable[int], ranges: Ranges) -> Iterator[int]:
    edges = [edge for pair in sorted(ranges) for edge in pair]
    return (frame for frame in frames if bisect.bisect_right(edges, frame) % 2 == 0)
