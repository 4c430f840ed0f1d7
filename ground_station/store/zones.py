"""Circles of water in which the operator wants no alert for a while."""

import time
from dataclasses import dataclass

import shapely
from shapely.geometry.base import BaseGeometry

from ...core.pose import metres_a_degree
from .database import Database

MAX_RADIUS_M = 2000.0
MAX_HOURS = 168.0
"""Every zone ends, since a forgotten one would hide a spill."""


@dataclass(frozen=True)
class Zone:
    id: int
    lat: float
    lon: float
    radius_m: float
    until_s: float
    reason: str

    def holds(self, outline: BaseGeometry) -> bool:
        offsets_m = ((shapely.get_coordinates(outline) - (self.lon, self.lat) + 180) % 360 - 180) * metres_a_degree(
            self.lat
        )
        return bool(((offsets_m**2).sum(axis=1) <= self.radius_m**2).all())


def zones_in(db: Database) -> list[Zone]:
    return [Zone(*row) for row in db.rows("SELECT * FROM zones WHERE until_s > ?", time.time())]
