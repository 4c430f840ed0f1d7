"""The demo model on spectra that USGS measured, under a simulated sky and through the simulated sensor."""

import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from slickwatch.edge.simulator.captures import references_of, simulated_cube
from slickwatch.edge.simulator.sensor import Sensor, View
from slickwatch.edge.simulator.weather import Weather
from slickwatch.models import Classifier
from slickwatch.models.nature.constants import WAVELENGTHS_NM
from slickwatch.models.nature.optics import WATER_MIRROR

DATA = Path(os.environ.get("SLICKWATCH_DATA", Path(__file__).parents[2] / "shared" / "data"))
SKIES = range(5)
_SHAPE = (16, 16)
ANSWERS = ("oil", "water", "other", "unknown", "unseen")


def spectra(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    """At the camera's bands. Those that do not span them are left out."""
    grids = [1000 * np.loadtxt(path, skiprows=1) for path in folder.glob("*Wavelengths*")]
    for path in sorted(folder.glob("*/*.txt")):
        values = np.loadtxt(path, skiprows=1)
        nm = next((grid[values > -1] for grid in grids if len(grid) == len(values)), None)
        if nm is not None and nm.min() < 420 and nm.max() > 950:
            yield path.stem.removeprefix("splib07a_"), np.interp(WAVELENGTHS_NM, nm, values[values > -1])


def kind_of(name: str) -> str:
    if re.match(r"Oil\d\d_Water", name):
        return "oil"
    return "water" if re.match(r"Seawater|Water\+|Marsh_water_|Red_Coated_Algea", name) else "other"


def held_out(name: str) -> bool:
    """Half of the other materials were never looked at while the simulator was made."""
    return kind_of(name) == "other" and zlib.crc32(name.encode()) % 2 == 1


def answers(model: str, folder: Path) -> Iterator[tuple[str, Counter[str]]]:
    """For each spectrum, what most pixels were called under each sky."""
    sensor, lights = Sensor(0, _SHAPE), [Weather.draw(seed).light for seed in SKIES]
    white, dark = references_of(sensor)
    with Classifier(model, white=white, dark=dark) as classifier:
        oil = classifier.model.manifest.oil
        grouped = np.array([ANSWERS.index("oil" if name in oil else name) for name in classifier.names])
        for name, spectrum in spectra(folder):
            called: Counter[str] = Counter()
            for light in lights:
                seen = np.maximum(spectrum, 0) + WATER_MIRROR * light.zenith
                view = replace(View.of_panel(_SHAPE, 1), covers=seen[None])
                labels = classifier.classify(simulated_cube(sensor.expose(view), name)).labels
                called[ANSWERS[np.bincount(grouped[labels].ravel()).argmax()]] += 1
            yield name, called


def measure() -> list[str]:
    if not DATA.is_dir():
        return ["Measured spectra: the public data sets are absent."]
    totals: dict[str, Counter[str]] = {}
    for name, called in answers("demo", DATA / "usgs"):
        group = "other, never looked at" if held_out(name) else kind_of(name)
        totals[group] = totals.get(group, Counter()) + called
    return [
        f"| Measured spectra, each under {len(SKIES)} skies | Spectra | {' | '.join(ANSWERS)} |",
        "|---" * 7 + "|",
        *(
            f"| {group} | {called.total() // len(SKIES)} | {' | '.join(str(called[a]) for a in ANSWERS)} |"
            for group, called in sorted(totals.items())
        ),
    ]
