import hashlib
import shutil
import socket
import subprocess
import threading
from contextlib import closing
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader

from benchmarks import link
from benchmarks.flights import Slick, lanes, observations
from slickwatch.core import Cube, SlickwatchError, read_cube
from slickwatch.core.actions import FetchSpectrum, Play
from slickwatch.core.cube_coding import pack_cube, unpack_cube
from slickwatch.core.envi import write_envi
from slickwatch.core.recording import Recording
from slickwatch.edge.pipeline import Pipeline
from slickwatch.edge.recording import cube_keeper, segments
from slickwatch.edge.recording.replay import Replay
from slickwatch.edge.settings import EdgeSettings
from slickwatch.ground_station.link.call import called
from slickwatch.models.flight import light_level
from slickwatch.models.model_file import load_model, save_model
from tests.models import scenes
from tests.processes import eventually, run, run_json

FRAMES = 20


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The source's folder is `source` beside it."""
    folder = tmp_path_factory.mktemp("recorded")
    link.small_flight(folder / "source", FRAMES)
    settings = EdgeSettings(str(folder / "source"), "demo", fps=10, record=folder, bind="tcp://127.0.0.1:*")
    with closing(Pipeline(settings)) as pipeline:
        pipeline.run()
    return pipeline.recorder.folder


def digests(folder):
    return {path.name: (hashlib.sha256(path.read_bytes()).digest(), path.stat().st_mtime) for path in folder.iterdir()}


def replayed(folder, **changes):
    replay = Replay(folder, changes | {"bind": "tcp://127.0.0.1:*"}, 0, False)
    with closing(replay.pipeline):
        replay.pipeline.run()
    return replay.report()


def test_a_recording_alone_replays_exactly_and_is_left_unchanged(recorded, tmp_path):
    moved = shutil.copytree(recorded, tmp_path / "moved é")
    before, report = digests(moved), run_json("replay", moved)
    assert (report["frames_received"], report["reprocessed"], report["pixels_changed"]) == (FRAMES, FRAMES, 0)
    assert (report["alerts"], report["same_model"], report["damaged"]) == (1, True, [])
    assert run_json("info", moved, "--check")["frames"] == FRAMES
    assert digests(moved) == before


def test_cubes_are_lossless_and_the_library_reads_the_files(recorded, tmp_path):
    assert run("extract", recorded, "--first", 7, "--last", 8, "-o", tmp_path / "out").returncode == 0
    pairs = [(f"cubes/{recorded.name}_00007.hdr", "cubes/7.hdr"), ("white.hdr", "white.hdr")]
    for ours, theirs in pairs:
        assert np.array_equal(
            read_cube(tmp_path / "out" / ours).data, read_cube(recorded.parent / "source" / theirs).data
        )
    with (recorded / "results-0000.mcap").open("rb") as stream:
        topics = [channel.topic for _, channel, _ in make_reader(stream, validate_crcs=True).iter_messages()]
    assert (topics.count("summary"), topics.count("map"), "health" in topics) == (FRAMES, FRAMES, True)


def test_another_model_or_white_reprocesses_and_says_what_changed(recorded, tmp_path):
    model, source = load_model("demo"), recorded.parent / "source"
    white = read_cube(source / "white.hdr")
    write_envi(tmp_path / "white.hdr", replace(white, data=(white.data * 0.3 + 70).astype(np.uint16)))
    report = replayed(recorded, white=tmp_path / "white.hdr", dark=source / "dark.hdr")
    assert (report["reprocessed"], report["frames_changed"] > 0) == (FRAMES, True)
    save_model(tmp_path / "renamed.slick", replace(model, manifest=msgspec.structs.replace(model.manifest, history=())))
    report = replayed(recorded, model=str(tmp_path / "renamed.slick"))
    assert (report["same_model"], report["frames_changed"]) == (False, 0)


def test_frames_without_cubes_show_as_recorded(recorded, tmp_path):
    bare = shutil.copytree(recorded, tmp_path / "bare", ignore=shutil.ignore_patterns("cubes-*"))
    report = replayed(bare)
    assert (report["frames"], report["shown_as_recorded"], report["pixels_changed"]) == (FRAMES, FRAMES, 0)


def test_a_replay_is_exact_after_a_seek_into_a_film_that_fills_the_frame(tmp_path):
    for number in range(30):
        cube = scenes.frame(scenes.slick_between(number, 1, 99), light=0.98**number, seed=number)
        write_envi(tmp_path / "source" / f"{number}.hdr", scenes.in_bands(cube, np.linspace(450, 830, 30)))
    settings = EdgeSettings(str(tmp_path / "source"), "demo", record=tmp_path, bind="tcp://127.0.0.1:*")
    with closing(Pipeline(settings)) as pipeline:
        pipeline.run()
    results = Recording(pipeline.recorder.folder).results
    assert light_level(results.backgrounds[29]) == pytest.approx(0.98**29, rel=0.1)
    assert results.summaries[27].largest_oil_pixels > 0.95 * 128**2
    replay = Replay(pipeline.recorder.folder, {"bind": "tcp://127.0.0.1:*"}, 0.001, False)
    with closing(replay.pipeline), called(replay.pipeline.downlink.address, None, 30) as aircraft:
        assert aircraft.ask(Play(seek=27, speed=1000)).result().done
        replay.pipeline.run()
    report = replay.report()
    assert (report["frames"], report["reprocessed"], report["pixels_changed"]) == (4, 4, 0)


