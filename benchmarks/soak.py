"""20,000 small frames through an edge and a ground station, watching what each process holds."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from .commands import COMMAND
from .flights import lanes, lat_lon, status_of
from .link import small_flight

FRAMES = 20_000


def measure() -> Iterator[str]:
    yield from ["| Frames received | Edge: MB, threads, files | Ground: MB, threads, files |", "|---|---|---|"]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        small_flight(folder, 20, side=128)
        for number in range(20, FRAMES):
            for suffix in ("hdr", "img"):
                (folder / f"cubes/{number}.{suffix}").symlink_to(f"{number % 20}.{suffix}")
        poses = (
            f"{n},{lat},{lon},60,0" for n, place in enumerate(lanes(25, 1000)) for lat, lon in [lat_lon(*place[:2])]
        )
        (folder / "poses.csv").write_text("\n".join(["frame,lat,lon,height_m,yaw_deg", *poses]))

        def start(line: str) -> tuple[psutil.Process, str]:
            process = stack.enter_context(
                subprocess.Popen([COMMAND, *line.split()], cwd=folder, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(process.terminate)
            assert process.stdout
            return psutil.Process(process.pid), next(
                word for word in process.stdout.readline().split() if "://" in word
            )

        edge, address = start("edge --source . --model demo --telemetry poses.csv --no-cubes --bind tcp://127.0.0.1:*")
        ground, url = start(f"ground --edge {address} --port 0")
        for mark in (2000, 5000, 10_000, 15_000, FRAMES):
            while status_of(url)["frames_received"] < mark:
                time.sleep(0.5)
            held = (f"{p.memory_info().rss / 1e6:.0f}, {p.num_threads()}, {p.num_fds()}" for p in (edge, ground))
            yield f"| {mark:,} | {' | '.join(held)} |"
