"""A tank that oil fills has no water of its own to be compared with, so it borrows a tank of water."""

from collections.abc import Sequence

import numpy as np

from ...core import Cube
from ..class_names import is_water
from .dataset import Capture


def water_tanks(captures: Sequence[Capture], classes: Sequence[str]) -> dict[Cube, Capture]:
    """For the cube of each capture of one class: the nearest other capture of water alone.

    One with the same references comes first, since it was taken on the same day.
    """
    present = [np.flatnonzero(np.bincount(capture.labels.ravel())[1:]).tolist() for capture in captures]
    tanks = [at for at, labels in enumerate(present) if len(labels) == 1]
    waters = np.array([at for at in tanks if is_water(classes[int(present[at][0])])], np.intp)
    days = np.array([id(captures[at].radiometry) for at in waters])
    found = {}
    for at in tanks if len(waters) else ():
        other_day, itself = days != id(captures[at].radiometry), waters == at
        distance = np.abs(waters - at) + len(captures) * (itself + 2 * other_day)
        found[captures[at].cube] = captures[int(waters[distance.argmin()])]
    return found
