"""The camera and its references, through the real `cuvis` wheels."""

import gc
import os
import threading
import time
import warnings
from contextlib import closing, contextmanager, suppress

import numpy as np
import pytest

from slickwatch.core import SlickwatchError
from slickwatch.core.actions import SetExposure, TakeReference
from slickwatch.core.readiness import checks
from slickwatch.edge.doctor import examine
from slickwatch.edge.pipeline import Pipeline
from slickwatch.edge.settings import EdgeSettings
from slickwatch.edge.sources import camera
from slickwatch.edge.sources.choice import open_source
from slickwatch.ground_station.link.call import called
from tests.fakes.libcuvis import SIDE, Native
from tests.fakes.native import compiled
from tests.processes import eventually, refusal


@pytest.fixture(scope="session")
def il(tmp_path_factory):
    os.environ["CUVIS"] = str(compiled(tmp_path_factory.mktemp("cuvis"), "libcuvis.so").parent)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from cuvis._cuvis_il import cuvis_il
    del os.environ["CUVIS"]
    return cuvis_il


@pytest.fixture
def native(il, monkeypatch, tmp_path):
    fake = Native(il)
    fake.install(monkeypatch)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(camera, "SILENCE_S", 0.3)
    add_file(fake, tmp_path / "serial.cu3c", shots=[], white=fake.shot(0.3, time_s=1.6e9), dark=fake.shot("cap"))
    yield fake
    gc.collect()


def add_file(native, path, **content):
    path.touch()
    native.files[path.name] = content
    return path


def settings_in(folder, **changes):
    usual = {"source": "cuvis", "model": "demo", "factory_file": folder / "serial.cu3c", "fps": 25, "connect_s": 20}
    return EdgeSettings(**usual | {"bind": "tcp://127.0.0.1:*"} | changes)


class Landed(Exception):
    pass


@contextmanager
def flying(settings):
    """Yields the pipeline, a list of what it has judged, and a function that sends a command."""
    judged, landing = [], threading.Event()

    def note(_, result):
        judged.append(result)
        if landing.is_set():
            raise Landed

    def fly():
        with suppress(Landed):
            pipeline.run()

    with closing(Pipeline(settings)) as pipeline, called(pipeline.downlink.address, None, 30) as aircraft:
        pipeline.on_frame = note
        (thread := threading.Thread(target=fly)).start()
        try:
            yield pipeline, judged, lambda action: aircraft.ask(action).result()
        finally:
            landing.set()
            thread.join()


def next_judged(judged):
    count = len(judged) + 4
    return eventually(lambda: judged[count:])[0]


def water_share(result):
    return result.observation.summary.pixels[1] / SIDE**2


def test_it_is_set_up_in_the_vendors_order_and_frames_carry_what_the_camera_says(native, tmp_path):
    distance = add_file(native, tmp_path / "distance.cu3s", shots=[native.shot("water")])
    native.quality, native.flags = np.zeros((SIDE, SIDE), np.uint16), 1
    native.quality[0, :4] = 1, 2, 8, 64
    with closing(open_source(settings_in(tmp_path, exposure_ms=5, distance_reference=distance)).frames()) as frames:
        first = next(frames)
        native.skip = 3
        assert [next(frames).missed for _ in range(2)] == [3, 0]
    assert native.calls[:7] == [
        "operation_mode", "continuous", "auto_exp", "integration_time", "fps", "queue_size", "continuous",
    ]  # fmt: skip
    assert "read a reference" not in native.calls
    assert native.settings | {"reference": native.settings["reference"][0]} == {
        "load_references": 0, "processing_mode": native.il.Cube_Raw, "reference": native.il.Reference_Distance,
        "operation_mode": native.il.OperationMode_Internal, "continuous": 0, "auto_exp": 0, "integration_time": 5,
        "fps": 25, "queue_size": 2,
    }  # fmt: skip
    cube = first.cube
    assert (cube.data.shape, cube.exposure_ms, first.flags) == ((SIDE, SIDE, 164), 5, "overilluminated")
    assert cube.wavelengths_nm[[0, -1]].tolist() == [350, 1002]
    assert np.flatnonzero(cube.bad_pixels).tolist() == [0, 1, 3]
    assert "camera" not in native.open.values()


