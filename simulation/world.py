"""A seeded world, and what a camera flown over it has under each pixel."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from typing import Literal

import numpy as np
from pyproj import Geod

from ..core.pose import Pose
from .canvas import Canvas
from .layout import CELL_M, MAX_REACH_M, Outline, Slick, Thing, cell_contents, draw_slick, survey_path
from .sensor import View
from .weather import Weather

Scene = Literal["harbour", "clean", "spill", "tanks"]
FRAME_RATE_HZ = 4.0
HEIGHT_M = 60.0
SPILL_HEART_S = 12.0
"""When the aircraft is over the middle of a spill, which is wider than its frames."""
ORIGIN_LAT, ORIGIN_LON = 51.30, 4.31


@dataclass(frozen=True, eq=False)
class Truth:
    pose: Pose
    view: View
    labels: np.ndarray
    """One more than each pixel's place in CLASSES."""
    thickness_um: np.ndarray


class World:
    def __init__(self, scene: Scene, seed: int) -> None:
        self.scene, self.seed = scene, seed
        self.weather = Weather.draw(seed)
        self._cell = lru_cache(64)(partial(cell_contents, seed, oily=scene == "harbour"))
        rng = np.random.default_rng([seed, 4])
        self._bearing = rng.uniform(0, math.tau)
        # A flight over the harbour opens as a slick comes into view, so that a short one has oil in it.
        ahead = Outline(*survey_path(2.6, self._bearing)[:2], 7.0, rng.uniform(3.5, 6), rng.uniform(0, math.tau))
        self._opening = [draw_slick(rng, ahead)] if scene == "harbour" else []
        if scene == "spill":
            radius_m = rng.uniform(18, 45)
            wide = Outline(*survey_path(SPILL_HEART_S, self._bearing)[:2], 1.2 * radius_m, radius_m, ahead.bearing_rad)
            self._opening = [draw_slick(rng, wide)]
        everywhere = Outline(0, 0, 1e3, 1e3, 0)
        self._tanks = [[], *([draw_slick(rng, everywhere, kind)] for kind in range(3))]

    def frame(self, number: int) -> Truth:
        """Frames of the tanks take turns: water, then each oil, filling the view."""
        return self.at(number / FRAME_RATE_HZ, self._tanks[number % 4] if self.scene == "tanks" else None)

    def at(self, time_s: float, tank: list[Slick] | None = None) -> Truth:
        east_m, north_m, heading = survey_path(time_s, self._bearing)
        lon, lat, _ = Geod(ellps="WGS84").fwd(
            ORIGIN_LON, ORIGIN_LAT, math.degrees(math.atan2(east_m, north_m)), math.hypot(east_m, north_m)
        )
        sway = (math.sin(time_s * rate + self._bearing) for rate in (0.31, 0.9, 1.3))
        pose = Pose(lat, lon, HEIGHT_M + 0.4 * next(sway), heading, 0.8 * next(sway), 1.2 * next(sway))
        canvas = Canvas(self.weather, pose, east_m, north_m, time_s)
        slicks, things = self._near(east_m, north_m) if tank is None else (tank, [])
        for slick in slicks:
            canvas.spill(slick, fills_view=tank is not None)
        for thing in sorted(things, key=lambda thing: thing.height_m):
            canvas.place(thing)
        return Truth(pose, canvas.view(sheltered=tank is not None), canvas.labels, canvas.thickness_um)

    def _near(self, east_m: float, north_m: float) -> tuple[list[Slick], list[Thing]]:
        reach = MAX_REACH_M + 22
        columns, rows = (range(int((v - reach) // CELL_M), int((v + reach) // CELL_M) + 1) for v in (east_m, north_m))
        cells = [self._cell(column, row) for column, row in product(columns, rows)]
        things = [thing for _, things in cells for thing in things]
        for slick in self._opening:
            place = (slick.outline.east_m, slick.outline.north_m)
            things = [
                t for t in things if t.height_m < 1 or math.dist((t.outline.east_m, t.outline.north_m), place) > 14
            ]
        return [slick for slicks, _ in cells for slick in slicks] + self._opening, things
