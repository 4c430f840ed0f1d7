"""What the ground knows of the aircraft at this moment, and the commands that wait for it."""

import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.actions import Action
from ...core.clock_offset import ClockOffset
from ...core.messages import Answer, BadMessage, Command, Health, Run, Summary

SILENCE_S = 1.5
COMMAND_LIFETIME_S = 10.0
ANSWER_WAIT_S = 60.0
_MAPS_KEPT = 8


@dataclass(frozen=True, eq=False)
class Live:
    """The newest of everything. It is replaced whole, so any thread may read it."""

    run: Run | None = None
    summary: Summary | None = None
    frame_s: float | None = None
    """When that frame was classified, on the station's clock."""
    oil_s: float | None = None
    """When the last frame with oil came."""
    maps: tuple[tuple[int, np.ndarray], ...] = ()
    picture: tuple[int, bytes] | None = None
    health: Health | None = None
    heard_s: float | None = None
    fault: str | None = None


class Aircraft:
    def __init__(self, clock: Callable[[], float] = time.monotonic, name: str = "") -> None:
        self.clock, self.name, self.live, self.bad_messages = clock, name, Live(), 0
        self._offset, self._lock = ClockOffset(), threading.Lock()
        self._waiting: dict[str, tuple[Command, float, Future[Answer]]] = {}

    @property
    def linked(self) -> bool:
        heard_s = self.live.heard_s
        return heard_s is not None and self.clock() - heard_s < SILENCE_S

    def change(self, **changes: Any) -> None:
        with self._lock:
            self.live = replace(self.live, **changes)

    def refuse(self, error: BadMessage) -> None:
        self.bad_messages += 1
        self.change(fault=str(error))

    def take_run(self, run: Run, uptime_s: float) -> None:
        if run != self.live.run:
            with self._lock:
                self.live, self._offset = Live(run), ClockOffset()
        self._offset.local(uptime_s, self.clock())

    def take_health(self, health: Health) -> None:
        self._offset.local(health.uptime_s, self.clock())
        self.change(health=health)

    def take_newest(self, summary: Summary, published_s: float) -> None:
        if self.live.summary and summary.frame < self.live.summary.frame:
            # A replay has been wound back.
            self.change(maps=(), picture=None)
        self.change(summary=summary, frame_s=min(published_s + self._offset.offset_s, self.clock()))
        if summary.shows_oil:
            self.change(oil_s=self.clock())

    def _is_current(self, frame: int, shown: int | None) -> bool:
        return self.live.summary is not None and (shown is None or shown < frame) and frame <= self.live.summary.frame

    def wants_map(self, frame: int) -> bool:
        return self._is_current(frame, self.live.maps[-1][0] if self.live.maps else None)

    def take_map(self, frame: int, labels: np.ndarray) -> None:
        self.change(maps=(*self.live.maps[-_MAPS_KEPT:], (frame, labels)))

    def take_picture(self, frame: int, jpeg: bytes) -> None:
        if self._is_current(frame, self.live.picture and self.live.picture[0]):
            self.change(picture=(frame, jpeg))

    def ask(self, action: Action) -> "Future[Answer]":
        """Always answered in the end, if only to say that the aircraft did not."""
        run, outcome, now_s = self.live.run, Future[Answer](), self.clock()
        if run is None or not self.linked:
            outcome.set_result(Answer("", False, "there is no link to the aircraft"))
        else:
            command = Command(uuid.uuid4().hex, run.id, now_s - self._offset.offset_s + COMMAND_LIFETIME_S, action)
            self._waiting[command.id] = command, now_s + ANSWER_WAIT_S, outcome
        return outcome

    def take_answer(self, answer: Answer) -> None:
        if (waiting := self._waiting.pop(answer.command_id, None)) and not waiting[2].cancelled():
            waiting[2].set_result(answer)

    def unanswered(self) -> list[Command]:
        for command, until_s, _ in list(self._waiting.values()):
            if self.clock() > until_s:
                self.take_answer(Answer(command.id, False, "no answer came; it may or may not have been carried out"))
        return [command for command, _, _ in list(self._waiting.values())]
