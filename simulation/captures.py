"""Simulated captures with their truth, in memory or on disk."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..calibration.reference_set import ReferenceSet
from ..core import Cube
from ..core.class_map import UNSEEN
from ..core.envi import write_envi
from ..core.label_files import write_labels
from ..core.outputs import refuse_full_folder, written_whole
from ..core.pose_files import write_poses
from .canvas import SHAPE
from .constants import WAVELENGTHS_NM
from .layout import CLASSES, OIL_CLASSES
from .sensor import FULL_SCALE, REFERENCE_FRAMES, WHITE_EXPOSURE_MS, Faults, Sensor, View
from .world import Scene, World

FRAME_EXPOSURE_MS = 10.0
"""As in `deploy/edge.toml`. Water needs it, but anything over a quarter as bright as the panel clips."""


def simulated_cube(counts: np.ndarray, name: str, exposure_ms: float | None = None) -> Cube:
    return Cube(counts, WAVELENGTHS_NM, f"the simulated {name}", simulated=True, exposure_ms=exposure_ms)


def references_of(sensor: Sensor) -> tuple[Cube, Cube]:
    white, dark = sensor.references()
    return simulated_cube(white, "white"), simulated_cube(dark, "dark")


class FlightCamera:
    """A sensor as it is flown: with faults, and with a longer exposure for the frames than for the white."""

    def __init__(self, seed: int, shape: tuple[int, int] = SHAPE, faults: Faults | None = None) -> None:
        self._sensor, self.faults = Sensor(seed, shape), faults or Faults.draw(seed)
        white, white_dark = self._sensor.references()
        dark = self._sensor.expose(View.of_panel(shape, 0), REFERENCE_FRAMES, exposure_ms=FRAME_EXPOSURE_MS)
        self.references = ReferenceSet(
            white=simulated_cube(white, "white", WHITE_EXPOSURE_MS),
            dark=simulated_cube(dark, "dark", FRAME_EXPOSURE_MS),
            white_dark=simulated_cube(white_dark, "white's dark", WHITE_EXPOSURE_MS),
        )

    def capture(self, view: View) -> Cube:
        counts = self._sensor.expose(view, exposure_ms=FRAME_EXPOSURE_MS, faults=self.faults)
        return simulated_cube(counts, "frame", FRAME_EXPOSURE_MS)


def _at_white_exposure(frame: Cube, dark: Cube, white_dark: Cube) -> Cube:
    """The frame scaled so that the white and its own dark calibrate it. What clipped stays at full scale."""
    counts = np.empty_like(frame.data)
    for row, line in enumerate(frame.data):
        signal = np.subtract(line, dark.data[row], dtype=np.float32) * (WHITE_EXPOSURE_MS / FRAME_EXPOSURE_MS)
        counts[row] = np.where(line == FULL_SCALE, FULL_SCALE, np.rint(signal) + white_dark.data[row])
    return replace(frame, data=counts, exposure_ms=WHITE_EXPOSURE_MS)


def write_flight(folder: Path, scene: Scene, frames: int, seed: int) -> None:
    """With one white and one dark, which is all that a data folder holds."""
    refuse_full_folder(folder)
    world, camera = World(scene, seed), FlightCamera(seed)
    references = camera.references.cubes
    with written_whole(folder) as partial:
        write_envi(partial / "white.hdr", references["white"])
        write_envi(partial / "dark.hdr", references["white_dark"])
        poses = []
        for number in range(frames):
            truth, name = world.frame(number), f"frame_{number:05d}"
            cube = _at_white_exposure(camera.capture(truth.view), references["dark"], references["white_dark"])
            write_envi(partial / "cubes" / f"{name}.hdr", cube)
            write_labels(partial / "labels" / f"{name}.tif", truth.labels, (UNSEEN, *CLASSES), OIL_CLASSES, None, True)
            poses.append(truth.pose)
        write_poses(partial / "poses.csv", poses)
