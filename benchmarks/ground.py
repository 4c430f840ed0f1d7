"""The ground station: how true its incidents are, how fast it takes frames in, and how soon the page shows them."""

import shutil
import subprocess
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec.structs import replace
from playwright.sync_api import Page, sync_playwright

from slickwatch.edge.observation import Observation
from slickwatch.edge.pipeline import Pipeline
from slickwatch.edge.settings import EdgeSettings
from slickwatch.ground_station.incidents.incident import Incident
from slickwatch.ground_station.settings import GroundSettings
from slickwatch.ground_station.station import Station

from .commands import COMMAND
from .flights import RUN, Aloft, Ground, Slick, deliver, eventually, lanes, observations, restated

TEST_SEEDS = range(1100, 1112)


def incidents_of(seen: Sequence[Observation]) -> tuple[list[Incident], int]:
    """And the number of alerts."""
    with TemporaryDirectory() as folder, closing(Ground(Path(folder))) as ground:
        ground.fly(seen, every_s=1)
        return ground.incidents, ground.alerts


def scattered(rng: np.random.Generator, count: int, apart_m: float, drift_m_s: float = 0) -> list[Slick]:
    """From 2 to 150 square metres, under three lanes of 120 m, drifting together."""
    heading, slicks = rng.uniform(0, 2 * np.pi), list[Slick]()
    drift = drift_m_s * np.cos(heading), drift_m_s * np.sin(heading)
    for _ in range(100 * count):
        new = Slick(
            rng.uniform(0, 40), rng.uniform(8, 112), 2 * 75 ** rng.random(), rng.uniform(0.4, 2.5), drift_m_s=drift
        )
        gaps = (
            np.hypot(new.east_m - s.east_m, new.north_m - s.north_m) - new.area_m2**0.5 - s.area_m2**0.5 for s in slicks
        )
        slicks += [new] if len(slicks) < count and all(gap > apart_m for gap in gaps) else []
    return slicks


def accuracy(seeds: range, wrong: str) -> str:
    slick_count = incident_count = alert_count = single = inside = 0
    misses, errors = [], []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        slicks = scattered(rng, 3, 15, 0.15) if wrong else scattered(rng, 6, 3)
        path = lanes(3, 120) + (lanes(3, 120, start_s=100) if wrong else [])
        incidents, alerts = incidents_of(list(observations(path, slicks, seed, rng.uniform(0, 15), wrong)))
        slick_count, incident_count = slick_count + len(slicks), incident_count + len(incidents)
        alert_count += alerts
        for slick in slicks:
            own = [i.seen for i in incidents if min(slicks, key=lambda s, i=i: s.miss_m(i.seen)) is slick]
            if len(own) == 1:
                single, inside = single + 1, inside + (slick.miss_m(own[0]) <= (own[0].error_radius_m or 0))
                misses.append(slick.miss_m(own[0]))
                errors.append(abs((own[0].area_m2 or 0) / slick.area_m2 - 1))
    poses = f"Wrong by 2 m and 2 degrees, anew in each {wrong}; drifting; flown twice" if wrong else "True"
    return (
        f"| {poses} | {slick_count} | {incident_count} | {alert_count} | {single} | {inside} | {max(misses):.2f} m | "
        f"{np.median(errors):.1%}, {max(errors):.1%} |"
    )


@contextmanager
def _watching(address: str, folder: Path) -> Generator[tuple[Page, float]]:
    """A ground station's page in Chromium, and the seconds that it took to show its first frame."""
    with ExitStack() as stack:
        line = [COMMAND, "ground", "--edge", address, "--data", folder, "--port", "0"]
        ground = stack.enter_context(subprocess.Popen(line, stdout=subprocess.PIPE, text=True))
        stack.callback(ground.terminate)
        assert ground.stdout
        url = ground.stdout.readline().split()[-1]
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
        page = stack.enter_context(closing(browser)).new_page(viewport={"width": 1400, "height": 800})
        time.sleep(3)
        started_s = time.monotonic()
        page.goto(url)
        page.wait_for_selector(".leaflet-mosaic-pane img", state="attached")
        yield page, time.monotonic() - started_s


