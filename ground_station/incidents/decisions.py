"""What the operator can do with an incident, and with a zone."""

import time
from collections.abc import Collection

from msgspec.structs import replace

from ...core import SlickwatchError
from ..handover.phrases import position
from ..records import Records
from ..store.zones import MAX_HOURS, MAX_RADIUS_M
from .incident import BONN_CODES, Incident, State
from .register import HIDDEN, Finding

MAX_NOTE_LENGTH = 2000

Runs = Collection[int] | None
"""Whose records a decision goes into. By default, the last flight to see the incident and any that flew with it."""


class Decisions:
    def __init__(self, records: Records) -> None:
        self._records, self._db, self._register, self._log = records, records.db, records.register, records.log

    def confirm(self, number: int, who: str, runs: Runs = None) -> None:
        self._decide(number, "confirmed", "confirm", "", who, runs)

    def dismiss(self, number: int, reason: str, who: str, runs: Runs = None) -> None:
        self._decide(number, "dismissed", "dismiss", _needed(reason, "a reason"), who, runs)

    def note(self, number: int, text: str, who: str, runs: Runs = None) -> None:
        incident, findings = self._chosen(number, runs)
        self._log.add("note", _needed(text, "some text"), incident.id, who, {finding.run for finding in findings})

    def set_bonn_code(self, number: int, code: int | None, who: str, runs: Runs = None) -> None:
        with self._db.transaction(durable=True):
            incident, findings = self._chosen(number, runs)
            text = f"{code}, {BONN_CODES[code][0]}" if code else "none"
            self._write(replace(incident, bonn_code=code), findings, "Bonn code", text, who)

    def _decide(self, number: int, state: State, action: str, text: str, who: str, runs: Runs) -> None:
        with self._db.transaction(durable=True):
            incident, findings = self._chosen(number, runs)
            family = self._register.family(incident.id)
            alerts = [alert for alert in self._log.waiting() if alert.incident in family]
            self._log.acknowledge(alerts, who, {finding.run for finding in findings})
            told = replace(self._register.get(incident.id).seen, outline="")
            self._write(replace(incident, state=state, told=told), findings, action, text, who)

    def _chosen(self, number: int, runs: Runs) -> tuple[Incident, list[Finding]]:
        if runs is None:
            last = max(self._register.lookup(number)[1], key=lambda finding: finding.heard_s)
            own, flights = self._records.flights.numbered(last.run), self._records.flights.latest()
            runs = [run for flight in flights if flight == own or flight.flew_with(own) for run in flight.runs]
        return self._register.lookup(number, runs)

    def _write(self, incident: Incident, findings: list[Finding], action: str, text: str, who: str) -> None:
        decided = max(finding.decided for finding in self._register.lookup(incident.id)[1]) + 1
        standing = [finding for finding in findings if finding.incident.state not in HIDDEN]
        for finding in standing or [finding for finding in findings if finding.incident.id == incident.id]:
            own = replace(incident, seen=finding.incident.seen)
            self._register.put(replace(finding, incident=own, decided=decided))
        self._log.add(action, text, incident.id, who, {finding.run for finding in findings})

    def mute(self, lat: float, lon: float, radius_m: float, hours: float, reason: str, who: str) -> None:
        if not (0 < radius_m <= MAX_RADIUS_M and 0 < hours <= MAX_HOURS):
            raise SlickwatchError(f"a zone has a radius of up to {MAX_RADIUS_M:g} m and lasts up to {MAX_HOURS:g} h")
        values = lat, lon, radius_m, time.time() + 3600 * hours, _needed(reason, "a reason")
        with self._db.transaction(durable=True):
            zone = self._db.write("INSERT INTO zones VALUES (NULL, ?, ?, ?, ?, ?)", *values)
            text = f"zone {zone}, {radius_m:g} m around {position(lat, lon)} for {hours:g} h: {values[-1]}"
            self._log.add("mute", text, who=who)

    def unmute(self, zone: int, who: str) -> None:
        """What the zone was hiding within the last hour then alerts, as it does when a zone runs out."""
        with self._db.transaction(durable=True):
            self._db.write("DELETE FROM zones WHERE id = ?", zone)
            self._log.add("unmute", f"zone {zone}", who=who)


def _needed(text: str, what: str) -> str:
    if not 0 < len(text := text.strip()) <= MAX_NOTE_LENGTH:
        raise SlickwatchError(f"give {what}, of up to {MAX_NOTE_LENGTH:,} characters")
    return text
