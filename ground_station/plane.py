"""The plane that maps are drawn on: Web Mercator, with the ellipsoid's true scale wherever a size is given."""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ..core.messages import Summary
from ..core.pose import EARTH_RADIUS_M, image_to_water, metres_a_degree

MAX_LAT = 85.0
MAX_REACH_M = 400.0
"""A frame with a corner further than this from the point below the aircraft is not placed."""


def to_plane(lat: float, lon: float) -> tuple[float, float]:
    north = math.asinh(math.tan(math.radians(min(max(lat, -MAX_LAT), MAX_LAT))))
    return EARTH_RADIUS_M * math.radians(lon), EARTH_RADIUS_M * north


def to_degrees(points: np.ndarray) -> np.ndarray:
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

    def of_image(self, shape: BaseGeometry) -> BaseGeometry:
        return shapely.transform(shape, lambda points: mapped(self.matrix, points))


def placement_of(summary: Summary, field_of_view_deg: float) -> Placement | None:
    pose, right, bottom = summary.pose, summary.columns - 0.5, summary.rows - 0.5
    if pose is None or pose.height_m < 0.1 or abs(pose.lat) > MAX_LAT:
        return None
    to_water = image_to_water(pose, (summary.rows, summary.columns), field_of_view_deg)
    corners = np.array([[-0.5, -0.5], [right, -0.5], [right, bottom], [-0.5, bottom]])
    if (corners @ to_water[2, :2] + to_water[2, 2]).min() <= 0 or np.abs(mapped(to_water, corners)).max() > MAX_REACH_M:
        return None
    x, y = to_plane(pose.lat, pose.lon)
    east_m, north_m = scale_at(y)
    matrix = np.array([[1 / east_m, 0, x], [0, 1 / north_m, y], [0, 0, 1]]) @ to_water
    return Placement(matrix, mapped(matrix, corners))
