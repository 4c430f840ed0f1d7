"""Lay slicks, things, waves and light on one frame's pixels."""

import math

import numpy as np

from ..core.pose import ULTRIS_FIELD_OF_VIEW_DEG, Pose, image_to_water
from .layout import CLASSES, THICKNESS_STEPS, Outline, Slick, Thing
from .optics import WATER_MIRROR
from .sensor import View
from .weather import Weather

SHAPE = (410, 410)
_BARE_WATER = np.array([[np.ones_like(WATER_MIRROR), np.zeros_like(WATER_MIRROR), WATER_MIRROR]], np.float32)
_PIXEL_M = 0.065
SLICK_REACH = 1.35
"""How far a slick's ragged edge can lie from its centre, as a multiple of its outline's half length."""
_WINDROW_WIDTH_M, _WINDROW_LENGTH_M = 0.7, 3.0
"""Assumed: a light wind gathers broken oil into narrow streaks that lie along it."""
_CLOUD_SIZE_RAD = 0.15
"""A cumulus of a few hundred metres, a kilometre up. A frame is three times as wide."""
_CLOUD_SPEED_RAD_S = 0.005
"""5 m/s, a kilometre up."""
_CLOUD_RADIANCE = 0.8
"""A sunlit cloud as a perfect mirror would show it, as a share of the light on the white panel."""
_CLOUD_RIPPLE = 0.4
"""Assumed: how far a slope of 1 moves a reflection, in radians. A flat facet's 2 would leave no cloud to be seen."""


class Canvas:
    def __init__(self, weather: Weather, pose: Pose, east_m: float, north_m: float, time_s: float) -> None:
        self._weather, self._time_s, self._below = weather, time_s, (east_m, north_m)
        homography = image_to_water(pose, SHAPE, ULTRIS_FIELD_OF_VIEW_DEG)
        self._to_image = np.linalg.inv(homography)
        rows, columns = (axis.astype(np.float32) for axis in np.ogrid[: SHAPE[0], : SHAPE[1]])
        east, north, down = (a * columns + (b * rows + c) for a, b, c in homography.tolist())
        east, north = east / down, north / down
        self._outward = (east / pose.height_m, north / pose.height_m)
        self._east, self._north = east + east_m, north + north_m
        self.labels = np.full(SHAPE, CLASSES.index("water") + 1, np.uint8)
        self.thickness_um, self._covered = np.zeros((2, *SHAPE), np.float32)
        self._ripple, self._texture, self._sunlit = np.ones((3, *SHAPE), np.float32)
        self._film, self._cover, self.slick_ids = np.zeros((3, *SHAPE), np.int32)
        self._films, self._covers = [_BARE_WATER], [np.zeros_like(WATER_MIRROR)]

    def _around(self, east_m: float, north_m: float, reach_m: float) -> tuple[slice, slice] | None:
        column, row, scale = self._to_image @ (east_m - self._below[0], north_m - self._below[1], 1)
        reach = 1.1 * reach_m / _PIXEL_M + 2
        rows, columns = (
            slice(max(0, int(centre / scale - reach)), min(side, int(centre / scale + reach)))
            for centre, side in zip((row, column), SHAPE)
        )
        return (rows, columns) if rows.start < rows.stop and columns.start < columns.stop else None

    def spill(self, slick: Slick, fills_view: bool) -> None:
        outline, (moved_east_m, moved_north_m) = slick.outline, self._weather.drifted_m(self._time_s)
        centre = outline.east_m + moved_east_m, outline.north_m + moved_north_m
        if (region := self._around(*centre, SLICK_REACH * outline.length_m)) is None:
            return
        # Each pixel looks up where its oil was at the start, so a slick keeps its shape as it drifts.
        east, north = self._east[region] - moved_east_m, self._north[region] - moved_north_m
        swirl = self._weather.patchy(2, east, north, 1.5)
        depth = np.full_like(east, 0.5) if fills_view else slick_depth(self._weather, slick, east, north)
        step = (np.clip(1.3 * depth + 0.1 * swirl, 0, 1) * (THICKNESS_STEPS - 1)).astype(np.int32)
        inside = depth > 0
        np.copyto(self._film[region], step + sum(map(len, self._films)), where=inside)
        np.copyto(self.thickness_um[region], slick.thickness_um.astype(np.float32)[step], where=inside)
        self.labels[region][inside] = CLASSES.index(slick.name) + 1
        self.slick_ids[region][inside] = slick.id
        self._ripple[region][inside] = slick.damping
        self._films.append(slick.layers)

    def place(self, thing: Thing) -> None:
        weather, outline = self._weather, thing.outline
        shadow_m = thing.height_m / math.tan(math.radians(weather.sun_elevation_deg))
        if (region := self._around(outline.east_m, outline.north_m, 1.4 * outline.length_m + shadow_m)) is None:
            return
        east, north = self._east[region], self._north[region]
        grain = weather.patchy(4, east, north, 0.3)
        if thing.height_m:
            covered = _solid(thing, east, north)
            along, across = outline.local(east, north)
            second = (np.abs(along + 0.2) < 0.35) & (np.abs(across) < 0.6)
            toward = (math.sin(weather.sun_bearing_rad), math.cos(weather.sun_bearing_rad))
            casts = [_solid(thing, east + m * toward[0], north + m * toward[1]) for m in (shadow_m / 2, shadow_m)]
            self._sunlit[region] *= 1 - np.maximum(*casts) * (1 - covered)
        else:
            covered = np.clip(4 * _depth(weather, outline, east, north) + 0.5 * grain - 0.3, 0, 1)
            second = grain > 0.5
        shows = (covered > 0) & (covered >= self._covered[region])
        np.copyto(self._covered[region], covered, where=shows)
        np.copyto(self._cover[region], second + np.int32(len(self._covers)), where=shows)
        np.copyto(self._texture[region], 1 + 0.06 * grain, where=shows)
        hidden = covered >= 0.5
        self.labels[region][hidden] = CLASSES.index("other") + 1
        self.thickness_um[region][hidden] = 0
        self.slick_ids[region][hidden] = 0
        self._covers.extend(thing.spectra)

    def view(self) -> View:
        weather, east, north, time_s = self._weather, self._east, self._north, self._time_s
        # Gusts and lees roughen and calm clean water too, so smoothness alone does not give a slick away.
        gusts = np.exp(0.3 * weather.noise(6, east + time_s, north, 7))
        # Cox and Munk's mean square slope. Half is in waves that pixels resolve, half within a pixel.
        variance = (0.003 + 0.00512 * weather.wind_m_s) / 2 * gusts * self._ripple
        spread = np.sqrt(variance / 2)
        slopes = [spread * weather.patchy(layer, east + 1.1 * time_s, north - 0.7 * time_s, 0.4) for layer in (7, 9)]
        elevation = math.radians(weather.sun_elevation_deg)
        sun = [math.cos(elevation) * f(weather.sun_bearing_rad) for f in (math.sin, math.cos)]
        # How far each facet is from the tilt that would mirror the sun into the camera.
        misses = [(s - o) / (1 + math.sin(elevation)) - t for s, o, t in zip(sun, self._outward, slopes)]
        miss = misses[0] ** 2 + misses[1] ** 2
        glint = np.exp(-np.minimum(miss / variance, 40)) / (4 * math.sin(elevation) * variance)
        sunward = sum((2 * t + o) * s for s, o, t in zip(sun, self._outward, slopes))
        sky = np.maximum(1 + 0.7 * np.asarray(sunward), 0.3)
        cloud = self._reflected_cloud(slopes)
        plume = np.clip(0.5 + 0.2 * weather.patchy(13, east, north, 14), 0, 1)
        return View(
            waters=weather.waters,
            films=np.concatenate(self._films),
            covers=np.array(self._covers),
            light=weather.light,
            water=(plume * (len(weather.waters) - 1)).astype(np.int32),
            film=self._film,
            cover=self._cover,
            covered=self._covered,
            texture=self._texture,
            sunlit=self._sunlit * self._past_clouds(),
            sky=sky * (1 - cloud),
            cloud=_CLOUD_RADIANCE * cloud,
            glint=glint,
            illumination=weather.illumination(time_s),
            time_s=time_s,
        )

    def _reflected_cloud(self, slopes: list[np.ndarray]) -> np.ndarray:
        """The share of each pixel's sky that is cloud. It depends on the direction of view, not on the place."""
        if not self._weather.cloudiness:
            return np.zeros(SHAPE, np.float32)
        east, north = (outward + _CLOUD_RIPPLE * slope for outward, slope in zip(self._outward, slopes))
        density = self._weather.noise(12, east + _CLOUD_SPEED_RAD_S * self._time_s, north, _CLOUD_SIZE_RAD)
        share = _cloud_share(density, self._weather.cloudiness)
        # Ripples smaller than a pixel soften the edges further.
        return share * share * (3 - 2 * share)

    def _past_clouds(self) -> np.ndarray | float:
        """The share of the sunlight that the shadows of small clouds leave."""
        weather = self._weather
        if not weather.cloud_shadow:
            return 1.0
        density = weather.noise(11, self._east + 4 * self._time_s, self._north, 60)
        return 1 - weather.cloud_shadow * _cloud_share(density, weather.cloudiness)


