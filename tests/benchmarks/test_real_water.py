"""The benchmark on measured water: its frames say what they claim, and its scores follow their definitions."""

import numpy as np
import pytest

from benchmarks import real_scenes
from benchmarks.water_camera import Bands, Camera, Light
from benchmarks.water_frames import CLEAN_KINDS, KINDS, OILED_KINDS, frames, make_frame
from benchmarks.water_peers import best_threshold, flagging_range
from benchmarks.water_scores import breakdown, headline, is_flagged, score_frame
from benchmarks.water_sources import SPLITS
from slickwatch.core import ClassMap, read_cube
from slickwatch.core.class_map import Thickness, map_names

FEW_BANDS = Bands(450, 830, 30)


@pytest.fixture(scope="module")
def camera(public_data):
    return Camera(FEW_BANDS)


def test_no_file_is_in_two_splits():
    files = [file for split in SPLITS.values() for file in split]
    assert len(files) == len(set(files))


def test_only_oiled_frames_hold_a_slick_and_it_is_about_3_m_across(camera):
    for frame in frames(camera, "validation", 2):
        area_m2 = frame.is_oil.sum() * 0.065**2
        assert 3.5 < area_m2 < 12 if frame.kind in OILED_KINDS else area_m2 == 0
        assert (frame.is_water | frame.is_oil).all() == (frame.kind != "debris")


def test_the_light_scales_the_same_scene(camera):
    usual = camera.reflectance(make_frame(camera, "validation", "plumes", 0).cube).mean(axis=(0, 1))
    changed = Camera(FEW_BANDS, Light(2, tilt=1))
    brighter = changed.reflectance(make_frame(changed, "validation", "plumes", 0).cube).mean(axis=(0, 1))
    assert brighter / usual == pytest.approx(2 * camera.wavelengths_nm / 600, rel=0.02)


def test_a_false_alarm_is_a_square_metre_and_a_find_is_half_the_slick():
    def first(count):
        return np.arange(10_000) < count

    assert [is_flagged(first(pixels), first(0)) for pixels in (236, 237)] == [False, True]
    assert [is_flagged(first(pixels), first(1000)) for pixels in (500, 501, 1899, 1900)] == [False, True, True, False]


def test_the_truth_scores_perfectly(camera):
    def truth(frame):
        labels = np.where(frame.is_oil, 2, 1).astype(np.uint8)
        thickness = np.where(frame.thickness_um >= 50, Thickness.THICK, Thickness.THIN) * frame.is_oil
        probability = frame.is_oil.astype(np.float32)
        return ClassMap(labels, map_names(("water", "oil")), ("oil",), probability, None, probability, thickness)

    scores = [score_frame(frame, truth(frame)) for frame in frames(camera, "validation", 1, KINDS)]
    assert headline(scores) == ["0.0%"] * 2 + ["100.0%"] * 4
    assert [score.kind for score in scores if not score.flagged] == list(CLEAN_KINDS)
    tables = "\n".join(breakdown(scores))
    assert "expected calibration error 0.0000" in tables
    assert "| 100.0% | 0.0% | 0.0% |" in tables.split("True thickness")[1]


@pytest.mark.parametrize("slick_pixels", [0, 1500])
def test_a_peer_is_tuned_by_the_rule_that_it_is_scored_by(slick_pixels):
    is_oil = np.arange(10_000) < slick_pixels
    score = np.random.default_rng(0).standard_normal(10_000) + 3 * is_oil
    low, high = flagging_range(score, is_oil)
    for threshold in np.arange(-1, 5, 0.35):
        assert is_flagged(score > threshold, is_oil) == (low < threshold < high)


def test_a_peers_threshold_keeps_within_its_false_alarms():
    ranges = np.array([[-np.inf, 1], [-np.inf, 5], [0, 3], [0, 3], [0, 3], [0, 7]])
    oiled = np.isfinite(ranges[:, 0])
    assert best_threshold(ranges, oiled, most_false=1) == (2, 0.5)
    assert best_threshold(ranges, oiled, most_false=0) == (6, 0.25)


def test_open_water_is_the_river_and_not_the_bridge(public_data):
    cube = read_cube(public_data / "real_scenes/pavia_river.hdr")
    water = real_scenes.open_water(cube)
    assert water[50:, 60:].all()
    assert not water[50, 18:28].any()
    labels = np.where(water, 1, 2).astype(np.uint8)
    stand_in = ClassMap(labels, map_names(("water", "oil")), ("oil",), np.ones(water.shape, np.float32))
    assert real_scenes.shares(cube, stand_in) == pytest.approx((1, 1 - water.mean()))
