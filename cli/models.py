"""Commands that train and score models."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .options import AsJson, Dark, Labels, Output, Scale, Seed, White, radiometry_from, report

if TYPE_CHECKING:
    from ..models.training.dataset import Dataset

Data = Annotated[
    Path, Argument(help="A folder for each class, a folder with cubes/ and labels/, or cubes with --labels.")
]


def _progress(steps: range) -> Iterable[int]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(steps, "Training", console=console, transient=True, disable=not console.is_terminal)


def _dataset(
    data: Path, labels: Path | None, white: Path | None, dark: Path | None, scale: float | None,
    usual_scale: float | None = None,
) -> "Dataset":  # fmt: skip
    from ..core.cube_files import references_in
    from ..models.training.dataset import load_dataset

    if white is None and dark is None and scale is None:
        white, dark = references_in(data) or (None, None)
    return load_dataset(data, labels, radiometry_from(white, dark, scale, usual_scale))


def train(
    data: Data,
    output: Output,
    labels: Labels = None,
    arch: Annotated[str, Option(help="slicknet (a class for each pixel) or arc2 (for each patch).")] = "slicknet",
    white: White = None,
    dark: Dark = None,
    scale: Scale = None,
    epochs: Annotated[int | None, Option(min=1, help="By default 15 for slicknet and 10 for arc2.")] = None,
    oil: Annotated[
        str | None, Option(help="The oil classes, with commas between, or 'none'. By default, by name.")
    ] = None,
    test_share: Annotated[float, Option(min=0, max=0.9, help="How much is held out for the scores.")] = 0.2,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train a model on labelled cubes, and score it on a part that it has not seen."""
    import msgspec

    from ..core.cube_files import files_of, references_in
    from ..core.outputs import refuse_overwrite
    from ..models.model_file import save_model

    dataset = _dataset(data, labels, white, dark, scale)
    refuse_overwrite([output], [*dataset.files, *files_of(white, dark, *(references_in(data) or ()))])

    from ..models.training.train import Recipe, train

    named = None if oil is None else tuple(name.strip() for name in oil.split(",") if oil != "none")
    model = train(dataset, Recipe(arch, epochs, seed, test_share, named), _progress)
    save_model(output, model)
    manifest = msgspec.to_builtins(model.manifest)
    shown = ("architecture", "parameters", "classes", "oil", "trained_on", "test")
    report({"output": str(output), **{key: manifest[key] for key in shown}}, as_json)


def evaluate(
    model: Annotated[str, Argument(help="A model file, or 'demo'.")],
    data: Data,
    labels: Labels = None,
    white: White = None,
    dark: Dark = None,
    scale: Scale = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on every labelled pixel of some cubes."""
    import msgspec

    from ..models import Classifier
    from ..models.training.scores import score

    with Classifier(model) as classifier:
        manifest = classifier.model.manifest
        dataset = _dataset(data, labels, white, dark, scale, manifest.input_scale)
        scores = score(classifier, dataset.captures, dataset.classes)
    simulated = manifest.trained_on.simulated or any(capture.cube.simulated for capture in dataset.captures)
    report({"simulated": simulated, **msgspec.to_builtins(scores)}, as_json)


def remake_demo_model(output: Output, worlds: int = 6000, epochs: int = 330) -> None:
    """Train the bundled model on the simulator."""
    from .demo_model import remake

    remake(output, worlds, epochs, _progress)
