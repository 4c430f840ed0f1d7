"""The ground station's parts, wired together."""

import logging
import sqlite3
import threading
import time
from contextlib import ExitStack, closing

from ..core.keys import read_keys
from ..core.link import checked_address
from ..core.stage import Stage
from .alerts.health_alarms import HealthAlarms
from .alerts.notifier import Notifier, senders_for
from .incidents.association import MEMORY_S
from .incidents.decisions import Decisions
from .ingest import IngestWorker
from .link.aircraft import Aircraft
from .link.intake import Intake
from .link.receiver import Receiver
from .link.writer import Writer
from .records import Records
from .settings import GroundSettings
from .store.flights import Flight, realm_of

log = logging.getLogger(__name__)

RUNS_LISTED = 200
_IDLE_S, _RETRY_S = 0.1, 1.0
_LONGEST_REST_S = 0.25
"""After a turn the worker rests as long as it worked, up to this. The next turn then takes in more frames at once."""


class Station:
    def __init__(self, settings: GroundSettings) -> None:
        self.settings, senders = settings, senders_for(settings.notify)
        links = [(Aircraft(name=each.name), each.edge, read_keys(each.keys)) for each in settings.fleet]
        for _, address, keys in links:
            checked_address(address, keys)
        self.fleet = [aircraft for aircraft, _, _ in links]
        self._closing, self._ingest_fault = threading.Event(), ""
        with ExitStack() as stack:
            self.records = records = stack.enter_context(closing(Records(settings.data, True, settings.notify)))
            self.decisions, self._ingest = Decisions(records), IngestWorker(records, settings)
            self._forget_replays_alerts()
            self.notifier = stack.enter_context(closing(Notifier(records.db, records.log, senders)))
            self._writer = stack.enter_context(closing(Writer(records.db)))
            self._alarms = HealthAlarms(records, self.fleet, settings.silence_s)
            self._stages = [Stage("ingest worker", self._take_in), Stage("alarm", self._watch)]
            for stage in self._stages:
                stack.callback(stage.join)
            stack.callback(self._closing.set)
            for aircraft, address, keys in links:
                receiver = Receiver(address, keys, aircraft, Intake(records.archive, self._writer, aircraft))
                self._stages.append(stack.enter_context(closing(receiver)).stage)
            self._stages += [self._writer.stage, *self.notifier.stages]
            self._opened = stack.pop_all()

    @property
    def aircraft(self) -> Aircraft:
        """The first."""
        return self.fleet[0]

    @property
    def fault(self) -> str | None:
        """Why frames or incidents cannot be stored."""
        return self._writer.fault or self._ingest_fault or None

    @property
    def behind(self) -> bool:
        """Whether some frame that has come is not yet in the map and the incidents."""
        return self._writer.has_work or self._ingest.behind

    @property
    def caught_up(self) -> bool:
        """Whether every frame that has come has had its effect, alerts included."""
        return not (self.behind or self._ingest.holds_an_alert)

    def live_flights(self) -> list[Flight]:
        """Each aircraft's last flight, whether or not it can be heard now. One that is long over gives way."""
        heard = [last for aircraft in self.fleet if (last := self.records.archive.last_heard(aircraft.name))]
        newest_s = max((last.heard_s for last in heard), default=0)
        runs = {last.number for last in heard if newest_s - last.heard_s < MEMORY_S}
        return [flight for flight in self.records.flights.latest(RUNS_LISTED) if runs & set(flight.runs)]

    def present_runs(self) -> list[int]:
        """Every run but those of replays, unless a replay is what this station shows."""
        legs = [leg for flight in self.records.flights.latest() for leg in flight.legs]
        replays = {realm_of(run) for aircraft in self.fleet if (run := aircraft.live.run) and run.is_replay}
        chosen = [leg for leg in legs if (realm_of(leg.run) in replays if replays else not leg.run.is_replay)]
        return [leg.number for leg in (chosen if chosen or replays else legs)]

    def check(self) -> None:
        for stage in self._stages:
            stage.check()

    def close(self) -> None:
        self._opened.close()

    def _forget_replays_alerts(self) -> None:
        records = self.records
        runs = [run for flight in records.flights.latest(RUNS_LISTED) if flight.is_replay for run in flight.runs]
        if alerts := records.log.waiting(runs):
            records.log.acknowledge(alerts, "the end of the replay")

    def _take_in(self) -> None:
        while not self._closing.is_set():
            self._writer.stored.clear()
            started_s = time.monotonic()
            try:
                if self._ingest_fault:
                    # What it remembers may not have been stored.
                    self._ingest = IngestWorker(self.records, self.settings)
                has_backlog, self._ingest_fault = self._ingest.work(), ""
            except sqlite3.Error as error:
                if not self._ingest_fault:
                    log.error("incidents cannot be stored: %s", error)
                self._ingest_fault = f"incidents cannot be stored: {error}"
                self._closing.wait(_RETRY_S)
                continue
            if not has_backlog:
                self._closing.wait(min(time.monotonic() - started_s, _LONGEST_REST_S))
                self._writer.stored.wait(_IDLE_S)

    def _watch(self) -> None:
        while not self._closing.wait(_IDLE_S):
            self._alarms.look(self.fault)
