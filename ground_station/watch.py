"""Alert when the aircraft can no longer be relied on to find oil."""

from ..core.readiness import checks
from .link.aircraft import Aircraft
from .log import Log

LASTS_S = 5.0
"""A fault that passes sooner, such as a reference being taken, raises no alert."""
_WATCHED = ("camera", "model", "references", "disk")


class Watch:
    def __init__(self, aircraft: Aircraft, log: Log, silence_s: float) -> None:
        self._aircraft, self._log, self._silence_s = aircraft, log, silence_s
        self._since_s: dict[str, float] = {}
        self._told: set[str] = set()

    def look(self) -> None:
        """One alert for each spell of a fault."""
        live, now_s = self._aircraft.live, self._aircraft.clock()
        if not (live.run and live.health and live.heard_s) or live.run.is_replay:
            return
        faults = {
            check.name: f"The aircraft's {check.name}: {check.finding}. Remedy: {check.remedy}."
            for check in checks(live.run, live.health)
            if check.level == "no-go" and check.name in _WATCHED and "being taken" not in check.finding
        }
        if not live.health.finished:
            if now_s - live.heard_s > self._silence_s:
                faults["link"] = f"Nothing heard from the aircraft for {self._silence_s:g} s."
            elif self._aircraft.linked and live.frame_s is not None and now_s - live.frame_s > self._silence_s:
                faults["frames"] = f"No new frame from the aircraft for {self._silence_s:g} s."
        self._since_s = {name: self._since_s.get(name, now_s) for name in faults}
        self._told &= set(faults)
        for name, text in faults.items():
            if name not in self._told and now_s - self._since_s[name] >= (LASTS_S if name in _WATCHED else 0):
                self._log.alert(("SIMULATED. " if live.run.simulated_source else "") + text)
                self._told.add(name)
