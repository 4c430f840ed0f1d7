"""Express a model's bands in a cube's."""

from collections.abc import Collection

import numpy as np

from ..core import SlickwatchError

# The widest gap that is bridged: this many of the model's band steps, or MAX_GAP_NM if that is more.
MAX_GAP_STEPS = 4
MAX_GAP_NM = 25.0
_SAME_BAND_STEPS = 0.05
_POINTS_IN_A_BAND = 16


def resampling_matrix(
    name: str, have: np.ndarray, bad_bands: Collection[int], wanted: np.ndarray, unit: str = "nm"
) -> np.ndarray:
    """(have, wanted): a matching band is taken as it is, any other is the mean over its width."""
    good = np.array([band for band in np.argsort(have, kind="stable") if band not in bad_bands], np.intp)
    step = float(np.median(np.diff(np.sort(wanted)))) if len(wanted) > 1 else 1.0
    known = have[good]
    if not good.size or known[0] > wanted.min() + step or known[-1] < wanted.max() - step:
        covered = f"{known[0]:g} to {known[-1]:g} {unit}" if good.size else "nothing"
        raise SlickwatchError(
            f"the usable bands of {name} cover {covered}, "
            f"but the model needs {wanted.min():g} to {wanted.max():g} {unit}"
        )
    max_gap = max(MAX_GAP_STEPS * step, MAX_GAP_NM if unit == "nm" else 0)
    across = (np.arange(_POINTS_IN_A_BAND) + 0.5) / _POINTS_IN_A_BAND - 0.5
    matrix = np.zeros((len(have), len(wanted)))
    for column, centre in enumerate(wanted):
        distances = np.abs(known - centre)
        # Where the model's bands crowd together, as ASTER's do, they are narrower.
        width = np.abs(wanted - centre)[wanted != centre].min(initial=step)
        # A finer sensor has several bands within this one's width, and all of them count.
        if distances.min() <= _SAME_BAND_STEPS * width and (distances < 0.51 * width).sum() == 1:
            matrix[good[distances.argmin()], column] = 1
            continue
        above = int(np.searchsorted(known, centre))
        if 0 < above < len(known) and known[above] - known[above - 1] > max_gap:
            raise SlickwatchError(
                f"{name} has no usable band between {known[above - 1]:g} and {known[above]:g} {unit}, "
                "which the model needs"
            )
        place = np.interp(centre + across * width, known, np.arange(len(known)))
        below, share = np.floor(place).astype(np.intp), place % 1
        np.add.at(matrix[:, column], good[below], (1 - share) / len(across))
        np.add.at(matrix[:, column], good[np.minimum(below + 1, len(good) - 1)], share / len(across))
    return matrix
