"""One incident for each slick, of the right size, with one alert and its updates."""

import time
from contextlib import closing

import pytest
import shapely
from msgspec.structs import replace

from benchmarks.flights import RUN, START_S, Ground, Slick, deliver, hover, lanes, lat_lon, observations, restated
from slickwatch.core import SlickwatchError
from slickwatch.ground_station.incidents import lifecycle
from slickwatch.ground_station.incidents.track import MAX_POINTS
from slickwatch.ground_station.settings import GroundSettings, Rule
from slickwatch.ground_station.station import Station
from slickwatch.ground_station.viewer.wording import banner_line
from tests.ground_station.views import areas_m2, states, updates
from tests.processes import eventually

SLICKS = [Slick(0, 20, 2), Slick(5, 22, 2.5, label=3), Slick(10, 45, 400), Slick(24, 12, 30, 0.4)]
UNKNOWN = 4
YAWED_0, YAWED_45 = 12, 7
"""Seeds that give the camera these yaws."""


@pytest.mark.parametrize(("seed", "tilt_deg"), [(0, 0), (1, 15), (2, 15)])
def test_one_incident_a_slick_in_the_right_place_and_of_the_right_size(ground, seed, tilt_deg):
    ground.fly(observations(lanes(2, 70), SLICKS, seed, tilt_deg), every_s=1)
    assert len(ground.incidents) == ground.alerts == len(SLICKS)
    for slick in SLICKS:
        seen = min((incident.seen for incident in ground.incidents), key=slick.miss_m)
        assert slick.miss_m(seen) < 0.5
        assert seen.area_m2 == pytest.approx(slick.area_m2, rel=0.1)
        assert seen.oil_class == RUN.classes[slick.label - 1]


@pytest.mark.parametrize("wrong", ["frame", "pass"])
@pytest.mark.parametrize("area_m2", [2, 40])
def test_a_drifting_slick_under_wrong_poses_is_one_incident_with_the_truth_in_its_radius(ground, wrong, area_m2):
    slick = Slick(0, 20, area_m2, drift_m_s=(0.15, 0))
    path = [(east + 0.15 * s, north, t) for s in (0, 60, 240) for east, north, t in lanes(1, 45, start_s=s)]
    ground.fly(observations(path, [slick], 3, 10, wrong), every_s=1)
    assert ground.alerts == 1
    (incident,) = ground.incidents
    assert slick.miss_m(incident.seen) <= incident.seen.error_radius_m < 12