def _cloud_share(density: np.ndarray, cloudiness: float) -> np.ndarray:
    """From noise of unit variance. Cloud starts above a threshold that falls as the day gets cloudier."""
    return np.clip((density - 1.2 + 2.4 * cloudiness) / 1.5, 0, 1)


def _depth(weather: Weather, outline: Outline, east: np.ndarray, north: np.ndarray) -> np.ndarray:
    """Above zero inside a ragged outline, and about 1 at its heart."""
    distance = np.hypot(*outline.local(east, north))
    return 1 - distance + 0.16 * np.clip(weather.patchy(0, east, north, 0.45 * outline.width_m + 0.2), -2, 2)


def slick_depth(weather: Weather, slick: Slick, east: np.ndarray, north: np.ndarray) -> np.ndarray:
    """Above zero where a slick has oil at the start of the flight, and about 1 where it is thickest."""
    depth = _depth(weather, slick.outline, east, north)
    if not slick.broken:
        return depth
    along, across = Outline(0, 0, _WINDROW_LENGTH_M, _WINDROW_WIDTH_M, weather.downwind_rad).local(east, north)
    return np.minimum(depth, weather.patchy(14, along, across, 1) - 0.2)


def _solid(thing: Thing, east: np.ndarray, north: np.ndarray) -> np.ndarray:
    """The share of each pixel that a hull, quay or piece of debris covers."""
    outline = thing.outline
    along, across = outline.local(east, north)
    beam = 1 - np.clip(along, 0, 1) ** 3 if thing.pointed else 1
    inside_m = np.minimum((1 - np.abs(along)) * outline.length_m, (beam - np.abs(across)) * outline.width_m)
    return np.clip(inside_m / _PIXEL_M + 0.5, 0, 1)
