"""Every run, summary and map that has come down."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..core.map_coding import unpack_map
from ..core.messages import MAX_RANGES, Holding, Ranges, Run, Summary
from ..core.named_json import from_json, to_json
from .database import Database


@dataclass(frozen=True)
class Stored:
    """A frame."""

    run: int
    time_s: float
    """The aircraft's time or, where it had none, the ground's."""
    summary: Summary
    has_map: bool


class Archive:
    """Runs go by their number in this database."""

    def __init__(self, db: Database) -> None:
        self._db = db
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

    def add_run(self, run: Run, started_s: float) -> int:
        sql = "INSERT INTO runs (id, run, started_s) VALUES (?, ?, ?)"
        return self.number_of(run.id) or self._db.insert(sql, run.id, to_json(run).decode(), started_s) or 0

    def add_summary(self, run: int, summary: Summary) -> None:
        db, frame, pose = self._db, summary.frame, summary.pose
        time_s = summary.time_s or db.value("SELECT started_s FROM runs WHERE number = ?", run) + summary.elapsed_s
        values = run, frame, time_s, pose and pose.lat, pose and pose.lon, to_json(summary).decode()
        if db.insert("INSERT OR IGNORE INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?)", *values):
            db.rows(
                "UPDATE runs SET frames = frames + 1, last_frame = max(coalesce(last_frame, 0), ?3), "
                "first_s = min(coalesce(first_s, ?2), ?2), last_s = max(coalesce(last_s, ?2), ?2) WHERE number = ?1",
                run, time_s, frame,
            )  # fmt: skip
            db.rows("INSERT INTO pending VALUES (NULL, ?, ?)", run, frame)

    def add_map(self, run: int, frame: int, packed: bytes) -> None:
        if self._db.insert("INSERT OR IGNORE INTO maps VALUES (?, ?, ?)", run, frame, packed):
            self._db.rows("INSERT INTO pending VALUES (NULL, ?, ?)", run, frame)

    def add_picture(self, run: int, frame: int, jpeg: bytes) -> None:
        self._db.rows("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?)", run, frame, jpeg)

    def frames(self, run: int, first: int, stop: int, limit: int = -1) -> list[Stored]:
        has_map = "EXISTS (SELECT 1 FROM maps WHERE maps.run = frames.run AND maps.frame = frames.frame)"
        sql = f"SELECT time_s, summary, {has_map} FROM frames WHERE run = ? AND frame >= ? AND frame < ?"
        rows = self._db.rows(f"{sql} ORDER BY frame LIMIT ?", run, first, stop, limit)
        return [Stored(run, time_s, from_json(Summary, text), bool(mapped)) for time_s, text, mapped in rows]

    def frame(self, run: int, frame: int) -> Stored | None:
        return next(iter(self.frames(run, frame, frame + 1)), None)

    def every_frame(self, run: int) -> Iterator[Stored]:
        first = 0
        while page := self.frames(run, first, 2**53, 500):
            yield from page
            first = page[-1].summary.frame + 1

    def packed_map(self, run: int, frame: int) -> bytes | None:
        return self._db.value("SELECT data FROM maps WHERE run = ? AND frame = ?", run, frame)

    def labels(self, stored: Stored) -> np.ndarray | None:
        summary = stored.summary
        packed = self.packed_map(stored.run, summary.frame) if stored.has_map else None
        return unpack_map(packed, summary.rows, summary.columns, len(summary.pixels)) if packed else None

    def picture_near(self, run: int, frame: int, within: int) -> tuple[int, bytes] | None:
        sql = "SELECT frame, data FROM pictures WHERE run = ? AND frame BETWEEN ? AND ? ORDER BY abs(frame - ?) LIMIT 1"
        return next(iter(self._db.rows(sql, run, frame - within, frame + within, frame)), None)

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
