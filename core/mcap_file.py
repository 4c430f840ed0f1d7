"""MCAP files that survive a power cut. The library writes them; its reader needs the footer, so ours does not."""

import os
import re
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<HIQQ")
_CHUNK = struct.Struct("<BQ16xQIIQ")
_HEADER_OP, _MESSAGE_OP, _CHUNK_OP = 1, 5, 6
_DATA_END = _RECORD.pack(15, 4)
# An uncompressed chunk states its size twice, which finds the next one after damage.
_CHUNK_START = re.compile(rb"\x06.{24}(.{8}).{4}\x00{4}\1", re.DOTALL)
_SEARCH_BYTES = 2**22


class Place(NamedTuple):
    path: Path
    offset: int
    size: int

    def read(self) -> bytes:
        with self.path.open("rb") as stream:
            stream.seek(self.offset)
            return stream.read(self.size)


class Entry(NamedTuple):
    channel: int
    sequence: int
    place: Place
    data: memoryview


@dataclass(frozen=True)
class Chunk:
    place: Place
    crc: int

    def entries(self) -> list[Entry] | None:
        """None if the chunk is damaged."""
        content = self.place.read()
        return list(self._walk(memoryview(content))) if zlib.crc32(content) == self.crc else None

    def glance(self) -> Entry | None:
        """The start of the first entry, unchecked."""
        return next(self._walk(memoryview(self.place._replace(size=min(self.place.size, 4096)).read())), None)

    def _walk(self, content: memoryview) -> Iterator[Entry]:
        at = 0
        while at + _RECORD.size + _MESSAGE.size <= len(content):
            operation, size = _RECORD.unpack_from(content, at)
            start, at = at + _RECORD.size + _MESSAGE.size, at + _RECORD.size + size
            if operation == _MESSAGE_OP and start <= at:
                channel, sequence, _, _ = _MESSAGE.unpack_from(content, start - _MESSAGE.size)
                place = Place(self.place.path, self.place.offset + start, at - start)
                yield Entry(channel, sequence, place, content[start:at])


def profile_of(path: Path) -> str:
    """Empty where the header is missing or damaged."""
    head = Place(path, 0, 256).read()
    with suppress(struct.error):
        operation, _, size = struct.unpack_from("<BQI", head, len(_MAGIC))
        if head.startswith(_MAGIC) and operation == _HEADER_OP:
            return head[21 : 21 + size].decode(errors="replace")
    return ""


def chunks(path: Path, on_damage: Callable[[int], None], start: int | None = None) -> Iterator[Chunk]:
    """Ours follow each other with nothing between, so a gap is damage. A file that just stops is not damaged."""
    with path.open("rb") as stream:
        end = os.fstat(stream.fileno()).st_size
        head = stream.read(len(_MAGIC) + _RECORD.size)
        at = start or len(head) + min(int.from_bytes(head[len(_MAGIC) + 1 :], "little"), 256)
        while at + _CHUNK.size <= end:
            stream.seek(at)
            head = stream.read(_CHUNK.size)
            if head.startswith(_DATA_END):
                return
            operation, length, size, crc, compression, again = _CHUNK.unpack(head)
            if (operation, length, compression, again) == (_CHUNK_OP, size + _CHUNK.size - _RECORD.size, 0, size):
                if at + _CHUNK.size + size <= end:
                    yield Chunk(Place(path, at + _CHUNK.size, size), crc)
                at += _CHUNK.size + size
                continue
            on_damage(at)
            at = _next_chunk(stream, at + 1, end)


def _next_chunk(stream: BinaryIO, at: int, end: int) -> int:
    for start in range(at, end, _SEARCH_BYTES):
        stream.seek(start)
        window = stream.read(_SEARCH_BYTES + _CHUNK.size)
        for match in _CHUNK_START.finditer(window):
            _, length, size, *_ = _CHUNK.unpack(match[0])
            if length == size + _CHUNK.size - _RECORD.size:
                return start + match.start()
    return end


class McapWriter:
    def __init__(self, path: Path, profile: str, channels: Mapping[str, str]) -> None:
        """`channels` gives each topic's encoding. They are numbered from 1 in that order."""
        from mcap.writer import CompressionType, IndexType, Writer

        self.path = path
        self._stream = path.open("xb")
        self._writer = Writer(self._stream, 2**40, CompressionType.NONE, IndexType.CHUNK)
        self._writer.start(profile, "slickwatch")
        for topic, encoding in channels.items():
            self._writer.register_channel(topic, encoding, 0)
        sync_folder(path.parent)

    @property
    def size(self) -> int:
        return self._stream.tell()

    def add(self, channel: int, sequence: int, time_s: float, data: bytes | memoryview) -> None:
        self._writer.add_message(channel, round(time_s * 1e9), cast("bytes", data), round(time_s * 1e9), sequence)

    def sync(self) -> None:
        """End the chunk, and return once the disk has it."""
        self._writer.flush()
        os.fsync(self._stream.fileno())

    def close(self, finish: bool = True) -> None:
        with suppress(OSError), self._stream:
            if finish:
                self._writer.finish()
                self.sync()


def sync_folder(folder: Path) -> None:
    """A new file's name is lost in a power cut unless its folder is synced too."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
