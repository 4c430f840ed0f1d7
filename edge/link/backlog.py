"""A run's results, ready for the link to fill gaps from."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from ...core import SlickwatchError
from ...core.mcap_file import Place
from ...core.messages import MAX_EARLIER_RUNS, BlobKind, Run, Summary
from ...core.recording import Recording
from ..observation import Observation

log = logging.getLogger(__name__)

MAX_FRAMES = 100_000
"""Seven hours at 4 Hz."""
MAX_UNRECORDED_BYTES = 128 * 2**20
SAME_DAY_S = 12 * 3600
_PICTURE_EVERY = 8

BlobKey = tuple[BlobKind, int]


class Backlog:
    """Maps stay in memory only until they are recorded. Past the limit, those without oil are forgotten first."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.summaries: dict[int, bytes] = {}
        self.oily: set[int] = set()
        self.blobs: dict[BlobKey, bytes | Place] = {}
        self._unrecorded_bytes = 0
        self._unrecorded: tuple[deque[BlobKey], deque[BlobKey]] = (deque(), deque())

    def add(self, observation: Observation) -> None:
        summary = observation.summary
        self._add_summary(summary)
        for kind, blob in (("map", observation.packed_map), ("picture", observation.picture)):
            key: BlobKey = ("map" if kind == "map" else "picture", summary.frame)
            if blob and self._worth_keeping(key) and key not in self.blobs:
                self.blobs[key] = blob
                self._unrecorded_bytes += len(blob)
                self._unrecorded[summary.shows_oil].append(key)
        while self._unrecorded_bytes > MAX_UNRECORDED_BYTES:
            self._forget((self._unrecorded[False] or self._unrecorded[True]).popleft())
        for queue in self._unrecorded:
            while queue and not isinstance(self.blobs.get(queue[0]), bytes):
                queue.popleft()

    def recorded(self, key: BlobKey, place: Place) -> None:
        if key[1] in self.summaries and self._worth_keeping(key):
            self._forget(key)
            self.blobs[key] = place

    def blob(self, key: BlobKey) -> bytes | None:
        blob = self.blobs.get(key)
        with suppress(OSError):
            return blob.read() if isinstance(blob, Place) else blob
        return None

    def _add_summary(self, summary: Summary) -> None:
        self.summaries[summary.frame] = msgspec.msgpack.encode(summary)
        if summary.shows_oil:
            self.oily.add(summary.frame)
        if self.summaries.pop(oldest := summary.frame - MAX_FRAMES, None):
            self.oily.discard(oldest)
            self._forget(("map", oldest))
            self._forget(("picture", oldest))

    def _worth_keeping(self, key: BlobKey) -> bool:
        """Every map, and enough pictures of oil for a report."""
        kind, frame = key
        return kind == "map" or (frame in self.oily and (frame % _PICTURE_EVERY == 0 or frame - 2 not in self.oily))

    def _forget(self, key: BlobKey) -> None:
        if isinstance(blob := self.blobs.pop(key, None), bytes):
            self._unrecorded_bytes -= len(blob)


def earlier_backlogs(folders: list[Path], source: str) -> Iterator[Backlog]:
    """Runs from the same source, the latest first: the last one, and those of the half day before it."""
    frames, latest_s = 0, None
    for folder in folders[::-1][:MAX_EARLIER_RUNS]:
        try:
            recording, changed_s = Recording(folder), folder.stat().st_mtime
            if frames >= 2 * MAX_FRAMES or (latest_s is not None and latest_s - changed_s > SAME_DAY_S):
                return
            if recording.settings.get("source", source) != source or not recording.results.summaries:
                continue
            backlog = Backlog(recording.run)
        except (SlickwatchError, OSError) as error:
            log.warning("an earlier recording cannot be sent down: %s", error)
            continue
        for summary in recording.results.summaries.values():
            backlog._add_summary(summary)
        for key, place in recording.results.blobs.items():
            backlog.recorded(key, place)
        frames, latest_s = frames + len(backlog.summaries), changed_s if latest_s is None else latest_s
        yield backlog
