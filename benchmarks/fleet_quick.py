"""The `fleet` part in two minutes."""

from collections.abc import Iterator

from . import fleet


def measure() -> Iterator[str]:
    return fleet.measure(minutes=10)
