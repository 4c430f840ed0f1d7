"""Saturated pixels. At the exposure that dark water needs, a bright emulsion can saturate the sensor."""

import numpy as np

from ..calibration.projector import Projector
from ..core import Cube
from ..core.class_map import Reason, Thickness
from .decision import Layers

# Glitter is specks a few pixels wide. A patch is solid over this many.
_SOLID_SIDE = 7
_MIN_PATCH_PIXELS = 200
"""Nearly a square metre, from 60 m up."""
_RIM_PIXELS = 3
_PIXELS_AT_ONCE = 20_000


def explain_clipping(reasons: np.ndarray, cube: Cube, projector: Projector) -> bool:
    """Mark which of the missing pixels are saturated. Says whether there are enough of them for a patch."""
    saturation, used = projector.limits[0], np.flatnonzero(projector.matrix.any(axis=1))
    missing = np.flatnonzero(reasons == Reason.MISSING.value) if np.isfinite(saturation) else ()
    count = 0
    for first in range(0, len(missing), _PIXELS_AT_ONCE):
        rows, columns = np.divmod(missing[first : first + _PIXELS_AT_ONCE], cube.columns)
        values = cube.data[rows, columns, used[0] : used[-1] + 1]
        highest = values.max(axis=1)
        clipped = (highest >= saturation) & (highest != cube.no_data)
        reasons[rows[clipped], columns[clipped]] = Reason.CLIPPED
        count += int(clipped.sum())
    return count >= _MIN_PATCH_PIXELS


def show_bright_patches(layers: Layers, is_oil: np.ndarray) -> None:
    """A solid saturated patch is not left unseen, unless glint surrounds it.

    Within a slick and dark in the blue, it is that slick's thick middle. Anywhere else it is `unknown`.
    """
    import cv2  # Most cubes have no such patch, and OpenCV takes a while to load.

    clipped = (layers.reasons == Reason.CLIPPED.value).view(np.uint8)
    solid = cv2.morphologyEx(clipped, cv2.MORPH_OPEN, np.ones((_SOLID_SIDE, _SOLID_SIDE), np.uint8))
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(solid)
    reach = np.ones((2 * _RIM_PIXELS + 1,) * 2, np.uint8)
    for number, (left, top, width, height, pixels) in enumerate(boxes.tolist()):
        if not number or pixels < _MIN_PATCH_PIXELS:
            continue
        rows = slice(max(0, top - _RIM_PIXELS), top + height + _RIM_PIXELS)
        columns = slice(max(0, left - _RIM_PIXELS), left + width + _RIM_PIXELS)
        near = cv2.dilate((numbers[rows, columns] == number).view(np.uint8), reach).view(bool)
        patch = near & clipped[rows, columns].view(bool)
        _label_patch(layers.window(rows, columns), patch, near & ~patch, is_oil)


def _label_patch(layers: Layers, patch: np.ndarray, rim: np.ndarray, is_oil: np.ndarray) -> None:
    if 3 * (layers.reasons[rim] == Reason.GLINT.value).sum() > rim.sum():
        return
    oily_rim = rim & is_oil[layers.labels]
    # A white hull or foam is as bright in the blue as in the red. NaN is a saturated colour.
    red, _, blue = layers.colour[patch].T
    brown = (np.isfinite(blue) & ~(red < 1.5 * blue)).mean() > 0.5
    if brown and 3 * oily_rim.sum() > 2 * rim.sum():
        layers.labels[patch] = np.bincount(layers.labels[oily_rim]).argmax()
        layers.confidence[patch] = layers.confidence[oily_rim].mean()
        layers.oil_probability[patch] = layers.oil_probability[oily_rim].mean()
        layers.thickness[patch], layers.reasons[patch] = Thickness.THICK, Reason.NONE
    else:
        # Nothing was measured, so the odds are even.
        layers.labels[patch], layers.oil_probability[patch] = len(is_oil) - 1, 0.5
        layers.reasons[patch] = Reason.BRIGHT_PATCH