def test_a_replay_pauses_steps_seeks_and_gives_spectra(recorded):
    replay, shown = Replay(recorded, {"bind": "tcp://127.0.0.1:*"}, 0.001, False), []
    replay.pipeline.on_frame = lambda _, judged: shown.append(judged.observation.summary.frame)
    with closing(replay.pipeline), called(replay.pipeline.downlink.address, None, 30) as aircraft:
        (thread := threading.Thread(target=replay.pipeline.run, daemon=True)).start()
        for order, frame in [(Play(speed=0), 0), (Play(step=True), 1), (Play(seek=17), 17), (Play(seek=3), 3)]:
            assert aircraft.ask(order).result().done
            eventually(lambda frame=frame: shown[-1:] == [frame])
        spectra = aircraft.ask(FetchSpectrum(3, 5, 6)).result().spectra
        aircraft.ask(Play(speed=1000))
        thread.join()
    assert shown == [0, 1, 17, *range(3, FRAMES)]
    raw, white, dark = (
        read_cube(recorded.parent / "source" / f"{n}.hdr").data[5, 6] * 1.0 for n in ("cubes/3", "white", "dark")
    )
    assert spectra.pixel == pytest.approx((raw - dark) / (white - dark), abs=1e-5)


@given(st.floats(0, 1), st.binary(min_size=1, max_size=12), st.booleans())
def test_damage_costs_its_chunks_and_never_gives_a_wrong_result(recorded, tmp_path, place, damage, cut):
    whole, truth = (recorded / "results-0000.mcap").read_bytes(), Recording(recorded).results.summaries
    at = int(place * len(whole))
    (tmp_path / "results-0000.mcap").write_bytes(whole[:at] + (b"" if cut else damage + whole[at + len(damage) :]))
    recording = Recording(tmp_path)
    found = recording.results.summaries
    assert found.items() <= truth.items()
    if cut:
        assert list(found) == list(range(len(found)))
    else:
        assert len(found) == FRAMES or (recording.damage and len(found) >= FRAMES - 14)


def test_a_damaged_cube_is_reported_and_a_newer_format_refused(recorded, tmp_path):
    copy = shutil.copytree(recorded, tmp_path / "copy")
    with (copy / "cubes-0000.mcap").open("r+b") as stream:
        stream.seek(Recording(copy).cubes[4].place.offset + 9000)
        stream.write(b"damage")
    report = replayed(copy)
    assert (report["reprocessed"], report["shown_as_recorded"], len(report["damaged"])) == (FRAMES - 1, 1, 1)
    for path in copy.iterdir():
        path.write_bytes(path.read_bytes().replace(b"slickwatch-recording-3", b"slickwatch-recording-4"))
    with pytest.raises(SlickwatchError, match=r"format 4 .* upgrade"):
        Recording(copy)


@given(st.integers(0, 400), st.binary(max_size=4), st.integers(0, 4))
def test_a_damaged_packed_cube_is_refused_or_of_a_sane_size(at, inserted, cut):
    packed = bytes(pack_cube(Cube(np.arange(60, dtype=">i2").reshape(3, 4, 5), no_data=float("nan"))))
    try:
        assert unpack_cube(packed[:at] + inserted + packed[at + cut :]).data.nbytes == 120
    except (ValueError, SlickwatchError) as error:
        assert str(error)


def test_a_slow_disk_keeps_oil_first_and_then_enough_to_cover_the_ground(tmp_path, monkeypatch):
    cube = Cube(np.random.default_rng(0).integers(0, 2**16, (20, 20, 50), np.uint16))
    stalled, write = threading.Event(), segments.Segments.write
    monkeypatch.setattr(cube_keeper, "MAX_WAITING_BYTES", 50 * cube.data.nbytes)
    monkeypatch.setattr(segments.Segments, "write", lambda *arguments: stalled.wait() and write(*arguments))
    keeper = cube_keeper.CubeKeeper(tmp_path, 35, 0, patient=False)
    summaries = [seen.summary for seen in observations(lanes(1, 150), [Slick(0, 100, 10)])]
    for summary in summaries:
        keeper.offer(summary, cube)
    stalled.set()
    keeper.close()
    (tmp_path / "inputs-0000.mcap").touch()
    kept = sorted(Recording(tmp_path).cubes)
    assert {summary.frame for summary in summaries if summary.shows_oil} <= set(kept)
    assert np.diff([0, *kept, 120]).max() * 1.25 < 26.7 * 0.6
    assert keeper.shed == 120 - len(kept) >= 69


def test_a_full_disk_stops_neither_detection_nor_the_link_and_the_operator_is_told(tmp_path):
    try:
        arrived, told = link.full_disk(tmp_path, 30)
    except subprocess.CalledProcessError:
        pytest.skip("a file system cannot be mounted here")
    assert (arrived, "No space left" in told) == (30, True)


def test_after_kills_every_recording_opens_and_the_ground_has_each_result_once(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    recordings, results, once = link.kills(tmp_path, 5, address)
    assert recordings > 1
    assert once == results > 20


def test_a_disk_that_is_pulled_out_does_not_stop_the_flight(recorded, tmp_path):
    source, disk = str(recorded.with_name("source")), tmp_path / "disk"
    with closing(Pipeline(EdgeSettings(source, "demo", record=disk, bind="tcp://127.0.0.1:*"))) as pipeline:
        pipeline.on_frame = lambda *_: shutil.rmtree(disk, ignore_errors=True)
        pipeline.run()
        assert (pipeline.health().frames, pipeline.recorder.minutes_left(4) or 0) == (FRAMES, 0)
        assert pipeline.recorder.problem
