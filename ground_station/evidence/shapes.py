"""Set operations on outlines that never fail. Rounding can leave a ring that crosses itself, which GEOS refuses."""

from collections.abc import Callable

import shapely
from shapely.errors import GEOSException
from shapely.geometry.base import BaseGeometry

from .plane import beside

SNAP = 2**-8
"""In units of the plane: a few millimetres. An overlay that snaps to a grid is slower, and always has a result."""


def solid(shape: BaseGeometry) -> BaseGeometry:
    """Valid, and polygons only."""
    if shape.geom_type in ("Polygon", "MultiPolygon") and shape.is_valid:
        return shape
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shape)))
    return shapely.union_all([shapely.Polygon(), *(part for part in parts if part.area)], grid_size=SNAP).buffer(0)


def _overlay(operation: Callable[..., BaseGeometry], first: BaseGeometry, second: BaseGeometry) -> BaseGeometry:
    try:
        return solid(operation(first, second))
    except GEOSException:
        return solid(operation(solid(first), solid(second), grid_size=SNAP))


def union(first: BaseGeometry, second: BaseGeometry) -> BaseGeometry:
    return _overlay(shapely.union, first, second)


def difference(first: BaseGeometry, second: BaseGeometry) -> BaseGeometry:
    return _overlay(shapely.difference, first, second)


def share_within(outline: BaseGeometry, water: BaseGeometry) -> float:
    return _overlay(shapely.intersection, outline, beside(water, outline.bounds[0])).area / outline.area
