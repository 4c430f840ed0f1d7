"""Tell a reflection from a slick. One keeps its place in the camera's view, and the other on the water."""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum

import numpy as np

from .looks import Laid
from .plane import Window, turns_to
from .state import Look

_TRAVEL_M, _LEAST_TRAVEL_M = 9.0, 6.0
"""Two looks are compared when the camera has moved about a third of a frame between them."""
_FRAMES_TRIED = 14
_MARGIN = 0.25
"""By this much more of its oil must reappear with the camera than with the water. A wide slick does both alike."""
_STAYS_SHARE = 0.75
"""Of a slick's oil, this much is seen again in its place."""
_HOVER_M = 1.0
_LEAST_M2 = 1.0
"""Less oil than this, seen again either way, tells nothing."""


class Motion(Enum):
    WITH_WATER = "with the water"
    WITH_CAMERA = "with the camera"
    UNDECIDED = "undecided"
    HOVERING = "the camera has not moved, so nothing will decide it"


def motion_of(cells: np.ndarray, box: Window, around: Sequence[Laid]) -> Motion:
    """Of a region of oil. Some frames of its pass are compared with others before and after them."""
    cell_m = math.sqrt(box.cell_area_m2)
    centres = np.array([_centre(frame, box) for frame in around])
    if len(around) > 1 and np.ptp(centres, axis=0).max() * cell_m < _HOVER_M:
        return Motion.HOVERING
    with_water, with_camera = np.zeros((2, 2))
    numbers = np.array([frame.stored.summary.frame for frame in around])
    for frame in around[:: len(around) // _FRAMES_TRIED + 1]:
        oil = cells & (_looks_over(box, frame) >= Look.LIKELY_OIL.value)
        if not oil.any():
            continue
        steps = centres - _centre(frame, box)
        travels_m = np.hypot(*steps.T) * cell_m
        for side in (numbers < frame.stored.summary.frame, numbers > frame.stored.summary.frame):
            other = int(np.abs(travels_m * side - _TRAVEL_M).argmin())
            if side[other] and travels_m[other] >= _LEAST_TRAVEL_M:
                across, down = steps[other].round().astype(int).tolist()
                with_water += _seen_again(oil, box, around[other])
                with_camera += _seen_again(oil, replace(box, left=box.left + across, top=box.top + down), around[other])
    if with_water[1] * box.cell_area_m2 < _LEAST_M2:
        return Motion.UNDECIDED
    water_share, camera_share = (again / max(shown, 1) for again, shown in (with_water, with_camera))
    if camera_share > water_share + _MARGIN and with_camera[1] * box.cell_area_m2 >= _LEAST_M2:
        return Motion.WITH_CAMERA
    return Motion.WITH_WATER if water_share >= max(_STAYS_SHARE, camera_share - _MARGIN / 5) else Motion.UNDECIDED


def _centre(frame: Laid, box: Window) -> np.ndarray:
    """In the box's cells."""
    west, south, east, north = frame.window.bounds
    return np.array([(west + east) / 2 + turns_to(box.bounds[0], west), -(south + north) / 2]) / box.cell


def _looks_over(box: Window, frame: Laid) -> np.ndarray:
    looks = np.zeros(box.shape, np.uint8)
    if overlap := box.overlap(frame.window):
        looks[overlap[0]] = frame.looks[overlap[1]]
    return looks


def _seen_again(oil: np.ndarray, box: Window, frame: Laid) -> tuple[int, int]:
    """Of some cells: how many a frame shows as oil, and how many it shows at all."""
    looks = _looks_over(box, frame)[oil]
    return int((looks >= Look.LIKELY_OIL.value).sum()), int(np.count_nonzero(looks))
