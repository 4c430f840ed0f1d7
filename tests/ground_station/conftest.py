from contextlib import ExitStack, closing

import pytest

from benchmarks.flights import Aloft, Ground
from slickwatch.ground_station.settings import GroundSettings
from slickwatch.ground_station.station import Station


@pytest.fixture
def opened():
    """Closes what it is given when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def aircraft(opened):
    return opened(Aloft())


@pytest.fixture
def station(opened, aircraft, tmp_path):
    return opened(Station(GroundSettings(aircraft.address, data=tmp_path)))


@pytest.fixture
def ground(opened, tmp_path):
    return opened(Ground(tmp_path))
