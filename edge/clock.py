"""The run's clock. It counts from the monotonic one, so nothing that is done to the system's can turn it back."""

import calendar
import time
from collections.abc import Callable
from typing import Literal

_LONGEST_INTERVAL_S = 12 * 3600
"""Between two frames of one flight. A longer one is a clock that has been put right."""


def plausible(time_s: float, since_year: int = 2025) -> bool:
    """A board with no battery starts in 1970."""
    return calendar.timegm((since_year, 1, 1, 0, 0, 0)) < time_s < 1e10


class Clock:
    def __init__(
        self, monotonic: Callable[[], float] = time.monotonic, system: Callable[[], float] = time.time
    ) -> None:
        self._monotonic, self._system = monotonic, system
        self.started_s = monotonic()
        self.source: Literal["GPS", "system"] | None = None
        self._offset_s: float | None = None

    def uptime_s(self) -> float:
        return self._monotonic() - self.started_s

    def set(self, monotonic_s: float, time_s: float) -> None:
        self._offset_s, self.source = time_s - monotonic_s, "GPS"

    def utc(self, monotonic_s: float | None = None) -> float | None:
        """Without GPS it follows the system's clock forward, which is the way that a stale one is put right."""
        now_s, system_s = self._monotonic(), self._system()
        if self.source != "GPS" and plausible(system_s) and system_s - now_s > (self._offset_s or -1e18) + 1:
            self._offset_s, self.source = system_s - now_s, "system"
        return None if self._offset_s is None else (now_s if monotonic_s is None else monotonic_s) + self._offset_s


class FlightClock:
    """Seconds into a flight whose cubes come from files. They may be read far faster than they were flown."""

    def __init__(self, rate_hz: float) -> None:
        self._step_s, self._elapsed_s = 1 / rate_hz, -1 / rate_hz
        self._stated_s: float | None = None

    def next(self, stated_s: float | None) -> float:
        """It follows the times that the frames state. Where they state none, or it jumps, a frame takes one step."""
        interval_s = stated_s - self._stated_s if stated_s and self._stated_s else 0
        self._stated_s = stated_s
        self._elapsed_s += interval_s if 0 < interval_s < _LONGEST_INTERVAL_S else self._step_s
        return self._elapsed_s
