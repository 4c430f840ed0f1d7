"""Eight aircraft at 4 Hz on one ground station: its CPU time at first and after two hours, and the time to restart.

`fleet_quick` is the same with ten minutes between the two, for a machine that has little time.
"""

import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from msgspec.structs import replace

from slickwatch.core.messages import Run
from slickwatch.core.pose import metres_a_degree
from slickwatch.edge.observation import Observation
from slickwatch.edge.sources.pacing import ticks

from .commands import COMMAND
from .flights import (
    ORIGIN_LAT,
    RUN,
    START_S,
    Aloft,
    Ground,
    Slick,
    eventually,
    lanes,
    observations,
    restated,
    status_of,
)

AIRCRAFT, RATE_HZ, LIVE_S = 8, 4, 30
_LANE_M, _SPACING_M = 150, 20
_HISTORY_EVERY, _BATCH_S = 8, 16
"""The hours between are filled with every eighth frame. That makes as many blocks, tracks and incidents."""


@dataclass(frozen=True)
class Pattern:
    """Two lanes that an aircraft flies again and again, each time over the next water to the east."""

    frames: Sequence[Observation]
    run: Run
    north_m: float

    def frame(self, step: int, number: int) -> Observation:
        """`step` counts quarters of a second, and `number` frames."""
        repeat, at = divmod(step, len(self.frames))
        seen, elapsed_s = self.frames[at], step / RATE_HZ
        east, north = np.divide((2 * _SPACING_M * repeat, self.north_m), metres_a_degree(ORIGIN_LAT)).tolist()
        pose = replace(seen.summary.pose, lat=seen.summary.pose.lat + north, lon=seen.summary.pose.lon + east)
        return restated(seen, frame=number, elapsed_s=elapsed_s, time_s=START_S + elapsed_s, pose=pose)


def patterns() -> list[Pattern]:
    """One aircraft is over a ragged spill that never ends. The others meet three slicks a minute."""
    path = lanes(2, _LANE_M, _SPACING_M)
    spill = [Slick(east, 75, 900, 0.02) for east in range(-40, 80, 10)] + [Slick(10, 70, 1500, 8, cover=0.4)]
    slicks = [Slick(2, 30, 12), Slick(11, 80, 90, label=3), Slick(22, 120, 4)]
    ragged, harbour = (list(observations(path, each, glint=0.004)) for each in (spill, slicks))
    return [Pattern(harbour if n else ragged, replace(RUN, id=f"aircraft-{n}"), 300.0 * n) for n in range(AIRCRAFT)]


def _live(fleet: list[Pattern], folder: Path, first_step: int, first_frame: int) -> str:
    """The real command, over real sockets, in real time."""
    with ExitStack() as stack:
        aloft = [stack.enter_context(closing(Aloft(pattern.run))) for pattern in fleet]
        edges = [word for each in aloft for word in ("--edge", f"{each.run.id}={each.address}")]
        started_s = time.monotonic()
        line = [COMMAND, "ground", *edges, "--data", folder, "--port", "0"]
        ground = stack.enter_context(subprocess.Popen(line, stdout=subprocess.PIPE, text=True))
        stack.callback(ground.terminate)
        url, process = ground.stdout.readline().split()[-1], psutil.Process(ground.pid)
        before = status_of(url)["frames_received"]

        def publish(step: int) -> None:
            for aircraft, pattern in zip(aloft, fleet):
                aircraft.publish([pattern.frame(first_step + step, first_frame + step)])

        def has_taken(steps: int) -> bool:
            return (now := status_of(url))["frames_received"] == before + steps * AIRCRAFT and not now["behind"]

        publish(0)
        eventually(lambda: has_taken(1))
        start_s, start_cpu_s = time.monotonic() - started_s, sum(process.cpu_times()[:2])
        for step, _ in zip(range(1, 1 + LIVE_S * RATE_HZ), ticks(RATE_HZ)):
            publish(step)
        ended_s = time.monotonic()
        eventually(lambda: has_taken(1 + LIVE_S * RATE_HZ))
        lag_s, share = time.monotonic() - ended_s, (sum(process.cpu_times()[:2]) - start_cpu_s) / LIVE_S
        megabytes = process.memory_info().rss / 1e6
        return f"{share:.0%} | {lag_s:.1f} s | {megabytes:.0f} MB | {start_s:.1f} s, {start_cpu_s:.1f} s"


def _fill(fleet: list[Pattern], folder: Path, steps: range, first_frame: int) -> str:
    """Gives the CPU time for a minute of flight, in each quarter."""
    costs, batch = [], _BATCH_S * RATE_HZ // _HISTORY_EVERY
    with closing(Ground(folder, edge=tuple(f"tcp://127.0.0.1:{n + 1}" for n in range(AIRCRAFT)))) as ground:
        ground.now_s -= (steps.stop - steps.start) / RATE_HZ
        for at in range(0, len(steps), batch):
            started_s = time.process_time()
            for pattern in fleet:
                chosen = enumerate(steps[at : at + batch], first_frame + at)
                ground.store([pattern.frame(step, number) for number, step in chosen], pattern.run, pattern.run.id)
            ground.work(_BATCH_S)
            costs.append((time.process_time() - started_s) * 60 / _BATCH_S)
        assert not ground.records.damage.found
        quarters = ", ".join(f"{quarter.mean():.1f}" for quarter in np.array_split(np.array(costs), 4))
        return f"A minute of flight took {quarters} s of CPU, by quarter. {len(ground.incidents):,} incidents."


def measure(minutes: int = 120) -> Iterator[str]:
    fleet, live = patterns(), 1 + LIVE_S * RATE_HZ
    between = range(live, minutes * 60 * RATE_HZ, _HISTORY_EVERY)
    yield "| Eight aircraft | Share of one core | Lag at the end | Memory | Start to first frame: wall, CPU |"
    yield "|---|---|---|---|---|"
    with TemporaryDirectory() as name:
        yield f"| At first | {_live(fleet, Path(name), 0, 0)} |"
        filling = _fill(fleet, Path(name), between, live)
        yield f"| After {minutes} minutes | {_live(fleet, Path(name), between.stop, live + len(between))} |"
    yield from ["", filling]
