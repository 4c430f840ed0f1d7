"""The background and the light, carried from frame to frame."""

from dataclasses import replace

import numpy as np
import pytest

from slickwatch.core.class_map import Reason
from slickwatch.models import Classifier, Flight
from slickwatch.models.flight import light_level
from slickwatch.simulation.constants import WAVELENGTHS_NM as NM
from tests.models.scenes import DISC, EVERYWHERE, frame, pose, slick_between


@pytest.fixture(scope="module")
def demo():
    with Classifier("demo") as classifier:
        yield classifier


def flown(classifier, frames, placed=True):
    flight = Flight(classifier)
    return [flight.classify(cube, pose(number) if placed else None) for number, cube in enumerate(frames)]


@pytest.mark.parametrize("placed", [True, False])
@pytest.mark.parametrize("final", [0.3, 2, 3, 0.5 * (NM / 600) ** -0.5])
def test_the_light_is_followed_in_level_and_colour(demo, final, placed):
    maps = flown(demo, (frame(light=final ** min(n / 8, 1), seed=n) for n in range(10)), placed)
    assert min((class_map.labels == 1).mean() for class_map in maps) > 0.99
    in_groups = np.broadcast_to(final, NM.shape)[[8, 60, 128]]
    assert np.array(maps[-1].background.light)[[0, 7, 15]] == pytest.approx(in_groups, rel=0.1)
    assert np.median(maps[-1].colour, axis=(0, 1)) == pytest.approx(np.median(maps[0].colour, axis=(0, 1)), rel=0.1)


@pytest.mark.parametrize("placed", [True, False])
def test_a_film_wider_than_the_frame_stays_oil_under_a_cloud_and_the_water_after_it_is_clean(demo, placed):
    slicks = [slick_between(number, 2, 50) for number in range(76)]
    lights = np.interp(range(76), (30, 38), (1, 2 / 3))
    maps = flown(demo, (frame(oil, light=lights[n], seed=n) for n, oil in enumerate(slicks)), placed)
    filled = [class_map.is_oil.mean() for class_map, oil in zip(maps, slicks) if oil.all()]
    assert len(filled) > 20
    assert min(filled) > 0.95
    assert (maps[-1].labels == 1).mean() > 0.99


def test_flying_into_other_water_is_no_change_of_light(demo):
    def plume(number):
        share = np.clip((6 * number - np.arange(128)) / 200, 0, 1)[:, None]
        return frame(plume=2 * share, seed=number)

    last = flown(demo, map(plume, range(0, 60)))[-1]
    assert light_level(last.background) == pytest.approx(1, abs=0.15)
    assert (last.labels == 1).mean() > 0.99


@pytest.mark.parametrize("extreme", [0.15, 6])
def test_beyond_its_range_nothing_is_observed_until_the_light_returns(demo, extreme):
    lights = [1, 1, extreme**0.5, extreme, extreme, extreme**0.5, 1]
    maps = flown(demo, (frame(DISC, site="Newport", light=light, seed=n) for n, light in enumerate(lights)), False)
    assert [class_map.background.trusted for class_map in maps] == [True, True, True, False, False, True, True]
    assert not maps[3].labels.any()
    assert np.isnan(maps[3].oil_probability).all()
    assert (maps[3].reasons == Reason.LIGHT_CHANGED).all()
    assert maps[-1].is_oil[DISC].mean() > 0.8


def test_a_blank_frame_does_not_lose_the_slick(demo):
    frames = [frame(slick_between(number, 1, 99), seed=number) for number in range(30)]
    frames[27] = replace(frames[27], data=frames[27].data * np.nan)
    assert flown(demo, frames)[-1].is_oil.mean() > 0.95


def test_a_frames_background_alone_gives_its_map(demo):
    frames = [frame(slick_between(number, 1, 99), light=0.97**number, seed=number) for number in range(8)]
    for cube, class_map in zip(frames, flown(demo, frames)):
        assert np.array_equal(demo.classify(cube, class_map.background).oil_probability, class_map.oil_probability)


def flat(level):
    return replace(frame(), data=np.full_like(frame().data, level))


@pytest.mark.parametrize("placed", [True, False])
def test_an_edge_that_passes_in_a_gap_is_not_taken_for_light(demo, placed):
    gap = [flat(np.nan)] * 24
    clean, film = ([frame(*oil, seed=n) for n in range(3)] for oil in ((), (EVERYWHERE,)))
    maps = flown(demo, [*clean, *gap, *film, *gap, *clean], placed)
    assert (maps[29].labels == 1).mean() < 0.05
    assert (maps[-1].labels == 1).mean() > 0.99


def test_the_panel_and_the_quay_before_take_off_are_no_change_of_light(demo):
    last = flown(demo, [flat(0.95), flat(0.22), flat(0.1), frame(), frame(seed=1)], False)[-1]
    assert light_level(last.background) == pytest.approx(1, abs=0.05)
    assert (last.labels == 1).mean() > 0.99


def test_light_that_returns_during_a_gap_is_trusted_again(demo):
    dimming = [frame(site="Newport", light=light, seed=n) for n, light in enumerate((1, 0.5, 0.2))]
    maps = flown(demo, [*dimming, flat(np.nan), frame(site="Bilbao")], False)
    assert [class_map.background.trusted for class_map in maps[2::2]] == [False, True]


def test_a_slick_outlasts_the_loss_of_an_outer_band(demo):
    frames = [frame(slick_between(number, 1, 99), seed=number) for number in range(26)]
    assert flown(demo, [*frames[:-1], replace(frames[-1], bad_bands=tuple(range(12)))])[-1].is_oil.mean() > 0.95
