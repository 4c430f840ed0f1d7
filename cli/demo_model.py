"""Remake the bundled model: `make model`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from ..calibration.radiometry import Radiometry
from ..edge.simulator.canvas import SHAPE
from ..edge.simulator.captures import pieces, references_of, simulated_cube
from ..edge.simulator.layout import CLASSES
from ..edge.simulator.sensor import Sensor
from ..edge.simulator.world import Truth
from ..models import Classifier
from ..models.model_file import Model, save_model
from ..models.training.dataset import Capture, Dataset
from ..models.training.fit import Progress
from ..models.training.train import Recipe, train

# Far from any seed that a person would type, so that theirs are all unseen by the model.
TRAINING_SEEDS_FROM = 3_000_000_000
# The sensor's first and last bands are too weak to rely on.
RANGE_NM = (358, 950)


def _harbours(seeds: range, hard: Callable[[Truth], list[np.ndarray]]) -> Dataset:
    radiometries: dict[object, Radiometry] = {}
    captures = []
    for cube, labels, frame, references in pieces(seeds, hard):
        if references not in radiometries:
            radiometries[references] = Radiometry.of(*references)
        radiometry = radiometries[references]
        captures.append(Capture(cube, labels, radiometry, Capture(frame, labels, radiometry)))
    return Dataset(f"{seeds.stop - TRAINING_SEEDS_FROM} simulated harbours", CLASSES, captures)


def second_round(first: Model, seeds: range, epochs: int, progress: Progress) -> Model:
    """A false alarm in one frame of thousands matters, so the places where the first model errs are sought out."""
    sensor = Sensor(TRAINING_SEEDS_FROM, SHAPE)
    white, dark = references_of(sensor)
    with Classifier(first, white=white, dark=dark) as classifier:

        def mistakes(truth: Truth) -> list[np.ndarray]:
            found, there = (
                classifier.classify(simulated_cube(sensor.expose(truth.view), "frame")).is_oil,
                truth.thickness_um > 0,
            )
            false, missed = np.flatnonzero(found & ~there), np.flatnonzero(there & ~found)
            return [false] * min(len(false) // (800 if there.any() else 40), 8) + [missed] * (len(missed) > 2000)

        dataset = _harbours(seeds, mistakes)
    model = train(
        dataset,
        Recipe(epochs=epochs, test_share=0.02, oil_threshold=0.8),
        progress,
        replace(first, name="its first round"),
    )
    # A piece scored alone lacks its frame. `make bench` scores whole frames.
    return replace(model, manifest=msgspec.structs.replace(model.manifest, test=None))


def remake(path: Path, worlds: int, epochs: int, progress: Progress) -> None:
    seeds = range(TRAINING_SEEDS_FROM, TRAINING_SEEDS_FROM + worlds)
    recipe = Recipe(epochs=epochs, test_share=0.05, range_nm=RANGE_NM, vary=0.6, oil_threshold=0.7)
    first = train(_harbours(seeds, lambda _: []), recipe, progress)
    save_model(path, second_round(first, range(seeds.stop, seeds.stop + worlds * 2 // 3), epochs * 3 // 7, progress))
