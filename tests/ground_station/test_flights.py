"""A flight's record is its own, and several aircraft share one picture."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from benchmarks.flights import RUN, START_S, Aloft, Slick, deliver, held, hover, lanes, observations, restated
from slickwatch.core import SlickwatchError
from slickwatch.core.keys import make_keys, read_keys
from slickwatch.edge.clock import FlightClock
from slickwatch.ground_station.handover.exports import exported
from slickwatch.ground_station.handover.report import issued_reports
from slickwatch.ground_station.settings import AircraftSettings, GroundSettings
from slickwatch.ground_station.station import Station
from tests.ground_station.views import report, states, updates
from tests.processes import eventually, get_json, refusal, serving

SECOND = replace(RUN, id="second")


def later(seen, by_s):
    return [restated(each, time_s=each.summary.time_s + by_s) for each in seen]


def record_of(ground, number):
    flight = ground.records.flights.numbered(number)
    return report(ground, number), *(exported(ground.records, flight, suffix) for suffix in (".geojson", ".tif"))


def test_a_later_flight_refers_to_an_incident_and_changes_nothing_of_the_earlier_record(ground):
    ground.fly(observations(hover(4), [Slick(-6, 0, 9), Slick(2, 0, 8), Slick(0, -9, 4)]))
    ground.decisions.dismiss(1, "pollen", "tester")
    before = record_of(ground, 1)
    ground.fly(later(observations(hover(8), [Slick(-2, 1, 70)]), 900), SECOND)
    ground.decisions.confirm(2, "tester")
    ground.decisions.note(2, "boat sent", "tester")
    ground.decisions.set_bonn_code(2, 3, "tester")
    ground.fly(later(observations(hover(8), []), 1800), replace(RUN, id="third"))
    assert record_of(ground, 1) == before
    assert [(i.id, i.state, round(i.seen.area_m2)) for i in ground.records.register.shown([2])] == [
        (2, "confirmed", 70)
    ]
    assert ("boat sent" in report(ground, 2), "No oil to report" in report(ground, 3)) == (True, True)
    assert ground.records.register.get(2).seen.no_longer_seen_s == START_S + 1800
    assert any("it has ended. Incident 2" in text for text in updates(ground))


def test_a_slick_that_has_drifted_by_the_next_flight_keeps_its_number(ground):
    ground.fly(observations(hover(4), [Slick(-5, 0, 9)]))
    ground.fly(later(observations(hover(4), [Slick(6, 0, 10)]), 600), SECOND)
    (incident,) = ground.incidents
    assert (ground.alerts, incident.id, incident.seen.no_longer_seen_s, updates(ground)[1:]) == (1, 1, None, [])
    assert Slick(6, 0, 10).miss_m(incident.seen) < 0.5


def test_each_report_is_kept_as_it_was_issued(ground):
    ground.fly(observations(hover(4), [Slick(0, 0, 9)]))
    first = report(ground)
    ground.decisions.dismiss(1, "pollen", "tester")
    second = report(ground)
    kept = {path.read_text("utf-8") for path in issued_reports(ground.records, ground.records.flights.numbered(1))}
    assert (report(ground), kept, "pollen" in first, "pollen" in second) == (second, {first, second}, False, True)


def test_a_replay_in_a_stations_folder_splits_no_flight_and_doubles_no_incident(ground, tmp_path, opened, aircraft):
    seen = list(observations(hover(4), [Slick(0, 0, 9)]))
    ground.fly(seen)
    ground.fly(later(seen, 60), SECOND)
    ground.fly(later(seen, 1), replace(RUN, id="replayed", replay_frames=4), "replay")
    assert [flight.runs for flight in ground.records.flights.latest()] == [(1, 2), (3,)]
    ground.close()
    station = opened(Station(GroundSettings(aircraft.address, data=tmp_path)))
    assert [incident.id for incident in station.records.register.shown(station.present_runs())] == [1]
    assert [alert.incident for alert in station.records.log.waiting()] == [1]


def test_seeking_in_a_replay_renumbers_nothing(ground):
    slicks = [Slick(0, 15, 9), Slick(0, 60, 20), Slick(0, 105, 30)]
    seen, numbers = list(observations(lanes(1, 120), slicks)), {}
    for part in (seen[:10], seen[80:], seen[5:30], seen[45:50], seen[30:]):
        ground.fly(part, replace(RUN, replay_frames=len(seen)), every_s=1)
        for incident in ground.incidents:
            slick = min(slicks, key=lambda slick, incident=incident: slick.miss_m(incident.seen))
            assert numbers.setdefault(slick, incident.id) == incident.id
    assert (len(numbers), ground.alerts) == (3, 3)


def test_a_boot_with_yesterdays_clock_is_another_flight_and_its_oil_is_new(ground):
    seen = list(observations(hover(4), [Slick(0, 0, 9)]))
    ground.fly(seen)
    ground.now_s += 86_400
    ground.fly(later(seen, 30), SECOND)
    assert (len(ground.records.flights.latest()), ground.alerts) == (2, 2)


def test_a_clock_that_is_put_right_in_flight_does_not_stretch_the_flight_over_two_days(ground):
    seen = list(observations(hover(8), [Slick(0, 0, 9)]))
    ground.fly(later(seen[:4], -86_400) + seen[4:])
    flight, (incident,) = ground.records.flights.numbered(None), ground.incidents
    assert (flight.first_s, flight.last_s, incident.seen.first_seen_s) == (START_S, START_S + 1.75, START_S)


def test_files_are_timed_as_they_were_flown_whatever_their_clock_does():
    clock = FlightClock(4)
    stated_s = [None, None, START_S, START_S + 1, START_S - 1, START_S + 59, START_S + 1e6]
    assert [clock.next(time_s) for time_s in stated_s] == [0, 0.25, 0.5, 1.5, 1.75, 61.75, 62]


def test_the_report_has_a_gap_until_the_aircraft_says_that_it_has_finished(aircraft, station):
    deliver(aircraft, station, observations(hover(4), []))
    assert "later results may not have come down" in report(station)
    aircraft.health.update(finished=True, frames=9)
    eventually(lambda: "have not come down (5 frames)" in report(station))
    deliver(aircraft, station, observations(hover(5, 1), [], first=4))
    assert "<th>Gaps<td>none" in report(station)


def test_a_spill_that_two_aircraft_meet_from_opposite_ends_becomes_one_incident(ground):
    spill = [Slick(0, 100, 600, 1 / 40)]
    northward = lanes(1, 120)[::2]
    first, second = observations(northward, spill), observations([(0, 200 - n, t) for _, n, t in northward], spill)
    for one, other in zip(first, second):
        ground.store([one])
        ground.store([other], SECOND, "second")
        ground.work(0.5)
    ground.settle()
    (incident,) = ground.incidents
    assert (incident.seen.area_m2, incident.seen.runs in ((1, 2), (2, 1))) == (pytest.approx(600, rel=0.05), True)
    ground.decisions.confirm(incident.id, "tester")
    assert [[i.state for i in ground.records.register.shown([run])] for run in (1, 2)] == [["confirmed"]] * 2


def test_two_aircraft_have_their_own_keys_health_and_flights_and_a_slick_that_both_see_alerts_once(opened, tmp_path):
    fleet, options = [], []
    for run in (RUN, SECOND):
        aircraft_keys, ground_keys = make_keys(tmp_path / run.id, "ground")
        fleet.append(opened(Aloft(run, keys=read_keys(aircraft_keys))))
        options += ["--edge", f"{'north=' * (run is RUN)}{fleet[-1].address}", "--keys", ground_keys]
    fleet[1].health["temperature_c"] = 61
    with serving("ground", *options, "--data", tmp_path / "data", "--port", 0) as (_, url):
        fleet[0].publish(observations(hover(4), [Slick(0, 0, 20)]))
        fleet[1].publish(observations(hover(4, 0, 8), [Slick(2, 0, 20), Slick(14, 0, 5)]))
        eventually(lambda: (now := get_json(f"{url}/api/status"))["frames_received"] == 8 and now["caught_up"])
        status = get_json(f"{url}/api/status")
        told = [(each["name"], each["run_id"], each["health"]["temperature_c"]) for each in status["aircraft"]]
        assert told == [("north", "first", None), (fleet[1].address, "second", 61)]
        assert (status["alerts"], status["linked"], len(get_json(f"{url}/api/incidents")["features"])) == (2, True, 2)
        flights = {flight["aircraft"]: flight["flight"] for flight in get_json(f"{url}/api/flights")}
        assert len(get_json(f"{url}/api/incidents?flight={flights['north']}")["features"]) == 1
        assert len(flights) == 2


def test_one_aircraft_falling_silent_is_named_and_holds_up_no_other(opened, aircraft, tmp_path):
    with closing(Aloft(SECOND)) as other:
        fleet = (AircraftSettings(aircraft.address), AircraftSettings(other.address, "south"))
        station = opened(Station(GroundSettings(aircraft=fleet, data=tmp_path, silence_s=2)))
        eventually(lambda: all(each.linked for each in station.fleet))
    assert eventually(station.records.log.waiting)[0].text == "Nothing heard from aircraft south for 2 s."
    deliver(aircraft, station, observations(hover(2), [Slick(0, 0, 9)]))
    assert (held(station), states(station)) == ((2, 2), ["probable"])


def test_a_fleet_that_makes_no_sense_is_refused():
    first, second, third = (f"tcp://127.0.0.1:{port}" for port in (1, 2, 3))
    assert "given for two aircraft" in refusal("ground", "--edge", first, "--edge", first, "--port", 0)
    assert "once for each --edge" in refusal("ground", "--edge", first, "--keys", "a", "--keys", "b")
    for edges, cause in (((f"a={second}", f"a={third}"), "'a' is given for two"), ((first,) * 17, "up to 16")):
        with pytest.raises(SlickwatchError, match=cause):
            Station(GroundSettings(edges))
