"""Whole simulated flights from raw cubes through the demo model, with wrong poses, and the truth of each frame.

Flying is most of the cost, so `SLICKWATCH_FLIGHTS` may name a folder that keeps the flown results for another run.
"""

import math
import os
import pickle
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from slickwatch.calibration.reference_set import ReferenceSet
from slickwatch.core.class_map import ClassMap, map_names
from slickwatch.core.messages import Run
from slickwatch.core.pose import Pose, metres_a_degree
from slickwatch.edge.observation import Observation, Stamp, observe
from slickwatch.edge.pipeline import Pipeline
from slickwatch.edge.registration import Registration
from slickwatch.edge.settings import EdgeSettings
from slickwatch.edge.sources.frames import Frame
from slickwatch.simulation.canvas import SHAPE, SLICK_REACH, slick_depth
from slickwatch.simulation.captures import references_of, simulated_cube
from slickwatch.simulation.layout import Slick
from slickwatch.simulation.sensor import Sensor
from slickwatch.simulation.world import Scene, World

from .flights import START_S, registered

STEP = 2
"""The sensor reads every second pixel each way, which makes a frame about half as costly."""
SIDE = SHAPE[0] // STEP
AREA_CELL_M = 0.1
SCENES: tuple[Scene, ...] = ("harbour", "harbour", "harbour", "spill", "clean")
PLANS = ((1, 72), (2, 24), (1, 66), (4, 14), (1, 66), (1, 72), (10, 6))
"""Frames a second, and seconds. A lane takes 36 s, so over half of the flights come back beside their first."""
POSITION_ERROR_M, ATTITUDE_ERROR_DEG = 2.0, 2.0
"""Root mean square, of the horizontal position and of the tilt. Yaw is out by as much again."""
_ERROR_LIFE_S = 30.0
_JITTER_SHARES = (0.0, 0.1, 0.3, 1.0)
"""Of the attitude's error, what is new in each frame. Flights take turns. The rest wanders, as GPS does."""


@dataclass
class TrueFrame:
    elapsed_s: float
    pose: Pose
    stated: Pose
    png: bytes
    """Two images, one above the other: the true labels, and one more than each pixel's place in `slicks`."""
    slicks: list[int]

    def _images(self) -> np.ndarray:
        return cv2.imdecode(np.frombuffer(self.png, np.uint8), cv2.IMREAD_UNCHANGED).reshape(2, SIDE, SIDE)

    def labels(self) -> np.ndarray:
        return self._images()[0]

    def slick_ids(self) -> np.ndarray:
        return np.array([0, *self.slicks])[self._images()[1]]


@dataclass
class Flown:
    seed: int
    rate_hz: float
    seconds: float
    run: Run | None = None
    seen: list[Observation] = field(default_factory=list)
    truth: list[TrueFrame] = field(default_factory=list)
    cells: dict[int, np.ndarray] = field(default_factory=dict)
    """For each slick that came into view, by id: a number for each cell of AREA_CELL_M that its oil covers."""
    drift_m_s: tuple[float, float] = (0, 0)


def world_of(seed: int) -> World:
    return World(SCENES[seed % len(SCENES)], seed)