@pytest.mark.parametrize(
    ("fault", "value", "cause"),
    [("plugged", False, "not connected"), ("mute", True, "stopped sending"), ("failing", True, "says no")],
)
def test_a_fault_gives_frames_that_say_why_and_then_it_recovers(native, tmp_path, fault, value, cause):
    with closing(open_source(settings_in(tmp_path)).frames()) as frames:
        next(frames)
        setattr(native, fault, value)
        assert cause in next(frame.cube for frame in frames if isinstance(frame.cube, str))
        setattr(native, fault, not value)
        assert next(frame.cube for frame in frames if not isinstance(frame.cube, str)).exposure_ms == 10
        assert list(native.open.values()).count("camera") == 1


def test_a_camera_that_never_answers_is_given_up_on_and_the_doctor_says_so(native, tmp_path):
    native.plugged = False
    with pytest.raises(SlickwatchError, match=r"no frame from the camera for 0\.3 s: the camera is not connected"):
        Pipeline(settings_in(tmp_path, connect_s=0.3))
    (check,) = examine(settings_in(tmp_path, connect_s=0.3))
    assert (check.name, check.level) == ("camera", "no-go")


def test_references_are_checked_swapped_and_kept_for_the_next_start(native, tmp_path):
    def take(kind, facing, exposure_ms=None):
        native.facing = facing
        answer = ask(TakeReference(kind, exposure_ms))
        native.facing = "water"
        return answer.done or answer.text

    with flying(settings_in(tmp_path)) as (pipeline, judged, ask):
        assert next_judged(judged).problem == "there is no white reference"
        assert ("references", "no-go") in [(c.name, c.level) for c in checks(pipeline.identity, pipeline.health())]
        assert "no dark reference" in take("white", "panel")
        assert "put the cap on" in take("dark", "panel")
        assert take("dark", "cap") is take("white", "panel") is True
        good = next_judged(judged)
        assert water_share(good) > 0.95
        assert "dim" in take("white", "cap")
        assert "clipped" in take("white", 2.0)
        assert next_judged(judged).references.id == good.references.id

        assert ask(SetExposure(30)).done
        unserved = next_judged(judged)
        assert (unserved.problem, water_share(unserved)) == (
            "there is no dark reference at the frames' exposure of 30 ms",
            0,
        )
        assert take("dark", "cap") is True
        longer = next_judged(judged)
        assert (longer.references.white_dark.exposure_ms, longer.references.dark.exposure_ms) == (10, 30)
        assert water_share(longer) > 0.95
        assert 0 <= pipeline.health().reference_age_s < 60
    with flying(settings_in(tmp_path)) as (_, judged, _):
        assert next_judged(judged).references.id == good.references.id


def test_a_session_file_plays_with_its_own_references_but_not_the_factorys(native, tmp_path):
    shots = [native.shot("water"), None, native.shot("water")]
    fresh = add_file(native, tmp_path / "a.cu3s", shots=shots, white=native.shot("panel"), dark=native.shot("cap"))
    judged = []
    with closing(Pipeline(settings_in(tmp_path, source=str(fresh)))) as pipeline:
        pipeline.on_frame = lambda _, result: judged.append(result)
        pipeline.run()
    assert [round(water_share(result), 1) for result in judged] == [1, 0, 1]
    assert judged[0].observation.summary.time_s == pytest.approx(time.time(), abs=60)
    native.files["a.cu3s"]["white"].time_s = 1.6e9
    with pytest.raises(SlickwatchError, match="give a white and a dark"):
        Pipeline(settings_in(tmp_path, source=str(fresh)))


def test_without_the_sdk_or_a_model_it_says_so(tmp_path):
    assert "--model" in refusal("edge", "--source", "cuvis", cwd=tmp_path)
    line = ("edge", "--source", "cuvis", "--model", "demo", "--factory-file", "a.cu3c", "--bind", "tcp://127.0.0.1:*")
    assert "SDK 3.6 is not installed" in refusal(*line, cwd=tmp_path)
