import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slickwatch.calibration.bands import resampling_matrix
from slickwatch.calibration.projector import Projectors
from slickwatch.calibration.radiometry import Radiometry
from slickwatch.calibration.stem import Stem
from slickwatch.core import Cube, SlickwatchError
from tests import reference


def stem_on(wavelengths, keeps_bands=False):
    rng, count = np.random.default_rng(1), len(wavelengths)
    basis = np.linalg.qr(rng.normal(size=(count + 16, 16)))[0][:count]
    fill = rng.random(count if keeps_bands else 16)
    return Stem(
        count,
        np.arange(count),
        np.asarray(wavelengths),
        rng.uniform(1, 9, count),
        basis,
        -1e9,
        keeps_bands,
        fill,
    )


def projected(stem, cube, radiometry, rows=None, columns=None):
    projector = Projectors(stem, 1).for_cube(cube, radiometry)
    return projector.project(cube, rows or range(cube.rows), columns or range(cube.columns))


@given(
    st.integers(2, 9), st.integers(2, 30), st.integers(5, 70), st.booleans(),
    st.sampled_from(["same", "subset", "between"]),
    st.sampled_from([(0, 1, 2), (0, 2, 1), (2, 0, 1), (2, 1, 0)]),
    st.sampled_from(["<u2", ">u2", "<i4", "<f4", "<f8"]),
)  # fmt: skip
def test_the_kernel_is_the_plain_formula(rows, columns, bands, keeps_bands, model_bands, order, dtype):
    rng, nm = np.random.default_rng(bands), 400.0 + 5 * np.arange(bands)
    raw, white, dark = (
        rng.integers(*limits, (rows, columns, bands), np.uint16) for limits in ((0, 4000), (3000, 4000), (90, 99))
    )
    stored = raw.transpose(order).astype(dtype, order="C").transpose(np.argsort(order))
    spectra = reference.reflectance(raw, white, dark)[1:, 1:]
    wanted, spectra = {
        "same": (nm, spectra),
        "subset": (nm[1:-1], spectra[..., 1:-1]),
        "between": (nm[:-1] + 2.5, (spectra[..., 1:] + spectra[..., :-1]) / 2),
    }[model_bands]
    stem = stem_on(wanted, keeps_bands)
    seen = projected(stem, Cube(stored, nm), Radiometry.of(Cube(white), Cube(dark)), range(1, rows), range(1, columns))
    components = spectra * stem.weights @ stem.basis
    energy = ((spectra * stem.weights) ** 2).sum(axis=2)
    np.testing.assert_allclose(seen.features, spectra if keeps_bands else components, atol=1e-4)
    np.testing.assert_allclose(seen.energy, energy, rtol=1e-5)
    np.testing.assert_allclose(seen.residual, energy - (components**2).sum(axis=2), atol=1e-2)
    np.testing.assert_allclose(seen.colour, spectra[..., stem.colour_bands()], atol=1e-5)


@pytest.mark.parametrize("shift_nm", [0, 1])
def test_a_pixel_is_judged_only_on_the_bands_that_the_model_uses(shift_nm):
    nm = 400.0 + 5 * np.arange(30)
    values = np.full((1, 9, 30), 0.2, np.float32)
    values[0, :, 29] = np.nan
    values[0, 1, 10], values[0, 3, 11], values[0, 5, 12], values[0, 7] = np.nan, np.inf, -9999, 0
    stem = stem_on(nm[2:-3] + shift_nm)
    seen = projected(stem, Cube(values, nm, no_data=-9999), Radiometry())
    assert np.flatnonzero(np.isnan(seen.energy)).tolist() == [1, 3, 5, 7]
    assert np.allclose(seen.features[0, 1::2], stem.fill)
    assert np.isfinite(seen.features).all()


@given(st.floats(0.5, 20), st.floats(0, 1), st.booleans())
def test_resampling_keeps_a_sloping_spectrum(step, phase, descending):
    have, wanted = (
        np.arange(370 + phase * step, 950, step)[:: -1 if descending else 1],
        np.arange(400.0, 900, 4),
    )
    matrix = resampling_matrix("cube", have, (), wanted)
    assert matrix.sum(axis=0) == pytest.approx(1)
    assert have @ matrix == pytest.approx(wanted, abs=0.21)


def test_a_finer_sensors_bands_are_averaged_and_bad_bands_bridged():
    matrix = resampling_matrix("cube", np.arange(390.0, 500), (20,), np.arange(400.0, 480, 10))
    assert matrix.max() < 0.2
    assert not matrix[20].any()


@pytest.mark.parametrize(
    ("have", "cause"),
    [
        (np.arange(450.0, 851, 8), "cover 450 to 850 nm, but the model needs 400 to 896"),
        (np.array([390.0, 560, 910]), "between 390 and 560"),
    ],
)
def test_a_cube_that_does_not_cover_the_model_is_refused(have, cause):
    with pytest.raises(SlickwatchError, match=cause):
        resampling_matrix("cube", have, (), np.arange(400.0, 900, 4))
