import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
import rasterio

from benchmarks import indian_pines
from slickwatch.core import read_cube
from slickwatch.core.label_files import read_labels
from slickwatch.simulation.sensor import FULL_SCALE
from tests import reference
from tests.processes import eventually, get, get_json, refusal, run, run_json, serving

ANY_PORT = ("--bind", "tcp://127.0.0.1:*")


def references(flight):
    return "--white", flight / "white.hdr", "--dark", flight / "dark.hdr"


def ground_map(url, frame, folder):
    (folder / "received.tif").write_bytes(eventually(lambda: get(f"{url}/api/frames/{frame}/map.tif")))
    return read_labels(folder / "received.tif")


def test_the_headless_demo_alerts():
    result = run_json("demo", "--headless", "--frames", 12)
    assert (result["frames_received"], result["alerts"]) == (12, 1)


def test_help_imports_nothing_heavy():
    code = "import sys, slickwatch.cli.main; print(*{'numpy', 'numba', 'zmq', 'nicegui'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


def test_info(flight):
    cube, model = run_json("info", flight / "white.img"), run_json("info", "demo")
    assert (cube["rows"], cube["columns"], cube["bands"]) == (410, 410, 164)
    assert model["classes"] == ["water", "gasoil", "c10", "fuel_oil", "other"]
    assert model["parameters"] > 1000


def test_calibrating_first_gives_the_same_map_and_georeferencing_carries_through(flight, tmp_path):
    raw = tmp_path / "raw frame é.hdr"
    place = "map info = {UTM, 1, 1, 590000, 5680000, 0.065, 0.065, 31, North, WGS-84}\n"
    raw.write_text((flight / "cubes/frame_00005.hdr").read_text() + place)
    raw.with_suffix(".img").symlink_to(flight / "cubes/frame_00005.img")
    assert run("calibrate", raw, *references(flight), "-o", tmp_path / "r.hdr").returncode == 0
    result = read_cube(tmp_path / "r.hdr").data
    expected = reference.reflectance(
        *(read_cube(path).data for path in (raw, flight / "white.hdr", flight / "dark.hdr"))
    )
    clipped = read_cube(raw).data == FULL_SCALE
    assert np.isnan(result[clipped]).all()
    assert np.isfinite(result[~clipped]).mean() > 0.999
    assert np.nanmax(np.abs(result - expected)) < 1e-6
    run_json("classify", raw, "--model", "demo", *references(flight), "-o", tmp_path / "a.tif")
    assert run_json("classify", tmp_path / "r.hdr", "--model", "demo", "-o", tmp_path / "b.tif")[
        "model_trained_on_simulation"
    ]
    with rasterio.open(tmp_path / "a.tif") as first, rasterio.open(tmp_path / "b.tif") as second:
        # Reflectance no longer says which of its missing pixels were saturated, so no bright patch is shown.
        measured = np.isfinite(result).all(axis=2)
        assert (first.read(1) == second.read(1))[measured].mean() > 0.9999
        assert json.loads(second.tags()["CLASS_NAMES"])["1"] == "water"
        assert second.colormap(1)[1][:3] == (20, 95, 165)
        assert (second.crs.to_epsg(), second.transform.c) == (32631, 590000)


def test_evaluate_finds_the_references_of_a_simulated_flight(flight):
    scores = run_json("evaluate", "demo", flight)
    assert (scores["pixels"], scores["simulated"]) == (6 * 410 * 410, True)
    # The slick is a faint one on muddy water, and part of it stays in doubt.
    assert scores["oil"]["precision"] > 0.95
    assert scores["oil"]["f1"] > 0.7


def test_indian_pines_through_edge_and_ground_is_the_map_of_classify(tmp_path):
    model, cubes = tmp_path / "pines.slick", tmp_path / "cubes"
    cubes.mkdir()
    shutil.copy(indian_pines.CUBE, cubes)
    line = "train", indian_pines.CUBE, "--labels", indian_pines.LABELS, "--scale=10000", "--epochs=2", "-o", model
    trained = run_json(*line)
    assert trained["classes"] == [str(number) for number in range(1, 17)]
    # The commonest class has a quarter of the pixels.
    assert trained["test"]["overall_accuracy"] > 0.35
    run_json("classify", indian_pines.CUBE, "--model", model, "--scale", 10000, "-o", tmp_path / "map.tif")
    with (
        serving("edge", "--source", cubes, "--model", model, *ANY_PORT) as (_, address),
        serving("ground", "--edge", address, "--data", tmp_path / "ground", "--port", 0) as (_, url),
    ):
        received, received_names = ground_map(url, 0, tmp_path)
    labels, names = read_labels(tmp_path / "map.tif")
    assert np.array_equal(received, labels)
    assert received_names == names


def test_edge_plays_every_file_in_bounded_memory_and_a_bad_one_costs_only_itself(flight, tmp_path):
    for number in range(30):
        shutil.copy(flight / "cubes/frame_00000.hdr", tmp_path / f"{number}.hdr")
        (tmp_path / f"{number}.img").symlink_to(
            flight / ("poses.csv" if number == 10 else f"cubes/frame_0000{number % 6}.img")
        )
    with (
        serving("edge", "--source", tmp_path, "--model", "demo", *references(flight), *ANY_PORT) as (
            edge,
            address,
        ),
        serving("ground", "--edge", address, "--data", tmp_path / "ground", "--port", 0) as (ground, url),
    ):
        eventually(lambda: get_json(f"{url}/api/status")["frames_received"] == 30)
        assert not ground_map(url, 10, tmp_path)[0].any()
        unclipped = read_cube(tmp_path / "11.hdr").data.max(axis=2) < FULL_SCALE
        assert (ground_map(url, 11, tmp_path)[0][unclipped] > 0).mean() > 0.95
        assert "frame 10 is unseen" in edge.stdout.readline()
        assert not any("torch" in mapped.path for mapped in psutil.Process(edge.pid).memory_maps())
        peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{edge.pid}/status").read_text())[1]
        assert int(peak_kb) * 1024 < 700e6
    assert (edge.returncode, ground.returncode) == (0, 0)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("info missing.hdr", "missing.hdr does not exist"),
        ("info poses.csv", "no ENVI header"),
        ("classify white.hdr --model demo -o out.tif", "--white, --dark"),
        ("classify white.hdr --model demo --scale 0 -o out.tif", "above zero"),
        ("classify white.hdr --model poses.csv --scale 1 -o out.tif", "not a whole Slickwatch model"),
        ("classify white.hdr --model demo --white dark.hdr --dark white.hdr -o out.tif", "swapped"),
        ("classify white.hdr -o out.tif", "--model"),
        ("calibrate cubes/frame_00000.hdr --white white.hdr --dark dark.hdr -o dark.hdr", "is an input"),
        ("train white.hdr -o out", "--labels"),
        ("train . --arch resnet -o out", "choose from slicknet"),
        ("edge --source cubes --model demo --bind tcp://127.0.0.1:*", "--white, --dark"),
        ("simulate .", "not an empty folder"),
        ("simulate out --scene moon", "harbour"),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(flight, line, cause):
    before = {path: path.stat().st_mtime for path in flight.iterdir()}
    assert cause in refusal(*line.split(), cwd=flight)
    assert {path: path.stat().st_mtime for path in flight.iterdir()} == before
