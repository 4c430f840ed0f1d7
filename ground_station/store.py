"""The ground's SQLite database: every summary, map and alert."""

import sqlite3
import threading
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from itertools import starmap
from pathlib import Path

import msgspec

from ..core import SlickwatchError
from ..core.messages import MAX_RANGES, Dial, Ranges, Run, Summary
from ..core.pose import Pose

FORMAT_VERSION = 1
FILE_NAME = "ground.sqlite"

_SCHEMA = f"""
BEGIN;
CREATE TABLE runs (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, model TEXT NOT NULL, classes TEXT NOT NULL,
    oil TEXT NOT NULL, simulated_model INTEGER NOT NULL, simulated_source INTEGER NOT NULL
);
CREATE TABLE frames (
    run_id TEXT NOT NULL, frame INTEGER NOT NULL, time_s REAL NOT NULL, pose TEXT NOT NULL,
    rows INTEGER NOT NULL, columns INTEGER NOT NULL, pixels TEXT NOT NULL, largest_oil_pixels INTEGER NOT NULL,
    pixel_area_m2 REAL, coarse BLOB NOT NULL, PRIMARY KEY (run_id, frame)
);
CREATE TABLE maps (run_id TEXT NOT NULL, frame INTEGER NOT NULL, packed BLOB NOT NULL, PRIMARY KEY (run_id, frame));
CREATE TABLE alerts (
    id INTEGER PRIMARY KEY, run_id TEXT NOT NULL, first_frame INTEGER NOT NULL, last_frame INTEGER NOT NULL,
    time_s REAL NOT NULL, oil_class TEXT NOT NULL, share REAL NOT NULL, area_m2 REAL, lat REAL, lon REAL,
    simulated INTEGER NOT NULL, acknowledged_s REAL
);
CREATE INDEX alerts_by_frame ON alerts (run_id, last_frame);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class Alert:
    """One spell of oil in view. Its class, size and place are those of the frame that showed the most."""

    id: int | None
    run_id: str
    first_frame: int
    last_frame: int
    time_s: float
    oil_class: str
    share: float
    area_m2: float | None
    lat: float | None
    """Of the aircraft."""
    lon: float | None
    simulated: bool
    acknowledged_s: float | None = None


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class Store:
    """Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / FILE_NAME
        self._lock = threading.RLock()
        try:
            self._db = sqlite3.connect(path, check_same_thread=False)
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise SlickwatchError(
                    f"{path} has format {version} and this Slickwatch reads up to {FORMAT_VERSION}; upgrade Slickwatch"
                )
            self._db.execute("PRAGMA journal_mode = WAL")
            if not version:
                self._db.executescript(_SCHEMA)
            self.frames_received: int = self._db.execute("SELECT count(*) FROM frames").fetchone()[0]
        except sqlite3.Error as error:
            raise SlickwatchError(f"{path} cannot be opened as a ground database: {error}") from None

    @contextmanager
    def transaction(self) -> Generator[None]:
        with self._lock, self._db:
            yield

    def _query(self, sql: str, *values: object) -> list[tuple]:
        with self._lock:
            return self._db.execute(sql, values).fetchall()

    def add_run(self, run: Run) -> None:
        values = (
            run.id,
            run.model,
            _json(run.classes),
            _json(run.oil),
            run.simulated_model,
            run.simulated_source,
        )
        self._query("INSERT OR IGNORE INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?)", *values)

    def run(self, run_id: str | None = None) -> Run | None:
        """The run with this id, or the last one."""
        for _, found, model, classes, oil, *simulated in self._query(
            "SELECT * FROM runs WHERE id = coalesce(?, id) ORDER BY number DESC LIMIT 1", run_id
        ):
            names = (msgspec.json.decode(text, type=tuple[str, ...]) for text in (classes, oil))
            return Run(found, model, next(names), next(names), *map(bool, simulated))
        return None

    def add_summary(self, run_id: str, s: Summary) -> bool:
        """False if the frame was there already."""
        values = (s.frame, s.time_s, _json(s.pose), s.rows, s.columns, _json(s.pixels), s.largest_oil_pixels)
        with self._lock:
            sql = "INSERT OR IGNORE INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            added = self._db.execute(sql, (run_id, *values, s.pixel_area_m2, s.coarse)).rowcount
            self.frames_received += added
        return bool(added)

    def summary(self, run_id: str, frame: int) -> Summary | None:
        for _, _, time_s, pose, rows, columns, pixels, *rest in self._query(
            "SELECT * FROM frames WHERE run_id = ? AND frame = ?", run_id, frame
        ):
            pose, pixels = (
                msgspec.json.decode(pose, type=Pose | None),
                msgspec.json.decode(pixels, type=tuple[int, ...]),
            )
            return Summary(frame, time_s, pose, rows, columns, pixels, *rest)
        return None

    def add_map(self, run_id: str, frame: int, packed: bytes) -> None:
        self._query("INSERT OR IGNORE INTO maps VALUES (?, ?, ?)", run_id, frame, packed)

    def packed_map(self, run_id: str, frame: int) -> bytes | None:
        rows = self._query("SELECT packed FROM maps WHERE run_id = ? AND frame = ?", run_id, frame)
        return rows[0][0] if rows else None

    def holdings(self, run_id: str) -> Dial:
        return Dial(run_id, self._ranges("frames", run_id), self._ranges("maps", run_id))

    def _ranges(self, table: str, run_id: str) -> Ranges:
        """The longest unbroken stretches. What is left out is only sent twice."""
        numbered = f"SELECT frame, frame - row_number() OVER (ORDER BY frame) AS stretch FROM {table} WHERE run_id = ?"
        sql = f"SELECT min(frame), max(frame) + 1 FROM ({numbered}) GROUP BY stretch ORDER BY count(*) DESC LIMIT ?"
        return tuple(sorted(self._query(sql, run_id, MAX_RANGES)))

    def put_alert(self, alert: Alert) -> None:
        self._query(f"REPLACE INTO alerts VALUES ({', '.join('?' * 12)})", *astuple(alert))

    def alert_between(self, run_id: str, first: int, last: int) -> Alert | None:
        found = self._alerts("WHERE run_id = ? AND last_frame >= ? AND first_frame <= ? LIMIT 1", run_id, first, last)
        return found[0] if found else None

    def alerts(self, limit: int = -1) -> list[Alert]:
        """Those not yet acknowledged first, and the newest first."""
        return self._alerts("ORDER BY acknowledged_s IS NOT NULL, id DESC LIMIT ?", limit)

    def _alerts(self, clause: str, *values: object) -> list[Alert]:
        rows = self._query(f"SELECT * FROM alerts {clause}", *values)
        return [replace(alert, simulated=bool(alert.simulated)) for alert in starmap(Alert, rows)]

    def alert_counts(self) -> tuple[int, int]:
        """In all, and not yet acknowledged."""
        return self._query("SELECT count(*), count(*) - count(acknowledged_s) FROM alerts")[0]

    def acknowledge(self, alert_id: int, time_s: float) -> None:
        with self.transaction():
            self._query(
                "UPDATE alerts SET acknowledged_s = coalesce(acknowledged_s, ?) WHERE id = ?",
                time_s,
                alert_id,
            )

    def close(self) -> None:
        with self._lock:
            self._db.close()
