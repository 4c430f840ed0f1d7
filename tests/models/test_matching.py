import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import spectral
from scipy.stats import entropy

from slickwatch.calibration.satellite.sensors import hyperion_wavelengths_nm
from slickwatch.core import Cube, SlickwatchError, read_cube
from slickwatch.core.envi import write_envi
from slickwatch.core.label_files import read_labels
from slickwatch.core.spectral_library import Spectrum, read_library
from slickwatch.models.matching import match, nearest_in
from tests.processes import run_json

NM = np.linspace(400, 2400, 41)
SPECTRA = np.random.default_rng(0).uniform(0.1, 0.7, (5, 41))
TABLE = "Wavelength (nm),Red clay,Red clay 2,Sand\n400,0.1,0.2,0.3\n500,0.4,,0.5\n600,0.6,0.7,0.8\n"


def test_angles_are_spectral_pythons_and_divergence_is_its_definition():
    data = (SPECTRA[:, None] + np.random.default_rng(1).uniform(0, [[1e-4], [0.01], [0.5]], (5, 3, 41))).astype(
        np.float32
    )
    nearest, angles = nearest_in(Cube(data), SPECTRA, np.arange(41), "sam")
    expected = spectral.spectral_angles(data.astype(float), SPECTRA)
    assert np.array_equal(nearest, expected.argmin(axis=2))
    assert angles == pytest.approx(expected.min(axis=2), abs=1e-6)
    pixels, members = np.broadcast_arrays(data[:, :, None].astype(float), SPECTRA)
    expected = entropy(pixels, members, axis=3) + entropy(members, pixels, axis=3)
    assert nearest_in(Cube(data), SPECTRA, np.arange(41), "sid")[1] == pytest.approx(expected.min(axis=2), abs=1e-6)


@pytest.mark.parametrize("method", ["sid", "sam"])
def test_what_is_near_nothing_is_unknown_and_what_is_missing_is_unseen(method):
    slopes = {"up": NM / 3000, "down": 1 - NM / 3000}
    data = np.array([[0.5 * slopes["down"], slopes["up"], SPECTRA[0], 0 * NM, np.nan * NM, 0 * NM - 9]], np.float32)
    found = match(
        Cube(data, NM, no_data=-9), [Spectrum(name, "", NM, values) for name, values in slopes.items()], method
    )
    assert [found.names[label] for label in found.labels[0]] == ["down", "up", "unknown", "unseen", "unseen", "unseen"]
    with pytest.raises(SlickwatchError, match="--scale"):
        match(Cube(np.ones((2, 2, 41), np.uint16), NM), [], method)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace("00,", ",")
        .replace("\n4", "\n0.4")
        .replace("\n5", "\n0.5")
        .replace("\n6", "\n0.6")
        .replace("nm", "µm"),
    ],
)
def test_a_csv_library_as_it_is_saved(tmp_path, text):
    (tmp_path / "library.csv").write_bytes(text.encode())
    library = read_library(tmp_path / "library.csv")
    assert [spectrum.material for spectrum in library] == ["Red clay", "Red clay", "Sand"]
    assert (library[1].wavelengths_nm.tolist(), library[1].values.tolist()) == (pytest.approx([400, 600]), [0.2, 0.7])


def test_a_thousands_separator_is_not_read_as_a_decimal_mark(tmp_path):
    (tmp_path / "library.csv").write_text('wavelength_nm,clay\n950,0.2\n"1,050",0.3\n')
    with pytest.raises(SlickwatchError, match="thousands separators"):
        read_library(tmp_path / "library.csv")


def test_usgs_folders_and_envi_libraries(public_data, tmp_path):
    minerals = read_library(public_data / "usgs/ChapterM_Minerals")
    assert {"Illite", "Kaolinite", "Montmorillonite"} <= {spectrum.material for spectrum in minerals}
    text = next(s for s in minerals if s.title.startswith("Kaolinite CM9") and "BECK" in s.title)
    envi = next(
        s for s in read_library(public_data / "usgs_envi_library/s06av95a_envi.sli") if "Kaolinite CM9" in s.title
    )
    assert envi.in_bands(NM[1:], np.full(40, 60)) == pytest.approx(text.in_bands(NM[1:], np.full(40, 60)), abs=0.02)
    (tmp_path / "my clay").mkdir()
    shutil.copy(next(public_data.glob("usgs/*/*Kaolinite_CM9_BECK*")), tmp_path / "my clay")
    with pytest.raises(SlickwatchError, match="no wavelength file"):
        read_library(tmp_path)
    shutil.copy(next(public_data.glob("usgs/*Wavelengths_BECK*")), tmp_path)
    assert [spectrum.material for spectrum in read_library(tmp_path)] == ["my clay"]


def test_match_and_components_run_on_the_real_hyperion_scene(public_data):
    scene = public_data / "hyperion/paris_data_hs_ms.mat"
    bands = scipy.io.loadmat(scene)["non_del_bands"][0].astype(int)
    write_envi(Path("paris.hdr"), Cube(read_cube(f"{scene}:HSim").data, hyperion_wavelengths_nm(bands)))
    library = public_data / "usgs_envi_library/s06av95a_envi.hdr"
    run_json("match", "paris.hdr", "--library", library, "--method", "sam", "--threshold", 0.3, "-o", "map.tif")
    labels, names = read_labels(Path("map.tif"))
    assert len(names) > 256
    assert len(np.unique(labels)) > 3
    shares = run_json("features", f"{scene}:HSim", "--components", "1-3", "-o", "pcs.tif")["variance_shares"]
    variances = read_cube("pcs.tif").data.var(axis=(0, 1))
    assert sum(shares) > 0.9
    assert variances / variances.sum() == pytest.approx(np.divide(shares, sum(shares)), rel=0.1)
