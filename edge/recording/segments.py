"""One part of a recording, as a series of MCAP files."""

import itertools
import shutil
import threading
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from ...core.mcap_file import McapWriter
from ...core.recording import CHANNELS, PROFILE, Part, Topic

SEGMENT_BYTES = {"inputs": 2**31, "results": 2**26, "cubes": 2**31}


# The library holds several copies of a chunk as it writes, so only one large chunk is written at a time.
_ONE_LARGE = threading.Lock()


def free_bytes(folder: Path) -> int:
    """A disk that has gone has no room."""
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return 0


class Item(NamedTuple):
    topic: Topic
    sequence: int
    elapsed_s: float
    data: bytes | memoryview


class Segments:
    def __init__(self, folder: Path, part: Part, preamble: Iterable[Item] = ()) -> None:
        self._folder, self._part, self._preamble = folder, part, list(preamble)
        self._numbers = itertools.count()
        self._writer: McapWriter | None = None
        self._holds_any = False

    def write(self, items: Iterable[Item]) -> tuple[Path, int | None]:
        """One synced chunk; gives its file and offset. After a failure the next write starts a new file."""
        if self._writer and self._writer.size > SEGMENT_BYTES[self._part]:
            self.close()
        try:
            start = self._writer and self._writer.size
            if self._writer is None:
                path = self._folder / f"{self._part}-{next(self._numbers):04d}.mcap"
                self._writer, self._holds_any = McapWriter(path, PROFILE, CHANNELS), False
                items = [*self._preamble, *items]
            with nullcontext() if self._part == "results" else _ONE_LARGE:
                for item in items:
                    self._writer.add(*item)
                self._writer.sync()
        except OSError:
            if writer := self._writer:
                self._writer = None
                writer.close(finish=False)
                if not self._holds_any:
                    writer.path.unlink(missing_ok=True)
            raise
        self._holds_any = True
        return self._writer.path, start

    def close(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None