@pytest.mark.parametrize("apart_m", [40, 80])
def test_two_like_slicks_on_long_lanes_are_two(ground, apart_m):
    # Only the first 40 m of each lane of 400 m is drawn.
    path = [place for place in lanes(1 + apart_m // 20, 400) if place[1] < 40][::2]
    ground.fly(observations(path, [Slick(0, 20, 50, 1), Slick(apart_m, 20, 55, 1)]), every_s=2)
    assert (ground.alerts, [round(incident.seen.area_m2) for incident in ground.incidents]) == (2, [50, 55])


def test_a_slick_that_enters_the_view_as_another_leaves_is_its_own_incident(ground):
    # Both lie at the side of the swath, so no frame holds the two, nor the place of one without it.
    ground.fly(observations(lanes(1, 60), [Slick(16, 20, 6), Slick(16, 31, 10)], seed=YAWED_45), every_s=1)
    assert (len(ground.incidents), ground.alerts) == (2, 2)


@pytest.mark.parametrize(("area_m2", "count"), [(6, 1), (12, 2)])
def test_slicks_in_neighbouring_lanes_are_one_only_if_an_error_of_pose_explains_it(ground, area_m2, count):
    slicks = [Slick(9, 0, 6, until_s=10), Slick(18, 0, area_m2, from_s=10)]
    ground.fly(observations(hover(4) + hover(4, 20, 27), slicks, seed=YAWED_0))
    assert len(ground.incidents) == count


def test_two_like_slicks_that_lie_still_stay_two_however_long_one_is_watched(ground):
    path = hover(4) + hover(4, 10, 30) + hover(4, 150, 30)
    ground.fly(observations(path, [Slick(2, 0, 20), Slick(28, 0, 20)], seed=YAWED_0))
    assert len(ground.incidents) == 2


def test_a_wide_spill_alerts_once_says_at_least_until_it_is_all_seen_and_sends_its_growth(ground):
    seen = list(observations(lanes(5, 110)[::2], [Slick(40, 55, 4800, 1)], seed=YAWED_0))
    ground.fly(seen[:70], every_s=1)
    assert (ground.alerts, ground.incidents[0].seen.whole) == (1, False)
    ground.fly(seen[70:], every_s=1)
    (incident,), (alert,) = ground.incidents, ground.records.log.waiting()
    assert (incident.id, incident.seen.whole, incident.seen.area_m2) == (1, True, pytest.approx(4800, rel=0.02))
    area = f"diesel, {incident.seen.area_m2:,.0f} m²"
    assert ("at least" in alert.text, area in banner_line(ground.records, alert)) == (True, True)
    assert (area in updates(ground)[-1], 3 <= len(updates(ground)) <= 110 / lifecycle.UPDATE_S) == (True, True)


def test_a_spill_whose_far_side_is_in_doubt_says_at_least_and_is_listed_once(ground):
    ground.fly(observations(hover(12), [Slick(3, 0, 150, label=UNKNOWN), Slick(-3, 0, 30)]))
    assert (states(ground), ground.incidents[0].seen.whole) == (["probable"], False)


def test_a_lane_that_grazes_a_slick_does_not_shrink_it(ground):
    # The second lane's poses put the slick 3 m further from that lane than it is.
    slicks = [Slick(6, 20, 59, until_s=15), Slick(3, 20, 59, from_s=15)]
    ground.fly(
        observations(lanes(1, 40) + [(20, n, t) for _, n, t in lanes(1, 40, start_s=30)], slicks, YAWED_0), every_s=1
    )
    (incident,) = ground.incidents
    assert (incident.seen.whole, incident.seen.area_m2) == (True, pytest.approx(59, rel=0.03))
    assert areas_m2(ground)["oil"] == pytest.approx(59, rel=0.1)


def test_a_ragged_spill_keeps_an_outline_of_bounded_size(ground):
    pieces = [Slick(east, north, 60, 0.1) for east in range(-8, 60, 7) for north in range(0, 120, 29)]
    ground.fly(observations(lanes(3, 120)[::4], [*pieces, Slick(20, 60, 900, 9)], seed=YAWED_0), every_s=5)
    assert max(shapely.get_num_coordinates(incident.seen.shape) for incident in ground.incidents) <= MAX_POINTS


def test_two_arms_of_a_slick_that_one_section_sees_apart_both_count(ground):
    arms = [Slick(east_m, 45, 200, 1 / 25) for east_m in (-7, 7)]
    ground.fly(observations(lanes(1, 90)[::2], [Slick(0, 8, 60, 6), *arms], seed=YAWED_0), every_s=5)
    (incident,) = ground.incidents
    assert incident.seen.area_m2 == pytest.approx(areas_m2(ground)["oil"], rel=0.05)


def test_pieces_of_a_slick_that_come_out_of_order_alert_once(ground):
    seen = list(observations(lanes(1, 140), [Slick(0, 70, 250, 1 / 30)]))
    for batch in (seen[80:], seen[:30], seen[30:80]):
        ground.store(batch)
        ground.work(2.5)
    ground.settle()
    assert (states(ground), ground.alerts) == (["probable"], 1)


def test_when_two_that_have_alerted_turn_out_to_be_one_an_update_says_so_and_both_numbers_work(ground):
    seen = list(observations(lanes(1, 200)[::4], [Slick(0, 100, 400, 1 / 60)]))
    for batch in (seen[:6], seen[34:], seen[6:34]):
        ground.fly(batch, every_s=5)
    assert (ground.alerts, [incident.id for incident in ground.incidents]) == (2, [1])
    assert ("Incident 2 is part of incident 1." in updates(ground), ground.records.register.get(2).id) == (True, 1)


def test_a_change_of_type_and_an_end_each_send_an_update(ground):
    slicks = [Slick(0, 0, 20, until_s=10), Slick(0, 0, 20, label=3, from_s=10, until_s=100)]
    ground.fly(observations(hover(2) + hover(12, 60), slicks))
    ground.fly(observations(hover(4, 120), slicks, first=480))
    assert [text.partition(".")[0] for text in updates(ground)] == [
        "Update: its type has changed",
        "Update: it has ended",
    ]
    assert (states(ground), ground.alerts, areas_m2(ground)["oil"]) == (["probable"], 1, 0)


def test_one_look_is_doubtful_a_second_alerts_and_only_its_own_pass_can_withdraw_it(ground):
    flicker, slick = Slick(0, 0, 9, until_s=0.2), Slick(200, 0, 9, until_s=100.3)
    ground.fly(observations(hover(1), [flicker]))
    assert (states(ground), ground.alerts) == (["doubtful"], 0)
    ground.fly(observations(hover(5, 0.25), [flicker], first=1))
    assert states(ground) == []
    ground.fly(observations(hover(1, 100, 200), [slick], first=400))
    ground.fly(observations(hover(8, 160, 200), [slick], first=640))
    (incident,) = ground.incidents
    assert (incident.state, incident.seen.no_longer_seen_s >= START_S + 160) == ("doubtful", True)
    ground.fly(observations(hover(1, 100.25, 200), [slick], first=401))
    assert (states(ground), ground.alerts) == (["probable"], 1)


@pytest.mark.parametrize("rate_hz", [1, 30])
def test_seconds_are_counted_and_not_frames(ground, rate_hz):
    # With no position, oil is one slick until it has been out of view for some seconds.
    slicks = [Slick(0, 0, 9, from_s=start_s, until_s=start_s + 1.5) for start_s in (0, 3, 10)]
    times_s = [frame / rate_hz for frame in range(12 * rate_hz)]
    clean, oily = (next(observations(hover(1), some, placed=False)) for some in ([], slicks))
    frames = (oily if any(s.from_s <= time_s < s.until_s for s in slicks) else clean for time_s in times_s)
    ground.fly((restated(f, frame=n, elapsed_s=t) for n, (f, t) in enumerate(zip(frames, times_s))), every_s=1)
    assert ground.alerts == 2


def test_without_a_position_it_alerts_says_so_and_alerts_again_if_what_was_dismissed_grows(ground):
    ground.fly(observations(hover(8), [Slick(0, 0, 9)], placed=False))
    (alert,) = ground.records.log.waiting()
    assert "position unknown" in alert.text
    ground.decisions.dismiss(1, "foam", "tester")
    ground.fly(observations(hover(4, 2), [Slick(0, 0, 530)], first=8, placed=False))
    assert (states(ground), ground.alerts) == (["probable"], 2)


@pytest.mark.parametrize("height_m", [3, 0.5, 0, -4])
def test_a_stated_height_that_is_too_low_still_alerts_near_the_aircraft(ground, height_m):
    seen = observations(lanes(1, 30), [Slick(0, 15, 50)])
    ground.fly(restated(each, pose=replace(each.summary.pose, height_m=height_m)) for each in seen)
    (incident,) = ground.incidents
    assert (ground.alerts, incident.seen.area_m2) == (1, None)
    assert Slick(0, 15, 50).miss_m(incident.seen) < incident.seen.error_radius_m


def test_a_lasting_patch_of_possible_oil_is_offered_with_no_alarm(ground):
    ground.fly(observations(hover(12), [Slick(0, 0, 2, label=UNKNOWN), Slick(8, 8, 20, label=UNKNOWN, until_s=1)]))
    assert (states(ground), ground.records.log.waiting()) == (["review"], [])


def test_rules_by_class_and_muted_zones_that_are_lifted_or_run_out(opened, aircraft, tmp_path):
    station = opened(Station(GroundSettings(aircraft.address, data=tmp_path, rules={"diesel": Rule(min_area_m2=10)})))
    for north_m in (8, -8):
        station.decisions.mute(*lat_lon(0, north_m), 4, 1, "outfall", "tester")
    slicks = [Slick(-8, 0, 6), Slick(8, 0, 5, label=3), Slick(0, 8, 4, label=3), Slick(0, -8, 3, label=3)]
    deliver(aircraft, station, observations(hover(3), slicks))
    log = station.records.log
    assert (sorted(states(station)), log.oil_alerts) == (["doubtful", "muted", "muted", "probable"], 1)
    station.decisions.unmute(1, "tester")
    eventually(lambda: log.oil_alerts == 2)
    station.records.db.write("UPDATE zones SET until_s = ?", time.time() + 0.2)
    eventually(lambda: log.oil_alerts == 3)


def test_decisions_outlast_a_restart_and_a_dismissed_slick_alerts_again_if_it_grows(opened, tmp_path):
    with closing(Ground(tmp_path)) as ground:
        ground.fly(observations(hover(4), [Slick(0, 0, 9)]))
        with pytest.raises(SlickwatchError, match="give a reason"):
            ground.decisions.dismiss(1, " ", "tester")
        ground.decisions.dismiss(1, "pollen", "tester")
    ground = opened(Ground(tmp_path))
    ground.fly(observations(hover(4, 60), [Slick(0, 0, 10)], first=240))
    assert (states(ground), ground.records.log.waiting()) == (["dismissed"], [])
    ground.fly(observations(hover(4, 120), [Slick(0, 0, 40)], first=480))
    assert states(ground) == ["probable"]
    assert [entry.action for entry in ground.records.log.about([1])] == ["alert", "acknowledge", "dismiss", "alert"]


@pytest.mark.parametrize("runs", ["aaa", "abc"])
@pytest.mark.parametrize("label", [2, 3])
def test_oil_where_a_dismissed_patch_was_and_then_clean_water_is_a_new_incident(ground, runs, label):
    slicks = [Slick(0, 0, 30, until_s=10), Slick(0, 0, 55, label=label, from_s=1700)]
    for run, from_s in zip(runs, (0, 600, 1800)):
        ground.fly(observations(hover(4, from_s), slicks, first=4 * from_s), replace(RUN, id=run))
        if not from_s:
            ground.decisions.dismiss(1, "foam", "tester")
    assert (states(ground), ground.alerts) == (["dismissed", "probable"], 2)


def test_a_dismissed_patch_that_becomes_another_oil_alerts_again(ground):
    ground.fly(observations(hover(4), [Slick(0, 0, 30)]))
    ground.decisions.dismiss(1, "foam", "tester")
    ground.fly(observations(hover(8, 60), [Slick(0, 0, 40, label=3)], first=240))
    assert ground.records.log.waiting()[0].text.startswith("Of another type")


def test_a_restart_goes_on_from_a_checkpoint_to_the_same_incidents(tmp_path, monkeypatch):
    monkeypatch.setattr("slickwatch.ground_station.incidents.tracker.CHECKPOINT_EVERY", 2)
    seen, outcomes = list(observations(lanes(3, 70)[::3], SLICKS)), []
    for name, parts in (("whole", [seen]), ("broken", [seen[:20], seen[20:45], seen[45:]])):
        for part in parts:
            with closing(Ground(tmp_path / name)) as ground:
                ground.fly(part, every_s=1)
                outcome = [(i.id, i.seen) for i in ground.incidents], ground.alerts
                assert part is parts[0] or ground.records.db.value("SELECT count(*) FROM checkpoints")
        outcomes.append(outcome)
    assert outcomes[0] == outcomes[1]
