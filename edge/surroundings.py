"""What the crew should know of the board and the light."""

import re
from collections import deque
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..core import ClassMap
from ..core.class_names import is_water

THERMAL_ZONES = Path("/sys/class/thermal")
_WINDOW_FRAMES = 40


def temperature_c(root: Path = THERMAL_ZONES) -> float | None:
    """The hottest processor. Other zones are left unread, since an Orin's offline ones can hang."""
    found = []
    for zone in root.glob("thermal_zone*"):
        with suppress(OSError, ValueError, TypeError):
            if re.match(r"tj|cpu|gpu|x86_pkg", (zone / "type").read_text(), re.IGNORECASE):
                found.append(int((zone / "temp").read_text()) / 1000)
    return max((value for value in found if -60 < value < 200), default=None)


def water_mask(class_map: ClassMap, step: int = 1) -> np.ndarray:
    return np.array([is_water(name) for name in class_map.names]).take(class_map.labels[::step, ::step])


class LightDrift:
    """For a model that does not follow the light: clean water's brightness now against that just after the white."""

    def __init__(self) -> None:
        self._references = ""
        self._first: list[float] = []
        self._latest: deque[float] = deque(maxlen=_WINDOW_FRAMES)
        self.share: float | None = None

    def add(self, class_map: ClassMap, references: str) -> None:
        if references != self._references:
            self._references, self._first, self.share = references, [], None
            self._latest.clear()
        water = water_mask(class_map, 16)
        if not references or class_map.colour is None or water.mean() < 0.25:
            return
        if not (level := float(np.median(class_map.colour[::16, ::16, 1][water]))) > 0:
            return
        (self._first if len(self._first) < _WINDOW_FRAMES else self._latest).append(level)
        if len(self._latest) >= _WINDOW_FRAMES // 4:
            self.share = round(float(np.median(self._latest) / np.median(self._first)) - 1, 2)
