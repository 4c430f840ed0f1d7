"""The grid and its map: what is oil, what is clean, and what is neither."""

import io
import json
import random
import tracemalloc
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from pyproj import Geod

from benchmarks.flights import RUN, START_S, Ground, Slick, hover, lanes, lat_lon, observations, restated
from slickwatch.core import ClassMap
from slickwatch.core.class_map import Thickness, map_names
from slickwatch.core.pose import Pose, image_to_water
from slickwatch.edge.observation import Stamp, observe
from slickwatch.ground_station.evidence.plane import mapped, placement_of, to_degrees
from slickwatch.ground_station.handover.exports import exported
from tests.edge.observations import POSE, WITH_HULLS, labels_of, observation
from tests.ground_station.views import areas_m2, report, states

NAMES = map_names(RUN.classes)
UNKNOWN = 4


def moved(seen, **changes):
    return restated(seen, pose=replace(seen.summary.pose, **changes))


def geotiff(ground):
    with rasterio.open(io.BytesIO(exported(ground.records, ground.records.flights.numbered(None), ".tif"))) as raster:
        return raster.read(1), raster.tags()


@given(st.floats(-80, 80), st.floats(-179, 179), st.floats(0, 360), st.floats(-25, 25), st.floats(-25, 25))
def test_the_plane_puts_a_pixel_where_the_ellipsoid_does(summary, lat, lon, yaw, pitch, roll):
    pose, pixel = Pose(lat, lon, 60, yaw, pitch, roll), np.array([[30.0, 400]])
    east, north = mapped(image_to_water(pose, (410, 410), 35), pixel)[0]
    geod = Geod(ellps="WGS84")
    expected = geod.fwd(lon, lat, np.degrees(np.arctan2(east, north)), np.hypot(east, north))[:2]
    found = to_degrees(mapped(placement_of(replace(summary, pose=pose), 35).matrix, pixel))[0]
    assert geod.inv(*expected, *found)[2] < 0.02


@pytest.fixture(scope="module")
def summary():
    return observation(0).summary


@pytest.mark.parametrize("maps", [True, False])
def test_broken_oil_alerts_once_and_none_of_it_is_clean(ground, maps):
    ground.store(observations(lanes(1, 25), [Slick(0, 0, 90_000, cover=0.4)]), maps=maps)
    ground.settle()
    (incident,), area = ground.incidents, areas_m2(ground)
    assert (ground.alerts, incident.seen.whole, area["clean"]) == (1, False, 0)
    assert "1 incident to report" in report(ground)
    if maps:
        assert incident.seen.area_m2 == pytest.approx(0.4 * sum(area.values()), rel=0.15)


@pytest.mark.parametrize(
    ("run", "label"), [(RUN, UNKNOWN), (RUN, 0), (WITH_HULLS, 3)], ids=["unknown", "unseen", "hull"]
)
def test_a_later_pass_that_cannot_see_the_water_erases_no_oil_and_joins_no_slicks(ground, run, label):
    slicks = [Slick(-5, 0, 10), Slick(5, 0, 10), Slick(0, 0, 9000, label=label, from_s=50)]
    ground.fly(observations(hover(6) + hover(12, 60), slicks, run=run), run)
    oil = [incident.seen for incident in ground.incidents if incident.seen.oil_class]
    assert [(seen.area_m2, seen.no_longer_seen_s) for seen in oil] == [(pytest.approx(10, rel=0.05), None)] * 2
    assert areas_m2(ground)["oil"] == pytest.approx(20, rel=0.05)


def test_unknown_water_is_not_clean_and_the_report_says_so(ground):
    ground.fly(observations(hover(6), [Slick(0, 0, 9000, label=UNKNOWN)]))
    assert (areas_m2(ground)["clean"], states(ground)) == (0, ["review"])
    assert "no water on the map could be judged clean" in (page := report(ground))
    assert "1 patch of possible oil has not been reviewed" in page


@pytest.mark.parametrize(("run", "age_s"), [(RUN, 3 * 86_400), (replace(RUN, simulated_model=True), None)])
def test_a_frame_that_is_not_ready_makes_no_water_clean_and_still_finds_oil(ground, run, age_s):
    ground.fly([restated(seen, reference_age_s=age_s) for seen in observations(hover(4), [Slick(0, 0, 9)])], run)
    assert (areas_m2(ground)["clean"], ground.alerts) == (0, 1)
    assert "no water can be called clean" in report(ground)


def test_earlier_clean_passes_never_outvote_a_new_spill(ground):
    ground.fly(observations(hover(40) + hover(2, 600), [Slick(0, 0, 9, from_s=600)]), every_s=5)
    assert (states(ground), areas_m2(ground)["oil"]) == (["probable"], pytest.approx(9, rel=0.1))


@pytest.mark.parametrize("area_m2", [12, 70])
def test_a_reflection_that_moves_with_the_camera_raises_no_alert_and_the_slick_under_it_does(ground, area_m2):
    # The aircraft flies north at 5 m/s, and so does the reflection.
    slicks = [Slick(3, 5, area_m2, 0.8, drift_m_s=(0, 5), from_s=3), Slick(3, 50, 4)]
    ground.fly(observations(lanes(1, 90), slicks), every_s=0.5)
    (alerted,) = (incident for incident in ground.incidents if incident.state == "probable")
    assert (ground.alerts, slicks[1].miss_m(alerted.seen) < alerted.seen.error_radius_m) == (1, True)


