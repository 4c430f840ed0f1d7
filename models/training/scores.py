"""How well a model does on labelled captures, through the same `Classifier` that flies."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np

from ...core import Cube, SlickwatchError
from ...core.class_names import is_water
from ...core.cube_files import release
from ..classifier import Classifier
from ..flight import Flight
from ..manifest import ClassScores, OilScores, Scores
from .dataset import Capture


def score(
    classifier: Classifier,
    captures: Iterable[Capture],
    classes: Sequence[str],
    water_tanks: Mapping[Cube, Capture] | None = None,
    flown: bool = False,
) -> Scores:
    """A capture is compared with its tank of water if it has one, and else with its own water.

    Captures that were `flown` are consecutive frames, and the water is carried from one to the next.
    """
    names = classifier.names
    if strangers := [name for name in classes if name not in names]:
        raise SlickwatchError(
            f"the labels have a class '{strangers[0]}' that the model lacks: it knows {', '.join(names[1:-1])}"
        )
    renumber = np.array([0, *map(names.index, classes)])
    confusion = np.zeros((len(names), len(names)), np.int64)
    gaps, named = np.zeros(11), 0
    flight = Flight(classifier) if flown else None
    for capture in captures:
        background = None
        if water := (water_tanks or {}).get(capture.cube):
            classifier.radiometry = water.radiometry
            background = classifier.background_of(water.cube)
        classifier.radiometry = capture.radiometry
        found = flight.classify(capture.cube) if flight and not water else classifier.classify(capture.cube, background)
        truth = renumber[capture.labels]
        release(capture.cube)
        pairs = truth * len(names) + found.labels
        confusion += np.bincount(pairs.ravel(), minlength=confusion.size).reshape(confusion.shape)
        sure = (truth > 0) & (found.confidence > 0)
        confidence = found.confidence[sure]
        gaps += np.bincount((confidence * 10).astype(np.intp), confidence - (truth == found.labels)[sure], 11)
        named += len(confidence)
    scores = from_confusion(confusion, names, classifier.model.manifest.oil)
    return msgspec.structs.replace(scores, calibration_error=float(np.abs(gaps).sum() / named) if named else None)


def from_confusion(confusion: np.ndarray, names: Sequence[str], oil: Sequence[str]) -> Scores:
    """Rows are the truth and columns the answer, both in the order of `names`. Row 0 is unlabelled."""
    confusion = confusion * (np.arange(len(names)) > 0)[:, None]
    truths, pixels = confusion.sum(axis=1), int(confusion.sum())
    if not pixels:
        raise SlickwatchError("no pixel is labelled")
    by_class = {
        name: ClassScores(
            right / there,
            1 - (called - right) / (pixels - there) if there < pixels else None,
            right / called if called else None,
            2 * right / (there + called),
        )
        for name, right, there, called in zip(
            names, *(a.tolist() for a in (confusion.diagonal(), truths, confusion.sum(axis=0)))
        )
        if there
    }
    accuracy = float(np.trace(confusion) / pixels)
    chance = float((truths / pixels) @ (confusion.sum(axis=0) / pixels))
    judged = confusion[:, 1:-1].sum(axis=1)
    oily, watery = np.array([name in oil for name in names]), np.array([is_water(name) for name in names])
    hits, there, called = (int(part.sum()) for part in (confusion[oily][:, oily], confusion[oily], confusion[:, oily]))
    return Scores(
        pixels=pixels,
        overall_accuracy=accuracy,
        average_accuracy=float(np.mean([scores.sensitivity for scores in by_class.values()])),
        kappa=(accuracy - chance) / (1 - chance) if chance < 1 else None,
        judged_share=float(judged.sum() / pixels),
        classes=by_class,
        confusion=tuple(map(tuple, confusion[1:-1].tolist())),
        oil=OilScores(hits / max(called, 1), hits / there, 2 * hits / (there + called)) if there else None,
        water_judged_share=float(judged[watery].sum() / truths[watery].sum()) if truths[watery].any() else None,
    )
