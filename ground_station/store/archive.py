"""Every run, summary and map that has come down."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from ...core.map_coding import Layers, unpack_layers
from ...core.messages import MAX_RANGES, BadMessage, Health, Holding, Ranges, Run, Summary
from ...core.named_json import from_json, to_json
from .damage import Damage
from .database import Database

BLOCK_S = 5.0
"""Frames are taken in by blocks of this length. A footprint passes in about this time."""
BLOCK_FRAMES = 256
"""A block holds no more, however fast the frames are."""
_PAGE = 500
_HAS_MAP = "EXISTS (SELECT 1 FROM maps WHERE maps.run = frames.run AND maps.frame = frames.frame)"


@dataclass(frozen=True)
class Stored:
    """A frame."""

    run: int
    time_s: float
    """The aircraft's time or, where it had none, the ground's. It is a label, and may jump."""
    summary: Summary
    has_map: bool


@dataclass(frozen=True)
class LastHeard:
    """The run that an aircraft was last heard in."""

    number: int
    run_id: str
    heard_s: float
    finished: bool


def block_of(frame: int, elapsed_s: float) -> int:
    return int(elapsed_s / BLOCK_S + frame / BLOCK_FRAMES)


def layers_in(packed: bytes, summary: Summary) -> Layers:
    return unpack_layers(packed, summary.rows, summary.columns, len(summary.pixels))


def check_fit(run: Run, summary: Summary) -> None:
    """Raises BadMessage."""
    if len(summary.pixels) != len(run.classes) + 2 or sum(summary.pixels) != summary.rows * summary.columns:
        raise BadMessage("a summary that does not fit its run")


class Archive:
    """Runs go by their number in this database."""

    def __init__(self, db: Database, damage: Damage) -> None:
        self._db, self._damage = db, damage
        self.run = lru_cache(256)(self._run)

    def _run(self, number: int) -> Run:
        return from_json(Run, self._db.value("SELECT run FROM runs WHERE number = ?", number))

    @property
    def frame_count(self) -> int:
        return self._db.value("SELECT max(id) FROM frames") or 0

    def number_of(self, run_id: str | None = None) -> int | None:
        """Of the run with this id, or of the one that a frame last came from."""
        if run_id is None:
            return self._db.value("SELECT run FROM frames ORDER BY id DESC LIMIT 1")
        return self._db.value("SELECT number FROM runs WHERE id = ?", run_id)

    def last_heard(self, aircraft: str) -> LastHeard | None:
        sql = "SELECT number, id, heard_s, finished FROM runs WHERE aircraft = ? AND heard_s ORDER BY heard_s DESC"
        return next((LastHeard(*row) for row in self._db.rows(f"{sql} LIMIT 1", aircraft)), None)

    def add_run(self, run: Run, aircraft: str, started_s: float, live: bool) -> None:
        """`started_s` is by the ground's clock, and only a guess unless the run is live."""
        sql = "INSERT INTO runs (id, run, started_s, aircraft) VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
        values = run.id, to_json(run).decode(), started_s, aircraft
        self._db.write(f"{sql} SET run = excluded.run, aircraft = excluded.aircraft", *values)
        if live:
            sql = "UPDATE runs SET booted_s = coalesce(booted_s, ?), heard_s = ? WHERE id = ?"
            self._db.write(sql, started_s, time.time(), run.id)

    def add_health(self, run_id: str, health: Health) -> None:
        sql = "UPDATE runs SET frames_made = ?, finished = ?, heard_s = ? WHERE id = ?"
        self._db.write(sql, health.frames, health.finished, time.time(), run_id)

    def add_summary(self, run: int, summary: Summary) -> None:
        """A run's times are counted back from its newest frame, since a clock is most often put right, not wrong."""
        db, frame, pose, elapsed_s = self._db, summary.frame, summary.pose, summary.elapsed_s
        time_s = summary.time_s or db.value("SELECT started_s FROM runs WHERE number = ?", run) + elapsed_s
        place, block = (pose.lat, pose.lon) if pose else (None, None), block_of(frame, elapsed_s)
        sql = "INSERT OR IGNORE INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
        if not db.write(sql, run, frame, time_s, *place, to_json(summary).decode(), block):
            return
        sql = "UPDATE runs SET last_frame = ?2, last_s = ?3, last_elapsed_s = ?4"
        db.write(f"{sql} WHERE number = ?1 AND coalesce(last_frame, -1) < ?2", run, frame, time_s, elapsed_s)
        earliest = "min(coalesce(first_elapsed_s, ?2), ?2, last_elapsed_s)"
        times = f"first_elapsed_s = {earliest}, first_s = last_s - last_elapsed_s + {earliest}"
        db.write(f"UPDATE runs SET frames = frames + 1, {times} WHERE number = ?1", run, elapsed_s)
        db.write("REPLACE INTO pending VALUES (NULL, ?, ?)", run, block)

    def add_map(self, run: int, frame: int, packed: bytes) -> None:
        if self._db.write("INSERT OR IGNORE INTO maps VALUES (?, ?, ?)", run, frame, packed):
            sql = "REPLACE INTO pending SELECT NULL, run, block FROM frames WHERE run = ? AND frame = ?"
            self._db.write(sql, run, frame)

    def add_picture(self, run: int, frame: int, jpeg: bytes) -> None:
        self._db.write("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?)", run, frame, jpeg)

    def frames(self, run: int, first: int, stop: int, limit: int = -1) -> list[Stored]:
        """Those that can be read."""
        sql = f"SELECT frame, time_s, summary, {_HAS_MAP} FROM frames WHERE run = ? AND frame >= ? AND frame < ?"
        found = []
        for frame, time_s, text, has_map in self._db.rows(f"{sql} ORDER BY frame LIMIT ?", run, first, stop, limit):
            with self._damage.set_aside(f"frame {frame}", run):
                check_fit(self.run(run), summary := from_json(Summary, text))
                found.append(Stored(run, float(time_s), summary, bool(has_map)))
        return found

    def frame(self, run: int, frame: int) -> Stored | None:
        return next(iter(self.frames(run, frame, frame + 1)), None)

    def every_frame(self, run: int) -> Iterator[Stored]:
        numbers = [frame for (frame,) in self._db.rows("SELECT frame FROM frames WHERE run = ? ORDER BY frame", run)]
        for first in numbers[::_PAGE]:
            yield from self.frames(run, first, numbers[-1] + 1, _PAGE)

    def frames_of_block(self, run: int, block: int) -> dict[int, bool]:
        """Each one's number, and whether its map has come."""
        return dict(self._db.rows(f"SELECT frame, {_HAS_MAP} FROM frames WHERE run = ? AND block = ?", run, block))

    def packed_map(self, run: int, frame: int) -> bytes | None:
        return self._db.value("SELECT CAST(data AS BLOB) FROM maps WHERE run = ? AND frame = ?", run, frame)

    def layers(self, stored: Stored) -> Layers | None:
        """None if its map has not come, or is damaged."""
        frame = stored.summary.frame
        with self._damage.set_aside(f"the map of frame {frame}", stored.run):
            if stored.has_map:
                return layers_in(self.packed_map(stored.run, frame) or b"", stored.summary)
        return None

    def picture_near(self, run: int, frame: int, within: int) -> tuple[int, bytes] | None:
        sql = "SELECT frame, CAST(data AS BLOB) FROM pictures WHERE run = ?1 AND frame BETWEEN ?2 - ?3 AND ?2 + ?3"
        return next(iter(self._db.rows(f"{sql} ORDER BY abs(frame - ?2) LIMIT 1", run, frame, within)), None)

    def track(self, run: int, after: int = 0) -> list[tuple[int, int, float, float]]:
        """The aircraft's place at every other frame that came after an id, as (id, frame, lat, lon)."""
        sql = "SELECT id, frame, lat, lon FROM frames WHERE run = ? AND id > ? AND lat IS NOT NULL AND frame % 2 = 0"
        return self._db.rows(f"{sql} ORDER BY id", run, after)

    def holding(self, run_id: str) -> Holding:
        run = self.number_of(run_id)
        return Holding(run_id, self._ranges("frames", run), self._ranges("maps", run))

    def _ranges(self, table: str, run: int | None) -> Ranges:
        """The longest unbroken stretches. What is left out is only sent twice."""
        numbered = f"SELECT frame, frame - row_number() OVER (ORDER BY frame) AS stretch FROM {table} WHERE run = ?"
        sql = f"SELECT min(frame), max(frame) + 1 FROM ({numbered}) GROUP BY stretch ORDER BY count(*) DESC LIMIT ?"
        return tuple(sorted(self._db.rows(sql, run, MAX_RANGES)))
