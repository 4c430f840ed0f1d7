import re

import h5py
import numpy as np
import pytest
import rasterio
import scipy.io
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from slickwatch.core import Cube, SlickwatchError, read_cube
from slickwatch.core.cube import Georeference
from slickwatch.core.cube_files import cubes_in
from slickwatch.core.envi import envi_files, parse_header, write_envi
from slickwatch.core.label_files import read_labels

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

VALUES = np.arange(4 * 5 * 3).reshape(4, 5, 3)
HEADER = """ENVI
samples = 5
lines = 4
bands = 3
data type = 12
interleave = bip
wavelength units = nm
wavelength = {450, 550, 650}
"""


def envi(folder, header=HEADER, data=None, suffix=".img"):
    (folder / "cube.hdr").write_bytes(header if isinstance(header, bytes) else header.encode())
    (folder / f"cube{suffix}").write_bytes(VALUES.astype("<u2").tobytes() if data is None else data)
    return folder / "cube.hdr"


def is_mapped(array):
    return array is not None and (isinstance(array, np.memmap) or is_mapped(getattr(array, "base", None)))


@given(
    st.sampled_from([("bip", (0, 1, 2)), ("bil", (0, 2, 1)), ("bsq", (2, 0, 1))]),
    st.sampled_from([(1, "u1"), (2, "i2"), (3, "i4"), (4, "f4"), (5, "f8"), (12, "u2"), (13, "u4"), (14, "i8")]),
    st.sampled_from([0, 1]),
    st.integers(0, 9),
)
def test_every_envi_layout_gives_the_same_mapped_cube(tmp_path, layout, kind, big_endian, offset):
    header = HEADER.replace("bip", layout[0]).replace("= 12", f"= {kind[0]}")
    header += f"byte order = {big_endian}\nheader offset = {offset}\n"
    data = bytes(offset) + VALUES.transpose(layout[1]).astype("<>"[big_endian] + kind[1]).tobytes()
    cube = read_cube(envi(tmp_path, header, data))
    assert np.array_equal(cube.data, VALUES)
    assert is_mapped(cube.data)


@pytest.mark.parametrize(
    "header",
    [
        HEADER.replace("\n", "\r\n"),
        HEADER.replace("\n", "\r"),
        b"\xef\xbb\xbf" + HEADER.encode(),
        HEADER.encode() + b"description = {caf\xe9 = 3}\n",
        HEADER.upper(),
        HEADER + "; bands = 9\nsensor type =\n",
        HEADER.replace("{450, 550, 650}", "{\n450\n,550,\n650,\n}"),
        HEADER.replace("= {450", "=\n{450"),
        HEADER.replace("= nm", "= Micrometers").replace("450, 550, 650", "0.45, 0.55, 0.65"),
        HEADER.replace("wavelength units = nm\n", "").replace("450, 550, 650", "0.45, 0.55, 0.65"),
        HEADER.replace("wavelength units = nm\n", ""),
    ],
)
def test_headers_as_they_are_saved(tmp_path, header):
    cube = read_cube(envi(tmp_path, header))
    assert np.array_equal(cube.data, VALUES)
    assert cube.wavelengths_nm == pytest.approx([450, 550, 650])


@pytest.mark.parametrize("suffix", ["", ".raw", ".DAT"])
def test_either_file_opens_the_cube(tmp_path, suffix):
    header = envi(tmp_path, suffix=suffix)
    for path in (header, tmp_path / f"cube{suffix}"):
        assert np.array_equal(read_cube(path).data, VALUES)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("lines = 4", "lines = 5", "holds 120 bytes but its header needs 150"),
        ("lines = 4", "lines = 99999999999", "pixels a side"),
        ("lines = 4", "lines = four", "'lines'"),
        ("interleave = bip", "", "'interleave'"),
        ("= 12", "= 6", "real numbers"),
        ("650}", "650", "closing brace"),
        (", 650", "", "3 bands but 2 wavelengths"),
        ("bands = 3", "bands = 3\nbands = 2", "'bands' twice"),
    ],
)
def test_bad_headers_are_refused_by_cause(tmp_path, old, new, cause):
    with pytest.raises(SlickwatchError, match=cause):
        read_cube(envi(tmp_path, HEADER.replace(old, new)))


@given(st.integers(0, len(HEADER)), st.integers(0, 12), st.text("{}=,;\n -.e0123456789nainf", max_size=8))
def test_a_damaged_header_gives_a_cube_or_one_line(tmp_path, at, cut, inserted):
    try:
        cube = read_cube(envi(tmp_path, HEADER[:at] + inserted + HEADER[at + cut :]))
    except SlickwatchError as error:
        assert "\n" not in str(error)
    else:
        assert 0 < cube.data.nbytes <= 120


@given(st.dictionaries(st.from_regex(r"[a-z]+( [a-z]+)?", fullmatch=True), st.from_regex(r"[\w.=]+", fullmatch=True)))
def test_header_fields_survive_parsing(fields):
    assert (
        parse_header("ENVI\n" + "".join(f"{key.upper()}  = {{ {value}\n}}\n" for key, value in fields.items()))
        == fields
    )


