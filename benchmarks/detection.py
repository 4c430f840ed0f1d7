"""The demo model on simulated flights that played no part in making it, through the camera as it is flown."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from slickwatch.core import ClassMap
from slickwatch.edge.observation import Stamp, observe
from slickwatch.models import Classifier, Flight
from slickwatch.models.training.scores import from_confusion
from slickwatch.simulation.captures import FlightCamera
from slickwatch.simulation.layout import OIL_CLASSES
from slickwatch.simulation.world import SPILL_HEART_S, Truth, World

HARBOUR_SEEDS, SPILL_SEEDS = range(1000, 1100), range(1000, 1020)
FRAMES = (8, 200, 400)
"""The opening slick, and two places further along the flight. Each is classified as a single cube."""
# The Bonn Agreement's codes, with the thinnest split.
THICKNESS_UM = (0.04, 0.1, 0.3, 5, 50, 200, 5000)
_LABELS = 7
# From clean water to the middle of a spill, at 2 Hz.
_APPROACH_S = np.arange(-2, SPILL_HEART_S + 0.25, 0.5)


def classifier_for(camera: FlightCamera, model: str) -> Classifier:
    return Classifier(model, **camera.references.cubes)


def _confusion(truth: Truth, found: ClassMap) -> np.ndarray:
    return np.bincount((truth.labels * _LABELS + found.labels).ravel(), minlength=_LABELS**2).reshape(_LABELS, -1)


def spills(model: str, seeds: range) -> Iterator[str]:
    """What the middles of spills are called, where no clean water is in view."""
    camera, called = FlightCamera(seeds[0]), np.zeros((_LABELS, _LABELS))
    with classifier_for(camera, model) as classifier:
        for seed in seeds:
            world, flight = World("spill", seed), Flight(classifier)
            for truth in map(world.at, _APPROACH_S.tolist()):
                found = flight.classify(camera.capture(truth.view), truth.pose)
            called += _confusion(truth, found)
    yield f"| The middles of {len(seeds)} spills wider than the frame | Called oil | Water | Anything else |"
    yield "|---|---|---|---|"
    for name, row in zip(OIL_CLASSES, called[2:5] / np.maximum(called[2:5].sum(axis=1, keepdims=True), 1)):
        yield f"| {name} | {row[2:5].sum():.1%} | {row[1]:.1%} | {1 - row[1:5].sum():.1%} |"


def harbours(model: str, seeds: range) -> Iterator[str]:
    confusion, by_thickness = np.zeros((_LABELS, _LABELS), np.int64), np.zeros((2, 3, len(THICKNESS_UM) - 1))
    camera, clean_frames, false_frames = FlightCamera(seeds[0]), 0, 0
    with classifier_for(camera, model) as classifier:
        for truth in (World("harbour", seed).frame(number) for seed in seeds for number in FRAMES):
            found = classifier.classify(camera.capture(truth.view))
            confusion += _confusion(truth, found)
            for oil in range(3):
                for counts, among in zip(by_thickness, (found.is_oil, True)):
                    thickness = truth.thickness_um[(truth.labels == oil + 2) & among]
                    counts[oil] += np.histogram(thickness, (0, *THICKNESS_UM[1:]))[0]
            if not truth.thickness_um.any():
                clean_frames += 1
                false_frames += observe(Stamp(0, 0, None, truth.pose), found).summary.shows_oil
    scores = from_confusion(confusion, found.names, found.oil)
    assert scores.oil
    yield from (
        f"Simulated: {len(seeds)} worlds, {len(FRAMES)} frames of each.",
        f"Oil F1 {scores.oil.f1:.3f}, precision {scores.oil.precision:.3f}, recall {scores.oil.recall:.3f}.",
        f"Oil called water: {confusion[2:5, 1].sum() / confusion[2:5].sum():.1%}.",
        f"Water judged: {scores.water_judged_share:.2%}.",
        f"Right type among oil found: {np.trace(confusion[2:5, 2:5]) / confusion[2:5, 2:5].sum():.2f}.",
        f"Frames free of oil that show a square metre of it: {false_frames} of {clean_frames}.",
        "",
        f"| Recall by thickness, um | {' | '.join(OIL_CLASSES)} |",
        "|---|---|---|---|",
    )
    for step, (thin, thick) in enumerate(pairwise(THICKNESS_UM)):
        cells = (
            f"{hit / there:.3f} of {there:,.0f} px" if there else "none" for hit, there in by_thickness[:, :, step].T
        )
        yield f"| {thin:g} to {thick:g} | {' | '.join(cells)} |"


def measure() -> Iterator[str]:
    yield from harbours("demo", HARBOUR_SEEDS)
    yield ""
    yield from spills("demo", SPILL_SEEDS)
