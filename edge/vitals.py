"""Gather the aircraft's health. The link reads it at any moment without waiting for anything."""

import threading
from collections import deque
from contextlib import suppress
from typing import Any

import msgspec

from ..core.messages import MAX_TEXT_LENGTH, Health
from ..core.stage import Stage
from .clock import Clock
from .recording.recorder import Recorder
from .settings import CAMERA_RATE_HZ
from .surroundings import temperature_c

_RATE_WINDOW_S = 5.0


class Vitals:
    def __init__(self, clock: Clock, recorder: Recorder | None, **known: Any) -> None:
        self._clock, self._recorder = clock, recorder
        self._health, self._lock = Health(0, recording=recorder is not None, **known), threading.Lock()
        self._classified_s: deque[float] = deque(maxlen=200)
        self._closing = threading.Event()
        self.stage = Stage("health monitor", self._watch)

    def __call__(self) -> Health:
        return msgspec.structs.replace(self._health, uptime_s=self._clock.uptime_s())

    def update(self, **changes: Any) -> None:
        fitted = {key: value[:MAX_TEXT_LENGTH] if isinstance(value, str) else value for key, value in changes.items()}
        with self._lock:
            self._health = msgspec.structs.replace(self._health, **fitted)

    def classified(self) -> None:
        self._classified_s.append(self._clock.uptime_s())

    def close(self) -> None:
        self._closing.set()
        self.stage.join(2)
        self.measure()

    def _watch(self) -> None:
        self.measure()
        while not self._closing.wait(1):
            self.measure()

    def measure(self) -> None:
        now_s, times, rate_hz = self._clock.uptime_s(), list(self._classified_s), self._health.rate_hz
        if len(times) > 2 and not (self._closing.is_set() or self._health.finished):
            recent = [time_s for time_s in times[:-1] if now_s - time_s < _RATE_WINDOW_S] or times[-2:-1]
            span_s = times[-1] - recent[0]
            # The wait since the last frame counts once it is longer than the usual one.
            rate_hz = round(len(recent) / max(span_s, now_s - recent[0] - span_s / len(recent), 1e-6), 1)
        self.update(rate_hz=rate_hz, temperature_c=temperature_c())
        if recorder := self._recorder:
            minutes = None
            with suppress(OSError):
                minutes = recorder.minutes_left(self._health.wanted_rate_hz or CAMERA_RATE_HZ)
            shed = recorder.cubes.shed if recorder.cubes else 0
            self.update(
                recording_problem=recorder.problem, disk_minutes=minutes and round(minutes), cubes_shed=shed,
                results_unrecorded=recorder.unrecorded,
            )  # fmt: skip
            recorder.note(self(), now_s)
