import re

import numpy as np
import pytest
import rasterio

from benchmarks import scenes
from slickwatch.calibration.satellite.sensors import ASTER_SUN, CLAY_BANDS, hyperion_wavelengths_nm
from slickwatch.core import read_cube
from tests.processes import refusal, run_json


def test_hyperions_wavelengths_follow_the_usgs_table(public_data):
    table = re.findall(r"(?m)^B(\d+)\t([\d.]+)", (public_data / "hyperion/Hyperion_Spectral_Coverage.tab").read_text())
    numbers, nm = np.array(table, float).T
    assert (len(CLAY_BANDS), len(nm)) == (105, 242)
    assert hyperion_wavelengths_nm(numbers) == pytest.approx(nm, abs=0.1)


def test_hyperion_by_band_or_stacked_is_near_the_truth_and_keeps_its_place(public_data, tmp_path):
    truth = scenes.hyperion_scene(public_data, tmp_path / "scene é", (150, 160))
    run_json("correct", tmp_path / "scene é", "--sensor", "hyperion", "-o", "a.tif")
    cube = read_cube("a.tif")
    assert scenes.correction_error(cube.data, truth).mean() < 0.15
    assert np.array_equal(np.isnan(cube.data), np.isnan(truth))
    assert (cube.georeference.transform[:3], cube.wavelengths_nm[0], cube.fwhm_nm[0]) == ((30, 0, 700_000), 426.82, 11)

    counts = read_cube(tmp_path / "scene é").data
    with (
        rasterio.open(next(tmp_path.glob("*/*B001*"))) as band,
        rasterio.open("stack.tif", "w", **band.profile | {"count": 242}) as stack,
    ):
        stack.write(counts.transpose(2, 0, 1))
    run_json("correct", "stack.tif", "--sensor", "hyperion", "--sun-elevation", scenes.SUN_DEG, "-o", "b.hdr")
    np.testing.assert_allclose(read_cube("b.hdr").data, cube.data, atol=1e-3)
    run_json("correct", "stack.tif", "--sensor", "hyperion", "--level", "radiance", "-o", "c.hdr")
    assert read_cube("c.hdr").data[20, 20, [0, -1]] == pytest.approx(counts[20, 20, [7, 223]] / [40, 80])
    assert "is an input" in refusal("correct", "stack.tif", "--sensor", "hyperion", "-o", "stack.tif")
    assert "a stacked ASTER scene has 9" in refusal("correct", "stack.tif", "--sensor", "aster", "-o", "d.tif")


def test_aster_comes_to_15_m_and_needs_its_gains_only_for_radiance(public_data, tmp_path):
    truth = scenes.aster_scene(public_data, tmp_path / "scene", (200, 200))
    run_json("correct", tmp_path / "scene", "--sensor", "aster", "-o", "a.hdr")
    assert scenes.correction_error(read_cube("a.hdr").data, truth).mean() < 0.15
    run_json("correct", next(tmp_path.glob("scene/*B04.tif")), "--sensor", "aster", "--level", "top", "-o", "top.tif")
    top, count = read_cube("top.tif"), float(read_cube(next(tmp_path.glob("scene/*B04.tif"))).data[10, 20, 0])
    expected = np.pi * (count - 1) * 0.290 / (ASTER_SUN[3] * np.sin(np.radians(scenes.SUN_DEG)))
    assert (top.georeference.transform[0], *top.data[20:22, 40:42, 3].ravel()) == pytest.approx(
        (15, *[expected] * 4), rel=2e-3
    )
    next(tmp_path.glob("scene/*.met")).unlink()
    assert run_json("correct", tmp_path / "scene", "--sensor", "aster", "-o", "b.hdr")["from"] == "the scene alone"
    assert "--gains" in refusal(
        "correct", tmp_path / "scene", "--sensor", "aster", "--level", "radiance", "-o", "c.hdr"
    )
