"""Alerts, their updates and the operator's actions, in one list that is only ever added to."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from .database import Database

ALERT, UPDATE, SET_ASIDE = "alert", "update", "set aside"
STATION = "the station"
_OF_RUNS = "EXISTS (SELECT 1 FROM json_each(runs) WHERE value IN (SELECT value FROM json_each(?)))"


@dataclass(frozen=True)
class Entry:
    id: int
    time_s: float
    action: str
    incident: int | None
    text: str
    who: str


@dataclass
class Unstored:
    """An alarm that the database could not take. It is shown and sent from memory, and stored when it can be."""

    entry: Entry
    """Its id is negative."""
    runs: Sequence[int]
    unsent_to: set[str] = field(default_factory=set)
    acknowledged: bool = False


def target_key(url: str) -> str:
    """An address may hold a password, so the database has only this."""
    return hashlib.sha256(url.encode()).hexdigest()[:16]


class Log:
    def __init__(self, db: Database, targets: Sequence[str] = ()) -> None:
        self._db, self._targets = db, [target_key(url) for url in targets]
        self.unstored: list[Unstored] = []
        self._alarm_count = 0

    def add(
        self, action: str, text: str, incident: int | None = None, who: str = STATION, runs: Collection[int] = ()
    ) -> int:
        """`runs` are those in whose record it stands."""
        return self._insert(Entry(0, time.time(), action, incident, text, who), runs)

    def _insert(self, entry: Entry, runs: Collection[int]) -> int:
        values = entry.time_s, entry.action, entry.incident, entry.text, entry.who, json.dumps(sorted(runs))
        with self._db.transaction(durable=True):
            return self._db.write("INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?, ?)", *values) or 0

    def announce(self, action: str, text: str, incident: int, run: int, *, notify: bool) -> None:
        """An alert shows until it is acknowledged. An update is only logged and sent."""
        entry = Entry(0, time.time(), action, incident, text, STATION)
        self._store(Unstored(entry, [run], set(self._targets if notify else ())))

    def alarm(self, action: str, text: str, runs: Sequence[int] = ()) -> None:
        """The same for the aircraft or the station. It does not fail with the disk, which may be what it is about."""
        self._alarm_count += 1
        entry = Entry(-self._alarm_count, time.time(), action, None, text, STATION)
        self.unstored.append(Unstored(entry, runs, set(self._targets)))
        self.store_alarms()

    def store_alarms(self) -> None:
        try:
            while self.unstored:
                self._store(self.unstored[0])
                self.unstored = self.unstored[1:]
        except sqlite3.Error:
            return

    def _store(self, message: Unstored) -> None:
        with self._db.transaction(durable=True):
            number = self._insert(message.entry, message.runs)
            if message.entry.action == ALERT and not message.acknowledged:
                self._db.write("INSERT INTO unacknowledged VALUES (?)", number)
            for target in list(message.unsent_to):
                self._db.write("INSERT OR IGNORE INTO outbox VALUES (?, ?, 0)", number, target)

    def acknowledge(self, alerts: Sequence[Entry], who: str, runs: Collection[int] | None = None) -> None:
        """By default it stands in the same records as each alert."""
        for unstored in self.unstored:
            unstored.acknowledged |= unstored.entry in alerts
        with self._db.transaction(durable=True):
            for alert in alerts:
                if self._db.value("SELECT 1 FROM unacknowledged WHERE alert = ?", alert.id):
                    self._db.write("DELETE FROM unacknowledged WHERE alert = ?", alert.id)
                    self.add_about(alert, "acknowledge", f"alert {alert.id}", who, runs)

    def add_about(
        self, entry: Entry, action: str, text: str, who: str = STATION, runs: Collection[int] | None = None
    ) -> None:
        """By default in the same records as the other entry."""
        own = runs or json.loads(self._db.value("SELECT runs FROM log WHERE id = ?", entry.id))
        self.add(action, text, entry.incident, who, own)

    def _entries(self, clause: str, *values: object) -> list[Entry]:
        sql = f"SELECT id, time_s, action, incident, text, who FROM log WHERE {clause}"
        return [Entry(*row) for row in self._db.rows(sql, *values)]

    def entry(self, number: int) -> Entry:
        return self._entries("id = ?", number)[0]

    def waiting(self, runs: Collection[int] | None = None) -> list[Entry]:
        """The alerts that nobody has acknowledged, of some runs or of all."""
        stored = "id IN (SELECT alert FROM unacknowledged)"
        if runs is not None:
            return self._entries(f"{stored} AND {_OF_RUNS} ORDER BY id", json.dumps(list(runs)))
        unstored = [alarm.entry for alarm in self.unstored if alarm.entry.action == ALERT and not alarm.acknowledged]
        return self._entries(f"{stored} ORDER BY id") + unstored

    def about(self, incidents: Sequence[int], runs: Collection[int] | None = None) -> list[Entry]:
        """In the records of some runs, or of all."""
        clause = "incident IN (SELECT value FROM json_each(?))"
        if runs is None:
            return self._entries(f"{clause} ORDER BY id", json.dumps(incidents))
        return self._entries(f"{clause} AND {_OF_RUNS} ORDER BY id", json.dumps(incidents), json.dumps(list(runs)))

    def general(self, runs: Collection[int], first_s: float, last_s: float) -> list[Entry]:
        """What is about no incident: the entries of these runs, and those of no run between two times."""
        clause = f"incident IS NULL AND ({_OF_RUNS} OR runs = '[]' AND time_s BETWEEN ? AND ?) ORDER BY id"
        return self._entries(clause, json.dumps(list(runs)), first_s, last_s)

    def latest(self, limit: int = -1, action: str | None = None) -> list[Entry]:
        return self._entries("action = coalesce(?, action) ORDER BY id DESC LIMIT ?", action, limit)

    @property
    def oil_alerts(self) -> int:
        return self._db.value("SELECT count(*) FROM log WHERE incident IS NOT NULL AND action = ?", ALERT)
