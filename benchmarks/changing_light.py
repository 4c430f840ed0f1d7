"""From `edge` to `ground` over measured water, while the light changes. The oil and the camera are simulated."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from slickwatch.calibration.reference_set import ReferenceSet
from slickwatch.core.pose import ULTRIS_FIELD_OF_VIEW_DEG, image_to_water, metres_a_degree
from slickwatch.edge.pipeline import Pipeline
from slickwatch.edge.settings import EdgeSettings
from slickwatch.edge.sources.frames import Frame
from slickwatch.ground_station.settings import GroundSettings
from slickwatch.ground_station.station import Station
from slickwatch.simulation import constants
from slickwatch.simulation.captures import FlightCamera
from slickwatch.simulation.layout import THICKNESS_STEPS, Outline, Slick, survey_path
from slickwatch.simulation.optics import Oil
from slickwatch.simulation.weather import Illumination, Weather
from slickwatch.simulation.world import FRAME_RATE_HZ, ORIGIN_LAT, ORIGIN_LON, Truth, World

from .flights import eventually, held
from .measured import DATA
from .water_sources import SPLITS, draw_water

FLIGHTS_A_FILE = 2
_MIDDLE_S = 14.0
# Half the film's length. At 5 m/s, and less one frame of 27 m, it fills the view for over 10 s.
_FILM_M = 42.0
_CELL_M = 0.25


@dataclass(frozen=True)
class Outcome:
    alerts: int
    mapped_m2: float
    """Of oil, in the incidents that alerted."""
    true_m2: float
    """Of the oil that came into view."""
    light_error: float
    """The worst of any frame, as a share."""


class _Source:
    live = False
    rate_hz: float | None = None

    def __init__(self, world: World, seconds: float) -> None:
        self._world, self._camera, self.count = world, FlightCamera(world.seed), round(seconds * FRAME_RATE_HZ)
        self.oily_cells: set[complex] = set()
        self.lights: list[float] = []

    def references(self) -> ReferenceSet:
        return self._camera.references

    def frames(self) -> Iterator[Frame]:
        started_s = time.monotonic()
        for number in range(self.count):
            truth = self._world.frame(number)
            self._note(truth)
            yield Frame(self._camera.capture(truth.view), started_s + number / FRAME_RATE_HZ, truth.pose)

    def _note(self, truth: Truth) -> None:
        self.lights.append(float(np.exp(np.log(truth.light[4:135]).mean())))
        pose, (rows, columns) = truth.pose, np.nonzero(truth.thickness_um[::2, ::2])
        to_water = image_to_water(pose, truth.labels.shape, ULTRIS_FIELD_OF_VIEW_DEG)
        east, north, down = to_water @ [2 * columns, 2 * rows, np.ones_like(rows)]
        below = np.array(metres_a_degree(pose.lat)) * (pose.lon - ORIGIN_LON, pose.lat - ORIGIN_LAT)
        places = (east / down + below[0] + 1j * (north / down + below[1])) / _CELL_M
        self.oily_cells.update(np.unique(places.round()).tolist())


def _flown(world: World, seconds: float, model: str) -> Outcome:
    source, estimates = _Source(world, seconds), []
    with (
        TemporaryDirectory() as folder,
        closing(
            Pipeline(EdgeSettings("simulator", model, bind="tcp://127.0.0.1:*", recording=False), source)
        ) as pipeline,
        closing(Station(GroundSettings(pipeline.downlink.address, data=Path(folder)))) as station,
    ):
        pipeline.on_frame = lambda _, judged: estimates.append(1 + (judged.light_change or 0))
        pipeline.run()
        eventually(lambda: held(station, pipeline.identity.id) == (source.count,) * 2 and not station.behind)
        shown = station.records.register.shown()
        alerted = [incident for incident in shown if incident.state == "probable"]
    return Outcome(
        alerts=len(alerted),
        mapped_m2=sum(incident.seen.area_m2 or 0 for incident in alerted),
        true_m2=len(source.oily_cells) * _CELL_M**2,
        light_error=float(np.abs(np.divide(estimates, source.lights) - 1).max()),
    )


def _weather(seed: int, water: np.ndarray, sky: np.ndarray, illumination: Illumination) -> Weather:
    return replace(Weather.draw(seed, water, sky), illumination=illumination, cloud_shadow=0.0, drift_m_s=0.0)


def light_doubles(seed: int, water: np.ndarray, sky: np.ndarray, model: str = "demo") -> Outcome:
    """Over a harbour with no oil, in 2 s."""
    weather = _weather(seed, water, sky, lambda time_s: float(np.interp(time_s, (2, 4), (1, 2))))
    return _flown(World("clean", seed, weather), 7, model)


def cloud_over_a_film(seed: int, water: np.ndarray, sky: np.ndarray, model: str = "demo") -> Outcome:
    """A cloud takes a third of the light in 2 s, while 10 um of diesel fills the view."""
    weather = _weather(seed, water, sky, lambda time_s: float(np.interp(time_s, (11, 13), (1, 2 / 3))))
    bearing_rad = World("clean", seed).bearing_rad
    outline = Outline(*survey_path(_MIDDLE_S, bearing_rad)[:2], _FILM_M, _FILM_M, bearing_rad)
    diesel = Oil(constants.DIESEL_INDEX, constants.DIESEL_ABSORPTION_PER_M)
    film = Slick(outline, "gasoil", diesel, np.geomspace(8, 12, THICKNESS_STEPS), damping=1.0)
    return _flown(World("clean", seed, weather, film), 2 * _MIDDLE_S, model)


def flights(model: str, split: str, first_seed: int) -> Iterator[str]:
    yield "| Water | Alerts as the light doubles | Film mapped under a cloud | Its incidents | Worst light error |"
    yield "|---" * 5 + "|"
    for seed, file in enumerate(SPLITS[split] * FLIGHTS_A_FILE, first_seed):
        water = draw_water(split, file, np.random.default_rng(seed))
        clean, film = (fly(seed, water.body, water.sky, model) for fly in (light_doubles, cloud_over_a_film))
        share, error = film.mapped_m2 / film.true_m2, max(clean.light_error, film.light_error)
        yield f"| {file} | {clean.alerts} | {share:.0%} of {film.true_m2:,.0f} m² | {film.alerts} | {error:.0%} |"


def measure() -> Iterator[str]:
    yield from flights("demo", "test", 1000) if DATA.is_dir() else ["The public data sets are absent."]
