"""The commands as users run them, with the compiled kernels already cached."""

import json
import re
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from slickwatch.core import read_cube
from slickwatch.ground_station.settings import GroundSettings
from slickwatch.ground_station.station import Station
from slickwatch.models import Classifier

COMMAND = str(Path(sys.executable).with_name("slickwatch"))
FRAMES = 400
# A child's peak starts from its parent's, so a small process stands between.
_PEAK = "import resource as r, subprocess as s, sys; s.check_call(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"


def seconds(folder: Path, line: str, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run([COMMAND, *line.split()], cwd=folder, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def run_measured(folder: Path, line: str) -> tuple[dict[str, Any], str]:
    """A command's JSON, and its time and peak memory in words."""
    started_s = time.monotonic()
    words = [sys.executable, "-c", _PEAK, COMMAND, *line.split(), "--json"]
    printed, peak_kb = subprocess.check_output(words, cwd=folder).rsplit(maxsplit=1)
    return json.loads(printed), f"{time.monotonic() - started_s:.1f} s, {int(peak_kb) * 1024 / 1e9:.2f} GB"


def _rate_alone(folder: Path) -> float:
    white, dark = (read_cube(folder / f"flight/{name}.hdr") for name in ("white", "dark"))
    with Classifier("demo", white=white, dark=dark) as classifier:
        started = time.perf_counter()
        for number in range(FRAMES):
            classifier.classify(read_cube(folder / f"long/{number}.hdr"))
        return FRAMES / (time.perf_counter() - started)


def _edge(folder: Path) -> list[str]:
    (long := folder / "long").mkdir()
    for number in range(FRAMES):
        for suffix in ("hdr", "img"):
            (long / f"{number}.{suffix}").symlink_to(folder / f"flight/cubes/frame_{number % 12:05d}.{suffix}")
    line = "edge --source long --model demo --white flight/white.hdr --dark flight/dark.hdr --no-cubes"
    line += " --bind tcp://127.0.0.1:*"
    started = time.perf_counter()
    with subprocess.Popen([COMMAND, *line.split()], cwd=folder, stdout=subprocess.PIPE, text=True) as edge:
        assert edge.stdout
        address, first = edge.stdout.readline().split()[2], time.perf_counter()
        with closing(Station(GroundSettings(address, data=folder))) as station:
            while station.records.archive.frame_count < FRAMES and edge.poll() is None:
                time.sleep(0.01)
        rate = (FRAMES - 1) / (time.perf_counter() - first)
        peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{edge.pid}/status").read_text())[0])
        edge.terminate()
    return [
        f"| `edge`, to the first result | {first - started:.2f} s |",
        f"| `edge`, {FRAMES} files to a ground station on the same cores | {rate:.0f} frames a second, "
        f"{rate / _rate_alone(folder):.0%} of `Classifier` alone |",
        f"| `edge`, peak memory meanwhile | {peak_kb * 1024 / 1e6:.0f} MB |",
    ]


def measure() -> list[str]:
    cube, references = "flight/cubes/frame_00005.hdr", "--white flight/white.hdr --dark flight/dark.hdr"
    with TemporaryDirectory() as name:
        folder = Path(name)
        timed = {
            "`simulate`, 12 frames": seconds(folder, "simulate flight", 1),
            "`--help`": seconds(folder, "--help"),
            "`info`": seconds(folder, f"info {cube}"),
            "`calibrate`": seconds(folder, f"calibrate {cube} {references} -o out.hdr"),
            "`classify`": seconds(folder, f"classify {cube} --model demo {references} -o out.tif"),
            "`evaluate`, those 12 frames": seconds(folder, "evaluate demo flight"),
        }
        rows = [f"| {label} | {taken:.2f} s |" for label, taken in timed.items()]
        return ["| Command, on full frames | Result |", "|---|---|", *rows, *_edge(folder)]
