import random
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from pyproj import Geod

from benchmarks.flights import RUN, START_S, Aloft, Slick, deliver, lanes, lat_lon, observations
from benchmarks.ground import incidents_of
from slickwatch.core import ClassMap, SlickwatchError
from slickwatch.core.class_map import map_names
from slickwatch.core.pose import Pose, image_to_water
from slickwatch.edge.observation import Stamp, observe
from slickwatch.ground_station.archive import Stored
from slickwatch.ground_station.incidents.association import absorbed
from slickwatch.ground_station.incidents.incident import evidence_of
from slickwatch.ground_station.incidents.patches import patches_in
from slickwatch.ground_station.plane import mapped, placement_of, to_degrees
from slickwatch.ground_station.records import Records
from slickwatch.ground_station.settings import GroundSettings, Rule
from slickwatch.ground_station.station import Station
from tests.edge.observations import observation
from tests.processes import eventually

SLICKS = [Slick(0, 20, 2), Slick(5, 22, 2.5, label=3), Slick(10, 45, 400), Slick(24, 12, 30, 0.4)]
SUMMARY = observation(0).summary
YAWED_0, YAWED_45 = 12, 7
"""Seeds that give the camera these yaws."""


def hover(count, from_s=0, east_m=0):
    return [(east_m, 0, from_s + look / 4) for look in range(count)]


def states(station):
    return [incident.state for incident in station.records.register.shown()]


@given(st.floats(-80, 80), st.floats(-179, 179), st.floats(0, 360), st.floats(-25, 25), st.floats(-25, 25))
def test_the_plane_puts_a_pixel_where_the_ellipsoid_does(lat, lon, yaw, pitch, roll):
    pose, pixel = Pose(lat, lon, 60, yaw, pitch, roll), np.array([[30.0, 400]])
    east, north = mapped(image_to_water(pose, (410, 410), 35), pixel)[0]
    geod = Geod(ellps="WGS84")
    expected = geod.fwd(lon, lat, np.degrees(np.arctan2(east, north)), np.hypot(east, north))[:2]
    found = to_degrees(mapped(placement_of(replace(SUMMARY, pose=pose), 35).matrix, pixel))[0]
    assert geod.inv(*expected, *found)[2] < 0.02


@pytest.mark.parametrize(("seed", "tilt_deg"), [(0, 0), (1, 15), (2, 15)])
def test_one_incident_a_slick_in_the_right_place_and_of_the_right_size(seed, tilt_deg):
    incidents, alerts = incidents_of(list(observations(lanes(2, 70), SLICKS, seed, tilt_deg)))
    assert len(incidents) == alerts == len(SLICKS)
    for slick in SLICKS:
        seen = min((incident.seen for incident in incidents), key=slick.miss_m)
        assert slick.miss_m(seen) < 0.5
        assert seen.area_m2 == pytest.approx(slick.area_m2, rel=0.1)
        assert seen.oil_class == RUN.classes[slick.label - 1]


@pytest.mark.parametrize("wrong", ["frame", "pass"])
@pytest.mark.parametrize("area_m2", [2, 40])
def test_a_drifting_slick_under_wrong_poses_is_one_incident_with_the_truth_in_its_radius(wrong, area_m2):
    slick = Slick(0, 20, area_m2, drift_m_s=(0.15, 0))
    path = [(east + 0.15 * s, north, t) for s in (0, 60, 240) for east, north, t in lanes(1, 45, start_s=s)]
    (incident,), alerts = incidents_of(list(observations(path, [slick], 3, 10, wrong)))
    assert (alerts, slick.miss_m(incident.seen) <= incident.seen.error_radius_m < 12) == (1, True)


def test_a_slick_that_enters_the_view_as_another_leaves_is_its_own_incident():
    # Both lie at the side of the swath, so no frame holds the two, nor the place of one without it.
    slicks = [Slick(16, 20, 6), Slick(16, 31, 10)]
    seen = list(observations(lanes(1, 60), slicks, seed=YAWED_45))
    incidents, alerts = incidents_of(seen)
    assert (len(incidents), alerts) == (2, 2)


