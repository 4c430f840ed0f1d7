"""Commands that train and score models."""

from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

from . import options as shared
from .options import AsJson, Dark, Labels, Output, Panel, Scale, Seed, White, WhiteDark, report, wishes_from

if TYPE_CHECKING:
    from ..models.training.dataset import DataSource


class SplitName(str, Enum):
    honest = "honest"
    random = "random"


class StudyName(str, Enum):
    oil = "oil"
    clay = "clay"
    skarn = "skarn"
    inputs = "inputs"


Data = Annotated[
    Path, Argument(help="A folder for each class, a folder with cubes/ and labels/, or cubes with --labels.")
]
Epochs = Annotated[int | None, Option(min=1, max=10_000, help="At most. By default, the network's own.")]
Oil = Annotated[str | None, Option(help="The oil classes, with commas between, or 'none'. By default, by name.")]
TestShare = Annotated[float, Option(min=0, max=0.6, help="How much is held out for the scores.")]
_SPLIT_HELP = "honest holds out captures or separate squares; random is the papers', and optimistic."


def _progress(steps: range) -> Iterable[int]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(steps, "Training", console=console, transient=True, disable=not console.is_terminal)


def _oil(text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(name.strip() for name in text.split(",") if text != "none")


def _refuse_overwrite(outputs: Iterable[Path], source: "DataSource", files: Iterable[Path]) -> None:
    from ..core.outputs import refuse_overwrite

    refuse_overwrite(outputs, [*files, *source.reference_files()])


def train(
    data: Data,
    output: Output,
    labels: Labels = None,
    arch: Annotated[str | None, Option(help="slicknet by default; docs/training.md lists the rest.")] = None,
    start: Annotated[str | None, Option("--from", help="A model to adapt. It keeps the classes that it knows.")] = None,
    white: White = None,
    dark: Dark = None,
    white_dark: WhiteDark = None,
    panel: Panel = None,
    scale: Scale = None,
    epochs: Epochs = None,
    patience: Annotated[int | None, Option(min=1, help="Stop after this many epochs that are no better.")] = None,
    oil: Oil = None,
    split: Annotated[SplitName, Option(help=_SPLIT_HELP)] = SplitName.honest,
    samples: Annotated[int | None, Option(min=2, help="With the random split: how many to train on.")] = None,
    test_share: TestShare = 0.2,
    vary: Annotated[bool, Option(help="Show examples in other light, water and noise.")] = True,
    bands: shared.Bands = None,
    pick: shared.Pick = None,
    components: shared.Components = None,
    contrasts: shared.Contrasts = None,
    ratios: shared.Ratios = None,
    derived_only: shared.DerivedOnly = False,
    seed: Seed = 0,
    resume: Annotated[bool, Option("--resume", help="Go on from where the same command was stopped.")] = False,
    page: Annotated[Path | None, Option("--report", help="The HTML report. By default, beside the model.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a model on labelled cubes, score it on a part that it has not seen, and write a report."""
    import msgspec

    from ..models.model_file import load_model, model_path, save_model
    from ..models.training.dataset import DataSource
    from ..models.training.recipe import Recipe

    base, page = load_model(start) if start else None, page or output.with_name(f"{output.name}.html")
    source = DataSource(data, labels, white, dark, white_dark, panel, scale, base and base.manifest.input_scale)
    recipe = Recipe(
        arch, epochs, seed, test_share, _oil(oil), split=split.value, samples=samples, vary=float(vary),
        patience=patience, wishes=wishes_from(bands, pick, components, contrasts, ratios, derived_only),
    )  # fmt: skip
    dataset, checkpoint = source.load(), output.with_name(f"{output.name}.checkpoint")
    _refuse_overwrite([output, page], source, [*dataset.files, *([model_path(start)] if start else [])])

    from ..models.training.report import write_report
    from ..models.training.train import train

    if not resume:
        checkpoint.unlink(missing_ok=True)
    model = train(dataset, recipe, _progress, base, checkpoint)
    save_model(output, model)
    checkpoint.unlink(missing_ok=True)
    write_report(page, output.name, model.manifest)
    manifest = msgspec.to_builtins(model.manifest)
    shown = ("architecture", "parameters", "classes", "oil", "features", "trained_on", "test")
    report({"output": str(output), "report": str(page), **{key: manifest[key] for key in shown}}, as_json)


def evaluate(
    model: Annotated[str, Argument(help="A model file, or 'demo'.")],
    data: Data,
    labels: Labels = None,
    white: White = None,
    dark: Dark = None,
    white_dark: WhiteDark = None,
    panel: Panel = None,
    scale: Scale = None,
    backend: shared.Backend = None,
    page: Annotated[Path | None, Option("--report", help="Also write an HTML report here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on every labelled pixel of some cubes."""
    import msgspec

    from ..models import Classifier
    from ..models.model_file import model_path
    from ..models.training.dataset import DataSource
    from ..models.training.scores import score
    from ..models.training.water_tanks import water_tanks

    with Classifier(model, backend=backend.value if backend else "cpu") as classifier:
        manifest = classifier.model.manifest
        source = DataSource(data, labels, white, dark, white_dark, panel, scale, manifest.input_scale)
        dataset = source.load()
        _refuse_overwrite([page] if page else [], source, [*dataset.files, model_path(model)])
        scores = score(
            classifier,
            dataset.captures,
            dataset.classes,
            water_tanks(dataset.captures, dataset.classes),
            flown=(data / "poses.csv").is_file(),
        )
    simulated = manifest.trained_on.simulated or any(capture.cube.simulated for capture in dataset.captures)
    if page:
        from ..models.training.report import write_report

        write_report(page, classifier.model.name, manifest, (dataset.name, scores, simulated))
    report({"simulated": simulated, **msgspec.to_builtins(scores)}, as_json)


def sweep(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", help="A folder. The same command goes on where it stopped.")],
    labels: Labels = None,
    study: Annotated[StudyName, Option(help="Which paper's comparison.")] = StudyName.oil,
    arch: Annotated[str, Option(help="Only these networks, with commas between; * matches anything.")] = "",
    samples: Annotated[str | None, Option(help="Training sizes. By default 518,259 for the oil study.")] = None,
    seeds: Annotated[int | None, Option(min=1, max=100, help="By default 5 for the oil study, and else 1.")] = None,
    folds: Annotated[int | None, Option(min=1, max=20, help="By default 4 for the clay study, and else 1.")] = None,
    split: Annotated[SplitName | None, Option(help=f"{_SPLIT_HELP} The oil study's default is random.")] = None,
    epochs: Epochs = None,
    test_share: TestShare = 0.2,
    oil: Oil = None,
    white: White = None,
    dark: Dark = None,
    scale: Scale = None,
    cluster: Annotated[str | None, Option(help="A Dask scheduler whose workers see the same files.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a paper's study, or part of it, and write its tables and plots."""
    from ..models.features import numbers_in
    from ..models.training.dataset import DataSource
    from ..models.training.recipe import Recipe
    from ..models.training.studies import jobs_of
    from ..models.training.sweep import Outcome, sweep
    from ..models.training.sweep_report import summary_of, write_sweep

    split = split or (SplitName.random if study is StudyName.oil and not folds else SplitName.honest)
    recipe = Recipe(epochs=epochs, test_share=test_share, oil=_oil(oil), split=split.value)
    patterns = [pattern.strip() for pattern in arch.split(",") if pattern.strip()]
    jobs = jobs_of(study.value, recipe, patterns, numbers_in(samples or "none", 10**7), seeds, folds)

    def tell(outcome: Outcome, left: int) -> None:
        echo(f"{outcome.name}: {outcome.test.overall_accuracy:.4f} in {outcome.seconds:.0f} s; {left} to go", err=True)

    outcomes = sweep(DataSource(data, labels, white, dark, scale=scale), jobs, output, cluster, tell)
    write_sweep(output, f"The {study.value} study on {data.resolve().name}", outcomes)
    rows = summary_of(outcomes)
    facts = {"report": str(output / "report.html"), "runs": len(outcomes), "optimistic": outcomes[0].optimistic}
    report(
        facts | {"simulated": outcomes[0].simulated, "best": rows[0]} | ({"summary": rows} if as_json else {}), as_json
    )


def remake_demo_model(
    data: Path, output: Output, epochs: int = 180, batch: int = 24_000, start: str | None = None
) -> None:
    """Train the bundled model on the public data sets."""
    from ..models.model_file import load_model, save_model
    from ..models.training.demo_model import make_demo_model

    save_model(output, make_demo_model(data, epochs, batch, _progress, load_model(start) if start else None))
