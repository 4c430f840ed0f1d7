"""Alerts and the operator's actions, in one list that is only ever added to."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass

from .database import Database

ALERT = "alert"


@dataclass(frozen=True)
class Entry:
    id: int
    time_s: float
    action: str
    incident: int | None
    text: str
    who: str


def target_key(url: str) -> str:
    """An address may hold a password, so the database has only this."""
    return hashlib.sha256(url.encode()).hexdigest()[:16]


class Log:
    def __init__(self, db: Database, targets: Sequence[str] = ()) -> None:
        self._db, self._targets = db, [target_key(url) for url in targets]
        self.revision = 0

    def add(self, action: str, text: str, incident: int | None = None, who: str = "the station") -> int:
        sql = "INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?)"
        with self._db.transaction(durable=True):
            self.revision += 1
            return self._db.insert(sql, time.time(), action, incident, text, who) or 0

    def alert(self, text: str, incident: int | None = None, *, notify: bool = True) -> None:
        with self._db.transaction(durable=True):
            number = self.add(ALERT, text, incident)
            self._db.rows("INSERT INTO unacknowledged VALUES (?)", number)
            for target in self._targets if notify else ():
                self._db.rows("INSERT OR IGNORE INTO outbox VALUES (?, ?, 0)", number, target)

    def acknowledge(self, alerts: Sequence[Entry], who: str) -> None:
        with self._db.transaction(durable=True):
            for alert in alerts:
                if self._db.value("SELECT 1 FROM unacknowledged WHERE alert = ?", alert.id):
                    self._db.rows("DELETE FROM unacknowledged WHERE alert = ?", alert.id)
                    self.add("acknowledge", f"alert {alert.id}", alert.incident, who)

    def _entries(self, clause: str, *values: object) -> list[Entry]:
        return [Entry(*row) for row in self._db.rows(f"SELECT * FROM log WHERE {clause}", *values)]

    def entry(self, number: int) -> Entry:
        return self._entries("id = ?", number)[0]

    def waiting(self) -> list[Entry]:
        return self._entries("id IN (SELECT alert FROM unacknowledged) ORDER BY id")

    def about(self, incidents: Sequence[int]) -> list[Entry]:
        return self._entries("incident IN (SELECT value FROM json_each(?)) ORDER BY id", json.dumps(incidents))

    def latest(self, limit: int = -1, action: str | None = None) -> list[Entry]:
        return self._entries("action = coalesce(?, action) ORDER BY id DESC LIMIT ?", action, limit)

    def between(self, first_s: float, last_s: float) -> list[Entry]:
        return self._entries("time_s BETWEEN ? AND ? ORDER BY id", first_s, last_s)

    @property
    def oil_alerts(self) -> int:
        return self._db.value("SELECT count(*) FROM log WHERE incident IS NOT NULL AND action = ?", ALERT)
