"""A short call to a running aircraft, for commands typed at a terminal."""

import time
from collections.abc import Generator
from contextlib import closing, contextmanager

from ...core.keys import Keys
from .aircraft import Aircraft
from .receiver import Receiver


@contextmanager
def called(address: str, keys: Keys | None, wait_s: float) -> Generator[Aircraft]:
    """Its `live.health` is None if it has not answered in time."""
    aircraft, ends_s = Aircraft(), time.monotonic() + wait_s
    with closing(Receiver(address, keys, aircraft)):
        while not (aircraft.live.health and aircraft.linked) and time.monotonic() < ends_s:
            time.sleep(0.02)
        yield aircraft