def test_scale_ignore_value_and_bad_bands(tmp_path):
    cube = read_cube(
        envi(tmp_path, HEADER + "reflectance scale factor = 1e4\ndata ignore value = 7\nbbl = {1, 0, 1}\n")
    )
    assert (cube.scale, cube.no_data, cube.bad_bands) == (10000, 7, (1,))


def test_written_envi_is_read_alike_by_gdal_and_keeps_its_place(tmp_path):
    place = Georeference(rasterio.CRS.from_epsg(32631).to_wkt(), (2, 0, 590000, 0, -2, 5680000))
    write_envi(tmp_path / "é out.hdr", Cube(VALUES.astype(">f4"), [450.5, 550, 650], georeference=place))
    with rasterio.open(tmp_path / "é out.img") as dataset:
        assert np.array_equal(dataset.read().transpose(1, 2, 0), VALUES)
        assert dataset.crs.to_epsg() == 32631
    cube = read_cube(tmp_path / "é out.hdr")
    assert cube.georeference.transform == pytest.approx(place.transform)
    assert cube.wavelengths_nm.tolist() == [450.5, 550, 650]


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("layout", ["contig", "separate", "pages"])
@pytest.mark.parametrize("shape", [(4, 6, 5), (5, 5, 5)])
def test_tiff_layouts(tmp_path, layout, compression, shape):
    values = np.arange(np.prod(shape), dtype=np.uint16).reshape(shape)
    stored = values if layout == "contig" else values.transpose(2, 0, 1)
    planes = {} if layout == "pages" else {"planarconfig": layout}
    tifffile.imwrite(tmp_path / "cube.tif", stored, photometric="minisblack", compression=compression, **planes)
    cube = read_cube(tmp_path / "cube.tif")
    assert np.array_equal(cube.data, values)
    assert is_mapped(cube.data) == (compression is None)


def test_npy_is_mapped_and_never_unpickled(tmp_path):
    np.save(tmp_path / "cube.npy", np.asfortranarray(VALUES))
    cube = read_cube(tmp_path / "cube.npy")
    assert np.array_equal(cube.data, VALUES)
    assert is_mapped(cube.data)
    np.save(tmp_path / "objects.npy", np.array([[[{}]]], object))
    with pytest.raises(SlickwatchError, match="array of numbers"):
        read_cube(tmp_path / "objects.npy")


def test_name_order_counts(tmp_path):
    for name in ("f10.npy", "f2.npy", "f1.hdr", "f1.img", "._f1.hdr", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in cubes_in(tmp_path)] == ["f1.hdr", "f2.npy", "f10.npy"]


def save_mat_7_3(path, **arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update({name: array.T for name, array in arrays.items()})


@pytest.mark.parametrize("save", [lambda path, **arrays: scipy.io.savemat(path, arrays), save_mat_7_3])
def test_both_kinds_of_matlab_file_have_the_same_orientation(tmp_path, save):
    save(tmp_path / "a.mat", cube=VALUES, labels=VALUES[:, :, 0], wavelengths=np.array([[0.45, 0.55, 0.65]]))
    cube = read_cube(tmp_path / "a.mat")
    assert (cube.data.tolist(), cube.wavelengths_nm) == (VALUES.tolist(), pytest.approx([450, 550, 650]))
    assert np.array_equal(read_labels(tmp_path / "a.mat")[0], VALUES[:, :, 0])
    save(tmp_path / "b.mat", first=VALUES, second=VALUES + 1)
    assert np.array_equal(read_cube(tmp_path / "b.mat:second").data, VALUES + 1)
    with pytest.raises(SlickwatchError, match=r"name one, as in b\.mat:first"):
        read_cube(tmp_path / "b.mat")
    (tmp_path / "c.mat").write_bytes((tmp_path / "b.mat").read_bytes()[:600])
    with pytest.raises(SlickwatchError, match="not a whole MATLAB"):
        read_cube(tmp_path / "c.mat:first")


def test_a_tiff_for_each_band(tmp_path):
    for band, name in enumerate(("scene_B2.tif", "scene_B9.TIF", "scene_B10.tif")):
        tifffile.imwrite(tmp_path / name, VALUES[:, :, band].astype(np.uint16))
    assert np.array_equal(read_cube(tmp_path).data, VALUES)


def test_a_palette_png_gives_its_indices(tmp_path):
    image = Image.fromarray(VALUES[:, :, 0].astype(np.uint8) % 4).convert("P")
    image.putpalette([0, 0, 0, 200, 0, 0, 0, 200, 0, 9, 9, 9])
    image.save(tmp_path / "labels.png", transparency=2)
    assert np.array_equal(read_labels(tmp_path / "labels.png")[0], VALUES[:, :, 0] % 4)


def test_every_shared_envi_header_gives_gdals_values_or_one_line(public_data):
    read = 0
    for header in (public_data / "envi").rglob("*.hdr"):
        try:
            cube = read_cube(header)
        except SlickwatchError as error:
            assert re.search("real numbers|its header needs|no data file|not a usable ENVI", str(error)), error
            continue
        with rasterio.open(envi_files(header)[1]) as dataset:
            read += np.testing.assert_array_equal(cube.data, dataset.read().transpose(1, 2, 0)) is None
    assert read >= 12
