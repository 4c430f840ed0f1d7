"""Options that several commands share, and their output."""

import json
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, echo

if TYPE_CHECKING:
    from ..core import Cube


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
Port = Annotated[int, Option("--port", min=0, max=65535, help="The page's port; 0 takes any free one.")]


def optional_cube(path: Path | None) -> "Cube | None":
    from ..core import read_cube

    return None if path is None else read_cube(path)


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
