"""Store what the receivers hand over, so that no receiver ever waits for the database."""

import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Callable

from ...core.stage import Stage
from ..store.database import Database

log = logging.getLogger(__name__)

MAX_WAITING_BYTES = 64 * 2**20
"""Past this, what comes is dropped, and is asked for again once there is room."""
_JOB_BYTES = 1000
_BATCH = 500
_RETRY_S = 1.0


class Writer:
    def __init__(self, db: Database) -> None:
        self._db, self._jobs = db, deque[tuple[Callable[[], None], int]]()
        self._lock, self._waiting_bytes = threading.Lock(), 0
        self._arrived, self._closing = threading.Event(), threading.Event()
        self.stored = threading.Event()
        """Set after each commit."""
        self.fault: str | None = None
        self.stage = Stage("writer", self._serve)

    @property
    def has_work(self) -> bool:
        return bool(self._jobs)

    def put(self, job: Callable[[], None], size_bytes: int = 0) -> bool:
        """False if there is no room for it."""
        with self._lock:
            if self._waiting_bytes > MAX_WAITING_BYTES:
                return False
            self._waiting_bytes += size_bytes + _JOB_BYTES
            self._jobs.append((job, size_bytes + _JOB_BYTES))
        self._arrived.set()
        return True

    def close(self) -> None:
        self._closing.set()
        self._arrived.set()
        self.stage.join()

    def _serve(self) -> None:
        while not (self._closing.is_set() and (self.fault or not self._jobs)):
            self._arrived.clear()
            if not self._jobs:
                self._arrived.wait(_RETRY_S)
                continue
            try:
                self._store_batch()
                self.fault = None
            except sqlite3.Error as error:
                # Most likely a full disk. The batch is tried again.
                if not self.fault:
                    log.error("frames cannot be stored: %s", error)
                self.fault = f"frames cannot be stored: {error}"
                self._closing.wait(_RETRY_S)

    def _store_batch(self) -> None:
        count = min(len(self._jobs), _BATCH)
        with self._db.transaction():
            for at in range(count):
                self._jobs[at][0]()
        with self._lock:
            self._waiting_bytes -= sum(self._jobs.popleft()[1] for _ in range(count))
        self.stored.set()
