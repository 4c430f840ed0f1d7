"""Where the camera is, and where its pixels fall on the water."""

import math
from typing import Annotated

import msgspec
import numpy as np

ULTRIS_FIELD_OF_VIEW_DEG = 35.0
"""Across the diagonal."""
EARTH_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 0.00669438
MIN_HEIGHT_M = 10.0
"""A stated height under this is more likely wrong than flown, and frames from there hardly overlap."""
# Plain GPS, and a gimbal's or airframe's attitude.
_POSITION_ERROR_M, _ATTITUDE_ERROR_RAD = 3.0, 0.06
_Angle = Annotated[float, msgspec.Meta(ge=-720, le=720)]


class Pose(msgspec.Struct, frozen=True):
    """With no pitch or roll the camera looks straight down, the image's top forward and its right starboard."""

    lat: Annotated[float, msgspec.Meta(ge=-90, le=90)]
    lon: Annotated[float, msgspec.Meta(ge=-180, le=180)]
    height_m: Annotated[float, msgspec.Meta(ge=-1e7, le=1e7)]
    """Above the water."""
    yaw_deg: _Angle
    pitch_deg: _Angle = 0.0
    roll_deg: _Angle = 0.0


def rotation(yaw_deg: float, pitch_deg: float, roll_deg: float) -> np.ndarray:
    """From (forward, right, down) to (north, east, down)."""
    angles = np.radians([yaw_deg, pitch_deg, roll_deg])
    (cy, cp, cr), (sy, sp, sr) = np.cos(angles), np.sin(angles)
    yaw = np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
    pitch = np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
    roll = np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
    return yaw @ pitch @ roll


def angles_of(matrix: np.ndarray) -> tuple[float, float, float]:
    """The yaw, pitch and roll that `rotation` would give this matrix for."""
    yaw, roll = math.atan2(matrix[1, 0], matrix[0, 0]), math.atan2(matrix[2, 1], matrix[2, 2])
    pitch = math.atan2(-matrix[2, 0], math.hypot(matrix[0, 0], matrix[1, 0]))
    return math.degrees(yaw) % 360, math.degrees(pitch), math.degrees(roll)


def image_to_water(pose: Pose, shape: tuple[int, int], field_of_view_deg: float) -> np.ndarray:
    """The homography from (column, row, 1) to metres (east, north, 1) of the point below the camera."""
    rows, columns = shape
    step = 2 * math.tan(math.radians(field_of_view_deg) / 2) / math.hypot(rows, columns)
    to_body = np.array([[0, -step, step * (rows - 1) / 2], [step, 0, -step * (columns - 1) / 2], [0, 0, 1]])
    north, east, down = rotation(pose.yaw_deg, pose.pitch_deg, pose.roll_deg) @ to_body
    return np.array([east * pose.height_m, north * pose.height_m, down])


def footprint_area_m2(pose: Pose, shape: tuple[int, int], field_of_view_deg: float) -> float | None:
    """The area of water in a frame, or None when the frame reaches the horizon."""
    bottom, right = shape[0] - 0.5, shape[1] - 0.5
    corners = np.array([[-0.5, right, right, -0.5], [-0.5, -0.5, bottom, bottom], [1, 1, 1, 1]])
    east, north, down = image_to_water(pose, shape, field_of_view_deg) @ corners
    if down.min() <= 0 or pose.height_m <= 0:
        return None
    east, north = east / down, north / down
    return float(abs(east @ np.roll(north, 1) - north @ np.roll(east, 1)) / 2)


def metres_a_degree(lat: float) -> tuple[float, float]:
    """East and north, on WGS 84."""
    bulge = 1 - _ECCENTRICITY_SQUARED * math.sin(math.radians(lat)) ** 2
    across = math.radians(EARTH_RADIUS_M) / math.sqrt(bulge)
    return across * math.cos(math.radians(lat)), across * (1 - _ECCENTRICITY_SQUARED) / bulge


def offset_m(origin: Pose, pose: Pose) -> np.ndarray:
    """Metres east and north from one to the other, the short way round."""
    degrees = math.remainder(pose.lon - origin.lon, 360), pose.lat - origin.lat
    return np.multiply(degrees, metres_a_degree(origin.lat))


def pose_error_m(pose: Pose) -> float:
    """How far from its true place a frame may be put."""
    slant = math.cos(math.radians(pose.pitch_deg)) * math.cos(math.radians(pose.roll_deg))
    return _POSITION_ERROR_M + _ATTITUDE_ERROR_RAD * pose.height_m / max(slant, 0.1) ** 2


def between_images(first: Pose, second: Pose, shape: tuple[int, int], field_of_view_deg: float) -> np.ndarray | None:
    """The homography from a pixel of one frame to that of the same water in another, if both are in the air."""
    if min(first.height_m, second.height_m) <= 0:
        return None
    east_m, north_m = offset_m(second, first)
    shift = np.array([[1, 0, east_m], [0, 1, north_m], [0, 0, 1]])
    source, target = (image_to_water(pose, shape, field_of_view_deg) for pose in (first, second))
    return np.linalg.solve(target, shift @ source)
