"""The `classify` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, echo

from .options import AsJson, Backend, Dark, Model, Panel, Scale, White, WhiteDark, report, shares_of

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from ..core import ClassMap, Cube
    from ..models import Classifier
    from ..models.batch import Failed, Written


def classify(
    source: Annotated[Path, Argument(metavar="INPUT", help="A cube, a folder of cubes, or a folder with cubes/.")],
    model: Model,
    output: Annotated[Path, Option("--output", "-o", help="The .tif to write, or a folder for a folder of cubes.")],
    layers: Annotated[
        bool, Option("--layers", help="Also write the probability of oil, its thickness, and reasons for no answer.")
    ] = False,
    quicklook: Annotated[bool, Option("--quicklook", help="Also write a PNG of the picture beside the maps.")] = False,
    flight: Annotated[
        bool, Option("--flight", help="The cubes are consecutive frames: carry the water and the light along.")
    ] = False,
    water: Annotated[
        Path | None, Option(help="A cube of clean water to compare every cube with, as for tanks.")
    ] = None,
    white: White = None,
    dark: Dark = None,
    scale: Scale = None,
    white_dark: WhiteDark = None,
    panel: Panel = None,
    backend: Backend = None,
    as_json: AsJson = False,
) -> None:
    """Write each cube's class map as a GeoTIFF, and print each class's share of it."""
    from ..calibration.radiometry import Radiometry
    from ..core import SlickwatchError
    from ..core.cube_files import references_in
    from ..core.map_files import MapFiles
    from ..models import Classifier
    from ..models.batch import Failed, classify_to_files, holds_many_cubes, plan_outputs

    if flight and water:
        raise SlickwatchError("give either --flight or --water, not both")
    many = holds_many_cubes(source)
    if many and not (white or dark or scale is not None):
        white, dark = references_in(source) or (None, None)
    references = [path for path in (white, dark, white_dark) if path]
    others = [Path(name) for name in (model, water, panel) if name]
    outputs = plan_outputs(source, MapFiles(output, layers, quicklook), references, others)
    with Classifier(model, backend=backend.value if backend else "cpu") as classifier:
        manifest = classifier.model.manifest
        classifier.radiometry = Radiometry.from_files(white, dark, scale, manifest.input_scale, white_dark, panel)
        results = classify_to_files(_method(classifier, flight, water), outputs, manifest.trained_on.simulated)
        facts = {"output": str(output), "model_trained_on_simulation": manifest.trained_on.simulated}
        if many:
            _report_folder(facts, results, as_json)
        elif isinstance(result := next(results), Failed):
            raise result.error
        else:
            report(facts | _facts_of(result), as_json)


def _method(classifier: "Classifier", flight: bool, water: Path | None) -> "Callable[[Cube], ClassMap]":
    from functools import partial

    from ..core import read_cube
    from ..models.flight import Flight

    if water:
        return partial(classifier.classify, background=classifier.background_of(read_cube(water)))
    return Flight(classifier).classify if flight else classifier.classify


def _facts_of(written: "Written") -> dict[str, Any]:
    """Every share is of the whole map."""
    from ..core.map_layers import REASON_NAMES, THICKNESS_NAMES

    def without_zero(values: Any, names: tuple[str, ...]) -> dict[str, float]:
        return {name: share for name, share in shares_of(values, names).items() if name != names[0]}

    class_map, files = written.class_map, written.files
    facts: dict[str, Any] = {"output": str(files.path), "shares": shares_of(class_map.labels, class_map.names)}
    facts["reasons"] = without_zero(class_map.reasons, REASON_NAMES)
    facts["thickness"] = without_zero(class_map.thickness, THICKNESS_NAMES) if class_map.oil else None
    facts["files"] = {name: str(path) for name, path in files.beside.items()} or None
    return facts


def _report_folder(facts: dict[str, Any], results: "Iterable[Written | Failed]", as_json: bool) -> None:
    """Text is printed cube by cube, and JSON at the end."""
    from ..models.batch import Failed

    cubes, failed = {}, []
    for result in results:
        name = str(result.cube)
        if isinstance(result, Failed):
            failed.append(name)
            echo(f"slickwatch: skipped {result.cube.name}: {' '.join(str(result.error).split())}", err=True)
        elif as_json:
            cubes[name] = _facts_of(result)
        else:
            report({name: _facts_of(result)}, as_json)
    report(facts | {"cubes": cubes if as_json else None, "failed": failed}, as_json)
    if failed:
        raise Exit(1)
