"""The operator's page. Each browser gets its own copy, which redraws only what has changed."""

from dataclasses import fields
from pathlib import Path
from urllib.parse import urlencode

from nicegui import ui

from ..flights import Flight
from ..handover import phrases
from ..handover.exports import FILES
from ..handover.report import Circumstances
from ..incidents.incident import Incident
from ..mosaic import legend_of
from ..station import Station
from . import wording
from .backdrop import Backdrop
from .chart import Chart
from .controls import Controls
from .frame_pane import FramePane, Shown, shown_from, shown_live
from .incident_list import IncidentList
from .timeline import Timeline
from .widgets import Changes, Sheet, box, button

FAST_S, SLOW_S = 0.04, 0.4
RUNS_LISTED = 200
_ALERTS_SHOWN = 3
_LIVE = 0


class Page:
    def __init__(self, station: Station, backdrop: Backdrop, who: str) -> None:
        self._station, self._records, self._who, self._changed = station, station.records, who, Changes()
        self._flight: Flight | None = None
        self._shown: Shown | None = None
        self._incidents: list[Incident] = []
        here = Path(__file__)
        ui.add_css(here.with_name("page.css").read_text("utf-8"))
        ui.add_head_html(f"<script>{here.with_name('page.js').read_text('utf-8')}</script>")
        self._sheet = sheet = Sheet()
        self._header()
        self._alarms = box()
        with box("verdict", "id=verdict role=status") as self._verdict:
            self._headline, self._detail = ui.label().classes("headline"), ui.label()
            self._facts = ui.label().classes("facts last")
        with box("verdict blind", "id=frozen"):
            ui.label("This page has lost the ground station").classes("headline")
        with box("board"):
            with box("stack left"):
                self._pane = FramePane(self._on_pixel)
                self._timeline, self._legend = Timeline(station), box("legend")
                self._controls = Controls(station, sheet, who)
            self._chart = Chart(self._records, backdrop, lambda lat, lon: self._list.open_zones(lat, lon))
            with box("stack right"):
                self._list = IncidentList(station, sheet, who, self._chart.centre_on)
        ui.on("incident", lambda event: self._list.open(int(event.args)))
        self._slowly()
        self._quickly()
        ui.timer(SLOW_S, self._slowly)
        ui.timer(FAST_S, self._quickly)

    def _header(self) -> None:
        with ui.element("header").classes("row-of"):
            ui.label("Slickwatch").classes("brand")
            self._choice = ui.select({_LIVE: "Live"}, value=_LIVE).props('outlined dense aria-label="Flight"')
            self._caveat, self._fault = ui.label().classes("caveat"), ui.label().classes("caveat fault")
            ui.label("Sound is off until you click the page").classes("caveat sound")
            button("Aircraft", lambda: self._controls.open(), "last")
            button("Zones", lambda: self._list.open_zones())
            button("Log", self._open_log)
            button("Hand over", self._open_handover, "strong")
        self._choice.on_value_change(lambda: (self._timeline.let_go(), self._slowly()))

    async def _on_pixel(self, frame: int, row: int, column: int) -> None:
        if self._timeline.is_live:
            await self._controls.show_spectrum(frame, row, column)
        else:
            ui.notify("Spectra come from the aircraft. Replay its recording to see those of a past frame.")

    def _quickly(self) -> None:
        aircraft, log = self._station.aircraft, self._records.log
        verdict = wording.verdict(aircraft)
        self._headline.set_text(verdict.headline)
        self._detail.set_text(verdict.detail)
        self._facts.set_text(wording.facts(aircraft))
        if self._changed("tone", verdict.tone):
            self._verdict.classes(replace=f"verdict {verdict.tone}")
        if self._timeline.is_live:
            self._shown = shown_live(aircraft.live)
        elif (stored := self._timeline.stored()) is None or self._changed("stored", (stored, self._choice.value)):
            self._shown = stored and shown_from(self._records.archive, stored)
        self._pane.show(self._shown)
        if self._changed("log", log.revision):
            self._draw_alarm()

    def _slowly(self) -> None:
        station, records, live = self._station, self._records, self._station.aircraft.live
        flights = records.flights(RUNS_LISTED)
        if self._changed("flights", [flight.number for flight in flights]):
            past = {f.number: f"Flight {f.number}, {phrases.utc(f.first_s, '%d %b %H:%M UTC')}" for f in flights[::-1]}
            self._choice.set_options({_LIVE: "Live", **past})
        wanted = self._choice.value or (live.run and records.archive.number_of(live.run.id))
        self._flight = flight = next((flight for flight in flights if wanted in flight.runs), None)
        self._timeline.refresh(flight, not self._choice.value)
        if self._timeline.is_live:
            self._changed("stored", None)
        if self._changed("incidents", (flight and flight.runs, records.register.revision)):
            self._incidents = records.register.shown(flight) if flight else []
        past = "" if self._timeline.is_live else "LOOKING BACK"
        marks = past, wording.caveat(flight.legs[-1].run if flight else live.run)
        self._caveat.set_text(wording.DOT.join(filter(None, marks)))
        unsent = station.notifier.failing
        self._fault.set_text(station.fault or (f"{unsent} notifications cannot be sent yet" if unsent else ""))
        self._list.refresh(self._incidents)
        self._controls.refresh()
        self._chart.refresh(flight, self._shown, self._incidents)
        if self._changed("legend", legend := legend_of(flight) if flight else {}):
            self._legend.clear()
            with self._legend:
                for name, colour in legend.items():
                    ui.label(name).classes("key").style(f"--swatch: rgb{colour}")

    def _draw_alarm(self) -> None:
        waiting = self._records.log.waiting()
        if not self._changed("waiting", waiting):
            return
        ui.page_title(f"({len(waiting)}) Alert" if waiting else "Slickwatch")
        self._alarms.clear()
        if not waiting:
            return
        shown = waiting[:_ALERTS_SHOWN]
        with self._alarms, box("alarm", "id=alarm role=alert"):
            with box():
                for alert in shown:
                    ui.label(alert.text)
                if len(waiting) > len(shown):
                    ui.label(f"and {len(waiting) - len(shown)} more").classes("more")
            # Only what was on the screen is acknowledged.
            button("Acknowledge", lambda: self._records.log.acknowledge(shown, self._who), "last")

    def _open_log(self) -> None:
        with self._sheet.open("Log, in UTC"):
            for entry in self._records.log.latest(200):
                ui.label(phrases.log_line(entry)).classes("entry")

    def _open_handover(self) -> None:
        if (flight := self._flight) is None:
            ui.notify("There is no flight to hand over yet")
            return
        folder = f"/api/flights/{flight.number}"
        with self._sheet.open(f"Hand over flight {flight.number}"):
            given = {f.name: ui.input(f.name.capitalize()).props("outlined dense") for f in fields(Circumstances)}
            with box("row-of"):
                report = ui.link("Open the report", f"{folder}/report.html", new_tab=True).classes("strong")
                for name, kind in FILES.items():
                    ui.link(kind, f"{folder}/{name}")

        def readdress() -> None:
            report.props["href"] = f"{folder}/report.html?{urlencode({k: v.value or '' for k, v in given.items()})}"

        for field in given.values():
            field.on_value_change(readdress)
