"""Let frames out at a steady rate."""

import itertools
import time
from collections.abc import Iterator


def ticks(rate_hz: float | None) -> Iterator[int]:
    """0, 1, 2 and on, each at its time. One that is late delays the rest rather than hurrying them."""
    due = time.monotonic()
    for tick in itertools.count():
        if rate_hz:
            time.sleep(max(0, due - time.monotonic()))
            due = max(due, time.monotonic() - 0.5 / rate_hz) + 1 / rate_hz
        yield tick