class _Source:
    """The simulator as files would be: it waits, and each frame states its time and a pose that is wrong."""

    live, rate_hz = False, None

    def __init__(self, flown: Flown) -> None:
        self._flown, self._world = flown, world_of(flown.seed)
        self._sensor = Sensor(flown.seed, (SIDE, SIDE))
        flown.drift_m_s = tuple(self._world.weather.drifted_m(1.0))

    def references(self) -> ReferenceSet:
        return ReferenceSet(*references_of(self._sensor))

    def frames(self) -> Iterator[Frame]:
        flown, rng = self._flown, np.random.default_rng([self._flown.seed, 13])
        jitter, kept = _JITTER_SHARES[flown.seed % len(_JITTER_SHARES)], math.exp(-1 / flown.rate_hz / _ERROR_LIFE_S)
        wander = rng.standard_normal(5)
        for number in range(round(flown.seconds * flown.rate_hz)):
            truth = self._world.at(time_s := number / flown.rate_hz)
            ids = truth.slick_ids[::STEP, ::STEP]
            places = sum(((ids == key) * np.uint8(at) for at, key in enumerate(truth.slicks, 1)), np.zeros_like(ids))
            png = cv2.imencode(".png", np.vstack([truth.labels[::STEP, ::STEP], places.astype(np.uint8)]))[1].tobytes()
            for key in truth.slicks.keys() - flown.cells.keys():
                flown.cells[key] = self._cells_of(truth.slicks[key])
            wander = kept * wander + math.sqrt(1 - kept**2) * rng.standard_normal(5)
            angles = math.sqrt(1 - jitter**2) * wander[2:] + jitter * rng.standard_normal(3)
            stated = _wrong(truth.pose, wander[:2], angles)
            flown.truth.append(TrueFrame(time_s, truth.pose, stated, png, list(truth.slicks)))
            cube = simulated_cube(self._sensor.expose(truth.view, step=STEP), "frame")
            yield Frame(replace(cube, acquired_s=START_S + time_s), 0.0, stated)

    def _cells_of(self, slick: Slick) -> np.ndarray:
        outline, reach = slick.outline, math.ceil(SLICK_REACH * slick.outline.length_m / AREA_CELL_M)
        sides = (round(at_m / AREA_CELL_M) + np.arange(-reach, reach) for at_m in (outline.east_m, outline.north_m))
        east, north = np.meshgrid(*sides)
        depth = slick_depth(self._world.weather, slick, *((cells * AREA_CELL_M).astype("f") for cells in (east, north)))
        return (east * 2**16 + north)[depth > 0].astype(np.int32)


def _wrong(pose: Pose, place: np.ndarray, angles: np.ndarray) -> Pose:
    """By errors of unit variance."""
    lon, lat = (place * POSITION_ERROR_M / math.sqrt(2) / metres_a_degree(pose.lat)).tolist()
    yaw, pitch, roll = (angles * ATTITUDE_ERROR_DEG / (1, math.sqrt(2), math.sqrt(2))).tolist()
    return Pose(
        pose.lat + lat, pose.lon + lon, pose.height_m, pose.yaw_deg + yaw, pose.pitch_deg + pitch, pose.roll_deg + roll
    )


def flown(seed: int) -> Flown:
    kept = Path(folder, f"{seed}.pickle") if (folder := os.environ.get("SLICKWATCH_FLIGHTS")) else None
    if kept and kept.exists():
        return pickle.loads(kept.read_bytes())
    flight = Flown(seed, *PLANS[seed % len(PLANS)])
    settings = EdgeSettings("simulator", "demo", recording=False, bind="tcp://127.0.0.1:*")
    with closing(Pipeline(settings, _Source(flight))) as pipeline:
        pipeline.on_frame = lambda _, judged: flight.seen.append(replace(judged.observation, picture=None))
        pipeline.run()
        flight.run = pipeline.identity
    if kept:
        kept.parent.mkdir(exist_ok=True)
        kept.write_bytes(pickle.dumps(flight))
    return flight


def with_true_maps(flight: Flown) -> Flown:
    """The same flight and wrong poses with a classifier that never errs, so that only the ground is on trial."""
    run, seen, sure = flight.run, [], np.ones((SIDE, SIDE), np.float32)
    registration = Registration(run)
    for number, frame in enumerate(flight.truth):
        stamp = Stamp(number, frame.elapsed_s, START_S + frame.elapsed_s, frame.stated)
        class_map = ClassMap(frame.labels(), map_names(run.classes), run.oil, sure)
        seen.append(registered(registration, observe(stamp, class_map)))
    return replace(flight, seen=seen)
