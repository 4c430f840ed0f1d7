"""The demo model on spectra that USGS measured, under a simulated sky and through the simulated sensor."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from slickwatch.models import Classifier
from slickwatch.simulation.captures import references_of, simulated_cube
from slickwatch.simulation.optics import WATER_MIRROR
from slickwatch.simulation.public_data import usgs_kind, usgs_spectra
from slickwatch.simulation.sensor import Sensor, View
from slickwatch.simulation.weather import Weather

DATA = Path(os.environ.get("SLICKWATCH_DATA", Path(__file__).parents[2] / "shared" / "data"))
SKIES = range(5)
_SHAPE = (16, 16)
ANSWERS = ("oil", "water", "other", "unknown", "unseen")


def answers(model: str, folder: Path) -> Iterator[tuple[str, Counter[str]]]:
    """For each spectrum, what most pixels were called under each sky."""
    sensor, lights = Sensor(0, _SHAPE), [Weather.draw(seed).light for seed in SKIES]
    white, dark = references_of(sensor)
    with Classifier(model, white=white, dark=dark) as classifier:
        oil = classifier.model.manifest.oil
        grouped = np.array([ANSWERS.index("oil" if name in oil else name) for name in classifier.names])
        for name, spectrum in usgs_spectra(folder):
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
        group = usgs_kind(name)
        totals[group] = totals.get(group, Counter()) + called
    return [
        f"| Measured spectra, each under {len(SKIES)} skies | Spectra | {' | '.join(ANSWERS)} |",
        "|---" * 7 + "|",
        *(
            f"| {group} | {called.total() // len(SKIES)} | {' | '.join(str(called[a]) for a in ANSWERS)} |"
            for group, called in sorted(totals.items())
        ),
    ]
