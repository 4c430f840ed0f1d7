"""A slider over a flight's frames. It looks back through what is stored, or steers a replay."""

from nicegui import ui

from ...core.actions import Play
from ..link.aircraft import Aircraft
from ..store.archive import Archive, Stored
from ..store.flights import Flight
from .widgets import box, button

_SPEEDS = {1: "1x", 4: "4x", 16: "16x", 1e6: "flat out"}


class Timeline:
    def __init__(self, archive: Archive, aircraft: Aircraft) -> None:
        self._archive, self.aircraft = archive, aircraft
        self._flight: Flight | None = None
        self._held: int | None = None
        self._is_live = self._dragging = False
        with box("row-of timeline"):
            self._slider = ui.slider(min=0, max=1, value=0).props('id=timeline aria-label="Frame" dense')
            self._to_live = button("Back to live", self.let_go, "strong")
        with box("row-of") as self._player:
            self._pause = button("Pause", self._toggle)
            button("Step", lambda: self._play(Play(step=True)))
            self._speed = ui.toggle(_SPEEDS).props("flat no-caps dense")
        self._speed.on("update:model-value", lambda: self._play(Play(speed=self._speed.value)))
        self._slider.on("update:model-value", lambda event: self._move(event.args), throttle=0.1)
        self._slider.on("pan", lambda event: setattr(self, "_dragging", event.args == "start"))

    @property
    def _replaying(self) -> bool:
        return self._is_live and bool(self._flight and self._flight.is_replay)

    def let_go(self) -> None:
        self._held = None

    def _play(self, order: Play) -> None:
        self.aircraft.ask(order)

    def _toggle(self) -> None:
        health = self.aircraft.live.health
        if health and health.finished:
            self._play(Play(speed=self._speed.value or 1, seek=0))
        else:
            self._play(Play(speed=0 if health and health.replay_speed else self._speed.value or 1))

    def _move(self, place: float) -> None:
        if self._replaying:
            self._play(Play(seek=max(0, int(place))))
        else:
            self._held = int(place)

    def refresh(self, flight: Flight | None, is_live: bool) -> None:
        self._flight, self._is_live, live = flight, is_live, self.aircraft.live
        last = place = sum(leg.last_frame + 1 for leg in flight.legs) - 1 if flight else 0
        if self._replaying and live.run and live.summary:
            last, place = (live.run.replay_frames or 1) - 1, live.summary.frame
            playing = live.health and live.health.replay_speed and not live.health.finished
            self._pause.set_text("Pause" if playing else "Play")
        if self._slider.props["max"] != max(last, 1):
            self._slider.props["max"] = max(last, 1)
        if self._held is None and not self._dragging:
            self._slider.value = place
        self._player.set_visibility(self._replaying)
        self._to_live.set_visibility(is_live and self._held is not None)

    @property
    def is_live(self) -> bool:
        return self._is_live and self._held is None

    def stored(self) -> Stored | None:
        """The frame at the slider, or the next that has come down."""
        place = int(self._slider.value or 0) if self._held is None else self._held
        for leg in self._flight.legs if self._flight else ():
            if place <= leg.last_frame:
                return next(iter(self._archive.frames(leg.number, place, 2**53, 1)), None)
            place -= leg.last_frame + 1
        return None
