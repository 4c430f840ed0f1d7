"""The aircraft's health, and what the operator can ask of it."""

import asyncio

import msgspec
from nicegui import ui

from ...core.actions import MAX_EXPOSURE_MS, MIN_EXPOSURE_MS, Action, FetchSpectrum, SetExposure, TakeReference
from ...core.messages import Answer
from ...core.readiness import LEVELS, checks
from ..station import Station
from .widgets import Changes, Sheet, box, button

_SIGNS = {"go": "\N{CHECK MARK}", "caution": "!", "no-go": "\N{MULTIPLICATION X}"}


class Controls:
    def __init__(self, station: Station, sheet: Sheet, who: str) -> None:
        self.aircraft, self._log, self._sheet, self._who = station.aircraft, station.records.log, sheet, who
        self._archive = station.records.archive
        self._changed, self._health = Changes(), box("health", "id=health role=button").on("click", self.open)

    def refresh(self) -> None:
        live = self.aircraft.live
        found = checks(live.run, live.health) if live.run and live.health and self.aircraft.linked else []
        found = [check for check in found if not (live.run and live.run.is_replay)]
        if self._changed("health", [(check.name, check.level) for check in found]):
            self._health.clear()
            with self._health:
                for check in sorted(found, key=lambda check: -LEVELS.index(check.level)):
                    ui.label(f"{_SIGNS[check.level]} {check.name}").classes(f"check {check.level}")
                if not found:
                    ui.label("Health is not known").classes("check caution")

    async def ask(self, action: Action, logged: bool = True) -> Answer:
        runs = [last.number] if (last := self._archive.last_heard(self.aircraft.name)) else []
        if logged:
            self._log.add("command", msgspec.json.encode(action).decode(), who=self._who, runs=runs)
        answer = await asyncio.shield(asyncio.wrap_future(self.aircraft.ask(action)))
        if logged:
            self._log.add("done" if answer.done else "refused", answer.text, who="the aircraft", runs=runs)
        return answer

    def open(self) -> None:
        live = self.aircraft.live

        async def order(action: Action) -> None:
            outcome.set_text("Waiting for the aircraft")
            answer = await self.ask(action)
            outcome.set_text(answer.text if answer.done else f"Not done: {answer.text}")

        with self._sheet.open(f"The aircraft: {self.aircraft.name}"):
            for check in checks(live.run, live.health) if live.run and live.health and self.aircraft.linked else []:
                remedy = f". Remedy: {check.remedy}" if check.remedy else ""
                ui.label(f"{_SIGNS[check.level]} {check.name}: {check.finding}{remedy}").classes(f"check {check.level}")
            exposure = ui.number("Exposure, ms (empty for the present one)", min=MIN_EXPOSURE_MS, max=MAX_EXPOSURE_MS)

            def chosen() -> float | None:
                return exposure.value and min(max(float(exposure.value), MIN_EXPOSURE_MS), MAX_EXPOSURE_MS)

            exposure.props("outlined dense")
            with box("row-of"):
                button("Take dark (cap on)", lambda: order(TakeReference("dark", chosen() or None)))
                button("Take white (over the panel)", lambda: order(TakeReference("white", chosen() or None)))
                setter = button("Set exposure", lambda: order(SetExposure(chosen() or MIN_EXPOSURE_MS)))
                setter.bind_enabled_from(exposure, "value", bool)
            outcome = ui.label().classes("radio").props("id=outcome")

    async def show_spectrum(self, frame: int, row: int, column: int) -> None:
        with self._sheet.open("Spectrum") as body:
            caption = ui.label("Waiting for the aircraft")
        answer = await self.ask(FetchSpectrum(frame, row, column), logged=False)
        if caption.is_deleted:
            return
        caption.set_text(answer.text)
        if spectra := answer.spectra:
            along = spectra.wavelengths_nm or range(1, len(spectra.pixel) + 1)
            lines = {"this pixel": (spectra.pixel, "#b8260f"), "clean water": (spectra.water, "#145fa5")}
            name = "Wavelength, nm" if spectra.wavelengths_nm else "Band"
            options = {
                "animation": False, "legend": {"top": 0}, "tooltip": {"trigger": "axis"},
                "xAxis": {"name": name, "nameLocation": "middle", "nameGap": 28, "min": "dataMin", "max": "dataMax"},
                "yAxis": {"name": "Reflectance"},
                "series": [
                    {"name": name, "type": "line", "symbol": "none", "color": colour, "data": list(zip(along, values))}
                    for name, (values, colour) in lines.items()
                    if values
                ],
            }  # fmt: skip
            with body:
                ui.echart(options).props("id=spectrum")
