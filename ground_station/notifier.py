"""Send alerts on through Apprise, from an outbox that outlives the process."""

import logging
import sqlite3
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

from ..core import SlickwatchError
from ..core.stage import Stage
from .database import Database
from .log import Log, target_key

POLL_S = 0.2
FIRST_RETRY_S, LONGEST_RETRY_S = 2.0, 120.0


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
        """One that a target refuses for ever goes to the back, and holds up no other."""
        number = self._db.value("SELECT alert FROM outbox WHERE target = ? ORDER BY attempts, alert LIMIT 1", target)
        if number is None:
            return None
        alert = self._log.entry(number)
        title = "Slickwatch: " + (
            f"oil, incident {alert.incident}" if alert.incident else "the aircraft needs attention"
        )
        sent = bool(sender.notify(alert.text, title, notify_type="warning", body_format="text"))
        with self._db.transaction():
            change = "DELETE FROM outbox" if sent else "UPDATE outbox SET attempts = attempts + 1"
            self._db.rows(f"{change} WHERE target = ? AND alert = ?", target, number)
            if sent:
                self._log.add("notify", f"alert {number} sent by {sender[0].service_name}", alert.incident)
        return sent
