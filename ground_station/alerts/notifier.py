"""Send alerts on through Apprise, from an outbox that outlives the process."""

import logging
import sqlite3
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

from ...core import SlickwatchError
from ...core.stage import Stage
from ..handover.phrases import utc
from ..store.database import Database
from ..store.log import ALERT, Entry, Log, target_key

POLL_S = 0.2
FIRST_RETRY_S, LONGEST_RETRY_S = 2.0, 120.0
PATIENCE = 8
"""After this many attempts at one message, those about other incidents get a turn."""


def senders_for(urls: Sequence[str]) -> dict[str, Any]:
    if not urls:
        return {}
    import apprise

    # Its messages may quote an address, password and all.
    logging.getLogger("apprise").propagate = False
    senders = {}
    for place, url in enumerate(urls, 1):
        senders[target_key(url)] = sender = apprise.Apprise()
        if not sender.add(url) or not sender[0].enabled:
            raise SlickwatchError(f"address {place} under 'notify' is not one that Apprise can send to")
    return senders


class Notifier:
    """A thread for each target, so that one that is down delays no other."""

    def __init__(self, db: Database, log: Log, senders: dict[str, Any]) -> None:
        self._db, self._log, self._senders, self._closing = db, log, senders, threading.Event()
        self.stages = [Stage("notifier", partial(self._serve, *pair)) for pair in senders.items()]

    @property
    def failing(self) -> int:
        """How many alerts wait behind one that could not be sent."""
        sql = "SELECT count(*) * (max(attempts) > 0) FROM outbox WHERE target = ?"
        return sum(self._db.value(sql, target) or 0 for target in self._senders)

    def close(self) -> None:
        self._closing.set()
        for stage in self.stages:
            stage.join(1)

    def _serve(self, target: str, sender: Any) -> None:
        wait_s = 0.0
        while not self._closing.wait(wait_s):
            try:
                sent = self._send_next(target, sender)
            except sqlite3.Error:
                # The station reports a database that cannot be written. The alert stays in the outbox.
                sent = False
            retry_s = min(max(2 * wait_s, FIRST_RETRY_S), LONGEST_RETRY_S)
            wait_s = POLL_S if sent is None else 0 if sent else retry_s

    def _send_next(self, target: str, sender: Any) -> bool | None:
        """In order. One that a target refuses for ever holds up only the later ones about its own incident."""
        for alarm in self._log.unstored:
            if target in alarm.unsent_to:
                if sent := _send(sender, alarm.entry) is not None:
                    alarm.unsent_to.discard(target)
                return sent
        firsts = (
            "SELECT min(alert) AS alert, attempts FROM outbox JOIN log ON id = alert WHERE target = ? GROUP BY incident"
        )
        number = self._db.value(f"SELECT alert FROM ({firsts}) ORDER BY attempts / ?, alert LIMIT 1", target, PATIENCE)
        if number is None:
            return None
        entry = self._log.entry(number)
        said = _send(sender, entry)
        with self._db.transaction():
            change = "DELETE FROM outbox" if said else "UPDATE outbox SET attempts = attempts + 1"
            self._db.write(f"{change} WHERE target = ? AND alert = ?", target, number)
            if said:
                self._log.add_about(
                    entry, "notify", f"{entry.action} {number} sent by {sender[0].service_name}: {said}"
                )
        return said is not None


def _send(sender: Any, entry: Entry) -> str | None:
    """What was said, or None if the target did not take it."""
    is_alert = entry.action == ALERT
    subject = (
        f"oil, incident {entry.incident}" if entry.incident else "attention is needed" if is_alert else "recovered"
    )
    title = f"Slickwatch: {subject}" if is_alert else f"Slickwatch update: {subject}"
    text = f"{entry.text} Message of {utc(entry.time_s, '%d %b %H:%M:%S UTC')}."
    return text if sender.notify(text, title, "warning" if is_alert else "info", body_format="text") else None
