"""Water, sky, light and slicks through a flight."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from pyproj import Geod

from slickwatch.core.pose import ULTRIS_FIELD_OF_VIEW_DEG, image_to_water
from slickwatch.simulation import measured, oils
from slickwatch.simulation.canvas import SHAPE
from slickwatch.simulation.constants import WAVELENGTHS_NM as NM
from slickwatch.simulation.layout import OPENING_ID, cell_contents
from slickwatch.simulation.sensor import DARK_COUNTS, Sensor
from slickwatch.simulation.weather import Weather, steady_light
from slickwatch.simulation.world import World

GREEN = 50
DAYS = [Weather.draw(seed) for seed in range(600)]


def offset_m(start, end):
    """East and north from one thing with a latitude and longitude to another."""
    bearing, _, distance = Geod(ellps="WGS84").inv(start.lon, start.lat, end.lon, end.lat)
    return distance * np.array([math.sin(math.radians(bearing)), math.cos(math.radians(bearing))])


def seen_slick(truth, slick_id):
    """Its centroid from the point under the aircraft, and its area, from the frame's pixels alone."""
    homography = image_to_water(truth.pose, SHAPE, ULTRIS_FIELD_OF_VIEW_DEG)
    pixels = np.argwhere(truth.slick_ids == slick_id)[:, ::-1].astype(float)
    centre = pixels.mean(axis=0)
    corner, *others = cv2.perspectiveTransform(np.array([centre + np.eye(3, 2, -1)]), homography)[0]
    return corner, len(pixels) * abs(np.linalg.det(np.array(others) - corner))


class OnlyTheOpeningSlick(World):
    def __init__(self, seed, weather, **changes):
        super().__init__("harbour", seed, weather)
        self._opening = [replace(self._opening[0], **changes)]

    def _cells_near(self, east_m, north_m):
        return iter(())


def test_most_days_have_a_measured_water_under_its_own_sky_and_the_rest_reach_muddy_water():
    sites = [
        site
        for day in DAYS
        for site, water in measured.WATERS.items()
        if np.array_equal(day.waters[0], water) and np.array_equal(day.light.zenith, measured.SKIES[site])
    ]
    assert 0.6 < len(sites) / len(DAYS) < 0.8
    assert set(sites) == set(measured.WATERS)
    assert max(day.waters[0, 90] for day in DAYS) > 3 * max(water[90] for water in measured.WATERS.values())


def test_the_water_and_sky_can_be_chosen():
    water, sky = measured.WATERS["Solent"], measured.SKIES["Bilbao"]
    view = World("clean", 2, Weather.draw(2, water, sky)).frame(0).view
    assert np.array_equal(view.light.zenith, sky)
    assert np.array_equal(view.waters[view.water.min()], water)
    assert (view.waters >= water).all()


def test_slicks_include_port_oils_measured_emulsions_and_broken_oil_and_each_has_its_own_id():
    slicks = [slick for cell in np.ndindex(30, 30) for slick in cell_contents(0, cell[0] - 15, cell[1] - 15, True)[0]]
    red_dye = measured.PORT_OIL_ABSORPTION_PER_M["hydraulic"]
    assert any(np.ptp(s.oil.absorption_per_m / red_dye) < 1e-9 for s in slicks if s.name == "gasoil")
    assert 0.05 < np.mean([isinstance(slick.oil, oils.MeasuredEmulsion) for slick in slicks]) < 0.2
    assert 0.15 < np.mean([slick.broken for slick in slicks]) < 0.4
    assert len({slick.id for slick in slicks} - {0, OPENING_ID}) == len(slicks)


def test_cloud_reflections_stay_with_the_camera_and_have_soft_edges():
    """A frame holds only a few clouds, so several days are pooled."""
    worlds = [World("clean", seed, replace(DAYS[seed], cloudiness=0.6, wind_m_s=2)) for seed in range(6)]
    clouds = np.array([[world.at(time_s).view.cloud for world in worlds] for time_s in (5, 7)])
    first, later = (np.array([cv2.blur(cloud, (21, 21)) - cloud.mean() for cloud in moment]) for moment in clouds)
    flown_rows = 154  # 10 m
    with_the_camera = np.corrcoef(first.ravel(), later.ravel())[0, 1]
    with_the_water = np.corrcoef(first[:, :-flown_rows].ravel(), later[:, flown_rows:].ravel())[0, 1]
    assert with_the_camera > 0.85
    assert with_the_water < 0.3
    assert np.mean((clouds > 0.1 * clouds.max()) & (clouds < 0.9 * clouds.max())) > 0.25


def test_about_two_days_in_three_show_cloud_reflections():
    contrasts = [np.ptp(np.percentile(World("clean", seed).frame(0).view.cloud, [5, 95])) for seed in range(20)]
    assert 0.45 < np.mean(np.array(contrasts) > 0.2) < 0.85


