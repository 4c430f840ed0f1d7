"""Reflectance as a picture."""

import numpy as np

# One fixed curve, so that the same water looks the same in every frame. Water sits near 0.03.
_HALF_GREY_REFLECTANCE = 0.12
_WHITE_REFLECTANCE = 2


def true_colour(reflectance: np.ndarray) -> np.ndarray:
    """uint8 of the same shape. NaN, which is mostly saturation, is white."""
    level = np.maximum(np.fmin(reflectance, _WHITE_REFLECTANCE), 0)
    return (255 * np.sqrt(level / (level + 3 * _HALF_GREY_REFLECTANCE) * 1.18)).astype(np.uint8)