def test_thick_oil_is_measured(ground):
    labels = labels_of(100)
    thickness = np.where(np.arange(410) < 25, Thickness.THICK, Thickness.THIN).astype(np.uint8) * (labels == 2)
    class_map = ClassMap(labels, NAMES, RUN.oil, np.ones(labels.shape, np.float32), thickness=thickness)
    ground.fly(observe(Stamp(frame, frame / 4, START_S, POSE), class_map) for frame in range(2))
    seen = ground.incidents[0].seen
    assert seen.thick_m2 == pytest.approx(seen.area_m2 / 4, rel=0.1)


@pytest.fixture(scope="module")
def two_lanes():
    slicks = [Slick(0, 20, 2), Slick(10, 35, 300), Slick(24, 8, 30, 0.4, 3, (0.1, 0)), Slick(-6, 5, 9, label=UNKNOWN)]
    seen = list(observations(lanes(2, 50)[::2], slicks, wrong="pass"))
    return seen, outcome_of([(seen, True)])


def outcome_of(batches):
    with TemporaryDirectory() as folder, closing(Ground(Path(folder))) as ground:
        for batch, maps in batches:
            ground.store(batch, maps=maps)
            ground.work()
        ground.settle()
        # An alert that fuller evidence does not bear out stays on record, as no longer seen.
        seen = [i.seen for i in ground.incidents if i.seen.no_longer_seen_s != i.seen.last_seen_s]
        tiles = ground.records.mosaic(ground.records.flights.numbered(None)).tiles()
        return sorted(seen, key=lambda one: one.lat), [(window, drawn.tobytes()) for window, drawn in tiles]


@settings(max_examples=6)
@given(st.integers(0, 2**31), st.integers(4, 20))
def test_the_order_of_arrival_changes_nothing(two_lanes, seed, size):
    seen, punctual = two_lanes
    rng, batches = random.Random(seed), []
    for maps in (False, True):
        shuffled = rng.sample(seen, len(seen))
        batches += [(shuffled[at : at + size], maps) for at in range(0, len(seen), size)]
    assert (len(punctual[0]), outcome_of(rng.sample(batches, len(batches)))) == (4, punctual)


def test_a_frame_from_high_up_in_the_far_north_takes_little_memory(ground):
    tracemalloc.start()
    ground.fly(observation(frame, 100, pose=Pose(80, 10, 1700, 0)) for frame in range(2))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak_bytes < 100e6, ground.incidents[0].seen.area_m2) == (True, pytest.approx((758 / 4.1) ** 2, rel=0.05))
    assert "1 incident to report" in report(ground)


def test_a_wild_fix_is_left_out_of_the_geotiff_and_the_report(ground):
    seen = list(observations(lanes(1, 20), [Slick(0, 10, 20)]))
    seen[7] = moved(seen[7], lat=0.001, lon=0.001)
    ground.fly(seen, every_s=5)
    labels, tags = geotiff(ground)
    assert (max(labels.shape) <= 768, (labels == 2).sum() * 0.04) == (True, pytest.approx(20, rel=0.05))
    assert ("wild fixes" in tags["LEFT_OUT"], "From 51°18.0" in report(ground)) == (True, True)


def test_a_slick_on_the_antimeridian_is_one(ground):
    path = [(east_m, 0, east_m / 5 + 6) for east_m in np.arange(-30, 30, 2.5).tolist()]
    seen = observations(path, [Slick(0, 0, 60)])
    ground.fly(moved(each, lon=(each.summary.pose.lon - 4.3) % 360 - 180) for each in seen)
    (incident,) = ground.incidents
    assert (ground.alerts, incident.seen.whole, incident.seen.area_m2) == (1, True, pytest.approx(60, rel=0.03))
    assert (geotiff(ground)[0] == 2).sum() * 0.04 == pytest.approx(60, rel=0.03)
    (feature,) = json.loads(exported(ground.records, ground.records.flights.numbered(None), ".geojson"))["features"]
    west, east = sorted(part.bounds for part in shapely.geometry.shape(feature["geometry"]).geoms)
    assert (west[0], east[2], areas_m2(ground)["oil"]) == (-180, 180, pytest.approx(60, rel=0.03))


@settings(max_examples=20)
@given(
    st.integers(0, 2**31), st.sampled_from([3, 8, 30, 200]), st.sampled_from([(410, 410), (20, 300)]), st.floats(2, 300)
)
def test_any_maps_give_valid_outlines_no_larger_than_the_water_flown(seed, grain, shape, height_m):
    rng = np.random.default_rng(seed)
    with TemporaryDirectory() as folder, closing(Ground(Path(folder))) as ground:
        for frame in range(3):
            squares = rng.choice(5, (grain, grain), p=rng.dirichlet(np.ones(5))).astype(np.uint8)
            class_map = ClassMap(cv2.resize(squares, shape[::-1], interpolation=0), NAMES, RUN.oil, np.ones(shape, "f"))
            pose = Pose(*lat_lon(*rng.normal(0, height_m / 10, 2)), height_m, *rng.uniform(-15, 15, 3).tolist())
            ground.store([observe(Stamp(frame, 5.0 * frame, None, pose), class_map)], maps=bool(frame))
        ground.work()
        assert not ground.records.damage.found
        for seen in (incident.seen for incident in ground.incidents if incident.seen.outline):
            assert seen.shape.is_valid
            assert seen.shape.area > 0 and seen.area_m2 < height_m**2