@pytest.mark.parametrize(("stretch", "count"), [(1.5, 1), (0.6, 2)])
def test_slicks_in_neighbouring_lanes_are_one_only_if_they_have_one_shape(stretch, count):
    slicks = [Slick(9, 0, 6, until_s=10), Slick(18, 0, 6, stretch, from_s=10)]
    incidents, _ = incidents_of(list(observations(hover(4) + hover(4, 20, 27), slicks, seed=YAWED_0)))
    assert len(incidents) == count


def test_two_like_slicks_that_lie_still_stay_two_however_long_one_is_watched():
    path = hover(4) + hover(4, 10, 30) + hover(4, 150, 30)
    incidents, _ = incidents_of(list(observations(path, [Slick(2, 0, 20), Slick(28, 0, 20)], seed=YAWED_0)))
    assert len(incidents) == 2


def test_pieces_of_a_slick_that_come_out_of_order_alert_once(aircraft, station):
    seen = list(observations(lanes(1, 140), [Slick(0, 70, 250, 1 / 30)]))
    for batch in (seen[70:], seen[:40], seen[40:70]):
        aircraft.publish(batch)
        frames = [observed.summary.frame for observed in batch]
        eventually(lambda frames=frames: all(station.records.archive.frame(1, frame) for frame in frames))
        eventually(lambda: not station.behind)
    eventually(lambda: len(states(station)) == 1 and station.caught_up)
    assert station.records.log.oil_alerts == 1


def test_late_frames_give_what_punctual_ones_do(tmp_path, monkeypatch):
    # So few that it must go back to a sparse state, or to the start.
    monkeypatch.setattr("slickwatch.ground_station.incidents.tracker._STATES_KEPT", 1)
    monkeypatch.setattr("slickwatch.ground_station.incidents.tracker._SPARSE_EVERY", 3)

    def outcome(name, batches):
        with (
            closing(Aloft()) as aircraft,
            closing(Station(GroundSettings(aircraft.address, data=tmp_path / name))) as station,
        ):
            for batch in batches:
                deliver(aircraft, station, batch)
            records, flight = station.records, station.records.flight(None)
            mosaic = {tile: records.mosaic.labels(flight, tile).tobytes() for tile in records.mosaic.tiles(flight.runs)}
            return sorted((i.seen for i in records.register.shown()), key=lambda seen: seen.lat), mosaic

    seen = list(observations(lanes(2, 70), SLICKS, wrong="pass"))
    shuffled = random.Random(0).sample(seen, len(seen))
    assert outcome("late", [shuffled[at : at + 7] for at in range(0, len(seen), 7)]) == outcome("punctual", [seen])


def test_one_look_is_doubtful_a_second_alerts_and_only_its_own_pass_can_withdraw_it(aircraft, station):
    flicker, slick = Slick(0, 0, 9, until_s=0.2), Slick(200, 0, 9, until_s=100.3)
    deliver(aircraft, station, observations(hover(1), [flicker]))
    assert (states(station), station.records.log.oil_alerts) == (["doubtful"], 0)
    deliver(aircraft, station, observations(hover(5, 0.25), [flicker], first=1))
    assert states(station) == []
    deliver(aircraft, station, observations(hover(1, 100, 200), [slick], first=400))
    deliver(aircraft, station, observations(hover(8, 160, 200), [slick], first=640))
    (incident,) = station.records.register.shown()
    assert (incident.state, incident.seen.no_longer_seen_s > START_S + 160) == ("doubtful", True)
    deliver(aircraft, station, observations(hover(1, 100.25, 200), [slick], first=401))
    assert (states(station), station.records.log.oil_alerts) == (["probable"], 1)


def test_earlier_clean_passes_never_outvote_a_new_spill(aircraft, station):
    deliver(aircraft, station, observations(hover(40) + hover(2, 600), [Slick(0, 0, 9, from_s=600)]))
    records = station.records
    flight = records.flight(None)
    oil_cells = sum((records.mosaic.labels(flight, tile) == 2).sum() for tile in records.mosaic.tiles(flight.runs))
    assert (states(station), oil_cells * 0.187**2) == (["probable"], pytest.approx(9, rel=0.1))


def test_without_a_position_it_alerts_and_says_so(aircraft, station):
    deliver(aircraft, station, observations(hover(40), [Slick(0, 0, 9)], placed=False))
    (alert,) = station.records.log.waiting()
    assert "position unknown" in alert.text


