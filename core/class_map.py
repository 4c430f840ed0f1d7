"""A class for every pixel, and the colours that classes are shown in."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import cycle

import numpy as np

from .background import Background

UNSEEN = "unseen"
UNKNOWN = "unknown"
MAX_CLASSES = 64
MAX_NAME_LENGTH = 64

Colour = tuple[int, int, int]
# Oil is always warm and nothing else is, a contrast that survives the common forms of colour blindness.
_OIL_COLOURS = [(255, 225, 50), (245, 150, 20), (200, 45, 20), (255, 195, 140), (140, 70, 10)]
_OTHER_COLOURS = [
    (215, 225, 230), (0, 158, 115), (86, 180, 233), (51, 34, 136), (136, 204, 170), (17, 100, 51),
    (120, 140, 220), (0, 200, 210), (150, 160, 165), (95, 60, 170), (170, 215, 255), (60, 125, 125),
    (190, 240, 190), (25, 60, 95), (100, 200, 90), (190, 180, 235),
]  # fmt: skip
_FIXED_COLOURS = {UNSEEN: (55, 55, 55), UNKNOWN: (204, 121, 200), "water": (20, 95, 165)}


class Thickness(IntEnum):
    """How thick the oil in a pixel is."""

    NO_OIL = 0
    THIN = 1
    CANNOT_TELL = 2
    THICK = 3
    """50 um or more, which is Bonn code 4 or 5. A skimmer can collect it."""


class Reason(IntEnum):
    """Why a pixel is `unseen` or `unknown`."""

    NONE = 0
    MISSING = 1
    """Unseen: no data, flagged by the camera, or an unusable reference."""
    CLIPPED = 2
    """Unseen: saturated in some band."""
    TOO_DARK = 3
    """Unseen: no light reached it."""
    GLINT = 4
    """Unseen: the sun's reflection hides the surface."""
    LIGHT_CHANGED = 5
    """Unseen: the light has changed too much since the white was taken."""
    POSSIBLE_OIL = 6
    """Unknown: the probability of oil is within the model's band of doubt."""
    UNFAMILIAR = 7
    """Unknown: like nothing that the model was trained on."""
    BRIGHT_PATCH = 8
    """Unknown: a solid saturated patch, which may be an emulsion."""


@dataclass(frozen=True, eq=False)
class ClassMap:
    labels: np.ndarray
    """uint8 (rows, columns), each an index into `names`."""
    names: tuple[str, ...]
    """`unseen`, the model's classes, then `unknown`."""
    oil: tuple[str, ...]
    confidence: np.ndarray
    """float32 (rows, columns): the probability of the class given; 0 where unseen or unknown."""
    colour: np.ndarray | None = None
    """float32 (rows, columns, 3): red, green and blue reflectance; NaN where it was not measured."""
    oil_probability: np.ndarray | None = None
    """float32 (rows, columns): that there is oil of any type; NaN where unseen."""
    thickness: np.ndarray | None = None
    """uint8 (rows, columns), each a `Thickness`."""
    reasons: np.ndarray | None = None
    """uint8 (rows, columns), each a `Reason`."""
    background: Background | None = None
    """The water and light that the cube was compared with, for a model that finds oil by contrast."""

    @property
    def is_oil(self) -> np.ndarray:
        return np.array([name in self.oil for name in self.names]).take(self.labels)


def map_names(classes: Sequence[str]) -> tuple[str, ...]:
    """Zero is `unseen`, so that a blank map claims nothing and reads as unlabelled in training."""
    return (UNSEEN, *classes, UNKNOWN)


def palette(names: Sequence[str], oil: Collection[str]) -> list[Colour]:
    warm, cool = cycle(_OIL_COLOURS), cycle(_OTHER_COLOURS)
    return [next(warm) if name in oil else _FIXED_COLOURS.get(name.lower()) or next(cool) for name in names]
