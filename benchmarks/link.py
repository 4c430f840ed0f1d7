"""The link over a shaped loopback relay, with keys, and the recording under kills and bad disks."""

import random
import shutil
import subprocess
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np

from slickwatch.core.envi import write_envi
from slickwatch.core.keys import make_keys, read_keys
from slickwatch.core.mcap_file import McapWriter
from slickwatch.core.recording import Recording, recordings_in
from slickwatch.edge.pipeline import Pipeline
from slickwatch.edge.settings import EdgeSettings
from slickwatch.edge.sources.pacing import ticks
from slickwatch.ground_station.records import Records
from slickwatch.ground_station.settings import GroundSettings
from slickwatch.ground_station.station import Station
from slickwatch.simulation.captures import references_of, simulated_cube
from slickwatch.simulation.sensor import Sensor
from slickwatch.simulation.world import World

from .commands import COMMAND
from .flights import Aloft, Slick, eventually, held, lanes, observations
from .radio import Radio


class Trial:
    """Frames at 4 Hz over a radio, with the time at which each was published and arrived."""

    def __init__(self, stack: ExitStack, kbit_s: float, seconds: float, glint: float) -> None:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        aircraft_keys, ground_keys = make_keys(folder, "ground")
        path = lanes(1, 5 * seconds)
        self._seen = list(
            observations(path, [Slick(0, north, 60) for north in range(0, 5 * int(seconds), 22)], glint=glint)
        )
        self.count, self.map_kb = len(path), np.mean([len(seen.packed_map) for seen in self._seen]) / 1000
        self._aircraft = stack.enter_context(closing(Aloft(keys=read_keys(aircraft_keys))))
        self.radio = stack.enter_context(closing(Radio(self._aircraft.address, kbit_s, 0.15)))
        self.station = stack.enter_context(closing(Station(GroundSettings(self.radio.address, ground_keys, folder))))
        self.published: list[float] = []
        self.arrived: dict[int, float] = {}
        self.ages: list[float] = []
        eventually(lambda: self.station.aircraft.linked)
        self.flying = threading.Thread(target=self._fly)
        self.flying.start()
        stack.callback(self.flying.join)

    def _fly(self) -> None:
        for tick, _ in zip(ticks(40), range(10 * self.count + 160)):
            if tick % 10 == 0 and tick // 10 < self.count:
                self.published.append(time.monotonic())
                self._aircraft.publish([self._seen[tick // 10]])
            for (frame,) in self.station.records.db.rows("SELECT frame FROM frames WHERE id > ?", len(self.arrived)):
                self.arrived[frame] = time.monotonic()
            if (newest := self.station.aircraft.live.summary) and tick < 10 * self.count:
                self.ages.append(time.monotonic() - self.published[newest.frame])

    def delays(self) -> list[float]:
        return [time_s - self.published[frame] for frame, time_s in self.arrived.items()]


def _steady(kbit_s: float, glint: float) -> str:
    with ExitStack() as stack:
        trial = Trial(stack, kbit_s, 40, glint)
        trial.flying.join()
        return (
            f"| {kbit_s:g} kbit/s, 150 ms each way, oil and glint in every frame ({trial.map_kb:.0f} kB a map) | "
            f"{len(trial.arrived)} of {trial.count} summaries, the slowest in {max(trial.delays()):.2f} s; "
            f"the newest is {np.percentile(trial.ages, 95):.2f} s old at the 95th percentile; "
            f"{held(trial.station)[1]} maps by 4 s after |"
        )


def _blackout(kind: str) -> str:
    with ExitStack() as stack:
        trial = Trial(stack, 256, 85, 0.004)
        time.sleep(5)
        trial.radio.blackout = kind
        time.sleep(60)
        trial.radio.blackout, ended_s, missed = "", time.monotonic(), len(trial.published)
        eventually(lambda: max(trial.arrived) >= missed)
        live_s = time.monotonic() - ended_s
        eventually(lambda: all(frame in trial.arrived for frame in range(missed)))
        filled_s = time.monotonic() - ended_s
        eventually(lambda: held(trial.station) == (trial.count,) * 2, 300)
        return (
            f"| 60 s blackout at 256 kbit/s, the connection {'surviving' if kind == 'held' else 'dead'} | live after "
            f"{live_s:.1f} s; no summary missing after {filled_s:.1f} s; all {trial.count} maps "
            f"({trial.map_kb:.1f} kB each) after {time.monotonic() - ended_s:.0f} s |"
        )


def small_flight(folder: Path, frames: int, side: int = 64) -> None:
    """Cubes of the middle of the demo's opening, which has oil from about frame 6 to 14 of every 20."""
    sensor, world = Sensor(8, (side, side)), World("harbour", 8)
    for name, cube in zip(("white", "dark"), references_of(sensor)):
        write_envi(folder / f"{name}.hdr", cube)
    cubes = [sensor.expose(world.frame(n).view, origin=(205 - side // 2,) * 2) for n in range(min(frames, 20))]
    for number in range(frames):
        write_envi(folder / "cubes" / f"{number}.hdr", simulated_cube(cubes[number % 20], "frame"))


def kills(folder: Path, count: int, address: str) -> tuple[int, int, int]:
    """Recordings, results in them, and how many of those the ground holds once and unchanged."""
    small_flight(folder / "flight", 100)
    lines = (
        f"edge --source flight --model demo --fps 20 --no-cubes --bind {address}",
        f"ground --edge {address} --port 0",
    )

    def start(line: str) -> "subprocess.Popen[bytes]":
        process = subprocess.Popen([COMMAND, *line.split()], cwd=folder, stdout=subprocess.PIPE)
        assert process.stdout and process.stdout.readline()
        process.stdout.close()
        return process

    def tally() -> tuple[int, int, int]:
        recordings = [r for r in map(Recording, recordings_in(folder / "recordings")) if r.results.summaries]
        assert not any(recording.damage for recording in recordings)
        with closing(Records(folder / "ground-data")) as ground:
            found = [
                [(s.summary, s.has_map) for s in ground.archive.frames(run, n, n + 1)] == [(summary, True)]
                for recording in recordings
                for run in [ground.archive.number_of(recording.run.id) or 0]
                for n, summary in recording.results.summaries.items()
            ]
        return len(recordings), len(found), sum(found)

    ends, rng = [start(line) for line in lines], random.Random(0)
    try:
        for _ in range(count):
            time.sleep(rng.uniform(0, 2))
            ends[which := rng.randrange(2)].kill()
            ends[which].wait()
            ends[which] = start(lines[which])
        time.sleep(1)
        return eventually(lambda: (found := tally())[1] == found[2] > 0 and found) or tally()
    finally:
        for process in ends:
            process.kill()
            process.wait()


@contextmanager
def small_disk(folder: Path, megabytes: int) -> Generator[Path]:
    """A real file system, which needs the right to mount one."""
    folder.mkdir()
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder], check=True, capture_output=True
    )
    try:
        yield folder
    finally:
        subprocess.run(["umount", "-l", folder], check=True)


def full_disk(folder: Path, frames: int) -> tuple[int, str]:
    """Frames that reached the ground while the aircraft's disk was filled, and what the operator was told."""
    small_flight(folder / "flight", frames)
    with ExitStack() as stack:
        disk = stack.enter_context(small_disk(folder / "disk", 64))
        settings = EdgeSettings(str(folder / "flight"), "demo", fps=10, record=disk, bind="tcp://127.0.0.1:*")
        pipeline = stack.enter_context(closing(Pipeline(settings)))
        station = stack.enter_context(closing(Station(GroundSettings(pipeline.downlink.address, data=folder))))

        def fill(*_: object) -> None:
            if pipeline.health().frames >= 5:
                with (disk / "filler").open("ab", 0) as filler, suppress(OSError):
                    filler.write(bytes(shutil.disk_usage(disk).free))

        pipeline.on_frame = fill
        pipeline.run()
        told = eventually(lambda: [alert.text for alert in station.records.log.waiting() if "disk" in alert.text])
        return eventually(lambda: held(station, pipeline.identity.id)[1] == frames and frames), told[0]


def _slow_disk(folder: Path, frames: int = 160) -> str:
    sync, sizes = McapWriter.sync, dict[Path, int]()

    def throttled(writer: McapWriter) -> None:
        started_s = time.monotonic()
        sync(writer)
        written, sizes[writer.path] = writer.size - sizes.get(writer.path, 0), writer.size
        time.sleep(max(0, written / 200e6 - (time.monotonic() - started_s)))

    settings = EdgeSettings("simulator", "demo", record=folder, bind="tcp://127.0.0.1:*")
    with mock.patch.object(McapWriter, "sync", throttled), closing(Pipeline(settings)) as pipeline:
        pipeline.run(frames)
    health, kept = pipeline.health(), len(Recording(folder).cubes)
    return (
        f"| Full cubes at 4 Hz to a disk held to 200 MB/s, the simulator on the same cores | {kept} of {frames} cubes "
        f"kept, at {sum(sizes.values()) / frames / 1e6:.0f} MB each; {health.dropped_frames} frames dropped |"
    )


def measure() -> list[str]:
    lines = ["| Case, simulated | Result |", "|---|---|", _steady(256, 0.03), _steady(32, 0.03)]
    lines += [_blackout("held"), _blackout("dead")]
    with TemporaryDirectory() as name:
        recordings, results, once = kills(Path(name, "kills"), 50, "tcp://127.0.0.1:15599")
        lines.append(
            f"| 50 kills of either end | {recordings} recordings open undamaged; the ground holds {once:,} of their "
            f"{results:,} results, once each |"
        )
        try:
            arrived, told = full_disk(Path(name, "full"), 100)
            lines.append(f"| Disk filled at frame 5 of 100 | {arrived} frames arrive; the alert reads '{told}' |")
        except subprocess.CalledProcessError:
            lines.append("| Disk full | not run: it needs the right to mount a file system |")
        return [*lines, _slow_disk(Path(name, "slow"))]
