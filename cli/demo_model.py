"""Remake the bundled model: `make model`."""

from dataclasses import replace
from pathlib import Path

import msgspec

from ..calibration.radiometry import Radiometry
from ..edge.simulator.captures import pieces
from ..edge.simulator.layout import CLASSES
from ..models.model_file import save_model
from ..models.training.dataset import Capture, Dataset
from ..models.training.fit import Progress
from ..models.training.train import Recipe, train

# Far from any seed that a person would type, so that theirs are all unseen by the model.
TRAINING_SEEDS_FROM = 3_000_000_000
# The sensor's first and last bands are too weak to rely on.
RANGE_NM = (358, 950)


def remake(path: Path, worlds: int, epochs: int, progress: Progress) -> None:
    radiometries: dict[object, Radiometry] = {}
    captures = []
    for cube, labels, frame, references in pieces(range(TRAINING_SEEDS_FROM, TRAINING_SEEDS_FROM + worlds)):
        if references not in radiometries:
            radiometries[references] = Radiometry.of(*references)
        radiometry = radiometries[references]
        captures.append(Capture(cube, labels, radiometry, Capture(frame, labels, radiometry)))
    dataset = Dataset(f"{worlds} simulated harbours", CLASSES, captures)
    # The worlds already vary widely, so fewer examples are varied than a crew's would be.
    recipe = Recipe(epochs=epochs, test_share=0.05, range_nm=RANGE_NM, vary=0.6, oil_threshold=0.7)
    model = train(dataset, recipe, progress)
    # A piece scored alone lacks its frame. `make bench` scores whole frames.
    save_model(path, replace(model, manifest=msgspec.structs.replace(model.manifest, test=None)))
