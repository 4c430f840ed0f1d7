import numpy as np
import pytest

from slickwatch.calibration.radiometry import Radiometry
from slickwatch.calibration.reflectance import reflectance_rows
from slickwatch.core import Cube, SlickwatchError, read_cube
from tests import reference

NM = np.linspace(400, 900, 21)


def counts(low, high, name, rows=6, columns=11):
    values = np.random.default_rng(low).integers(low, high, (rows, columns, len(NM)), np.uint16)
    return Cube(values, NM, name)


@pytest.fixture
def capture():
    return counts(50, 3000, "raw"), counts(3000, 3500, "W"), counts(90, 110, "D")


def calibrated(raw, white=None, dark=None, **options):
    return reflectance_rows(raw, Radiometry.of(white, dark, **options).calibration_for(raw), 0, raw.rows)


def test_reflectance_is_the_plain_formula_and_does_not_wrap_below_dark(capture):
    raw, white, dark = capture
    raw.data[0, 0] = 0
    result = calibrated(raw, white, dark)
    assert result == pytest.approx(reference.reflectance(raw.data, white.data, dark.data), abs=1e-6)
    assert (result[0, 0] < 0).all()


def test_only_saturated_values_and_unusable_references_are_nan(capture):
    raw, white, dark = capture
    raw.data[1, 2, 3], white.data[2, 3, 4], white.data[3, 4, 5], white.data[4, 5, 6] = (
        4095,
        4095,
        dark.data[3, 4, 5] + 3,
        0,
    )
    assert np.argwhere(np.isnan(calibrated(raw, white, dark))).tolist() == [
        [1, 2, 3],
        [2, 3, 4],
        [3, 4, 5],
        [4, 5, 6],
    ]


def test_a_deeper_sensor_is_not_saturated_at_4095(capture):
    raw, _, dark = capture
    raw.data[0, 0, :2] = 4095, 16383
    assert np.isnan(calibrated(raw, counts(12000, 14000, "W"), dark)[0, 0, :2]).tolist() == [False, True]


def test_a_line_scanners_references_are_averaged(capture):
    raw, white, dark = capture[0], counts(3000, 3100, "W", rows=9), counts(90, 110, "D", rows=1)
    expected = reference.reflectance(raw.data, white.data.mean(axis=0), dark.data)
    assert calibrated(raw, white, dark) == pytest.approx(expected, abs=1e-6)


def test_references_that_cannot_serve_are_refused_by_name(capture):
    raw, white, dark = capture
    vignetted = Cube(
        (counts(3000, 3100, "", rows=9).data * np.hanning(11)[1:-1, None, None]).astype("u2") + 200, NM, "W"
    )
    for arguments, cause in [
        ((dark, white), "white reference D is darker than the dark W: they look swapped"),
        ((counts(91, 111, "W"), dark), "white reference W is no brighter than the dark D"),
        ((counts(3000, 3500, "W", columns=9), dark), "W is 6 x 9 x 21 but the dark D is 6 x 11 x 21"),
        (
            (counts(3000, 3500, "W", columns=9), counts(90, 99, "D", columns=9)),
            "W is 6 x 9 x 21 but raw is 6 x 11 x 21",
        ),
        ((vignetted, dark), "W is 9 x 11 x 21 but raw is 6 x 11 x 21"),
        ((Cube(white.data, NM + 5, "W"), dark), "different wavelengths"),
        ((white, None), "both a white and a dark"),
    ]:
        with pytest.raises(SlickwatchError, match=cause):
            calibrated(raw, *arguments)


def test_a_cube_that_is_already_reflectance_is_not_calibrated_again(capture):
    raw, white, dark = capture
    with pytest.raises(SlickwatchError, match="already holds reflectance"):
        calibrated(Cube(calibrated(raw, white, dark), NM), white, dark)


def test_counts_are_never_guessed_at(capture):
    raw = capture[0]
    for cube in (raw, Cube(raw.data.astype(np.float32))):
        with pytest.raises(SlickwatchError, match="--scale"):
            calibrated(cube)
    assert calibrated(raw, scale=1000) == pytest.approx(raw.data / 1000)
    assert calibrated(Cube(raw.data, scale=500), usual_scale=7) == pytest.approx(raw.data / 500)
    assert calibrated(Cube(raw.data / 4000), usual_scale=7) == pytest.approx(raw.data / 4000)


def test_the_real_capture_matches_the_plain_formula(public_data):
    raw, white, dark = (
        read_cube(public_data / "raw_white_dark" / f"{kind}CORE_XYZ.tif") for kind in ("", "WHITEREF_", "DARKREF_")
    )
    with pytest.raises(SlickwatchError, match="37 x 1312 x 8 but"):
        calibrated(raw, white, dark)
    # The capture's georeference says that it starts at column 88 of the sensor.
    white, dark = (cube.data[:, 88 : 88 + raw.columns] for cube in (white, dark))
    result = calibrated(raw, Cube(white), Cube(dark))
    clipped = np.broadcast_to((white >= 4095).any(axis=0), result.shape)
    assert np.array_equal(np.isnan(result), clipped)
    assert clipped.mean() == pytest.approx(0.1, abs=0.01)
    expected = reference.reflectance(raw.data, white.mean(axis=0), dark.mean(axis=0))
    assert np.abs(result - expected)[~clipped].max() < 1e-6