_NOTE_TIMES = """() => { window.times = {}; const caption = document.querySelector('#frame-caption');
  document.querySelector('#picture').addEventListener('load', () => times[caption.textContent] ??= Date.now()); }"""


def _latency(folder: Path) -> list[str]:
    settings = EdgeSettings("simulator", "demo", record=folder, cubes=False, bind="tcp://127.0.0.1:*", seed=1000)
    delivered: dict[int, float] = {}
    with closing(Pipeline(settings)) as pipeline, ExitStack() as stack:
        to_wall_s = time.time() - time.monotonic()
        pipeline.on_frame = lambda f, judged: delivered.update(
            {judged.observation.summary.frame: f.exposed_s + to_wall_s}
        )
        flying = stack.enter_context(ThreadPoolExecutor()).submit(pipeline.run, 400)
        page, _ = stack.enter_context(_watching(pipeline.downlink.address, folder / "latency"))
        page.evaluate(_NOTE_TIMES)
        first = len(delivered) + 2
        flying.result()
        times = page.evaluate("times")
    ms = [times[f"Frame {n}"] - 1000 * at for n, at in delivered.items() if n > first and f"Frame {n}" in times]
    return [
        f"| From the source's cube to its picture in Chromium, {len(ms)} of {399 - first} frames shown | "
        f"median {np.median(ms):.0f} ms, 95th percentile {np.percentile(ms, 95):.0f} ms |"
    ]


def _alert_delay(aircraft: Aloft, page: Page, first: int, time_s: float, shift_s: float) -> float:
    """The longest of five new slicks, from publishing the second look to the banner."""
    delays = []
    for n in range(5):
        while page.locator("#alarm").count():
            page.evaluate("document.querySelector('#alarm button')?.click()")
            page.wait_for_timeout(60)
        path = [(-100.0 * (n + 1) - shift_s, 0.0, time_s + 10 * n + look / 4) for look in range(2)]
        drawn = observations(path, [Slick(path[0][0], 0, 20)], first=first + 2 * n)
        looks = [restated(each, time_s=each.summary.time_s + shift_s) for each in drawn]
        aircraft.publish(looks[:1])
        page.wait_for_timeout(250)
        started_s = time.monotonic()
        aircraft.publish(looks[1:])
        page.wait_for_function("document.querySelector('#alarm')")
        delays.append(time.monotonic() - started_s)
    return max(delays)


def _load(folder: Path) -> list[str]:
    """Two flights of 20 minutes over the same 100 slicks, five minutes apart."""
    rng, lines = np.random.default_rng(0), []
    slicks = [Slick(rng.uniform(0, 380), rng.uniform(0, 300), 2 * 50 ** rng.random()) for _ in range(100)]
    seen = list(observations(lanes(20, 300), slicks))
    for number in range(2):
        shift_s = 1500 * number
        moved = [restated(each, time_s=each.summary.time_s + shift_s) for each in seen]
        with closing(Aloft(replace(RUN, id=f"flight-{number}"))) as aircraft:
            with closing(Station(GroundSettings(aircraft.address, data=folder))) as station:
                eventually(lambda s=station: s.aircraft.linked and not s.behind)
                started_s = time.process_time()
                deliver(aircraft, station, moved)
                rate = len(moved) / (time.process_time() - started_s)
            with _watching(aircraft.address, folder) as (page, opened_s):
                alert_s = _alert_delay(aircraft, page, len(moved), 1201, shift_s)
            lines.append(
                f"| 20-minute flight {number + 1} | {rate:.0f} frames a second of CPU time; the page opens in "
                f"{opened_s:.1f} s; in a hover, an alert shows {alert_s:.2f} s after its second look at worst |"
            )
    return lines


def measure() -> list[str]:
    with TemporaryDirectory() as name:
        speed = [*_latency(Path(name)), *_load(Path(name, "load"))]
    return [
        "| Poses | Slicks | Incidents | Alerts | Slicks with one incident | Of those, within its radius | "
        "Worst centroid | Area error: median, worst |",
        "|---" * 8 + "|",
        *(accuracy(TEST_SEEDS, wrong) for wrong in ("", "frame", "pass")),
        "",
        "| Ground station | Result |",
        "|---|---|",
        *speed,
    ]
