"""Flights with known truth: slicks are drawn straight into class maps, so that only the ground is on trial."""

import json
import math
import time
import urllib.request
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from pyproj import Geod

from slickwatch.core import ClassMap
from slickwatch.core.class_map import map_names
from slickwatch.core.keys import Keys
from slickwatch.core.messages import Answer, Command, Health, Run
from slickwatch.core.pose import Pose, image_to_water
from slickwatch.edge.link.backlog import Backlog
from slickwatch.edge.link.downlink import Downlink
from slickwatch.edge.observation import Observation, Stamp, observe
from slickwatch.edge.registration import Registration
from slickwatch.ground_station.incidents.decisions import Decisions
from slickwatch.ground_station.incidents.incident import Evidence, Incident
from slickwatch.ground_station.ingest import IngestWorker
from slickwatch.ground_station.records import Records
from slickwatch.ground_station.settings import GroundSettings
from slickwatch.ground_station.station import Station

RUN = Run("first", "test", ("water", "diesel", "crude"), ("diesel", "crude"), False, False)
ORIGIN_LAT, ORIGIN_LON, START_S = 51.3, 4.3, 1.79e9
SHAPE = (410, 410)
_GEOD = Geod(ellps="WGS84")
_Found = TypeVar("_Found")

Place = tuple[float, float, float]
"""Metres east and north, and the time in seconds."""


def eventually(condition: Callable[[], _Found], within_s: float = 60) -> _Found:
    deadline = time.monotonic() + within_s
    while time.monotonic() < deadline:
        try:
            if result := condition():
                return result
        except OSError:
            pass
        time.sleep(0.02)
    raise AssertionError(f"not true within {within_s} s")


def lat_lon(east_m: float, north_m: float) -> tuple[float, float]:
    lon, lat, _ = _GEOD.fwd(
        ORIGIN_LON, ORIGIN_LAT, math.degrees(math.atan2(east_m, north_m)), math.hypot(east_m, north_m)
    )
    return lat, lon


@dataclass(frozen=True)
class Slick:
    east_m: float
    north_m: float
    area_m2: float
    stretch: float = 1.5
    label: int = 2
    drift_m_s: tuple[float, float] = (0, 0)
    from_s: float = 0
    until_s: float = math.inf
    cover: float = 1.0
    """Under 1 it is broken: each square metre has one square patch of this area."""

    def centre(self, time_s: float) -> tuple[float, float]:
        return self.east_m + self.drift_m_s[0] * time_s, self.north_m + self.drift_m_s[1] * time_s

    def miss_m(self, seen: Evidence) -> float:
        """From an incident's centroid to where this was when that was last seen."""
        lat, lon = lat_lon(*self.centre(seen.last_seen_s - START_S))
        return _GEOD.inv(lon, lat, seen.lon, seen.lat)[2]


def lanes(count: int, length_m: float, spacing_m: float = 20, start_s: float = 0) -> list[Place]:
    """North and south at 5 m/s and 4 Hz, each lane further east."""
    steps = np.arange(0, length_m, 1.25)
    path = [(lane * spacing_m, north) for lane in range(count) for north in steps[:: -1 if lane % 2 else 1]]
    return [(east, float(north), start_s + frame / 4) for frame, (east, north) in enumerate(path)]


def hover(count: int, from_s: float = 0, east_m: float = 0) -> list[Place]:
    return [(east_m, 0, from_s + look / 4) for look in range(count)]


