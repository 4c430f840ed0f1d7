"""Simulated captures with their truth: whole frames on disk, or small ones from many worlds in memory."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ..core import Cube
from ..core.class_map import UNSEEN
from ..core.envi import write_envi
from ..core.label_files import write_labels
from ..core.outputs import refuse_full_folder, written_whole
from ..core.pose_files import write_poses
from .canvas import SHAPE
from .constants import WAVELENGTHS_NM
from .layout import CLASSES, OIL_CLASSES
from .sensor import Sensor
from .world import SPILL_HEART_S, Scene, Truth, World

_PIECE = 28
_SENSORS = 32


def simulated_cube(counts: np.ndarray, name: str) -> Cube:
    return Cube(counts, WAVELENGTHS_NM, f"the simulated {name}", simulated=True)


def references_of(sensor: Sensor) -> tuple[Cube, Cube]:
    white, dark = sensor.references()
    return simulated_cube(white, "white"), simulated_cube(dark, "dark")


def write_flight(folder: Path, scene: Scene, frames: int, seed: int) -> None:
    refuse_full_folder(folder)
    world, sensor = World(scene, seed), Sensor(seed, SHAPE)
    with written_whole(folder) as partial:
        for name, cube in zip(("white", "dark"), references_of(sensor)):
            write_envi(partial / f"{name}.hdr", cube)
        poses = []
        for number in range(frames):
            truth, name = world.frame(number), f"frame_{number:05d}"
            write_envi(partial / "cubes" / f"{name}.hdr", simulated_cube(sensor.expose(truth.view), "frame"))
            write_labels(partial / "labels" / f"{name}.tif", truth.labels, (UNSEEN, *CLASSES), OIL_CLASSES, None, True)
            poses.append(truth.pose)
        write_poses(partial / "poses.csv", poses)


def _any_frame(seed: int, rng: np.random.Generator) -> Truth:
    """A harbour's opening is sure to have oil; the rest of its flight has more of everything else."""
    if (chance := rng.random()) < 0.08:
        return World("spill", seed).at(SPILL_HEART_S + rng.uniform(-6, 6))
    if chance < 0.14:
        return World("tanks", seed).frame(rng.choice(4, p=[0.4, 0.2, 0.3, 0.1]))
    return World("harbour", seed).at(rng.uniform(1, 4) if chance < 0.45 else rng.uniform(10, 600))


def pieces(
    seeds: range, hard: Callable[[Truth], list[np.ndarray]] = lambda _: []
) -> Iterator[tuple[Cube, np.ndarray, Cube, tuple[Cube, Cube]]]:
    """A few small cubes from each world, drawn so that every class in view gets some.

    `hard` may ask for more, each from among some pixels.
    With each come its labels, an even sample of its whole frame, and the references of both.
    """
    sensors = [Sensor(seed, (_PIECE, _PIECE)) for seed in seeds[:_SENSORS]]
    references = [references_of(sensor) for sensor in sensors]
    for seed in seeds:
        rng = np.random.default_rng([seed, 5])
        truth, which = _any_frame(seed, rng), seed % len(sensors)
        frame = simulated_cube(sensors[which].expose(truth.view, step=SHAPE[0] // (_PIECE - 1)), "frame")
        everywhere = np.arange(truth.labels.size)
        classes = [np.flatnonzero(truth.labels == label) for label in np.flatnonzero(np.bincount(truth.labels.ravel()))]
        for among in (everywhere, everywhere, *classes, *hard(truth)):
            centre = np.unravel_index(rng.choice(among), SHAPE)
            top, left = np.clip(np.array(centre) - _PIECE // 2, 0, np.array(SHAPE) - _PIECE).tolist()
            counts = sensors[which].expose(truth.view, origin=(top, left))
            labels = truth.labels[top : top + _PIECE, left : left + _PIECE].copy()
            yield simulated_cube(counts, "piece"), labels, frame, references[which]
