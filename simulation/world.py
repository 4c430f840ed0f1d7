"""A seeded world, and what a camera flown over it has under each pixel."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from typing import Literal

import numpy as np
from pyproj import Geod

from ..core.pose import Pose
from .canvas import SLICK_REACH, Canvas, slick_depth
from .layout import CELL_M, MAX_REACH_M, Outline, Slick, Thing, cell_contents, draw_slick, survey_path
from .sensor import View
from .weather import Weather

Scene = Literal["harbour", "clean", "spill", "tanks"]
FRAME_RATE_HZ = 4.0
HEIGHT_M = 60.0
SPILL_HEART_S = 12.0
"""When the aircraft is over the middle of a spill, which is wider than its frames."""
ORIGIN_LAT, ORIGIN_LON = 51.30, 4.31
_AREA_SAMPLES = 500
"""Along each side of the grid on which a slick's area is counted. That is enough for 1%."""


@dataclass(frozen=True, eq=False)
class Truth:
    pose: Pose
    view: View
    labels: np.ndarray
    """One more than each pixel's place in CLASSES."""
    thickness_um: np.ndarray
    slick_ids: np.ndarray
    """The id of the slick under each pixel, or 0. A slick keeps its id through the flight, also when it is broken."""
    slicks: dict[int, Slick]
    """Those in view, by id."""
    light: np.ndarray
    """For each band: the light on the frame's median pixel, as a multiple of that on the white."""


@dataclass(frozen=True)
class SlickPlace:
    """The centroid and area of all a slick's oil, whether it is in view, out of view or hidden."""

    lat: float
    lon: float
    area_m2: float


class World:
    def __init__(self, scene: Scene, seed: int, weather: Weather | None = None, opening: Slick | None = None) -> None:
        """`weather` and the `opening` slick take the place of the seed's own."""
        self.scene, self.seed = scene, seed
        self.weather = weather or (Weather.draw(seed).sheltered() if scene == "tanks" else Weather.draw(seed))
        self._cell = lru_cache(128)(partial(cell_contents, seed, oily=scene == "harbour"))
        rng = np.random.default_rng([seed, 4])
        self.bearing_rad = rng.uniform(0, math.tau)
        # A flight over the harbour opens as a slick comes into view, so that a short one has oil in it.
        ahead = Outline(*survey_path(2.6, self.bearing_rad)[:2], 7.0, rng.uniform(3.5, 6), rng.uniform(0, math.tau))
        self._opening = [draw_slick(rng, ahead)] if scene == "harbour" else []
        if scene == "spill":
            radius_m = rng.uniform(18, 45)
            wide = Outline(
                *survey_path(SPILL_HEART_S, self.bearing_rad)[:2], 1.2 * radius_m, radius_m, ahead.bearing_rad
            )
            self._opening = [draw_slick(rng, wide)]
        self._opening = [opening] if opening else self._opening
        everywhere = Outline(0, 0, 1e3, 1e3, 0)
        self._tanks = [[], *([draw_slick(rng, everywhere, kind)] for kind in range(3))]

    def frame(self, number: int) -> Truth:
        return self.at(number / FRAME_RATE_HZ)

    def at(self, time_s: float) -> Truth:
        """The tanks take turns, one for each frame at FRAME_RATE_HZ: water, then each oil, filling the view."""
        east_m, north_m, heading = survey_path(time_s, self.bearing_rad)
        sway = (math.sin(time_s * rate + self.bearing_rad) for rate in (0.31, 0.9, 1.3))
        height_m = HEIGHT_M + 0.4 * next(sway)
        pose = Pose(*_lat_lon(east_m, north_m), height_m, heading, 0.8 * next(sway), 1.2 * next(sway))
        if self.scene == "tanks":
            slicks, things = self._tanks[int(time_s * FRAME_RATE_HZ) % len(self._tanks)], []
        else:
            slicks, things = self._slicks_near(east_m, north_m, time_s), self._things_near(east_m, north_m)
        canvas = Canvas(self.weather, pose, east_m, north_m, time_s)
        for slick in slicks:
            canvas.spill(slick, fills_view=self.scene == "tanks")
        for thing in sorted(things, key=lambda thing: thing.height_m):
            canvas.place(thing)
        view, ids = canvas.view(), canvas.slick_ids
        in_view = {slick.id: slick for slick in slicks if (ids == slick.id).any()}
        light = view.illumination * (view.light.diffuse + np.median(view.sunlit[::8, ::8]) * view.light.sun)
        return Truth(pose, view, canvas.labels, canvas.thickness_um, ids, in_view, light)

    def locate(self, slick: Slick, time_s: float) -> SlickPlace:
        outline = slick.outline
        offsets_m = np.linspace(-1, 1, _AREA_SAMPLES, dtype=np.float32) * SLICK_REACH * outline.length_m
        east, north = np.meshgrid(outline.east_m + offsets_m, outline.north_m + offsets_m)
        oily = slick_depth(self.weather, slick, east, north) > 0
        centroid_m = np.array([east[oily].mean(), north[oily].mean()]) + self.weather.drifted_m(time_s)
        return SlickPlace(*_lat_lon(*centroid_m), float(oily.sum() * (offsets_m[1] - offsets_m[0]) ** 2))

    def _cells_near(self, east_m: float, north_m: float) -> Iterator[tuple[list[Slick], list[Thing]]]:
        reach = MAX_REACH_M + 22
        columns, rows = (range(int((v - reach) // CELL_M), int((v + reach) // CELL_M) + 1) for v in (east_m, north_m))
        return (self._cell(column, row) for column, row in product(columns, rows))

    def _slicks_near(self, east_m: float, north_m: float, time_s: float) -> list[Slick]:
        """They belong to the cells that they have drifted from."""
        moved_east_m, moved_north_m = self.weather.drifted_m(time_s)
        cells = self._cells_near(east_m - moved_east_m, north_m - moved_north_m)
        return [slick for slicks, _ in cells for slick in slicks] + self._opening

    def _things_near(self, east_m: float, north_m: float) -> list[Thing]:
        """Hulls and quays keep clear of the opening slick."""
        things = [thing for _, things in self._cells_near(east_m, north_m) for thing in things]
        for slick in self._opening:
            place = (slick.outline.east_m, slick.outline.north_m)
            things = [
                t for t in things if t.height_m < 1 or math.dist((t.outline.east_m, t.outline.north_m), place) > 14
            ]
        return things


def _lat_lon(east_m: float, north_m: float) -> tuple[float, float]:
    bearing_deg, distance_m = math.degrees(math.atan2(east_m, north_m)), math.hypot(east_m, north_m)
    lon, lat, _ = Geod(ellps="WGS84").fwd(ORIGIN_LON, ORIGIN_LAT, bearing_deg, distance_m)
    return lat, lon
