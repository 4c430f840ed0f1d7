"""The demo model on simulated harbours that played no part in making it."""

from itertools import pairwise

import numpy as np

from slickwatch.edge.observation import Stamp, observe
from slickwatch.models import Classifier
from slickwatch.models.training.scores import from_confusion
from slickwatch.simulation.canvas import SHAPE
from slickwatch.simulation.captures import references_of, simulated_cube
from slickwatch.simulation.layout import OIL_CLASSES
from slickwatch.simulation.sensor import Sensor
from slickwatch.simulation.world import SPILL_HEART_S, World

TEST_SEEDS = range(1000, 1200)
FRAMES = (8, 200, 400)
"""The opening slick, and two places further along the flight."""
# The Bonn Agreement's codes, with the thinnest split.
THICKNESS_UM = (0.04, 0.1, 0.3, 5, 50, 200, 5000)


def _wider_than_the_frame(seeds: range) -> list[str]:
    """What the middles of spills are called, where no clean water is in view."""
    sensor, called = Sensor(seeds[0], SHAPE), np.zeros((len(OIL_CLASSES), 7))
    white, dark = references_of(sensor)
    with Classifier("demo", white=white, dark=dark) as classifier:
        for truth in (World("spill", seed).at(SPILL_HEART_S) for seed in seeds):
            labels = classifier.classify(simulated_cube(sensor.expose(truth.view), "frame")).labels
            called += [np.bincount(labels[truth.labels == oil + 2], minlength=7) for oil in range(3)]
    return [
        f"| The middles of {len(seeds)} spills wider than the frame | Called oil | Water | Anything else |",
        "|---|---|---|---|",
        *(
            f"| {name} | {row[2:5].sum():.1%} | {row[1]:.1%} | {1 - row[1:5].sum():.1%} |"
            for name, row in zip(OIL_CLASSES, called / called.sum(axis=1, keepdims=True))
        ),
    ]


def measure() -> list[str]:
    confusion, by_thickness = np.zeros((7, 7), np.int64), np.zeros((2, 3, len(THICKNESS_UM) - 1))
    f1s, clean_frames, false_frames = [], 0, 0
    for seed in TEST_SEEDS:
        world, sensor, here = World("harbour", seed), Sensor(seed, SHAPE), np.zeros_like(confusion)
        white, dark = references_of(sensor)
        with Classifier("demo", white=white, dark=dark) as classifier:
            for truth in map(world.frame, FRAMES):
                cube = simulated_cube(sensor.expose(truth.view), "frame")
                found = classifier.classify(cube)
                here += np.bincount((truth.labels * 7 + found.labels).ravel(), minlength=49).reshape(7, 7)
                for oil in range(3):
                    for counts, among in zip(by_thickness, (found.is_oil, True)):
                        thickness = truth.thickness_um[(truth.labels == oil + 2) & among]
                        counts[oil] += np.histogram(thickness, (0, *THICKNESS_UM[1:]))[0]
                if not truth.thickness_um.any():
                    clean_frames += 1
                    false_frames += observe(Stamp(0, 0, None, truth.pose), found).summary.shows_oil
        confusion += here
        if oil_scores := from_confusion(here, found.names, found.oil).oil:
            f1s.append(oil_scores.f1)
    scores = from_confusion(confusion, found.names, found.oil)
    assert scores.oil
    lines = [
        f"Simulated: {len(TEST_SEEDS)} worlds, {len(FRAMES)} frames of each.",
        f"Oil F1 {scores.oil.f1:.3f}, precision {scores.oil.precision:.3f}, recall {scores.oil.recall:.3f}.",
        f"F1 by world: median {np.median(f1s):.3f}, lowest {min(f1s):.2f}, {sum(f < 0.95 for f in f1s)} below 0.95.",
        f"Oil called water: {confusion[2:5, 1].sum() / confusion[2:5].sum():.1%}.",
        f"Water judged: {scores.water_judged_share:.2%}.",
        f"Right type among oil found: {np.trace(confusion[2:5, 2:5]) / confusion[2:5, 2:5].sum():.2f}.",
        f"Frames free of oil that would alert: {false_frames} of {clean_frames}.",
        "",
        f"| Recall by thickness, um | {' | '.join(OIL_CLASSES)} |",
        "|---|---|---|---|",
    ]
    for step, (thin, thick) in enumerate(pairwise(THICKNESS_UM)):
        cells = (
            f"{hit / there:.3f} of {there:,.0f} px" if there else "none" for hit, there in by_thickness[:, :, step].T
        )
        lines.append(f"| {thin:g} to {thick:g} | {' | '.join(cells)} |")
    return [*lines, "", *_wider_than_the_frame(TEST_SEEDS)]
