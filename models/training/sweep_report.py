"""A sweep's tables and plots."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...core.outputs import written_whole
from ..networks.arc import DENSE, DROPOUT, KERNELS
from .pages import OPTIMISTIC, SIMULATED, Section, write_page
from .report import score_sections
from .sweep import Outcome

_CODES = re.compile(r"arc(\d)-n(\d)-nk(\d)-do(\d)(?:_(\d+)samples)?")


def summary_of(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """A row for each variant, over its seeds and folds. Precision, recall and F1 are means over the classes."""
    rows = []
    for variant in dict.fromkeys(outcome.variant for outcome in outcomes):
        runs = [outcome for outcome in outcomes if outcome.variant == variant]
        accuracies, by_class = (
            [run.test.overall_accuracy for run in runs],
            [s for run in runs for s in run.test.classes.values()],
        )
        means = {
            "mean_accuracy": accuracies, "average_accuracy": [run.test.average_accuracy for run in runs],
            "kappa": [run.test.kappa or 0 for run in runs], "precision": [s.precision or 0 for s in by_class],
            "recall": [s.sensitivity for s in by_class], "f1": [s.f1 for s in by_class],
        }  # fmt: skip
        rows.append(
            {"variant": variant, "runs": len(runs)}
            | {name: round(float(np.mean(values)), 5) for name, values in means.items()}
            | {"deviation": round(float(np.std(accuracies, ddof=1)), 5) if len(runs) > 1 else None}
            | {"best": round(max(accuracies), 5), "parameters": runs[0].parameters}
            | {"seconds": round(float(np.mean([run.seconds for run in runs])))}
        )
    return sorted(rows, key=lambda row: -row["mean_accuracy"])


def _by_codes(outcomes: Sequence[Outcome]) -> Figure | None:
    coded = [(match.groups(""), o.test.overall_accuracy) for o in outcomes if (match := _CODES.fullmatch(o.variant))]
    if not coded:
        return None
    figure, series = Figure((11, 3.8), layout="constrained"), sorted({(codes[0], codes[4]) for codes, _ in coded})
    factors = {"N, dense widths": DENSE, "NK, kernels": KERNELS, "DO, dropout": DROPOUT}
    for place, (axes, (title, levels)) in enumerate(zip(figure.subplots(1, 3, sharey=True), factors.items()), 1):
        for at, (arc, size) in enumerate(series):
            own = [(int(codes[place]), accuracy) for codes, accuracy in coded if (codes[0], codes[4]) == (arc, size)]
            x, y = np.array(own).T
            shift, label = 0.1 * (at - (len(series) - 1) / 2), f"Arc{arc}" + (f", {size} patches" if size else "")
            axes.plot(x + shift, y, ".", color=f"C{at}", alpha=0.4)
            means = [y[x == level].mean() for level in np.unique(x)]
            axes.plot(
                np.unique(x) + shift, means, "osD^"[at % 4] + "-", color=f"C{at}", label=label if place == 1 else None
            )
        axes.set_xticks(list(levels), [f"{code}\n{str(value).strip('()')}" for code, value in levels.items()], size=8)
        axes.set(xlabel=title, xlim=(0.6, 3.4), ylabel="Overall accuracy" if place == 1 else "")
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def write_sweep(folder: Path, title: str, outcomes: Sequence[Outcome]) -> None:
    rows = summary_of(outcomes)
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    with written_whole(folder / "summary.csv") as partial, partial.open("w", newline="") as stream:
        csv.writer(stream).writerows(table)
    best = max(
        (o for o in outcomes if o.variant == rows[0]["variant"]), key=lambda outcome: outcome.test.overall_accuracy
    )
    recalls = [
        [row["variant"], *(float(np.mean(found)) if found else None for found in by_class)]
        for row in rows
        for runs in [[o.test.classes for o in outcomes if o.variant == row["variant"]]]
        for by_class in [[[run[name].sensitivity for run in runs if name in run] for name in best.classes]]
    ]
    sections = [Section("Accuracy", [[name.replace("_", " ") for name in table[0]], *table[1:]])]
    sections += [Section("By N, NK and DO", figure=figure)] if (figure := _by_codes(outcomes)) else []
    sections += [Section("Sensitivity by class", [["variant", *best.classes], *recalls])]
    sections += [Section(f"The best run, {best.name}"), *score_sections(best.test, best.classes)]
    caveats = [SIMULATED] * best.simulated + [OPTIMISTIC] * best.optimistic
    write_page(folder / "report.html", title, caveats, sections)
