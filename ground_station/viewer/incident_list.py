"""The incidents beside the map, and the sheets in which the operator decides on them."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from nicegui import ui

from ..handover import phrases
from ..handover.pictures import best_picture
from ..incidents.incident import BONN_CODES, Incident
from ..station import Station
from ..store.zones import MAX_HOURS, MAX_RADIUS_M, zones_in
from .widgets import Sheet, attempt, box, button, set_source

FIRST_SHOWN = 20
_URGENCY = {"probable": 0, "confirmed": 1, "doubtful": 2, "review": 3, "muted": 4, "dismissed": 5}
_BONN_CHOICES = {0: "not given"} | {code: f"{code} {name}" for code, (name, _, _) in BONN_CODES.items()}


class _Card:
    """It stays while its words change, or a click could land on a button that has just gone."""

    def __init__(self, on_open: Callable[[], None]) -> None:
        self._incident: Incident | None = None
        with (
            box("incident", "role=button tabindex=0").on("click", on_open).on("keydown.enter", on_open) as self.element
        ):
            self._title, self._place, self._when = ui.label().classes("title"), ui.label(), ui.label()

    def show(self, incident: Incident, now_s: float) -> None:
        seen = incident.seen
        if incident != self._incident:
            self._incident, order = incident, _URGENCY[incident.state] * 10**7 - incident.id
            self.element.classes(replace=f"incident {incident.state}").style(f"order: {order}")
            self._title.set_text(f"{incident.id}. {phrases.what(seen)}, {phrases.size(seen)}")
            self._place.set_text(phrases.place(seen))
        age_s = now_s - seen.last_seen_s
        age = "" if seen.replay or age_s < -5 else " (just now)" if age_s < 120 else f" ({phrases.span(age_s)} ago)"
        gone = ", no longer seen" if seen.no_longer_seen_s else ""
        self._when.set_text(f"{incident.state}{gone}; seen {phrases.utc(seen.last_seen_s, '%H:%M:%S UTC')}{age}")


class IncidentList:
    def __init__(self, station: Station, sheet: Sheet, who: str, centre_on: Callable[[float, float], None]) -> None:
        self._records, self._decisions = station.records, station.decisions
        self._sheet, self._who, self._centre_on = sheet, who, centre_on
        self._cards: dict[int, _Card] = {}
        self._runs: Sequence[int] = ()
        self._limit = FIRST_SHOWN
        self._heading = ui.label().classes("caption")
        self._list = box("stack", "id=incidents")
        self._more = button("Show more", lambda: setattr(self, "_limit", self._limit + 100))

    def refresh(self, incidents: Sequence[Incident], runs: Sequence[int]) -> None:
        """Decisions go into the records of these runs."""
        self._runs = runs
        oil = sum(incident.state in ("probable", "confirmed") for incident in incidents)
        self._heading.set_text(f"Incidents: {oil} open of {len(incidents)}" if incidents else "No incidents")
        listed = {i.id: i for i in sorted(incidents, key=lambda i: (_URGENCY[i.state], -i.id))[: self._limit]}
        self._more.set_visibility(len(listed) < len(incidents))
        for number in self._cards.keys() - listed.keys():
            self._cards.pop(number).element.delete()
        for number, incident in listed.items():
            if number not in self._cards:
                with self._list:
                    self._cards[number] = _Card(partial(self.open, number))
            self._cards[number].show(incident, time.time())

    def open(self, number: int) -> None:
        records, decisions, who, runs = self._records, self._decisions, self._who, self._runs
        incident = records.register.get(number, runs)
        seen, number = incident.seen, incident.id
        if seen.lat is not None and seen.lon is not None:
            self._centre_on(seen.lat, seen.lon)

        def act(action: Callable[[], None], then: Callable[[], None]) -> None:
            if attempt(action):
                then()

        with self._sheet.open(f"Incident {number}"):
            ui.label(phrases.radio_line(incident, None if seen.replay else time.time())).classes("radio")
            with box("pictures"):
                for source in best_picture(records.archive, seen):
                    set_source(ui.element("img").props('alt="The best look"'), source)
            sure = "" if seen.confidence is None else f"; confidence in the type {seen.confidence:.0%}"
            thick = f"; {phrases.square_metres(seen.thick_m2)} look thick enough to skim" if seen.thick_m2 else ""
            ui.label(f"{seen.looks} looks since {phrases.utc(seen.first_seen_s)}{sure}{thick}")
            text = ui.textarea("Note, or reason to dismiss").props("outlined dense autogrow")
            with box("row-of"):
                button(
                    "Confirm", lambda: act(lambda: decisions.confirm(number, who, runs), self._sheet.close), "strong"
                )
                button(
                    "Dismiss",
                    lambda: act(lambda: decisions.dismiss(number, text.value or "", who, runs), self._sheet.close),
                )
                button(
                    "Add note",
                    lambda: act(lambda: decisions.note(number, text.value or "", who, runs), lambda: self.open(number)),
                )
                if seen.lat is not None and seen.lon is not None:
                    button("Mute here", partial(self.open_zones, seen.lat, seen.lon))
            bonn = ui.select(_BONN_CHOICES, label="Bonn code", value=incident.bonn_code or 0).props("outlined dense")
            volume = ui.label(phrases.volume(incident) or "")

            def set_code() -> None:
                decisions.set_bonn_code(number, bonn.value or None, who, runs)
                volume.set_text(phrases.volume(records.register.get(number, runs)) or "")

            bonn.on_value_change(set_code)
            for entry in records.log.about(records.register.family(number, runs), runs):
                ui.label(phrases.log_line(entry)).classes("entry")

    def open_zones(self, lat: float | None = None, lon: float | None = None) -> None:
        def unmute(zone: int) -> None:
            self._decisions.unmute(zone, self._who)
            self.open_zones()

        with self._sheet.open("Muted zones"):
            for zone in zones_in(self._records.db):
                with box("row-of"):
                    where = f"{zone.radius_m:g} m around {phrases.position(zone.lat, zone.lon)}"
                    ui.label(f"{where} until {phrases.utc(zone.until_s, '%d %b %H:%M UTC')}: {zone.reason}")
                    button("Unmute", partial(unmute, zone.id), "last")
            if lat is None or lon is None:
                ui.label("To mute a zone, open an incident, or right-click or hold a place on the map.")
                return
            ui.label(f"Oil that lies wholly within this circle around {phrases.position(lat, lon)} will not alert.")
            radius = ui.number("Radius, m", value=30, min=1, max=MAX_RADIUS_M).props("outlined dense")
            hours = ui.number("Hours", value=8, min=0.1, max=MAX_HOURS).props("outlined dense")
            reason = ui.input("Reason").props("outlined dense")

            def mute() -> None:
                values = radius.value or 0, hours.value or 0, reason.value or ""
                if attempt(lambda: self._decisions.mute(lat, lon, *values, self._who)):
                    self._sheet.close()

            button("Mute", mute, "strong")