def observations(
    path: Sequence[Place], slicks: Sequence[Slick], seed: int = 0, tilt_deg: float = 0, wrong: str = "", first: int = 0,
    placed: bool = True, glint: float = 0, run: Run = RUN,
) -> Iterator[Observation]:  # fmt: skip
    """`wrong` poses are off by 2 m and by 2 degrees in tilt and in yaw: anew in each `frame`, or in each `pass`."""
    rng = np.random.default_rng(seed)
    yaw, lean, turns = rng.uniform(0, 360), rng.uniform(0, math.tau), rng.uniform(0, math.tau, (len(path), 3))
    rows, columns = (axis.astype(np.float32) for axis in np.ogrid[: SHAPE[0], : SHAPE[1]])
    registration, confidence = Registration(run), np.full(SHAPE, 0.95, np.float32)
    colour, names = np.full((*SHAPE, 3), 0.05, np.float32), map_names(run.classes)
    for at, (east_m, north_m, time_s) in enumerate(path):
        tilts = tilt_deg * math.cos(lean), tilt_deg * math.sin(lean)
        true = Pose(*lat_lon(east_m, north_m), 60, yaw, *tilts)
        matrix = image_to_water(true, SHAPE, RUN.field_of_view_deg)
        # The aircraft stands off, so that a tilted camera still looks along the path.
        east_m, north_m = (east_m, north_m) - (centre := matrix @ (204.5, 204.5, 1))[:2] / centre[2]
        east, north, down = (a * columns + (b * rows + c) for a, b, c in matrix.tolist())
        labels = np.ones(SHAPE, np.uint8)
        for slick in slicks:
            x, y = np.array(slick.centre(time_s)) - (east_m, north_m)
            reach_m = 45 + math.sqrt(slick.area_m2 * max(slick.stretch, 1 / slick.stretch))
            if slick.from_s <= time_s < slick.until_s and math.hypot(x, y) < reach_m:
                across, along = east / down - float(x), north / down - float(y)
                inside = across**2 / slick.stretch + along**2 * slick.stretch < slick.area_m2 / math.pi
                if slick.cover < 1:
                    inside &= np.maximum(across % 1, along % 1) < math.sqrt(slick.cover)
                labels[inside] = slick.label
        if glint:
            labels[rng.random(SHAPE) < glint] = 0
        shift, tip, twist = turns[at if wrong == "frame" else int(time_s // 20) % len(path)]
        off = 2.0 * bool(wrong)
        place = lat_lon(east_m + off * math.cos(shift), north_m + off * math.sin(shift))
        angles = (
            yaw + math.copysign(off, twist - math.pi),
            tilts[0] + off * math.cos(tip),
            tilts[1] + off * math.sin(tip),
        )
        stamp = Stamp(first + at, time_s, START_S + time_s, Pose(*place, 60, *angles) if placed else None)
        picture = colour + rng.normal(0, 0.012, (*SHAPE, 1)).astype(np.float32) if glint else colour
        yield registered(registration, observe(stamp, ClassMap(labels, names, run.oil, confidence, picture)))


def restated(seen: Observation, **changes: Any) -> Observation:
    """With other fields in its summary."""
    return replace(seen, summary=msgspec.structs.replace(seen.summary, **changes))


def registered(registration: Registration, seen: Observation) -> Observation:
    return restated(seen, shift_m=registration.shift_m(seen))


class Ground:
    """The ground station's own store and worker with no link, on a clock that follows the frames."""

    def __init__(self, folder: Path, **settings: Any) -> None:
        self.records, self.now_s = Records(folder, writes=True), time.time()
        self.decisions, self.close = Decisions(self.records), self.records.close
        self.worker = IngestWorker(self.records, GroundSettings(**settings), lambda: self.now_s)
        self.after_work: Callable[[], None] = lambda: None

    def store(self, seen: Iterable[Observation], run: Run = RUN, aircraft: str = "first", maps: bool = True) -> None:
        archive = self.records.archive
        with self.records.db.transaction():
            if archive.number_of(run.id) is None:
                archive.add_run(run, aircraft, self.now_s, live=True)
            number = archive.number_of(run.id)
            for observation in seen:
                archive.add_summary(number, observation.summary)
                if maps:
                    archive.add_map(number, observation.summary.frame, observation.packed_map)

    def work(self, wait_s: float = 0) -> None:
        self.now_s += wait_s
        self.worker.work()
        while self.worker.behind:
            self.worker.work()
        self.after_work()

    def fly(self, seen: Iterable[Observation], run: Run = RUN, aircraft: str = "first", every_s: float = 0) -> None:
        """Takes frames in as they were flown, one at a time or every so often. Then all that waits falls due."""
        stored_s = worked_s = None
        for observation in seen:
            elapsed_s = observation.summary.elapsed_s
            self.now_s += 0 if stored_s is None else elapsed_s - stored_s
            self.store([observation], run, aircraft)
            if worked_s is None or elapsed_s - worked_s >= every_s:
                self.work()
                worked_s = elapsed_s
            stored_s = elapsed_s
        self.settle()

    def settle(self) -> None:
        for wait_s in (0, 10, 10):
            self.work(wait_s)

    @property
    def incidents(self) -> list[Incident]:
        return self.records.register.shown()

    @property
    def alerts(self) -> int:
        return self.records.log.oil_alerts


class Aloft:
    """The aircraft's real end of the link, with no camera behind it."""

    def __init__(
        self,
        run: Run = RUN,
        address: str = "tcp://127.0.0.1:*",
        keys: Keys | None = None,
        earlier: Iterable[Backlog] = (),
    ) -> None:
        self.run, self.health, self._started_s = run, dict[str, Any](), time.monotonic()
        self.obey: Callable[[Command, Callable[[Answer], None]], None] = lambda *_: None
        self.downlink = Downlink(address, keys)
        self.address, self.close = self.downlink.address, self.downlink.close
        self.downlink.start(run, lambda: Health(self.uptime_s(), **self.health), lambda *a: self.obey(*a), earlier)

    def uptime_s(self) -> float:
        return time.monotonic() - self._started_s

    def publish(self, seen: Iterable[Observation]) -> int:
        return len([self.downlink.publish(observation, self.uptime_s()) for observation in seen])


def status_of(url: str) -> dict[str, Any]:
    with urllib.request.urlopen(f"{url}/api/status", timeout=20) as response:
        return json.load(response)


def held(station: Station, run_id: str = RUN.id) -> tuple[int, int]:
    """How many summaries and maps."""
    sql = "SELECT count(*) FROM {} WHERE run = (SELECT number FROM runs WHERE id = ?)"
    return tuple(station.records.db.value(sql.format(table), run_id) for table in ("frames", "maps"))


def deliver(aircraft: Aloft, station: Station, seen: Iterable[Observation]) -> None:
    """Returns once the ground has taken it all in."""
    total = held(station, aircraft.run.id)[1] + aircraft.publish(seen)

    def done() -> bool:
        station.check()
        return held(station, aircraft.run.id) == (total, total) and station.caught_up

    eventually(done, 300)
