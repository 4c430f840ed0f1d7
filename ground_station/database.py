"""The ground's SQLite file."""

import sqlite3
import threading
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core import SlickwatchError

FORMAT_VERSION = 1
FILE_NAME = "ground.sqlite"

_SCHEMA = f"""
BEGIN;
CREATE TABLE runs (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, run TEXT NOT NULL, started_s REAL NOT NULL,
    frames INTEGER NOT NULL DEFAULT 0, last_frame INTEGER, first_s REAL, last_s REAL
);
CREATE TABLE frames (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL, frame INTEGER NOT NULL, time_s REAL NOT NULL, lat REAL, lon REAL,
    summary TEXT NOT NULL, UNIQUE (run, frame)
);
CREATE INDEX frames_as_they_came ON frames (run, id);
CREATE TABLE maps (run INTEGER NOT NULL, frame INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (run, frame));
CREATE TABLE pictures (run INTEGER NOT NULL, frame INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (run, frame));
CREATE TABLE pending (id INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL, frame INTEGER NOT NULL);
CREATE TABLE tiles (
    revision INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL, x INTEGER NOT NULL, y INTEGER NOT NULL,
    data BLOB NOT NULL, UNIQUE (run, x, y)
);
CREATE INDEX tiles_as_they_changed ON tiles (run, revision, x, y);
CREATE TABLE blocks (
    time_s REAL NOT NULL, run INTEGER NOT NULL, number INTEGER NOT NULL, tracked INTEGER NOT NULL,
    data BLOB NOT NULL, UNIQUE (run, number)
);
CREATE INDEX blocks_in_order ON blocks (time_s, run, number);
CREATE INDEX blocks_untracked ON blocks (time_s, run, number) WHERE NOT tracked;
CREATE TABLE incidents (id INTEGER PRIMARY KEY, state TEXT NOT NULL, last_s REAL NOT NULL, incident TEXT NOT NULL);
CREATE INDEX incidents_by_time ON incidents (last_s);
CREATE INDEX incidents_by_state ON incidents (state);
CREATE TABLE members (key TEXT PRIMARY KEY, incident INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX members_by_incident ON members (incident);
CREATE TABLE log (
    id INTEGER PRIMARY KEY, time_s REAL NOT NULL, action TEXT NOT NULL, incident INTEGER, text TEXT NOT NULL,
    who TEXT NOT NULL
);
CREATE INDEX log_by_incident ON log (incident);
CREATE INDEX log_by_time ON log (time_s);
CREATE TABLE unacknowledged (alert INTEGER PRIMARY KEY);
CREATE TABLE zones (
    id INTEGER PRIMARY KEY AUTOINCREMENT, lat REAL NOT NULL, lon REAL NOT NULL, radius_m REAL NOT NULL,
    until_s REAL NOT NULL, reason TEXT NOT NULL
);
CREATE TABLE outbox (
    alert INTEGER NOT NULL, target TEXT NOT NULL, attempts INTEGER NOT NULL, PRIMARY KEY (target, alert)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Database:
    """Safe to share between threads. One station writes to a folder; any number may read it meanwhile."""

    def __init__(self, folder: Path, *, writes: bool = True) -> None:
        self.path = path = folder / FILE_NAME
        self._lock, self._owner = threading.RLock(), None
        if writes:
            folder.mkdir(parents=True, exist_ok=True)
            self._owner = _claim(folder)
        elif not path.is_file():
            raise SlickwatchError(f"{folder} holds no {FILE_NAME}; give the ground station's --data folder")
        try:
            address = path.resolve().as_uri() + ("" if writes else "?mode=ro")
            self._db = sqlite3.connect(address, uri=True, check_same_thread=False, isolation_level=None)
            if (version := self.value("PRAGMA user_version")) > FORMAT_VERSION:
                raise SlickwatchError(
                    f"{path} has format {version} and this Slickwatch reads up to {FORMAT_VERSION}; upgrade Slickwatch"
                )
            if not version and (not writes or self.value("SELECT count(*) FROM sqlite_master")):
                raise sqlite3.DatabaseError("it is not Slickwatch's")
            if writes:
                self._db.executescript(f"PRAGMA journal_mode = WAL; {'' if version else _SCHEMA}")
            else:
                # One moment's state, though the station goes on writing.
                self._db.execute("BEGIN")
        except sqlite3.Error as error:
            raise SlickwatchError(f"{path} cannot be opened as a ground database: {error}") from None

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Generator[None]:
        """Any commit survives a kill. A durable one survives a power cut too, and waits for the disk."""
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._db.execute("BEGIN")
            with self._db:
                yield

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.rows(sql, *values)), None)

    def insert(self, sql: str, *values: object) -> int | None:
        """The new row's id, or None if it was ignored."""
        with self._lock:
            cursor = self._db.execute(sql, values)
            return cursor.lastrowid if cursor.rowcount else None

    def close(self) -> None:
        with self._lock:
            self._db.close()
        if self._owner:
            self._owner.close()


def _claim(folder: Path) -> sqlite3.Connection:
    """SQLite's own lock, because it works on every system and ends with the process."""
    try:
        owner = sqlite3.connect(folder / "ground.lock", timeout=0, check_same_thread=False)
        owner.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        cause = "another ground station is using it" if "locked" in str(error) else error
        raise SlickwatchError(f"{folder} cannot be used: {cause}; choose another --data") from None
    return owner
