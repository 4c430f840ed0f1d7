"""Nothing stops the station, and it says when it cannot be relied on."""

import sqlite3
import threading
from contextlib import closing

import pytest

from benchmarks.flights import Aloft, Ground, Slick, deliver, held, hover, lanes, observations, restated
from slickwatch.core import SlickwatchError
from slickwatch.ground_station.records import Records
from slickwatch.ground_station.settings import GroundSettings
from slickwatch.ground_station.station import Station
from tests.edge.observations import observation
from tests.ground_station.views import report, states, updates
from tests.processes import eventually


@pytest.fixture(autouse=True)
def short_faults(monkeypatch):
    monkeypatch.setattr("slickwatch.ground_station.alerts.health_alarms.LASTS_S", 0.2)


def alarms(station):
    return [alert.text for alert in station.records.log.waiting() if not alert.incident]


def test_time_that_steps_back_while_oil_is_in_view_changes_nothing_but_its_label(ground):
    seen = list(observations(lanes(1, 60), [Slick(0, 30, 40)]))
    ground.fly(seen[:22] + [restated(each, time_s=each.summary.time_s - 2) for each in seen[22:]])
    (incident,) = ground.incidents
    assert (ground.alerts, ground.records.damage.found, incident.seen.area_m2) == (1, {}, pytest.approx(40, rel=0.03))


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE frames SET summary = CAST(x'7bff' AS TEXT) WHERE frame = 9",
        "UPDATE maps SET data = x'789c00' WHERE frame = 9",
        "UPDATE blocks SET data = x'c1' WHERE block = 0",
        "UPDATE findings SET finding = '{}'",
    ],
    ids=["summary", "map", "block", "finding"],
)
def test_a_damaged_row_is_set_aside_with_one_alarm_and_the_station_goes_on(opened, aircraft, tmp_path, damage):
    with closing(Ground(tmp_path)) as ground:
        ground.fly(observations(hover(4) + hover(8, 20), [Slick(0, 0, 9)]), every_s=5)
        ground.records.db.script(f"{damage}; INSERT INTO pending VALUES (NULL, 1, 4)")
    settings = GroundSettings(aircraft.address, data=tmp_path)
    with closing(Station(settings)) as station:
        assert "could not take in" in eventually(lambda: alarms(station))[0]
        deliver(aircraft, station, observations(hover(2, 25, 200), [Slick(200, 0, 30)], first=12))
        assert (30 in [round(i.seen.area_m2) for i in station.records.register.shown()], len(alarms(station))) == (
            True,
            1,
        )
        assert "Damaged, and left out" in report(station)
    station = opened(Station(settings))
    deliver(aircraft, station, observations(hover(2, 25.5, 200), [], first=14))
    assert len(alarms(station)) == 1


@pytest.mark.parametrize("step", ["ingest.surveyed", "incidents.tracker.associate", "ingest.Numbering"])
def test_a_fault_of_our_own_in_one_step_stops_nothing_else(aircraft, station, monkeypatch, step):
    with monkeypatch.context() as patch:
        patch.setattr(f"slickwatch.ground_station.{step}", lambda *_: {}[1])
        deliver(aircraft, station, observations(hover(2), [Slick(0, 0, 9)]))
    deliver(aircraft, station, observations(hover(2, 60), [Slick(0, 0, 9)], first=2))
    assert (states(station), "of run 1" in eventually(lambda: alarms(station))[0]) == (["probable"], True)


def test_silence_and_bad_references_alert_once_each_and_an_update_tells_of_the_links_return(opened, tmp_path):
    with closing(Aloft()) as aircraft:
        aircraft.health.update(problem="there is no white reference", problem_with="references")
        station = opened(Station(GroundSettings(aircraft.address, data=tmp_path, silence_s=2)))
        eventually(lambda: alarms(station))
    first, second = eventually(lambda: len(alarms(station)) == 2 and alarms(station))
    assert ("no white reference" in first, "Nothing heard" in second) == (True, True)
    opened(Aloft(address=aircraft.address))
    assert eventually(lambda: updates(station)) == ["The link to the aircraft is back."]


def test_frames_that_are_wholly_unseen_raise_an_alarm(aircraft, station):
    deliver(aircraft, station, [observation(frame, fill=0) for frame in range(3)])
    assert "has seen next to nothing" in eventually(lambda: alarms(station))[0]


def test_restarted_while_the_aircraft_is_silent_it_shows_the_flight_and_alarms(opened, tmp_path):
    with closing(Aloft()) as aircraft:
        settings = GroundSettings(aircraft.address, data=tmp_path, silence_s=2)
        with closing(Station(settings)) as station:
            deliver(aircraft, station, observations(hover(2), [Slick(0, 0, 9)]))
    station = opened(Station(settings))
    (flight,) = station.live_flights()
    assert [incident.state for incident in station.records.register.shown(flight.runs)] == ["probable"]
    assert eventually(lambda: alarms(station)) == ["Nothing heard from the aircraft for 2 s."]


def test_the_link_and_readers_go_on_while_the_database_is_being_written(aircraft, station):
    locked, done = threading.Event(), threading.Event()

    def write_slowly():
        with station.records.db.transaction():
            locked.set()
            done.wait(60)

    threading.Thread(target=write_slowly).start()
    locked.wait()
    try:
        aircraft.publish(observation(frame) for frame in range(20))
        eventually(lambda: (live := station.aircraft.live).maps and live.maps[-1][0] == 19)
        assert (held(station), station.records.register.shown(), station.caught_up) == ((0, 0), [], False)
    finally:
        done.set()
    eventually(lambda: held(station) == (20, 20))


def test_what_there_was_no_room_for_is_asked_for_again(opened, aircraft, tmp_path, monkeypatch):
    monkeypatch.setattr("slickwatch.ground_station.link.writer.MAX_WAITING_BYTES", 10_000)
    station = opened(Station(GroundSettings(aircraft.address, data=tmp_path)))
    with station.records.db.transaction():
        aircraft.publish(observation(frame) for frame in range(12))
        eventually(lambda: (live := station.aircraft.live).maps and live.maps[-1][0] == 11)
    eventually(lambda: held(station) == (12, 12))


def test_a_newer_or_foreign_database_is_refused(tmp_path):
    for script, cause in (
        ("CREATE TABLE mine (x)", "not Slickwatch's"),
        ("PRAGMA user_version = 3", "format 3 .* upgrade"),
    ):
        with closing(sqlite3.connect(tmp_path / "ground.sqlite")) as database:
            database.execute(script)
        with pytest.raises(SlickwatchError, match=cause):
            Records(tmp_path)
