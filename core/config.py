"""TOML files, checked against a struct."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from .errors import SlickwatchError

MAX_CONFIG_BYTES = 2**20
_Config = TypeVar("_Config", bound=msgspec.Struct)


def read_config(kind: type[_Config], path: Path | None, overrides: Mapping[str, Any] = {}) -> _Config:
    """Overrides that are not None win. Paths in a file are relative to that file."""
    values = _read(path) if path else {}
    for key in getattr(kind, "FILE_OR_NAME", ()):
        if path and isinstance(values.get(key), str) and (beside := _beside(path, values[key])).exists():
            values[key] = str(beside)
    values |= {key: value for key, value in overrides.items() if value is not None}

    def to_path(_: type, value: Any) -> Path:
        if isinstance(value, Path):
            return value
        if not (path and isinstance(value, str) and value):
            raise TypeError("Expected a path in quotes")
        return _beside(path, value)

    try:
        return msgspec.convert(values, kind, strict=False, dec_hook=to_path)
    except msgspec.ValidationError as error:
        raise SlickwatchError(f"{f'{path}: ' if path else ''}{_reworded(str(error), kind)}") from None


def _beside(path: Path, value: str) -> Path:
    return path.absolute().parent / Path(value).expanduser()


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise SlickwatchError(f"{path} is over {MAX_CONFIG_BYTES >> 20} MB, too long for a configuration")
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise SlickwatchError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise SlickwatchError(f"{path} is not valid TOML: {error}") from None


def _reworded(problem: str, kind: type[msgspec.Struct]) -> str:
    if unknown := re.match(r"Object contains unknown field `(.*?)`(?: - at `\$\.(.*)`)?", problem, re.DOTALL):
        near = [] if unknown[2] else get_close_matches(unknown[1].lower(), kind.__struct_fields__, 1)
        where = f" in {unknown[2]}" if unknown[2] else ""
        return f"there is no setting '{unknown[1]}'{where}" + (f"; did you mean '{near[0]}'?" if near else "")
    if missing := re.fullmatch(r"Object missing required field `(.*?)`", problem):
        return f"'{missing[1]}' is not set; give --{missing[1]} or put it in the configuration"
    if bad := re.fullmatch(r"(.*) - at `\$\.(.*)`", problem, re.DOTALL):
        return f"bad value for '{bad[2]}': {bad[1][0].lower()}{bad[1][1:]}"
    return problem
