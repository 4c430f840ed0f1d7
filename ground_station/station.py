"""The ground station's parts, wired together."""

import logging
import sqlite3
import threading
from contextlib import ExitStack, closing

from ..core.keys import read_keys
from ..core.link import checked_address
from ..core.stage import Stage
from .desk import Desk
from .link.aircraft import Aircraft
from .link.intake import Intake
from .link.receiver import Receiver
from .notifier import Notifier, senders_for
from .records import Records
from .settings import GroundSettings
from .surveyor import Surveyor
from .watch import Watch

log = logging.getLogger(__name__)


class Station:
    def __init__(self, settings: GroundSettings) -> None:
        self.settings, self.aircraft = settings, Aircraft()
        self.fault: str | None = None
        """Why incidents cannot be kept up to date."""
        keys, senders = read_keys(settings.keys), senders_for(settings.notify)
        checked_address(settings.edge, keys)
        self._closing = threading.Event()
        with ExitStack() as stack:
            self.records = r = stack.enter_context(closing(Records(settings.data, True, settings.notify)))
            self.desk = Desk(r.db, r.register, r.log, settings)
            self._intake = Intake(r.db, r.archive, self.aircraft)
            self._surveyor = self._new_surveyor()
            self.notifier = stack.enter_context(closing(Notifier(r.db, r.log, senders)))
            surveying = Stage("surveyor", self._survey)
            stack.callback(surveying.join)
            stack.callback(self._closing.set)
            receiver = stack.enter_context(closing(Receiver(settings.edge, keys, self.aircraft, self._intake)))
            self._stages = [surveying, receiver.stage, *self.notifier.stages]
            self._opened = stack.pop_all()

    @property
    def behind(self) -> bool:
        """Whether some stored frame is not yet in the map and the incidents."""
        return self._surveyor.behind

    @property
    def caught_up(self) -> bool:
        """Whether every stored frame has had its effect, alerts included."""
        return not (self.behind or self.desk.holds_any)

    def check(self) -> None:
        for stage in self._stages:
            stage.check()

    def close(self) -> None:
        self._opened.close()

    def _new_surveyor(self) -> Surveyor:
        return Surveyor(self.records.db, self.records.archive, self.records.register, self.desk)

    def _survey(self) -> None:
        watch = Watch(self.aircraft, self.records.log, self.settings.silence_s)
        while not self._closing.is_set():
            self._intake.arrived.clear()
            try:
                if self.fault:
                    # What it remembers may not have been stored.
                    self._surveyor = self._new_surveyor()
                live = self.aircraft.live
                number = live.run and self.records.archive.number_of(live.run.id)
                busy = self._surveyor.work((number, live.summary.frame) if number and live.summary else None)
                watch.look()
                self.fault = None
            except sqlite3.Error as error:
                if not self.fault:
                    log.error("incidents cannot be stored: %s", error)
                self.fault, busy = f"incidents cannot be stored: {error}", self._closing.wait(1)
            if not busy:
                self._intake.arrived.wait(0.1)
