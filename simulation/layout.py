"""Where things lie in an endless seeded harbour, and the path flown over it. Places are metres east and north."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from . import materials, oils
from .optics import Oil, log_uniform

CLASSES = ("water", "gasoil", "c10", "fuel_oil", "other")
OIL_CLASSES = CLASSES[1:4]
CELL_M = 24.0
MAX_REACH_M = 22.0
SPEED_M_S = 5.0
LANE_M = 150.0
LANE_SPACING_M = 20.0
THICKNESS_STEPS = 128
THINNEST_UM = 0.04
OPENING_ID = 1
"""The id of the slick that a flight starts with, or of the oil in a tank. Other slicks are numbered by their cell."""
_ID_CELLS = 2**15
"""Ids repeat after this many cells (786 km) in each direction, so that they fit in 32 bits."""
_SHORTEST_BROKEN_M = 4.0
"""Half the length of the smallest slick that has room for several windrows."""

# The class, how to draw its optics, and the range of thickness at a slick's heart in um.
_SLICKS: list[tuple[str, Callable[[np.random.Generator], Oil | oils.MeasuredEmulsion], float, float]] = [
    ("gasoil", oils.gasoil, 1, 300),
    ("c10", oils.c10, 0.5, 200),
    ("fuel_oil", oils.fuel_oil, 1, 1000),
    ("fuel_oil", oils.emulsion, 100, 4000),
    ("fuel_oil", oils.measured_emulsion, 100, 4000),
]
_SLICK_ODDS = (0.33, 0.27, 0.2, 0.1, 0.1)


@dataclass(frozen=True)
class Outline:
    east_m: float
    north_m: float
    length_m: float
    """Half the long axis."""
    width_m: float
    bearing_rad: float

    def local(self, east: np.ndarray, north: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Along and across, 1 at the outline."""
        east, north = east - self.east_m, north - self.north_m
        sin, cos = math.sin(self.bearing_rad), math.cos(self.bearing_rad)
        return (east * sin + north * cos) / self.length_m, (east * cos - north * sin) / self.width_m


@dataclass(frozen=True, eq=False)
class Slick:
    outline: Outline
    """Where it is at the start of the flight."""
    name: str
    oil: Oil | oils.MeasuredEmulsion
    thickness_um: np.ndarray
    """From its rim to its heart."""
    damping: float
    """The share of the water's ripple that is left."""
    broken: bool = False
    """In patches and windrows, with clean water between them."""
    id: int = OPENING_ID

    @cached_property
    def layers(self) -> np.ndarray:
        return self.oil.layer(self.thickness_um).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Thing:
    outline: Outline
    spectra: np.ndarray
    """Its two materials."""
    height_m: float = 0.0
    """Above zero it is solid and casts a shadow; otherwise it is a ragged raft."""
    pointed: bool = False


def draw_slick(rng: np.random.Generator, outline: Outline, kind: int | None = None) -> Slick:
    name, draw, thin, thick = _SLICKS[rng.choice(len(_SLICKS), p=_SLICK_ODDS) if kind is None else kind]
    heart = log_uniform(rng, thin, thick)
    thickness = np.geomspace(max(THINNEST_UM, heart / 40), heart, THICKNESS_STEPS)
    return Slick(outline, name, draw(rng), thickness, rng.uniform(0.35, 0.75))


def cell_contents(seed: int, column: int, row: int, oily: bool) -> tuple[list[Slick], list[Thing]]:
    rng = np.random.default_rng([seed, 2, column % 2**32, row % 2**32])

    def outline(shortest_m: float, longest_m: float, narrowest: float = 0.35, widest: float = 0.9) -> Outline:
        east, north = (np.array([column, row]) + rng.random(2)) * CELL_M
        length = log_uniform(rng, shortest_m, longest_m)
        return Outline(float(east), float(north), length, length * rng.uniform(narrowest, widest), rng.uniform(0, 6.3))

    def two(*choices: Callable[[np.random.Generator], np.ndarray]) -> np.ndarray:
        return np.array([choices[rng.integers(len(choices))](rng) for _ in range(2)])

    things = [Thing(outline(1.5, 8, 0.1, 0.4), two(materials.foam)) for _ in range(rng.poisson(0.35))]
    things += [Thing(outline(1, 6), two(materials.algae)) for _ in range(rng.poisson(0.35))]
    things += [
        Thing(outline(0.15, 1.2, 0.15), two(materials.wood, materials.paint), 0.1) for _ in range(rng.poisson(1.2))
    ]
    if rng.random() < 0.16:
        things.append(Thing(outline(3, 11, 0.22, 0.33), two(materials.paint), rng.uniform(1, 3), pointed=True))
    if rng.random() < 0.07:
        things.append(Thing(outline(12, 15, 0.15, 0.3), two(materials.stone), rng.uniform(1.5, 3)))
    if not oily or rng.random() >= 0.22:
        return [], things
    slick = draw_slick(rng, outline(1.5, 12))
    broken = slick.outline.length_m > _SHORTEST_BROKEN_M and rng.random() < 0.5
    cell_number = column % _ID_CELLS * _ID_CELLS + row % _ID_CELLS
    return [replace(slick, broken=broken, id=OPENING_ID + 1 + cell_number)], things


def survey_path(time_s: float, bearing_rad: float) -> tuple[float, float, float]:
    """East, north and heading in degrees along lanes joined by half circles."""
    radius = LANE_SPACING_M / 2
    lane, run = divmod(SPEED_M_S * time_s, LANE_M + math.pi * radius)
    turned = max(0.0, run - LANE_M) / radius
    along = min(run, LANE_M) + radius * math.sin(turned)
    across = lane * LANE_SPACING_M + radius * (1 - math.cos(turned))
    if lane % 2:
        along, turned = LANE_M - along, math.pi - turned
    sin, cos = math.sin(bearing_rad), math.cos(bearing_rad)
    return along * sin + across * cos, along * cos - across * sin, math.degrees(bearing_rad + turned) % 360
