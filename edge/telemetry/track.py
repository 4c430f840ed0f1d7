"""Position and attitude over time, and the pose at any moment among them."""

import bisect
import math
from typing import Generic, TypeVar

import cv2
import numpy as np

from ...core.pose import Pose, angles_of

MAX_GAP_S = 2.0
MAX_AHEAD_S = 0.6
_Value = TypeVar("_Value")


class Series(Generic[_Value]):
    def __init__(self, limit: int | None = None) -> None:
        self._limit = limit
        self.samples: list[tuple[float, _Value | None]] = []

    def add(self, time_s: float, value: _Value | None) -> None:
        """None marks a time when it was not known."""
        while self.samples and self.samples[-1][0] >= time_s:
            self.samples.pop()
        self.samples.append((time_s, value))
        if self._limit and len(self.samples) > 2 * self._limit:
            del self.samples[: self._limit]

    def around(self, time_s: float) -> tuple[_Value, _Value, float] | None:
        """Two samples, and how far the time is from the first to the second. Past the last it goes a little over 1."""
        samples = self.samples
        after = min(max(bisect.bisect_left(samples, time_s, key=lambda sample: sample[0]), 1), len(samples) - 1)
        if after < 0:
            return None
        (first_s, first), (second_s, second) = samples[max(after - 1, 0)], samples[after]
        near_s, near = min((first_s, first), (second_s, second), key=lambda sample: abs(sample[0] - time_s))
        if first is None or second is None or not 0 < second_s - first_s <= MAX_GAP_S:
            return (near, near, 0) if near is not None and abs(near_s - time_s) <= 0.1 else None
        if not first_s - 0.1 <= time_s <= second_s + MAX_AHEAD_S:
            return None
        return first, second, min((time_s - first_s) / (second_s - first_s), 4)


Position = tuple[float, float, float]
"""Latitude, longitude and height above the water."""


def position_at(series: Series[Position], time_s: float) -> Position | None:
    if (found := series.around(time_s)) is None:
        return None
    (lat, lon, height_m), (next_lat, next_lon, next_height_m), share = found
    lon = math.remainder(lon + share * math.remainder(next_lon - lon, 360), 360)
    return min(max(lat + share * (next_lat - lat), -90), 90), lon, height_m + share * (next_height_m - height_m)


def attitude_at(series: Series[np.ndarray], time_s: float) -> np.ndarray | None:
    """Along the shortest turn, so that north and straight down are nothing special."""
    if (found := series.around(time_s)) is None:
        return None
    first, second, share = found
    return first @ cv2.Rodrigues(share * cv2.Rodrigues(first.T @ second)[0])[0]


def pose_of(position: Position | None, attitude: np.ndarray | None) -> Pose | None:
    return None if position is None or attitude is None else Pose(*position, *angles_of(attitude))
