"""Remake the bundled model: `make model`."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import msgspec
import numpy as np

from ..calibration.radiometry import Radiometry
from ..models import Classifier
from ..models.model_file import Model, save_model
from ..models.training.dataset import Capture, Dataset
from ..models.training.fit import Progress
from ..models.training.train import Recipe, averaged, train
from ..simulation.canvas import SHAPE
from ..simulation.captures import pieces, references_of, simulated_cube
from ..simulation.layout import CLASSES
from ..simulation.sensor import Sensor
from ..simulation.world import Truth

# Far from any seed that a person would type, so that theirs are all unseen by the model.
TRAINING_SEEDS_FROM = 3_000_000_000
# The sensor's first and last bands are too weak to rely on.
RANGE_NM = (358, 950)
# The probabilities of oil from which a pixel is unknown, and from which it is oil.
THRESHOLDS = (0.15, 0.9)
_SEEKING = (0.45, 0.45)
# Each in new worlds: its share of the epochs, how much it varies, and whether it keeps the last round's captures.
_LATER_ROUNDS = ((0.5, 0.8, False), (1.0, 0.8, True), (0.9, 1.2, False))


def _harbours(seeds: range, hard: Callable[[Truth], list[np.ndarray]] = lambda _: []) -> list[Capture]:
    radiometries: dict[object, Radiometry] = {}
    captures = []
    for cube, labels, frame, references in pieces(seeds, hard):
        if references not in radiometries:
            radiometries[references] = Radiometry.of(*references)
        radiometry = radiometries[references]
        captures.append(Capture(cube, labels, radiometry, Capture(frame, labels, radiometry)))
    return captures


def _where_it_errs(model: Model, seeds: range) -> list[Capture]:
    """A false alarm in one frame of thousands matters, so such places are sought out, and near misses too."""
    sensor = Sensor(TRAINING_SEEDS_FROM, SHAPE)
    white, dark = references_of(sensor)
    with Classifier(model, white=white, dark=dark) as classifier:

        def mistakes(truth: Truth) -> list[np.ndarray]:
            found = classifier.classify(simulated_cube(sensor.expose(truth.view), "frame")).is_oil
            there = truth.thickness_um > 0
            beside = cv2.dilate(there.view(np.uint8), np.ones((7, 7), np.uint8)).view(bool)
            false, missed = np.flatnonzero(found & ~beside), np.flatnonzero(there & ~found)
            return [false] * min(len(false) // 40, 8) + [missed] * (len(missed) > 2000)

        return _harbours(seeds, mistakes)


def remake(path: Path, worlds: int, epochs: int, progress: Progress) -> None:
    seeds = range(TRAINING_SEEDS_FROM, TRAINING_SEEDS_FROM + 4 * worlds)
    recipe = Recipe(epochs=epochs, test_share=0.02, vary=0.6, oil_thresholds=_SEEKING)
    model = train(Dataset("", CLASSES, _harbours(seeds[::4])), replace(recipe, range_nm=RANGE_NM), progress)
    before, captures = model, list[Capture]()
    for number, (share, vary, keeps_captures) in enumerate(_LATER_ROUNDS, 1):
        captures = captures * keeps_captures
        captures += _where_it_errs(model, seeds[number::4])
        thresholds = THRESHOLDS if number == len(_LATER_ROUNDS) else _SEEKING
        before, model = (
            model,
            train(
                Dataset(f"{len(seeds)} simulated harbours", CLASSES, captures),
                replace(recipe, epochs=math.ceil(share * epochs), vary=vary, oil_thresholds=thresholds),
                progress,
                replace(model, name="its earlier rounds"),
            ),
        )
    model = averaged(before, model)
    # A piece scored alone lacks its frame. `make bench` scores whole frames.
    save_model(path, replace(model, manifest=msgspec.structs.replace(model.manifest, test=None)))
