"""An incident's life: when it alerts, and what the operator can do with it."""

import math
import time

import numpy as np
import shapely
from msgspec.structs import replace

from ..core import SlickwatchError
from ..core.pose import metres_a_degree
from .database import Database
from .handover.phrases import position, radio_line
from .incidents.incident import BONN_CODES, Evidence, Incident, State
from .incidents.register import Register
from .log import Log
from .settings import GroundSettings
from .zones import MAX_HOURS, MAX_RADIUS_M, zones_in

MAX_NOTE_LENGTH = 2000
MOVED_M = 100.0
GROWN = 2.0
HOLD_S = 4.0
"""How long a patch that may be part of another slick waits to be recognised before it alerts as a new one."""
_FILLS_THE_VIEW = 0.25


class Desk:
    def __init__(self, db: Database, register: Register, log: Log, settings: GroundSettings) -> None:
        self._db, self._register, self._log, self._settings = db, register, log, settings
        # A hold does not outlast the process.
        self._held = {incident.id: 0.0 for incident in register.in_state("doubtful") if self._ripe(incident.seen)}

    @property
    def holds_any(self) -> bool:
        return bool(self._held)

    def judge(self, incident: Incident, unsure: bool = False) -> None:
        """Put an incident whose evidence has changed, and alert if it is due."""
        seen, state, news = incident.seen, incident.state, None
        if state in ("probable", "confirmed", "dismissed") and seen.oil_class:
            news = _news(incident)
            state = "probable" if news and state == "dismissed" else state
        elif seen.oil_class:
            state = "withdrawn" if seen.contradicted else "doubtful"
            if self._ripe(seen):
                state, news = self._when_ripe(incident, unsure)
        if state != "doubtful":
            self._held.pop(incident.id, None)
        incident = replace(incident, state=state, told=incident.told if news is None else seen)
        self._register.put(incident)
        if news is not None:
            self._log.alert(news + radio_line(incident), incident.id, notify=not seen.replay)

    def _ripe(self, seen: Evidence) -> bool:
        rule = self._settings.rule_for(seen.oil_class or "")
        large = not seen.outline or seen.largest_m2 >= rule.min_area_m2 or seen.largest_share >= _FILLS_THE_VIEW
        return seen.looks >= rule.looks and large

    def _when_ripe(self, incident: Incident, unsure: bool) -> tuple[State, str | None]:
        if (shape := incident.seen.shape) and any(zone.holds(shape) for zone in zones_in(self._db)):
            return "muted", None
        if unsure and time.monotonic() < self._held.setdefault(incident.id, time.monotonic() + HOLD_S):
            return "doubtful", None
        return "probable", ""

    def release_held(self) -> None:
        for number in [number for number, until_s in list(self._held.items()) if until_s <= time.monotonic()]:
            with self._db.transaction(durable=True):
                if (incident := self._register.get(number)).state == "doubtful":
                    self.judge(incident)
            self._held.pop(number, None)

    def confirm(self, number: int, who: str) -> None:
        self._decide(number, "confirmed", "confirm", "", who)

    def dismiss(self, number: int, reason: str, who: str) -> None:
        self._decide(number, "dismissed", "dismiss", _needed(reason, "a reason"), who)

    def _decide(self, number: int, state: State, action: str, text: str, who: str) -> None:
        with self._db.transaction(durable=True):
            incident = self._register.get(number)
            self._register.put(replace(incident, state=state, told=incident.seen))
            family = self._register.family(incident.id)
            self._log.acknowledge([alert for alert in self._log.waiting() if alert.incident in family], who)
            self._log.add(action, text, incident.id, who)

    def note(self, number: int, text: str, who: str) -> None:
        self._log.add("note", _needed(text, "some text"), self._register.get(number).id, who)

    def set_bonn_code(self, number: int, code: int | None, who: str) -> None:
        with self._db.transaction(durable=True):
            incident = self._register.get(number)
            self._log.add("Bonn code", f"{code}, {BONN_CODES[code][0]}" if code else "none", incident.id, who)
            self._register.put(replace(incident, bonn_code=code))

    def mute(self, lat: float, lon: float, radius_m: float, hours: float, reason: str, who: str) -> None:
        if not (0 < radius_m <= MAX_RADIUS_M and 0 < hours <= MAX_HOURS):
            raise SlickwatchError(f"a zone has a radius of up to {MAX_RADIUS_M:g} m and lasts up to {MAX_HOURS:g} h")
        values = lat, lon, radius_m, time.time() + 3600 * hours, _needed(reason, "a reason")
        with self._db.transaction(durable=True):
            zone = self._db.insert("INSERT INTO zones VALUES (NULL, ?, ?, ?, ?, ?)", *values)
            text = f"zone {zone}, {radius_m:g} m around {position(lat, lon)} for {hours:g} h: {values[-1]}"
            self._log.add("mute", text, who=who)

    def unmute(self, zone: int, who: str) -> None:
        """What the zone was hiding within the last hour alerts now."""
        with self._db.transaction(durable=True):
            self._db.rows("DELETE FROM zones WHERE id = ?", zone)
            self._log.add("unmute", f"zone {zone}", who=who)
            latest_s = self._db.value("SELECT max(last_s) FROM runs") or 0
            for incident in self._register.in_state("muted"):
                if latest_s - incident.seen.last_seen_s < 3600:
                    self.judge(incident)


def _news(incident: Incident) -> str | None:
    """Why an incident that the operator knows of must be heard of again."""
    seen, told = incident.seen, incident.told or incident.seen
    if incident.state == "dismissed" and seen.largest_m2 >= GROWN * told.largest_m2 + 1:
        return "Larger than when it was dismissed. "
    if (shape := seen.shape) and told.lat is not None and told.lon is not None:
        origin, scale = np.array([told.lon, told.lat]), metres_a_degree(told.lat)
        away_m = shapely.transform(shape, lambda points: (points - origin) * scale).distance(shapely.Point(0, 0))
        if away_m > MOVED_M + math.sqrt(told.largest_m2):
            return f"Now {away_m:.0f} m from where it was reported. "
    return None


def _needed(text: str, what: str) -> str:
    if not 0 < len(text := text.strip()) <= MAX_NOTE_LENGTH:
        raise SlickwatchError(f"give {what}, of up to {MAX_NOTE_LENGTH:,} characters")
    return text
