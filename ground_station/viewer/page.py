"""The operator's page. Each browser gets its own copy, which redraws only what has changed."""

from dataclasses import fields
from pathlib import Path
from urllib.parse import urlencode

from nicegui import ui

from ..handover import phrases
from ..handover.exports import FILES
from ..handover.report import Circumstances, issued_reports
from ..incidents.incident import Incident
from ..link.aircraft import Aircraft
from ..station import RUNS_LISTED, Station
from ..store.flights import Flight, legs_of
from ..store.log import Entry
from . import wording
from .backdrop import Backdrop
from .chart import Chart
from .controls import Controls
from .frame_pane import FramePane, Shown, shown_from, shown_live
from .incident_list import IncidentList
from .status_bar import StatusBar
from .timeline import Timeline
from .widgets import Changes, Sheet, attempt, box, button

FAST_S, SLOW_S = 0.04, 0.4
_ALERTS_SHOWN = 3
_LIVE = 0


class Page:
    def __init__(self, station: Station, backdrop: Backdrop, who: str) -> None:
        self._station, self._records, self._who, self._changed = station, station.records, who, Changes()
        self._aircraft = station.aircraft
        """The one whose picture and health are shown."""
        self._flight: Flight | None = None
        self._shown: Shown | None = None
        self._incidents: list[Incident] = []
        self._lines: list[ui.label] = []
        here = Path(__file__)
        ui.add_css(here.with_name("page.css").read_text("utf-8"))
        ui.add_head_html(f"<script>{here.with_name('page.js').read_text('utf-8')}</script>")
        self._sheet = sheet = Sheet()
        self._header()
        self._alarms = box()
        self._status = StatusBar(station.fleet, self._choose)
        with box("verdict blind", "id=frozen"):
            ui.label("This page has lost the ground station").classes("headline")
        with box("board"):
            with box("stack left"):
                self._pane = FramePane(self._on_pixel)
                self._timeline, self._legend = Timeline(station.records.archive, self._aircraft), box("legend")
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

    def _choose(self, aircraft: Aircraft) -> None:
        self._aircraft = self._timeline.aircraft = self._controls.aircraft = aircraft
        self._timeline.let_go()
        self._slowly()

    async def _on_pixel(self, frame: int, row: int, column: int) -> None:
        if self._timeline.is_live:
            await self._controls.show_spectrum(frame, row, column)
        else:
            ui.notify("Spectra come from the aircraft. Replay its recording to see those of a past frame.")

    def _quickly(self) -> None:
        self._status.refresh(self._aircraft)
        if self._timeline.is_live:
            self._shown = shown_live(self._aircraft.live)
        elif (stored := self._timeline.stored()) is None or self._changed("stored", (stored, self._choice.value)):
            self._shown = stored and shown_from(self._records.archive, stored)
        self._pane.show(self._shown)
        if self._changed("alarm", self._records.register.revision):
            self._draw_alarm()

    def _slowly(self) -> None:
        station, records, live = self._station, self._records, self._aircraft.live
        known = records.flights.latest(RUNS_LISTED)
        if self._changed("flights", [flight.number for flight in known]):
            self._choice.set_options({_LIVE: "Live", **{flight.number: self._title(flight) for flight in known[::-1]}})
        chosen = self._choice.value
        flights = [flight for flight in known if chosen in flight.runs] if chosen else station.live_flights()
        self._flight = flight = next((f for f in flights if chosen or f.aircraft == self._aircraft.name), None)
        self._timeline.refresh(flight, not chosen)
        if self._timeline.is_live:
            self._changed("stored", None)
        runs = [leg.number for leg in legs_of(flights)]
        if self._changed("incidents", (runs, chosen, records.register.revision)):
            self._incidents = records.register.shown(runs, present=not chosen)
        past = "" if self._timeline.is_live else "LOOKING BACK"
        marks = past, wording.caveat(flight.legs[-1].run if flight else live.run)
        self._caveat.set_text(wording.DOT.join(filter(None, marks)))
        unsent = station.notifier.failing
        self._fault.set_text(station.fault or (f"{unsent} notifications cannot be sent yet" if unsent else ""))
        self._draw_alarm()
        self._list.refresh(self._incidents, runs)
        self._controls.refresh()
        others = [shown_live(each.live) for each in station.fleet if each is not self._aircraft and not chosen]
        self._chart.refresh(flights, [shown for shown in (self._shown, *others) if shown], self._incidents)
        if self._changed("legend", runs):
            self._legend.clear()
            legend = records.mosaic(*flights).legend
            with self._legend:
                for name, colour in zip(legend.names if flights else (), legend.colours):
                    ui.label(name).classes("key").style(f"--swatch: rgb{colour}")

    def _title(self, flight: Flight) -> str:
        remark = ", replay" if flight.is_replay else f", {flight.aircraft}" if len(self._station.fleet) > 1 else ""
        return f"Flight {flight.number}, {phrases.utc(flight.first_s, '%d %b %H:%M UTC')}{remark}"

    def _draw_alarm(self) -> None:
        waiting = self._records.log.waiting()
        shown = waiting[:_ALERTS_SHOWN]
        if self._changed("waiting", waiting):
            ui.page_title(f"({len(waiting)}) Alert" if waiting else "Slickwatch")
            self._alarms.clear()
            if waiting:
                self._draw_banner(shown, len(waiting) - len(shown))
        # The button stays while the words change, or a click could land on one that has just gone.
        for alert, line in zip(shown, self._lines):
            line.set_text(wording.banner_line(self._records, alert))

    def _draw_banner(self, shown: list[Entry], more: int) -> None:
        with self._alarms, box("alarm", "id=alarm role=alert"):
            with box():
                self._lines = [ui.label() for _ in shown]
                if more:
                    ui.label(f"and {more} more").classes("more")
            # Only what was on the screen is acknowledged.
            button("Acknowledge", lambda: attempt(lambda: self._records.log.acknowledge(shown, self._who)), "last")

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
            with box("row-of"):
                for path in issued_reports(self._records, flight):
                    ui.link(f"As issued at {phrases.utc(path.stat().st_mtime)}", f"{folder}/reports/{path.name}", True)

        def readdress() -> None:
            report.props["href"] = f"{folder}/report.html?{urlencode({k: v.value or '' for k, v in given.items()})}"

        for field in given.values():
            field.on_value_change(readdress)
