"""Options that several commands share, and their output."""

import json
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, echo

if TYPE_CHECKING:
    from ..models.features import Wishes


class BackendName(str, Enum):
    cpu = "cpu"
    tensorrt = "tensorrt"
    tensorrt_fp32 = "tensorrt-fp32"
    torch = "torch"


class SceneName(str, Enum):
    harbour = "harbour"
    clean = "clean"
    spill = "spill"
    tanks = "tanks"


Model = Annotated[str, Option("--model", help="A model file, or 'demo'.")]
White = Annotated[Path | None, Option("--white", help="The white reference, for raw counts.")]
Dark = Annotated[Path | None, Option("--dark", help="The dark reference, for raw counts.")]
Scale = Annotated[float | None, Option("--scale", help="Stored value / this is reflectance.")]
Labels = Annotated[Path | None, Option("--labels", help="A label image or points, or a folder with one a cube.")]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Scene = Annotated[SceneName, Option("--scene", help="What the simulator flies over.")]
WhiteDark = Annotated[Path | None, Option("--white-dark", help="The dark of the white's exposure, if that differs.")]
Panel = Annotated[str | None, Option("--panel", help="The white panel's reflectance: a number, or a CSV file.")]
Bands = Annotated[str | None, Option("--bands", help="Use only these, such as 8-57,100-120.")]
Pick = Annotated[int | None, Option("--pick", min=1, help="Use only this many bands, chosen to differ most.")]
Components = Annotated[str | None, Option("--components", help="Principal components, such as 1-30, or 'none'.")]
Contrasts = Annotated[
    str | None, Option("--contrasts", help="Components that set these bands apart: 2:3,8:4 or 'skarn'.")
]
Ratios = Annotated[str | None, Option("--ratios", help="Such as 'b5/b6,(b2+b4)/b8', or 'skarn', 'all' or 'none'.")]
DerivedOnly = Annotated[bool, Option("--derived-only", help="Leave out the bands themselves.")]
Backend = Annotated[BackendName | None, Option("--backend", help="What runs the model. By default cpu.")]
Config = Annotated[Path | None, Option("--config", help="A TOML file of settings. Options win over it.")]
Keys = Annotated[Path | None, Option("--keys", help="This end's key file, for a link beyond this machine.")]
EdgeAddress = Annotated[str | None, Option("--edge", help="The aircraft's address. By default tcp://127.0.0.1:5555.")]


def wishes_from(
    bands: str | None,
    pick: int | None,
    components: str | None,
    contrasts: str | None,
    ratios: str | None,
    derived_only: bool,
) -> "Wishes":
    from ..models.features import Wishes, contrasts_in, numbers_in
    from ..models.ratios import ratios_in

    return Wishes(
        numbers_in(bands or "none"), pick, numbers_in(components) if components else None,
        contrasts_in(contrasts) if contrasts else (), ratios_in(ratios) if ratios else None, derived_only,
    )  # fmt: skip


def shares_of(labels: Any, names: tuple[str, ...]) -> dict[str, float]:
    import numpy as np

    return dict(zip(names, (np.bincount(labels.ravel(), minlength=len(names)) / labels.size).tolist()))


def report(facts: Mapping[str, Any], as_json: bool) -> None:
    echo(json.dumps(facts) if as_json else "\n".join(_lines(facts, "")))


def _lines(facts: Mapping[str, Any], indent: str) -> list[str]:
    lines = []
    for key, value in facts.items():
        if isinstance(value, Mapping):
            lines += [f"{indent}{key}:", *_lines(value, indent + "  ")]
        elif value is not None and key != "confusion":
            lines.append(f"{indent}{key}: {_shown(value)}")
    return lines


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        if len(value) > 6 and isinstance(value[0], float):
            return f"{_shown(value[0])} to {_shown(value[-1])} ({len(value)} values)"
        return ", ".join(map(_shown, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{round(value, 4):g}" if isinstance(value, float) else str(value)
