"""Write a scene as radiance or reflectance, a block of rows at a time."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core import SlickwatchError
from ...core.cube_files import write_cube
from .delivery import Scene
from .quac import Correction, quac, to_top_of_air

_BLOCK_VALUES = 2**22


def correction_for(scene: Scene, level: str) -> Correction:
    if not 1 <= (scene.sun_elevation_deg or 50) <= 90:
        raise SlickwatchError(f"the sun is {scene.sun_elevation_deg:.0f} degrees high; give --sun-elevation")
    if level == "surface":
        return quac(scene)
    if not scene.calibrated:
        raise SlickwatchError(f"{scene.cube.name} has no metadata with its gains; give --gains")
    if level == "radiance":
        return Correction(0 * scene.gains, np.ones(scene.cube.bands), "the sensor's gains")
    if scene.sun_elevation_deg is None:
        raise SlickwatchError(f"{scene.cube.name} has no metadata with the sun's height; give --sun-elevation")
    return Correction(0 * scene.gains, to_top_of_air(scene), f"the sun {scene.sun_elevation_deg:.1f} degrees high")


def write_corrected(path: Path, scene: Scene, correction: Correction) -> None:
    cube, (offsets, gains) = scene.cube, np.array([correction.offsets, correction.gains], np.float32)
    step = max(1, _BLOCK_VALUES // (cube.columns * cube.bands))
    blocks = ((scene.radiance(cube.data[at : at + step]) - offsets) * gains for at in range(0, cube.rows, step))
    write_cube(path, replace(cube, no_data=math.nan), blocks)
