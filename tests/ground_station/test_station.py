import sqlite3
from contextlib import closing

import msgspec
import pytest

from slickwatch.core import SlickwatchError
from slickwatch.core.messages import Health
from slickwatch.ground_station.station import Station
from slickwatch.ground_station.store import Store
from slickwatch.ground_station.viewer.wording import verdict
from tests.edge.observations import RUN, observation


@pytest.fixture
def station(tmp_path):
    with closing(Store(tmp_path)) as store:
        station = Station(store, lambda: station.now_s)
        station.now_s = 0
        yield station


def hear(station, *observations, run=RUN):
    with station.store.transaction():
        station.take_run(run)
        for seen in observations:
            station.take_summary(run, seen.summary)
    station.heard()


def test_one_alert_for_each_time_that_oil_comes_into_view(station, tmp_path):
    sides = {3: 5, 10: 30, 11: 100, 14: 40, 40: 20}
    hear(station, *(observation(frame, sides.get(frame, 0)) for frame in range(45)))
    second, first = station.store.alerts()
    assert [(a.first_frame, a.last_frame) for a in (first, second)] == [(10, 14), (40, 40)]
    assert (first.oil_class, first.lat) == ("diesel", 51.3)
    assert first.area_m2 == pytest.approx((100 * 26.754 / 410) ** 2, rel=1e-3)
    station.store.acknowledge(second.id, 5.0)
    hear(station, observation(45, 60), observation(11, 100))
    with closing(Store(tmp_path)) as reopened:
        assert (reopened.frames_received, reopened.alert_counts()) == (46, (2, 1))
        assert reopened.summary(RUN.id, 11) == observation(11, 100).summary


def test_oil_alerts_without_a_position(station):
    hear(station, observation(0, 30, pose=None))
    (alert,) = station.store.alerts()
    assert (alert.area_m2, alert.lat, alert.share) == (None, None, 900 / 410**2)


def test_only_a_fresh_judged_frame_is_called_free_of_oil(station):
    def said():
        return verdict(station).tone, verdict(station).headline

    assert said() == ("blind", "Waiting for the aircraft")
    hear(station, observation(0))
    assert said() == ("clear", "No slick in view")
    for frame, fill in ((1, 0), (2, 3)):
        hear(station, observation(frame, fill=fill))
        assert said() == ("blind", "Cannot judge")
    hear(station, observation(3, 30, fill=0))
    assert said() == ("oil", "Oil in view")
    hear(station, observation(4))
    station.now_s = 2
    assert said() == ("blind", "Link lost")
    station.now_s = 5
    hear(station)
    assert said() == ("blind", "No new frame for 5 s")
    station.take_health(Health(6, 0, 10, 60, False, None))
    hear(station, observation(5))
    assert said() == ("blind", "No new frame for 60 s")
    hear(station, observation(0), run=msgspec.structs.replace(RUN, id="minerals", oil=()))
    assert said() == ("blind", "Not looking for oil")


def test_a_newer_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ground.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(SlickwatchError, match=r"format 2 .* upgrade"):
        Store(tmp_path)
