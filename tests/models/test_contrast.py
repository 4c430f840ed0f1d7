"""The bundled model on single cubes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import measured as usgs
from benchmarks import real_scenes, real_water
from benchmarks.water_camera import Camera
from benchmarks.water_frames import CLEAN_KINDS
from slickwatch.calibration.band_groups import EDGES_NM, NO_GROUP, groups_of
from slickwatch.core import Cube, SlickwatchError
from slickwatch.core.class_map import Reason, Thickness
from slickwatch.models import Classifier
from slickwatch.simulation import measured
from slickwatch.simulation.constants import WAVELENGTHS_NM as NM
from tests.models.scenes import DISC, EMULSION, EVERYWHERE, FILM, SIDE, frame, in_bands


@pytest.fixture(scope="module")
def demo():
    with Classifier("demo") as classifier:
        yield classifier


def found(class_map, slick):
    """Over half of it, as in the benchmark, and hardly anything else."""
    return class_map.is_oil[slick].mean() > 0.5 and class_map.is_oil[~slick].mean() < 0.02


@pytest.mark.parametrize("site", measured.WATERS)
def test_a_clear_film_is_found_and_the_same_light_from_a_brighter_sky_is_water(demo, site):
    assert found(demo.classify(frame(DISC, site=site)), DISC)
    swell = 1 + 0.7 * np.exp(-((np.indices((SIDE, SIDE)) - 60) ** 2).sum(axis=0) / (2 * 28**2))
    for sky_factor in (1, 1.7, swell):
        class_map = demo.classify(frame(site=site, sky_factor=sky_factor))
        assert not class_map.is_oil.any()
        assert (class_map.labels == 1).mean() > 0.9


@pytest.mark.parametrize("light", [0.3, 3, (NM / 600) ** -0.6, 2 * (NM / 600) ** 0.6])
def test_a_single_cube_needs_no_correction_for_the_light(demo, light):
    assert found(demo.classify(frame(DISC, light=light)), DISC)
    assert (demo.classify(frame(light=light)).labels == 1).mean() > 0.99


@pytest.mark.parametrize("bands", [(450, 830, 30), (430, 834, 102), (400, 1000, 31), (350, 1002, 300)])
def test_any_vnir_camera_finds_oil(demo, bands):
    for layer in (FILM, EMULSION):
        assert found(demo.classify(in_bands(frame(DISC, layer), np.linspace(*bands))), DISC)


@pytest.mark.parametrize(
    ("wavelengths", "cause"),
    [
        (np.arange(480, 900, 4), "cover 480 to 896 nm, but the model needs 450 to 830 nm"),
        (np.arange(400, 801, 4), "cover 400 to 800 nm"),
        (np.array([450, 550, 650, 750, 830]), "no usable band between 481 and 513 nm"),
    ],
)
def test_a_camera_that_lacks_the_range_is_refused(demo, wavelengths, cause):
    with pytest.raises(SlickwatchError, match=cause):
        demo.classify(in_bands(frame(), wavelengths))


@given(st.floats(300, 450), st.floats(830, 1100), st.floats(1, 13), st.randoms())
def test_every_required_group_gets_bands_in_any_order(first, last, step, random):
    nm = [*np.arange(first, last, step), last]
    random.shuffle(nm)
    groups = groups_of("", np.array(nm), (), np.array(EDGES_NM))
    assert set(range(3, 15)) <= set(groups)
    assert all(EDGES_NM[g] <= at < EDGES_NM[g + 1] for at, g in zip(nm, groups) if g != NO_GROUP)


def test_a_cube_that_is_mostly_land_is_compared_with_its_water(demo):
    cube, water = frame(DISC), demo.classify(frame()).background.water
    land = np.interp(NM, [350, 500, 550, 680, 750, 1002], [0.02, 0.03, 0.08, 0.04, 0.4, 0.45]).astype(np.float32)
    class_map = demo.classify(replace(cube, data=np.concatenate([cube.data, np.tile(land, (2 * SIDE, SIDE, 1))])))
    assert class_map.background.water == pytest.approx(water, rel=0.05)
    assert class_map.is_oil[:SIDE][DISC].mean() > 0.7
    assert class_map.is_oil[SIDE:].mean() < 0.001


def test_a_clear_film_that_fills_a_cube_needs_clean_water_to_be_compared_with(demo):
    film, clean = frame(EVERYWHERE), demo.background_of(frame(seed=1))
    assert demo.classify(film, clean).is_oil.mean() > 0.95
    assert (demo.classify(frame(seed=2), clean).labels == 1).mean() > 0.95
    # Earlier cubes change nothing, so the stated limit holds: alone, it is water under a brighter sky.
    assert demo.classify(film).is_oil.mean() < 0.05
    with pytest.raises(SlickwatchError, match="lacks bands"):
        demo.classify(film, demo.background_of(in_bands(frame(), np.linspace(450, 830, 30))))
    with pytest.raises(SlickwatchError, match="no usable pixel"):
        demo.background_of(replace(film, data=film.data * np.nan))


def test_the_layers_agree_with_the_labels(demo):
    cube = frame(DISC, EMULSION)
    cube.data[:4, :9], cube.data[8:12, :9], cube.data[100:, 100:] = np.nan, 0, measured.WATERS["Solent"] + 0.2
    class_map, limits = demo.classify(cube), demo.model.manifest.thresholds
    oil, unseen = class_map.oil_probability, class_map.labels == 0
    assert (oil.dtype, oil.shape) == (np.float32, (SIDE, SIDE))
    assert np.array_equal(np.isnan(oil), unseen)
    assert oil[class_map.is_oil].min() >= limits.oil - 1e-6 > limits.doubt > oil[class_map.labels == 1].max()
    assert np.array_equal(class_map.thickness != Thickness.NO_OIL, class_map.is_oil)
    assert (class_map.thickness[DISC] == Thickness.THICK).mean() > 0.8
    assert np.array_equal(class_map.reasons != Reason.NONE, unseen | (class_map.labels == 6))
    assert class_map.reasons[[0, 8], 0].tolist() == [Reason.MISSING, Reason.TOO_DARK]
    assert not (demo.classify(frame(DISC)).thickness == Thickness.THICK).any()


def counts(reflectance):
    """At five times the white's exposure, so that a reflectance of 0.2 saturates."""
    return Cube(np.clip(reflectance * 20_000 + 95, 0, 4095).astype(np.uint16), NM, exposure_ms=10)


