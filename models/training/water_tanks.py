"""A tank that oil fills has no water of its own to be compared with, so it borrows a tank of water."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from ...core import Cube
from ...core.class_names import is_water
from .dataset import Capture


def _moments(captures: Sequence[Capture]) -> np.ndarray:
    """When each was taken, from 0 to 1. With no times, a capture's place within its folder stands for its time."""
    times = np.array([capture.cube.acquired_s or np.nan for capture in captures])
    if np.ptp(times) > 0:
        return (times - times.min()) / np.ptp(times)
    _, folders = np.unique([str(PurePath(capture.cube.name).parent) for capture in captures], return_inverse=True)
    moments = np.zeros(len(captures))
    for folder, count in enumerate(np.bincount(folders)):
        moments[folders == folder] = (np.arange(count) + 0.5) / count
    return moments


def water_tanks(captures: Sequence[Capture], classes: Sequence[str]) -> dict[Cube, Capture]:
    """For the cube of each capture of one class: the nearest other capture of water alone.

    One with the same references comes first, since it was taken on the same day.
    """
    present = [np.flatnonzero(np.bincount(capture.labels.ravel())[1:]).tolist() for capture in captures]
    tanks = [at for at, labels in enumerate(present) if len(labels) == 1]
    waters = np.array([at for at in tanks if is_water(classes[int(present[at][0])])], np.intp)
    days = np.array([id(captures[at].radiometry) for at in waters])
    found, moments = {}, _moments(captures)
    for at in tanks if len(waters) else ():
        other_day, itself = days != id(captures[at].radiometry), waters == at
        distance = np.abs(moments[waters] - moments[at]) + 2 * (itself + 2 * other_day)
        found[captures[at].cube] = captures[int(waters[distance.argmin()])]
    return found