@pytest.mark.parametrize("broken", [False, True])
def test_a_slick_drifts_downwind_and_is_where_the_world_says(broken):
    weather = replace(Weather.draw(3), drift_m_s=0.3, downwind_rad=math.pi / 2)
    world, places = OnlyTheOpeningSlick(3, weather, broken=broken), []
    for time_s in (2, 3.2):
        truth = world.at(time_s)
        centroid_m, area_m2 = seen_slick(truth, OPENING_ID)
        places.append(world.locate(truth.slicks[OPENING_ID], time_s))
        assert offset_m(truth.pose, places[-1]) == pytest.approx(centroid_m, abs=0.05)
        assert places[-1].area_m2 == pytest.approx(area_m2, rel=0.02)
    assert offset_m(*places) == pytest.approx([0.36, 0], abs=0.001)
    assert 0.2 < max(day.drift_m_s for day in DAYS) <= 0.3


def test_slicks_are_still_drawn_when_they_have_drifted_far_from_their_cells():
    world = World("harbour", 0, replace(Weather.draw(0), drift_m_s=0.3))
    truths = {time_s: world.at(time_s) for time_s in range(1000, 1060, 5)}
    distances_m = [
        np.hypot(*offset_m(truth.pose, world.locate(slick, time_s)))
        for time_s, truth in truths.items()
        for slick in truth.slicks.values()
    ]
    assert len(distances_m) >= 3
    assert max(distances_m) < 32
    for truth in truths.values():
        assert np.array_equal(truth.slick_ids > 0, truth.thickness_um > 0)
        assert set(np.unique(truth.slick_ids)) - {0} == set(truth.slicks)


def test_broken_oil_lies_in_windrows_along_the_wind():
    def oil(broken, degrees_off_track):
        downwind_rad = math.radians(World("harbour", 3).frame(0).pose.yaw_deg + degrees_off_track)
        weather = replace(Weather.draw(3), drift_m_s=0, downwind_rad=downwind_rad)
        return OnlyTheOpeningSlick(3, weather, broken=broken).at(2.6).slick_ids > 0

    whole, along, across = oil(False, 0), oil(True, 0), oil(True, 90)
    assert 0.2 < along.sum() / whole.sum() < 0.65
    assert cv2.connectedComponents(along.astype(np.uint8))[0] > 5
    assert np.diff(along, axis=1).sum() > 2 * np.diff(along, axis=0).sum()
    assert np.diff(across, axis=0).sum() > 2 * np.diff(across, axis=1).sum()


def test_passing_clouds_take_up_to_two_thirds_of_the_light_within_seconds_and_leave_it_bluer():
    changing = [day for day in DAYS if day.illumination is not steady_light]
    assert 0.2 < len(changing) / len(DAYS) < 0.4
    light = np.array([changing[0].illumination(time_s) for time_s in range(1200)])
    assert (light[:4] == 1).all()
    assert 1 / 3 <= light[:, GREEN].min() < 0.4
    assert (light[:-3, GREEN] - light[3:, GREEN]).max() > 0.5
    dimmest = light[light[:, GREEN].argmin()]
    assert dimmest[0] > dimmest[-1]


@pytest.mark.parametrize("light", [0.4, 2 * (NM / 550) ** 0.3])
def test_the_light_can_be_set_and_the_truth_gives_it(light):
    weather = replace(Weather.draw(2), cloud_shadow=0, illumination=lambda time_s: light if time_s > 1 else 1.0)
    changed, steady = (World("clean", 2, day).at(2) for day in (weather, replace(weather, illumination=steady_light)))
    signals = [Sensor(0, (60, 60)).expose(truth.view).mean(axis=(0, 1)) - DARK_COUNTS for truth in (changed, steady)]
    assert changed.light == pytest.approx(light)
    assert (signals[0] / signals[1])[:100] == pytest.approx(changed.light[:100], rel=0.03)


def test_the_true_light_includes_the_shadow_of_a_small_cloud():
    weather = replace(Weather.draw(2), illumination=steady_light, cloudiness=3, cloud_shadow=0.85)
    assert World("clean", 2, weather).at(2).light == pytest.approx(1 - 0.85 * weather.light.sun)


def test_tanks_stay_full_and_still_under_a_steady_light():
    seed = next(seed for seed, day in enumerate(DAYS) if np.min(day.illumination(100.25)) < 0.7)
    world = World("tanks", seed)
    truth = world.at(100.25)
    assert truth.light == pytest.approx(1)
    assert truth.slick_ids.all()
    assert not truth.view.cloud.any()
    assert world.weather.drifted_m(100) == (0, 0)


@pytest.mark.parametrize("seed", [0, 8])
def test_a_harbour_flight_opens_with_a_slick_that_comes_in_from_the_top_edge(seed):
    first, later = (World("harbour", seed).frame(number).slick_ids == OPENING_ID for number in (0, 5))
    assert first[0].any()
    assert not first[SHAPE[0] // 2 :].any()
    assert later.sum() > max(5000, first.sum())
