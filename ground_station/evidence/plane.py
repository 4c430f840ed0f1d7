"""The plane that maps are drawn on: Web Mercator, with the ellipsoid's true scale wherever a size is given.

It runs on past the antimeridian, so the same water lies at every multiple of WORLD to the east and west.
"""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ...core.messages import Summary
from ...core.pose import EARTH_RADIUS_M, MIN_HEIGHT_M, image_to_water, metres_a_degree

WORLD = math.tau * EARTH_RADIUS_M
CELL = WORLD / 2**27
"""The finest cell of the grid: 30 cm of water at the equator, and 19 cm at Antwerp. Each level doubles it."""
MAX_LAT = 85.0
MAX_REACH_M = 400.0
"""A frame that reaches further than this from the point below the aircraft is not placed."""


def to_plane(points: np.ndarray | tuple[float, float]) -> np.ndarray:
    """From rows of (lon, lat) to rows of (x, y)."""
    lon, lat = np.asarray(points).reshape(-1, 2).T
    north = np.arcsinh(np.tan(np.radians(np.clip(lat, -MAX_LAT, MAX_LAT))))
    return EARTH_RADIUS_M * np.column_stack([np.radians(lon), north])


def to_degrees(points: np.ndarray | tuple[float, float]) -> np.ndarray:
    """From rows of (x, y) to rows of (lon, lat)."""
    x, y = np.asarray(points).reshape(-1, 2).T / EARTH_RADIUS_M
    return np.degrees(np.column_stack([x, np.arctan(np.sinh(y))]))


def scale_at(y: float) -> tuple[float, float]:
    """Metres of water in a unit of the plane, east and north."""
    lat = math.atan(math.sinh(y / EARTH_RADIUS_M))
    east_m, north_m = metres_a_degree(math.degrees(lat))
    return east_m / math.radians(EARTH_RADIUS_M), north_m * math.cos(lat) / math.radians(EARTH_RADIUS_M)


def area_m2(shape: BaseGeometry) -> float:
    return 0.0 if shape.is_empty else shape.area * math.prod(scale_at(shape.bounds[1]))


def turns_to(x: float, from_x: float, around: float = WORLD) -> float:
    """What to add to `from_x` to bring it to the same side of the antimeridian as `x`."""
    return around * round((x - from_x) / around)


def beside(shape: BaseGeometry, x: float, around: float = WORLD) -> BaseGeometry:
    """The same water, on the side of the antimeridian where `x` is. For a shape in degrees, `around` is 360."""
    shift = 0 if shape.is_empty else turns_to(x, shape.bounds[0], around)
    return shapely.transform(shape, lambda points: np.add(points, (shift, 0))) if shift else shape


def mapped(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Rows of points through a homography."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return moved[:, :2] / moved[:, 2:]


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a frame lies."""

    matrix: np.ndarray
    """From (column, row, 1) to the plane."""
    corners: np.ndarray


def placement_of(summary: Summary, field_of_view_deg: float) -> Placement | None:
    pose, right, bottom = summary.pose, summary.columns - 0.5, summary.rows - 0.5
    if pose is None or pose.height_m < MIN_HEIGHT_M or abs(pose.lat) > MAX_LAT:
        return None
    to_water = image_to_water(pose, (summary.rows, summary.columns), field_of_view_deg)
    corners = np.array([[-0.5, -0.5], [right, -0.5], [right, bottom], [-0.5, bottom]])
    if (corners @ to_water[2, :2] + to_water[2, 2]).min() <= 0 or np.abs(mapped(to_water, corners)).max() > MAX_REACH_M:
        return None
    below = to_plane((pose.lon, pose.lat))[0]
    east_m, north_m = scale = scale_at(below[1])
    x, y = below + np.divide(summary.shift_m or (0, 0), scale)
    matrix = np.array([[1 / east_m, 0, x], [0, 1 / north_m, y], [0, 0, 1]]) @ to_water
    return Placement(matrix, mapped(matrix, corners))


@dataclass(frozen=True)
class Window:
    """A rectangle of the grid's cells. They are counted east and south from the plane's origin."""

    level: int
    left: int
    top: int
    columns: int
    rows: int

    @staticmethod
    def around(points: np.ndarray, level: int) -> "Window":
        cells = points / (CELL * 2**level) * (1, -1)
        (left, top), (right, bottom) = np.floor(cells.min(0)).tolist(), np.ceil(cells.max(0)).tolist()
        return Window(level, int(left), int(top), max(int(right - left), 1), max(int(bottom - top), 1))

    @property
    def cell(self) -> float:
        """In units of the plane."""
        return CELL * 2**self.level

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        west, north = self.left * self.cell, -self.top * self.cell
        return west, north - self.rows * self.cell, west + self.columns * self.cell, north

    @property
    def cell_area_m2(self) -> float:
        return self.cell**2 * math.prod(scale_at(-(self.top + self.rows / 2) * self.cell))

    @property
    def matrix(self) -> np.ndarray:
        """From (column, row, 1) to the plane, with a cell's centre at whole numbers."""
        cell = self.cell
        return np.array([[cell, 0, (self.left + 0.5) * cell], [0, -cell, -(self.top + 0.5) * cell], [0, 0, 1]])

    def joined(self, other: "Window") -> "Window":
        """The least that holds both. They are of one level."""
        left, top = min(self.left, other.left), min(self.top, other.top)
        right = max(self.left + self.columns, other.left + other.columns)
        bottom = max(self.top + self.rows, other.top + other.rows)
        return Window(self.level, left, top, right - left, bottom - top)

    def overlap(self, other: "Window") -> tuple[tuple[slice, slice], tuple[slice | np.ndarray, ...]] | None:
        """Indices of the cells that both have: into this one's arrays, and into the other's, of any level."""
        left = other.left + round(turns_to(self.bounds[0], other.bounds[0]) / other.cell)
        ratio = self.cell / other.cell
        down = np.floor((self.top + np.arange(self.rows) + 0.5) * ratio).astype(int) - other.top
        across = np.floor((self.left + np.arange(self.columns) + 0.5) * ratio).astype(int) - left
        rows, columns = (np.flatnonzero((at >= 0) & (at < side)) for at, side in zip((down, across), other.shape))
        if not (rows.size and columns.size):
            return None
        mine = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        if ratio != 1:
            return mine, np.ix_(down[rows], across[columns])
        return mine, (slice(down[rows[0]], down[rows[-1]] + 1), slice(across[columns[0]], across[columns[-1]] + 1))
