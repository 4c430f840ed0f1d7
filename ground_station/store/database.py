"""The ground's SQLite file. One connection writes, and readers have their own, so that they wait for no writer."""

import queue
import sqlite3
import threading
from collections.abc import Callable, Generator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ...core import SlickwatchError
from .schema import FORMAT_VERSION, RECEIVED, VERSION_2

FILE_NAME = "ground.sqlite"


class Database:
    """Safe to share between threads. One station writes to a folder; any number may read it meanwhile."""

    def __init__(self, folder: Path, migrate: Callable[["Database"], None], *, writes: bool = True) -> None:
        """`migrate` takes version 1 to the present one. A reader migrates a copy, and leaves the file as it is."""
        self.path = path = folder / FILE_NAME
        self._lock, self._owner, self._writes = threading.RLock(), None, writes
        self._writing_thread: int | None = None
        self._callbacks: dict[Callable[[], None], None] = {}
        self._readers: queue.SimpleQueue[sqlite3.Connection] = queue.SimpleQueue()
        if writes:
            folder.mkdir(parents=True, exist_ok=True)
            self._owner = _claim(folder)
        elif not path.is_file():
            raise SlickwatchError(f"{folder} holds no {FILE_NAME}; give the ground station's --data folder")
        try:
            self._db = self._connect(writes)
            self._bring_up_to_date(migrate)
            if not writes:
                # One moment's state, though the station goes on writing.
                self._db.execute("BEGIN")
        except sqlite3.Error as error:
            raise SlickwatchError(f"{path} cannot be opened as a ground database: {error}") from None

    def _connect(self, writes: bool) -> sqlite3.Connection:
        address = self.path.resolve().as_uri() + ("" if writes else "?mode=ro")
        connection = sqlite3.connect(address, uri=True, check_same_thread=False, isolation_level=None)
        # A damaged row is for its reader to refuse. It must not fail the whole query.
        connection.text_factory = lambda text: text.decode(errors="replace")
        return connection

    def _bring_up_to_date(self, migrate: Callable[["Database"], None]) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise SlickwatchError(
                f"{self.path} has format {version} and this Slickwatch reads up to {FORMAT_VERSION}; upgrade Slickwatch"
            )
        if not version and (not self._writes or self._db.execute("SELECT 1 FROM sqlite_master").fetchone()):
            raise sqlite3.DatabaseError("it is not Slickwatch's")
        if self._writes:
            self._db.execute("PRAGMA journal_mode = WAL")
        if version == FORMAT_VERSION:
            return
        if not self._writes:
            with closing(self._db) as original:
                self._db = sqlite3.connect("", check_same_thread=False, isolation_level=None)
                original.backup(self._db)
        with self.transaction(durable=True):
            if version:
                migrate(self)
            else:
                self.script(f"{RECEIVED}; {VERSION_2}")
            self.write(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Generator[None]:
        """Any commit survives a kill. A durable one survives a power cut too, and waits for the disk."""
        with self._lock:
            if self._writing_thread:
                yield
                return
            self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._db.execute("BEGIN")
            self._writing_thread = threading.get_ident()
            try:
                with self._db:
                    yield
            finally:
                self._writing_thread = None
                callbacks, self._callbacks = self._callbacks, {}
            for callback in callbacks:
                callback()

    def after_commit(self, callback: Callable[[], None]) -> None:
        """Readers see a change only then."""
        with self.transaction():
            self._callbacks[callback] = None

    def rows(self, sql: str, *values: object) -> list[Any]:
        """Within a transaction it sees what that has written. Otherwise it sees what has been committed."""
        if not self._writes or self._writing_thread == threading.get_ident():
            with self._lock:
                return self._db.execute(sql, values).fetchall()
        try:
            reader = self._readers.get_nowait()
        except queue.Empty:
            reader = self._connect(writes=False)
        try:
            return reader.execute(sql, values).fetchall()
        finally:
            self._readers.put(reader)

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.rows(sql, *values)), None)

    def write(self, sql: str, *values: object) -> int | None:
        """Gives a new row's id, or None if no row was changed."""
        with self.transaction():
            cursor = self._db.execute(sql, values)
            return cursor.lastrowid if cursor.rowcount else None

    def script(self, statements: str) -> None:
        """One at a time, because SQLite's own script would end the transaction."""
        for statement in statements.split(";"):
            self.write(statement)

    def close(self) -> None:
        with suppress(queue.Empty):
            while True:
                self._readers.get_nowait().close()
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
