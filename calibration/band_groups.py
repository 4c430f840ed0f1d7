"""Broad bands that any VNIR camera can give, as means of its own bands. Oil models read these."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np

from ..core import SlickwatchError

REQUIRED_NM = (450.0, 830.0)
"""Every VNIR camera that we know of covers this."""
EDGES_NM = (364.0, 400.0, 424.0, *np.linspace(449, 831, 13).round().tolist(), 891.0)
"""Twelve groups in the required range, three below it and one above. Water vapour spoils what lies past 900 nm."""
# A group outside the required range is used only if the camera's bands reach this near to both of its edges.
_EDGE_TOLERANCE_NM = 12.0
NO_GROUP = -1


def groups_of(name: str, wavelengths_nm: np.ndarray, bad_bands: Collection[int], edges_nm: np.ndarray) -> np.ndarray:
    """The group of each band of a camera, or NO_GROUP. A camera that lacks a required group is refused."""
    good = ~np.isin(np.arange(len(wavelengths_nm)), list(bad_bands))
    known = np.sort(wavelengths_nm[good])
    (first, last), needs = REQUIRED_NM, "the model needs {:g} to {:g} nm".format(*REQUIRED_NM)
    if not known.size or known[0] > first + _EDGE_TOLERANCE_NM or known[-1] < last - _EDGE_TOLERANCE_NM:
        covered = f"{known[0]:g} to {known[-1]:g} nm" if known.size else "nothing"
        raise SlickwatchError(f"the usable bands of {name} cover {covered}, but {needs}")
    groups = np.full(len(wavelengths_nm), NO_GROUP)
    for group, (low, high) in enumerate(pairwise(edges_nm)):
        inside = good & (low <= wavelengths_nm) & (wavelengths_nm < high)
        required = first < (low + high) / 2 < last
        if required and not inside.any():
            raise SlickwatchError(f"{name} has no usable band between {low:g} and {high:g} nm, and {needs}")
        if required or (known[0] <= low + _EDGE_TOLERANCE_NM and known[-1] >= high - _EDGE_TOLERANCE_NM):
            groups[inside] = group
    return groups


def averaging(groups: np.ndarray, count: int) -> np.ndarray:
    """(bands, count): a spectrum times this is its mean in each group, and zero for a group with no band."""
    members = groups[:, None] == np.arange(count)
    return members / np.maximum(members.sum(axis=0), 1)
