import json
import os
import socket
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.link import small_flight
from slickwatch.core import SlickwatchError
from slickwatch.core.recording import Recording
from slickwatch.edge.pipeline import Pipeline
from slickwatch.edge.settings import EdgeSettings
from tests.processes import refusal, run, serving


@pytest.fixture(scope="module")
def cubes(tmp_path_factory):
    small_flight(folder := tmp_path_factory.mktemp("cubes"), 12)
    return folder


def doctor(*arguments):
    done = run("doctor", *arguments, "--json")
    checks = json.loads(done.stdout)["checks"]
    assert all(check["remedy"] for check in checks if check["level"] != "go")
    return done.returncode, {check["name"]: check["level"] for check in checks}


def test_under_systemd_it_reports_progress_answers_the_doctor_and_stops_cleanly(cubes, tmp_path):
    (tmp_path / "edge.toml").write_text(
        f'source = "{cubes}"\nmodel = "demo"\nrecord = "kept"\nbind = "tcp://127.0.0.1:*"'
    )
    with closing(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)) as systemd:
        systemd.bind("notify")
        systemd.settimeout(60)
        environment = os.environ | {"NOTIFY_SOCKET": str(Path("notify").absolute())}
        with serving("edge", "--config", tmp_path / "edge.toml", env=environment) as (edge, address):
            assert {systemd.recv(99) for _ in range(14)} == {b"READY=1", b"WATCHDOG=1"}
            status, levels = doctor("--edge", address)
            assert (status, levels["fix"], levels["backend"], levels["model"]) == (0, "caution", "go", "go")
            assert "only from a camera" in refusal("reference", "dark", "--edge", address)
    recording = Recording(tmp_path / "kept")
    assert (edge.returncode, len(recording.cubes), recording.results.health.finished) == (0, 12, True)
    assert doctor("--edge", address) == (1, {"aircraft": "no-go"})


def test_the_doctor_tries_the_chain_itself_and_leaves_nothing_behind(cubes):
    status, levels = doctor("--source", cubes, "--model", "demo")
    assert (status, list(Path().iterdir())) == (0, [])
    assert {
        "camera",
        "backend",
        "frame rate",
        "model",
        "references",
        "fix",
        "clock",
        "disk",
        "temperature",
        "sun",
    } <= set(levels)
    assert doctor("--source", cubes, "--model", "demo", "--backend", "tensorrt") == (1, {"backend": "no-go"})


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_stage_that_dies_takes_the_pipeline_down(cubes, monkeypatch):
    monkeypatch.setattr("slickwatch.edge.recording.cube_keeper.pack_cube", lambda _: 1 / 0)
    pipeline = Pipeline(EdgeSettings(str(cubes), "demo", bind="tcp://127.0.0.1:*"))
    with pytest.raises(SlickwatchError, match="cube packer has stopped"), closing(pipeline):
        pipeline.run()
        pipeline.serve()
