"""Alert when an aircraft, or the station itself, can no longer be relied on to find oil."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...core.readiness import BLIND_SHARE, checks
from ..handover.phrases import span
from ..link.aircraft import Aircraft
from ..records import Records
from ..store.log import ALERT, SET_ASIDE, UPDATE

LASTS_S = 5.0
"""A fault that passes sooner raises no alert."""
STILL_ALOFT_S = 3600.0
"""At a start, an aircraft that was heard this recently, and had not finished, is expected to answer."""
DAMAGE_EVERY_S = 60.0
_SETTLING_S = 1.0
"""When a link returns, its first frame comes a moment after its first word."""
_WATCHED = ("camera", "model", "references", "disk")


@dataclass(frozen=True)
class _Fault:
    text: str
    lasts_s: float = 0.0
    """Before it alerts."""
    recovery: str | None = None
    """The update to send when it ends."""


class HealthAlarms:
    def __init__(self, records: Records, fleet: Sequence[Aircraft], silence_s: float) -> None:
        self._records, self._fleet, self._silence_s = records, fleet, silence_s
        self._started_s, self._damage_told_s = time.monotonic(), -DAMAGE_EVERY_S
        self._since_s: dict[object, float] = {}
        self._told: dict[object, _Fault] = {}
        self._damage_logged = {entry.text for entry in records.log.latest(action=SET_ASIDE)}
        self._expected = {
            aircraft.name
            for aircraft in fleet
            if (last := records.archive.last_heard(aircraft.name))
            and not last.finished
            and time.time() - last.heard_s < STILL_ALOFT_S
        }

    def look(self, storage_fault: str | None) -> None:
        """One alert for each spell of a fault."""
        log, now_s = self._records.log, time.monotonic()
        faults: dict[object, _Fault] = {}
        if storage_fault:
            text = f"At the ground station, {storage_fault}. No oil can alert until there is room on its disk."
            faults["storage"] = _Fault(text, recovery="The ground station is storing frames again.")
        for aircraft in self._fleet:
            faults |= {
                (aircraft, name): fault for name, fault in self._faults_of(aircraft, bool(storage_fault)).items()
            }
        self._since_s = {key: self._since_s.get(key, now_s) for key in faults}
        for key in self._told.keys() - faults.keys():
            if recovery := self._told.pop(key).recovery:
                log.alarm(UPDATE, recovery, self._runs_of(key))
        for key, fault in faults.items():
            if key not in self._told and now_s - self._since_s[key] >= fault.lasts_s:
                self._told[key] = fault
                log.alarm(ALERT, fault.text, self._runs_of(key))
        log.store_alarms()
        with suppress(sqlite3.Error):
            self._tell_of_damage(now_s)

    def _runs_of(self, key: object) -> list[int]:
        with suppress(sqlite3.Error):
            if isinstance(key, tuple) and (last := self._records.archive.last_heard(key[0].name)):
                return [last.number]
        return []

    def _faults_of(self, aircraft: Aircraft, cannot_store: bool) -> dict[str, _Fault]:
        live, now_s, silence_s = aircraft.live, aircraft.clock(), self._silence_s
        mark = "SIMULATED. " if live.run and live.run.simulated_source else ""
        name = "the aircraft" if len(self._fleet) == 1 else f"aircraft {aircraft.name}"
        silent = _Fault(
            f"{mark}Nothing heard from {name} for {silence_s:g} s.", 0, f"{mark}The link to {name} is back."
        )
        if live.heard_s is None:
            is_missed = aircraft.name in self._expected and now_s - self._started_s > silence_s
            return {"link": silent} if is_missed else {}
        if not live.run or live.run.is_replay:
            return {}
        health, summary, faults = live.health, live.summary, {}
        if health and not health.taking_reference:
            for check in checks(live.run, health):
                if check.level == "no-go" and check.name in _WATCHED:
                    text = f"{mark}{name[0].upper()}{name[1:]}'s {check.name}: {check.finding}. Remedy: {check.remedy}."
                    faults[check.name] = _Fault(text, LASTS_S)
            is_blind = summary and summary.pixels[0] > (1 - BLIND_SHARE) * sum(summary.pixels)
            if is_blind and not (health.problem or health.finished):
                text = (
                    f"{mark}For {span(LASTS_S)}, {name} has seen next to nothing. Check the lens, exposure and light."
                )
                faults["view"] = _Fault(text, LASTS_S)
        if not (health and health.finished):
            if now_s - live.heard_s > silence_s:
                faults["link"] = silent
            elif aircraft.linked and live.frame_s is not None and now_s - live.frame_s > silence_s:
                text = f"{mark}No new frame from {name} for {silence_s:g} s."
                faults["frames"] = _Fault(text, _SETTLING_S)
        if cannot_store and live.oil_s is not None and now_s - live.oil_s < silence_s:
            faults["oil"] = _Fault(f"{mark}Oil is in view of {name}, and the ground station cannot store it.")
        return faults

    def _tell_of_damage(self, now_s: float) -> None:
        """Each thing is logged once, however often the station is started."""
        log, found = self._records.log, self._records.damage.found.copy()
        news = [name for name in found if name not in self._damage_logged]
        if news and now_s - self._damage_told_s >= DAMAGE_EVERY_S:
            for name in news:
                log.add(SET_ASIDE, name, runs=[run] if (run := found[name]) else [])
                self._damage_logged.add(name)
            more = f" and {len(news) - 1} more" if len(news) > 1 else ""
            log.alarm(ALERT, f"The ground station could not take in {news[0]}{more}. Oil there may have been missed.")
            self._damage_told_s = now_s
