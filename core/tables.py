"""Small tables of numbers, as people and spreadsheets save them."""

import csv
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from .errors import SlickwatchError

MAX_TABLE_BYTES = 64 * 2**20
_DELIMITERS = ",;\t"
_EMPTY = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
_THOUSANDS_SPACE = re.compile(r"(?<=\d)\s(?=\d{3}\b)")
_ISO_TIME = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)[T ](\d\d?):(\d\d):(\d\d)([.,]\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)?")


def utc_seconds(text: str) -> float | None:
    """An ISO 8601 time, taken as UTC unless it says otherwise; None if it is not one."""
    if not (match := _ISO_TIME.fullmatch(text.strip())):
        return None
    *parts, fraction, zone = match.groups("")
    year, month, day, hour, minute, second = map(int, parts)
    try:
        moment = datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc)
    except ValueError:
        return None
    ahead_s = int(f"{zone[0]}1") * (3600 * int(zone[1:3]) + 60 * int(zone[-2:])) if zone[:1] in ("+", "-") else 0
    return moment.timestamp() + float("0" + fraction.replace(",", ".")) - ahead_s


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]
    titles: dict[str, str]
    """Each column's name as it was typed."""

    def number(self, column: str, low: float, high: float) -> float | None:
        """None for an empty cell."""
        text = self.cells.get(column, "")
        if text.lower() in _EMPTY:
            return None
        try:
            value = float(
                _THOUSANDS_SPACE.sub("", text).replace(",", ".").replace("\N{MINUS SIGN}", "-").removesuffix("%")
            )
        except ValueError:
            value = math.nan
        value = value / 100 if text.endswith("%") else value
        if not low <= value <= high:
            raise SlickwatchError(f"{self.place}: {column} is '{text[:40]}', not a number from {low:g} to {high:g}")
        return value


def read_table(path: Path, required: Collection[str]) -> list[Row]:
    """The rows under the first line that names every required column. Those are patterns, in any case."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise SlickwatchError(f"{path} is over {MAX_TABLE_BYTES >> 20} MB")
    lines = path.read_text("utf-8-sig", errors="replace").split("\n")
    try:
        for start, line in enumerate(lines[:50]):
            for delimiter in _DELIMITERS:
                titles = [
                    title.strip() for title in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                ]
                names = [re.sub(r"\W+", "_", title.lower()).strip("_") for title in titles]
                if len(names) > 1 and all(any(re.fullmatch(wanted, name) for name in names) for wanted in required):
                    return _rows(path, names, dict(zip(names, titles)), lines, start + 1, delimiter)
    except csv.Error as error:
        raise SlickwatchError(f"{path} is not a UTF-8 CSV file: {error}") from None
    raise SlickwatchError(
        f"{path} has no line that names the columns {', '.join(required).replace('.*', '')}; it must be UTF-8 CSV"
    )


def _rows(
    path: Path, names: list[str], titles: dict[str, str], lines: list[str], start: int, delimiter: str
) -> list[Row]:
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise SlickwatchError(f"{path} has two columns named {repeated[0]}")
    rows, reader = [], csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    for cells in ([cell.strip() for cell in row] for row in reader):
        place = f"{path}, line {start + reader.line_num}"
        if any(cells[len(names) :]):
            raise SlickwatchError(f"{place} has {len(cells)} values under {len(names)} columns")
        if any(cells) and not cells[0].startswith("#"):
            rows.append(Row(place, dict(zip(names, cells)), titles))
    return rows
