"""`slickwatch classify`: its layers, its quick look, and folders of cubes."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio

from slickwatch.core import ClassMap, Cube, SlickwatchError, read_cube
from slickwatch.core.class_map import Reason, Thickness, map_names, palette
from slickwatch.core.cube import Georeference
from slickwatch.core.cube_files import write_cube
from slickwatch.core.label_files import read_labels
from slickwatch.core.map_files import MapFiles, files_in_folder
from slickwatch.core.map_layers import THICKNESS_COLOURS
from slickwatch.core.quicklook import write_quicklook
from slickwatch.models import Classifier
from slickwatch.models.batch import plan_outputs
from slickwatch.models.flight import Flight
from tests.processes import refusal, run, run_json

PLACE = Georeference(rasterio.CRS.from_epsg(32631).to_wkt(), (0.065, 0, 590000, 0, -0.065, 5680000))
MISSING = np.s_[:4, :6]


def save(path, values, wavelengths_nm):
    path.parent.mkdir(exist_ok=True)
    write_cube(path, Cube(values, wavelengths_nm, georeference=PLACE), [values.astype(np.float32)])


@pytest.fixture(scope="module")
def small_flight(flight, tmp_path_factory):
    """Every fifth pixel of the frames without and with the slick, with a corner missing."""
    folder = tmp_path_factory.mktemp("small")
    for source, name in {
        "white": "white",
        "dark": "dark",
        "cubes/frame_00000": "cubes/a",
        "cubes/frame_00005": "cubes/b",
    }.items():
        cube = read_cube(flight / f"{source}.hdr")
        values = cube.data[::5, ::5].astype(np.float32)
        if name.startswith("cubes"):
            values[MISSING] = np.nan
        save(folder / f"{name}.hdr", values, cube.wavelengths_nm)
    return folder


@pytest.fixture(scope="module")
def classifier(small_flight):
    white, dark = (read_cube(small_flight / f"{name}.hdr") for name in ("white", "dark"))
    with Classifier("demo", white=white, dark=dark) as opened:
        yield opened


def band(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


def test_the_layers_hold_the_classifiers_answer_and_lie_on_the_map(small_flight, classifier, tmp_path):
    cube, references = (
        small_flight / "cubes/b.hdr",
        ("--white", small_flight / "white.hdr", "--dark", small_flight / "dark.hdr"),
    )
    facts = run_json(
        "classify", cube, "--model", "demo", *references, "-o", tmp_path / "map.tif", "--layers", "--quicklook"
    )
    expected = classifier.classify(read_cube(cube))
    assert expected.is_oil.any()
    for layer in ("oil_probability", "thickness", "reasons"):
        assert facts["files"][layer] == str(tmp_path / f"map.{layer}.tif")
        with rasterio.open(facts["files"][layer]) as dataset:
            assert (dataset.crs.to_epsg(), tuple(dataset.transform)[:6]) == (32631, PLACE.transform)
            assert np.isnan(dataset.nodata) == (layer == "oil_probability")
            np.testing.assert_allclose(dataset.read(1), getattr(expected, layer), atol=1e-5)
    reasons, names = read_labels(tmp_path / "map.reasons.tif")
    assert {names[value] for value in reasons[MISSING].ravel()} == {"missing"}
    shares = facts["shares"]
    assert facts["reasons"]["missing"] == pytest.approx(np.mean(reasons == Reason.MISSING))
    assert sum(facts["reasons"].values()) == pytest.approx(shares["unseen"] + shares["unknown"])
    assert sum(facts["thickness"].values()) == pytest.approx(sum(shares[name] for name in expected.oil))
    assert cv2.imread(str(tmp_path / "map.png")).shape[1] > 4 * expected.labels.shape[1]


def test_a_bad_cube_costs_only_itself_and_references_are_not_classified(small_flight, classifier, tmp_path):
    folder = shutil.copytree(small_flight / "cubes", tmp_path / "cubes here")
    for reference in (*small_flight.glob("white.*"), *small_flight.glob("dark.*")):
        shutil.copy(reference, folder)
    shutil.copy(folder / "a.hdr", folder / "a0 has no data.hdr")
    np.save(folder / "a1 is too small.npy", np.ones((3, 3, 164), np.uint16))
    np.save(folder / "b.npy", read_cube(folder / "a.hdr").data)
    done = run("classify", folder, "--model", "demo", "-o", tmp_path / "maps", "--json")
    first, second = done.stderr.splitlines()
    assert (done.returncode, "a0 has no data" in first, "a1 is too small" in second) == (1, True, True)
    assert sorted(path.name for path in (tmp_path / "maps").iterdir()) == ["a.tif", "b.hdr.tif", "b.npy.tif"]
    facts = json.loads(done.stdout)
    assert (len(facts["cubes"]), len(facts["failed"])) == (3, 2)
    alone = classifier.classify(read_cube(folder / "b.hdr"))
    assert (band(facts["cubes"][str(folder / "b.hdr")]["output"]) == alone.labels).all()


def test_a_flight_and_a_tank_of_water_give_the_background(small_flight, classifier, tmp_path):
    paths = [small_flight / f"cubes/{name}.hdr" for name in "ab"]
    first, second = map(read_cube, paths)
    flight = Flight(classifier)
    flight.classify(first)
    expected = {
        ("--flight",): flight.classify(second),
        ("--water", paths[0]): classifier.classify(second, classifier.background_of(first)),
    }
    for option, class_map in expected.items():
        done = run("classify", small_flight, "--model", "demo", "-o", tmp_path, "--layers", *option)
        assert (done.returncode, done.stderr, done.stdout.count("possible_oil")) == (0, "", 2)
        np.testing.assert_allclose(band(tmp_path / "b.oil_probability.tif"), class_map.oil_probability, atol=1e-5)
    assert "not both" in refusal(
        "classify", small_flight, "--model", "demo", "-o", tmp_path, "--flight", "--water", paths[0]
    )


@pytest.mark.parametrize(
    ("source", "output", "cause"),
    [
        ("cubes", "cubes", "holds the cubes"),
        ("cubes", "maps.tif", "must be a folder"),
        ("cubes", "notes.txt", "must be a folder"),
        ("cubes", ".", "a.tif is an input"),
        ("mistyped", "maps", "mistyped does not exist"),
        ("empty", "maps", "holds no"),
        ("map.thickness.tif", "map.tif", "map.thickness.tif is an input"),
        ("bands", "maps", "must end in .tif"),
        ("bands", "bands/scene_B01.tif", "is an input"),
    ],
)
def test_outputs_are_refused_before_any_work(source, output, cause):
    for name in (
        "cubes/a.npy",
        "notes.txt",
        "a.tif",
        "map.thickness.tif",
        "bands/scene_B01.tif",
        "bands/scene_B02.tif",
        "empty/notes.txt",
    ):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    with pytest.raises(SlickwatchError, match=cause):
        plan_outputs(Path(source), MapFiles(Path(output), layers=True), references=[Path("a.tif")], others=[])


def test_no_two_cubes_share_an_output():
    cubes = [Path(name) for name in ("a.hdr", "A.npy", "a.hdr.npy", "b.hdr", "b.thickness.hdr", "b-2.hdr")]
    outputs = files_in_folder(MapFiles(Path("maps"), layers=True, quicklook=True), cubes)
    names = [path.name.lower() for files in outputs.values() for path in files.paths]
    assert len(set(names)) == 5 * len(cubes)
    assert outputs[Path("b.hdr")].path == Path("maps/b.tif")


@pytest.mark.parametrize("shape", [(3, 2), (3000, 40)])
def test_the_quick_look_shows_oil_and_thickness_at_any_size(shape, tmp_path):
    names, ones = map_names(("water", "diesel")), np.ones(shape, np.float32)
    labels, thickness = np.full(shape, 2, np.uint8), np.full(shape, Thickness.THICK, np.uint8)
    colour = np.full((*shape, 3), np.nan, np.float32)
    write_quicklook(tmp_path / "look.png", ClassMap(labels, names, ("diesel",), ones, colour, ones, thickness))
    picture = cv2.imread(str(tmp_path / "look.png"))[:, :, ::-1]
    assert 400 < len(picture) < 1500
    for wanted in (palette(names, ("diesel",))[2], THICKNESS_COLOURS[Thickness.THICK]):
        assert (picture == wanted).all(axis=-1).any(axis=1).mean() > 0.6
