"""One bar for each aircraft, which says what is in its view now."""

from collections.abc import Callable, Sequence
from functools import partial

from nicegui import ui

from ..link.aircraft import Aircraft
from . import wording
from .widgets import Changes, box


class _Bar:
    def __init__(self, aircraft: Aircraft, is_named: bool) -> None:
        self.aircraft, self._changed = aircraft, Changes()
        with box("verdict", "role=status") as self.element:
            ui.label(aircraft.name).classes("name").set_visibility(is_named)
            self._headline, self._detail = ui.label().classes("headline"), ui.label()
            self._facts = ui.label().classes("facts last")

    def refresh(self, is_chosen: bool) -> None:
        verdict = wording.verdict(self.aircraft)
        self._headline.set_text(verdict.headline)
        self._detail.set_text(verdict.detail)
        self._facts.set_text(wording.facts(self.aircraft))
        if self._changed("classes", classes := f"verdict {verdict.tone}{' chosen' * is_chosen}"):
            self.element.classes(replace=classes)


class StatusBar:
    def __init__(self, fleet: Sequence[Aircraft], on_choose: Callable[[Aircraft], None]) -> None:
        """A click on a bar chooses its aircraft."""
        several = len(fleet) > 1
        with box("verdicts several" if several else "verdicts"):
            self._bars = [_Bar(aircraft, several) for aircraft in fleet]
        self._bars[0].element.props("id=verdict")
        for bar in self._bars if several else ():
            bar.element.on("click", partial(on_choose, bar.aircraft))

    def refresh(self, chosen: Aircraft) -> None:
        for bar in self._bars:
            bar.refresh(bar.aircraft is chosen)
