"""Files as each version of our formats wrote them: eight simulated frames of 18 x 18 pixels, and a ground station's
record of them. The recording holds a model file, and `2` a later one.
`3/recording` and `2/ground-data` are of one flight of four frames. These files are never remade."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest
import rasterio

from benchmarks.flights import Ground, Slick, hover, observations
from slickwatch.core.map_coding import unpack_layers
from slickwatch.core.recording import Recording, Topic
from slickwatch.models import Classifier
from slickwatch.models.model_file import model_bytes
from slickwatch.models.networks import restored
from tests.models.every_network import briefly_trained
from tests.processes import run, run_json

STORED = Path(__file__).with_name("stored") / "1"


def test_the_recording_and_its_model_replay_to_the_reviewed_results():
    # In the simulator's truth, frame 1 has 8 pixels of oil, and frames 2 to 7 have from 41 to 324.
    summaries = Recording(STORED / "recording").results.summaries
    assert [n for n, summary in summaries.items() if summary.shows_oil] == [2, 3, 4, 5, 6, 7]
    report = run_json("replay", STORED / "recording", "--headless", "--speed", 0)
    assert (report["reprocessed"], report["alerts"], report["same_model"], report["damaged"]) == (8, 1, True, [])
    assert report["oil_gained_in_frames"] == report["oil_lost_in_frames"] == []
    # Another processor may round a pixel the other way.
    assert report["pixels_changed"] <= 2


@pytest.mark.parametrize(("version", "doubt_from"), [(1, 0.8), (2, 0.15)])
def test_a_model_passes_its_known_answer_and_keeps_its_checksum(version, doubt_from):
    packed = {1: Recording(STORED / "recording").input(Topic.model), 2: (STORED.parent / "2/model.slick").read_bytes()}
    Path("model").write_bytes(packed[version])
    with Classifier("model") as classifier:
        model = classifier.model
    assert (model.manifest.format_version, model.manifest.thresholds.doubt_or_oil) == (version, doubt_from)
    assert model_bytes(model) == packed[version]


def test_an_arc_with_the_flat_weights_of_version_1_is_restored():
    model = briefly_trained("arc2")
    flat = model.weights | {"inner.dense.0.weight": model.weights["inner.dense.0.weight"].reshape(256, -1)}
    weights = restored(replace(model, weights=flat)).state_dict()["inner.dense.0.weight"]
    assert (weights.numpy() == model.weights["inner.dense.0.weight"]).all()


def test_a_recording_with_layers_replays_to_the_reviewed_results():
    recording = Recording(STORED.parent / "3/recording")
    summary = recording.results.summaries[3]
    layers = unpack_layers(recording.results.blobs["map", 3].read(), summary.rows, summary.columns, 7)
    assert (summary.pixels, layers.oil_probability.max(), layers.thickness.any()) == (
        (0, 7, 22, 100, 22, 55, 194),
        4,
        True,
    )
    report = run_json("replay", recording.folder, "--headless", "--speed", 0)
    assert (report["reprocessed"], report["alerts"], report["same_model"], report["damaged"]) == (4, 1, True, [])
    assert report["pixels_changed"] <= 2


@pytest.mark.parametrize(
    ("version", "place"), [(1, (51.30007447, 4.29998523, 659.17)), (2, (51.30003587, 4.3098232, 69.63))]
)
def test_the_ground_database_keeps_its_incident_decisions_and_map(version, place):
    shutil.copytree(STORED.parent / f"{version}/ground-data", "data")
    stored = Path("data/ground.sqlite").read_bytes()
    assert run("export", "data", "-o", "out").returncode == run("report", "data", "-o", "report.html").returncode == 0
    (feature,) = json.loads(Path("out/incidents.geojson").read_bytes())["features"]
    facts = feature["properties"]
    assert (facts["state"], facts["bonn_code"], facts["notes"]) == ("confirmed", 3, "Boat sent; odour of diesel é")
    assert (facts["lat"], facts["lon"], facts["area_m2"]) == pytest.approx(place)
    with rasterio.open("out/map.tif") as raster:
        assert np.isin(raster.read(1), (2, 3, 4)).sum() * 0.04 > place[2] / 2
    assert (facts["id"], Path("data/ground.sqlite").read_bytes()) == (1, stored)


def test_a_station_migrates_version_1_once_and_goes_on_with_its_numbers():
    shutil.copytree(STORED / "ground-data", "data")
    with closing(sqlite3.connect("data/ground.sqlite")) as old, old:
        log = old.execute("SELECT * FROM log").fetchall()
        # As if the old station had been killed before it took its last frame in.
        old.execute("INSERT INTO pending VALUES (NULL, 1, 7)")
    with closing(Ground(Path("data"))) as ground:
        register = ground.records.register
        assert [astuple(entry) for entry in ground.records.log.latest()[::-1]] == log
        assert (register.get(2).id, register.get(1).seen.area_m2, ground.records.db.value("PRAGMA user_version")) == (
            1,
            659.17,
            2,
        )
        ground.settle()
    with closing(Ground(Path("data"))) as ground:
        ground.fly(observations(hover(2), [Slick(0, 0, 9)]))
        oil = [(incident.state, incident.bonn_code) for incident in ground.incidents if incident.seen.oil_class]
        assert (oil, ground.incidents[0].id, ground.incidents[-1].id > 2) == (
            [("confirmed", 3), ("probable", None)],
            1,
            True,
        )
        assert (ground.alerts, ground.records.damage.found) == (2, {})