def test_a_lasting_unknown_patch_is_offered_with_no_alarm(aircraft, station):
    deliver(aircraft, station, observations(hover(12), [Slick(0, 0, 20, label=4), Slick(8, 8, 20, label=4, until_s=1)]))
    assert (states(station), station.records.log.waiting()) == (["review"], [])


def test_rules_by_class_and_muted_zones(opened, aircraft, tmp_path):
    station = opened(Station(GroundSettings(aircraft.address, data=tmp_path, rules={"diesel": Rule(min_area_m2=10)})))
    station.desk.mute(*lat_lon(0, 8), 4, 1, "outfall", "tester")
    deliver(
        aircraft, station, observations(hover(3), [Slick(-8, 0, 6), Slick(8, 0, 5, label=3), Slick(0, 8, 4, label=3)])
    )
    assert (states(station), station.records.log.oil_alerts) == (["doubtful", "probable", "muted"], 1)
    station.desk.unmute(1, "tester")
    assert station.records.log.oil_alerts == 2


def test_decisions_outlast_a_restart_and_a_dismissed_slick_alerts_again_if_it_grows(opened, aircraft, tmp_path):
    settings = GroundSettings(aircraft.address, data=tmp_path)
    with closing(Station(settings)) as station:
        deliver(aircraft, station, observations(hover(4), [Slick(0, 0, 9)]))
        with pytest.raises(SlickwatchError, match="give a reason"):
            station.desk.dismiss(1, " ", "tester")
        station.desk.dismiss(1, "pollen", "tester")
    station = opened(Station(settings))
    deliver(aircraft, station, observations(hover(4, 60), [Slick(0, 0, 10)], first=240))
    assert (states(station), station.records.log.waiting()) == (["dismissed"], [])
    deliver(aircraft, station, observations(hover(4, 120), [Slick(0, 0, 40)], first=480))
    assert states(station) == ["probable"]
    assert [entry.action for entry in station.records.log.about([1])] == ["alert", "acknowledge", "dismiss", "alert"]


def test_silence_and_bad_references_alert_once_each(opened, tmp_path, monkeypatch):
    monkeypatch.setattr("slickwatch.ground_station.watch.LASTS_S", 0.2)
    with closing(Aloft()) as aircraft:
        aircraft.health.update(problem="there is no white reference", problem_with="references")
        log = opened(Station(GroundSettings(aircraft.address, data=tmp_path, silence_s=2))).records.log
        eventually(log.waiting)
    first, second = eventually(lambda: len(log.waiting()) == 2 and log.waiting())
    assert ("no white reference" in first.text, "Nothing heard" in second.text) == (True, True)


def test_a_newer_or_foreign_database_is_refused(tmp_path):
    for script, cause in (
        ("CREATE TABLE mine (x)", "not Slickwatch's"),
        ("PRAGMA user_version = 2", "format 2 .* upgrade"),
    ):
        with closing(sqlite3.connect(tmp_path / "ground.sqlite")) as database:
            database.execute(script)
        with pytest.raises(SlickwatchError, match=cause):
            Records(tmp_path)


@given(
    st.integers(0, 2**31), st.sampled_from([3, 8, 30, 200]), st.sampled_from([(410, 410), (20, 300)]), st.floats(2, 300)
)
def test_any_maps_give_valid_outlines_no_larger_than_the_water_flown(seed, grain, shape, height_m):
    rng, known, names = np.random.default_rng(seed), [], map_names(RUN.classes)
    for frame in range(3):
        labels = cv2.resize(
            rng.choice(5, (grain, grain), p=rng.dirichlet(np.ones(5))).astype(np.uint8), shape[::-1], interpolation=0
        )
        pose = Pose(*lat_lon(*rng.normal(0, height_m / 10, 2)), height_m, *rng.uniform(-15, 15, 3))
        blank = np.zeros(shape, np.float32)
        summary = observe(Stamp(frame, 0, None, pose), ClassMap(labels, names, RUN.oil, blank)).summary
        found = patches_in(
            RUN, Stored(1, 5.0 * frame, summary, True), placement_of(summary, 35), labels if frame else None
        )
        known = absorbed(known, found)
    for seen in (evidence_of(sighting, False) for sighting in known):
        assert seen.shape.is_valid
        assert seen.shape.area > 0 and seen.area_m2 < height_m**2