@pytest.fixture(scope="module")
def exposed_for_water():
    white, dark = (Cube(np.full((SIDE, SIDE, len(NM)), level, np.uint16), NM, exposure_ms=2) for level in (4094, 95))
    with Classifier("demo", white=white, dark=replace(dark, exposure_ms=10), white_dark=dark) as classifier:
        yield classifier


def test_a_saturated_patch_is_unknown_and_saturated_specks_are_unseen(exposed_for_water):
    cube = frame(DISC, EMULSION)
    cube.data[100::3, 100::3] = 1
    class_map = exposed_for_water.classify(counts(cube.data))
    assert (class_map.reasons[DISC] == Reason.BRIGHT_PATCH).mean() > 0.99
    assert (class_map.labels[DISC] == 6).mean() > 0.99
    assert not class_map.labels[100::3, 100::3].any()
    assert (class_map.reasons[100::3, 100::3] == Reason.CLIPPED).all()


def test_the_saturated_middle_of_a_slick_is_thick_oil_but_a_white_hull_in_it_is_not(exposed_for_water):
    slick = np.hypot(*(np.indices((SIDE, SIDE)) - 60)) < 38
    data = frame(slick, [0 * NM, measured.EMULSIONS[60, 50], FILM[2]]).data
    data[DISC] = measured.EMULSIONS[60, 8000]
    assert (exposed_for_water.classify(counts(data)).thickness[DISC] == Thickness.THICK).mean() > 0.99
    data[DISC] = 0.8
    assert not exposed_for_water.classify(counts(data)).is_oil[DISC].any()


def test_an_image_in_several_tiles_is_answered_as_in_one(demo, monkeypatch):
    cube = in_bands(frame(DISC), np.linspace(450, 830, 30))
    cube = replace(cube, data=np.tile(cube.data, (7, 1, 1))[:-9, :100])
    whole = demo.classify(cube)
    monkeypatch.setattr("slickwatch.models.tiles._WIDE_SIDE", 300)
    assert np.abs(demo.classify(cube).oil_probability - whole.oil_probability).max() < 1e-3


def test_measured_water_that_was_not_trained_on_is_quiet_and_its_slicks_are_found(public_data):
    scores = real_water.score_model("demo", Camera(), "validation", 40)
    clean, oiled = ([s.failed for s in scores if (s.kind in CLEAN_KINDS) == wanted] for wanted in (True, False))
    assert (len(clean), len(oiled)) == (200, 120)
    assert np.mean(clean) <= 0.04
    assert np.mean(oiled) <= 0.15


def test_real_images_show_water_and_little_oil(public_data):
    shares = {name: real_scenes.shares(cube, class_map) for name, cube, class_map in real_scenes.classified()}
    assert shares["jasper"] == (pytest.approx(1, abs=0.01), 0)
    # The aims are 90% and 1%. The model card says where this image misses them, and this keeps it from getting worse.
    water, oil = shares["pavia_river"]
    assert water > 0.88
    assert oil < 0.05


def test_uniform_frames_of_measured_emulsions_are_oil(public_data):
    called = [called for name, called in usgs.answers("demo", public_data / "usgs") if name.startswith("Oil")]
    assert len(called) == 19
    assert sum(answers["oil"] for answers in called) >= 81
    assert not any(answers["water"] for answers in called)
