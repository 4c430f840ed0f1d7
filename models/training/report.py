"""The account of one model, and scatter plots of ratios."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ...core.class_map import map_names
from ..manifest import Epoch, Manifest, Scores
from .pages import OPTIMISTIC, SIMULATED, Section, plain, write_page


def score_sections(scores: Scores, classes: Sequence[str]) -> list[Section]:
    overall = {
        "Overall accuracy": scores.overall_accuracy, "Average accuracy": scores.average_accuracy, "Kappa": scores.kappa,
        "Oil F1": scores.oil and scores.oil.f1, "Oil recall": scores.oil and scores.oil.recall,
        "Water judged": scores.water_judged_share, "Calibration error": scores.calibration_error,
        "Pixels": f"{scores.pixels:,}",
    }  # fmt: skip
    overall = {name: value for name, value in overall.items() if value is not None}
    by_class = [[name, s.sensitivity, s.specificity, s.precision, s.f1] for name, s in scores.classes.items()]
    return [
        Section("Scores, with unseen and unknown counted as errors", [list(overall), list(overall.values())]),
        Section("By class", [["Class", "Sensitivity", "Specificity", "Precision", "F1"], *by_class]),
        Section("Confusion, in per cent of each true class", figure=_confusion(scores, classes)),
    ]


def _confusion(scores: Scores, classes: Sequence[str]) -> Figure:
    counts = np.array(scores.confusion)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure = Figure((3.5 + 0.42 * len(classes), 2 + 0.36 * len(classes)), layout="constrained")
    axes = figure.add_subplot(xlabel="Answer", ylabel="Truth")
    axes.imshow(shares, "Blues", vmin=0, vmax=100, aspect="auto")
    axes.set_xticks(range(len(classes) + 2), map(plain, map_names(classes)), rotation=45, ha="right")
    axes.set_yticks(range(len(classes)), map(plain, classes))
    for row, column in np.argwhere(shares >= 0.05).tolist():
        share = shares[row, column]
        axes.text(column, row, f"{share:.3g}" if share >= 10 else f"{share:.1f}", ha="center", va="center", size=8,
                  color="white" if share > 55 else "black")  # fmt: skip
    return figure


def _curves(history: Sequence[Epoch]) -> Figure:
    figure, epochs = Figure((9, 3), layout="constrained"), range(1, len(history) + 1)
    losses, accuracy = figure.subplots(1, 2)
    values = np.array([(e.loss, e.validation_loss, e.validation_accuracy) for e in history], float)
    losses.plot(epochs, values[:, :2], ".-", label=["training", "validation"])
    losses.set(xlabel="Epoch", ylabel="Loss", ylim=(0, None))
    losses.legend()
    accuracy.plot(epochs, values[:, 2], ".-", color="C1")
    accuracy.set(xlabel="Epoch", ylabel="Validation accuracy")
    for axes in (losses, accuracy):
        axes.locator_params("x", integer=True)
    return figure


def write_report(path: Path, name: str, manifest: Manifest, scored: tuple[str, Scores, bool] | None = None) -> None:
    """`scored` is other data than the model's own test set: its name, the scores, and whether it is simulated."""
    origin, scores = manifest.trained_on, scored[1] if scored else manifest.test
    facts = [
        ["Network", "Parameters", "Oil classes", "Trained on", "Held out", "Scored on"],
        [manifest.architecture, f"{manifest.parameters:,}", ", ".join(manifest.oil) or "none",
         f"{origin.data}, {origin.captures} capture{'s' * (origin.captures != 1)}", origin.split,
         scored[0] if scored else "what was held out"],
    ]  # fmt: skip
    caveats = {SIMULATED: origin.simulated or (scored and scored[2]), OPTIMISTIC: origin.optimistic and not scored}
    sections = [Section("The model", facts), *(score_sections(scores, manifest.classes) if scores else [])]
    sections += [Section("Learning", figure=_curves(manifest.history))] if manifest.history else []
    write_page(path, name, [text for text, due in caveats.items() if due], sections)


def scatter_plots(names: Sequence[str], values: np.ndarray, labels: np.ndarray, classes: Sequence[str]) -> Figure:
    """Each channel against the next, with a colour and a marker for each class."""
    pairs = [(at, (at + 1) % len(names)) for at in range(0, len(names), 2)]
    rows = math.ceil(len(pairs) / 3)
    figure = Figure((11, 0.6 + 3.2 * rows), layout="constrained")
    for place, pair in enumerate(pairs, 1):
        limits = np.quantile(values[:, pair], [0.002, 0.998], axis=0)
        axes = figure.add_subplot(rows, 3, place, xlabel=plain(names[pair[0]]), ylabel=plain(names[pair[1]]))
        axes.locator_params("x", nbins=4)
        shown = ((limits[0] <= values[:, pair]) & (values[:, pair] <= limits[1])).all(axis=1)
        for label, name in enumerate(classes):
            x, y = values[shown & (labels == label)][:600, pair].T
            axes.scatter(x, y, 9, marker="o^sxv+D"[label % 7], alpha=0.6, label=plain(name) if place == 1 else None)
    figure.legend(loc="outside upper center", ncols=6, markerscale=2)
    return figure
