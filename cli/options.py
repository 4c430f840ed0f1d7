"""Options that several commands share, and their output."""

import json
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, echo

if TYPE_CHECKING:
    from ..calibration.radiometry import Radiometry


class BackendName(str, Enum):
    cpu = "cpu"
    tensorrt = "tensorrt"
    tensorrt_fp32 = "tensorrt-fp32"
    torch = "torch"


class SceneName(str, Enum):
    harbour = "harbour"
    clean = "clean"
    tanks = "tanks"


Model = Annotated[str, Option("--model", help="A model file, or 'demo'.")]
White = Annotated[Path | None, Option("--white", help="The white reference, for raw counts.")]
Dark = Annotated[Path | None, Option("--dark", help="The dark reference, for raw counts.")]
Scale = Annotated[float | None, Option("--scale", help="Stored value / this is reflectance.")]
Labels = Annotated[Path | None, Option("--labels", help="A label image, or a folder with one for each cube.")]
Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Scene = Annotated[SceneName, Option("--scene", help="What the simulator flies over.")]
WhiteDark = Annotated[Path | None, Option("--white-dark", help="The dark of the white's exposure, if that differs.")]
Panel = Annotated[str | None, Option("--panel", help="The white panel's reflectance: a number, or a CSV file.")]
Backend = Annotated[BackendName | None, Option("--backend", help="What runs the model. By default cpu.")]
Config = Annotated[Path | None, Option("--config", help="A TOML file of settings. Options win over it.")]
Keys = Annotated[Path | None, Option("--keys", help="This end's key file, for a link beyond this machine.")]
EdgeAddress = Annotated[str | None, Option("--edge", help="The aircraft's address. By default tcp://127.0.0.1:5555.")]


def radiometry_from(
    white: Path | None, dark: Path | None, scale: float | None, usual_scale: float | None = None,
    white_dark: Path | None = None, panel: str | None = None,
) -> "Radiometry":  # fmt: skip
    from ..calibration.radiometry import Radiometry
    from ..calibration.references import panel_of
    from ..core import read_cube

    cubes = [path and read_cube(path) for path in (white, dark, white_dark)]
    return Radiometry.of(cubes[0], cubes[1], scale, usual_scale, cubes[2], panel_of(panel or 1))


def report(facts: Mapping[str, Any], as_json: bool) -> None:
    echo(json.dumps(facts) if as_json else "\n".join(_lines(facts, "")))


def _lines(facts: Mapping[str, Any], indent: str) -> list[str]:
    lines = []
    for key, value in facts.items():
        if isinstance(value, Mapping):
            lines += [f"{indent}{key}:", *_lines(value, indent + "  ")]
        elif value is not None:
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
