"""Labels from sample points in CSV or GeoJSON, each grown to 3 x 3 pixels."""

import json
import math
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .cube import Cube
from .errors import SlickwatchError
from .tables import MAX_TABLE_BYTES, read_table

POINT_SUFFIXES = (".csv", ".tsv", ".geojson", ".json")
_COLUMNS = (("lon", "lat"), ("longitude", "latitude"), ("x", "y"), ("easting", "northing"), ("column", "row"))
_Point = tuple[str, float, float, str, str]
"""Where it stands in the file, two coordinates, the name of the first, and its class."""


def _class_name(text: str) -> str:
    """Names that look the same are one class."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def _from_table(path: Path) -> Iterator[_Point]:
    rows = read_table(path, ["class"])
    names = next((pair for pair in _COLUMNS if rows and set(pair) <= {n for row in rows for n in row.cells}), None)
    if names is None:
        raise SlickwatchError(f"{path} needs points with a class and lon and lat, x and y, or row and column")
    for row in rows:
        first, second = (row.number(name, -1e9, 1e9) for name in names)
        if first is None or second is None or not row.cells.get("class"):
            raise SlickwatchError(f"{row.place} lacks a class or a place")
        yield row.place, first, second, names[0], _class_name(row.cells["class"])


def _from_geojson(path: Path) -> Iterator[_Point]:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise SlickwatchError(f"{path} is over {MAX_TABLE_BYTES >> 20} MB")
    try:
        found = json.loads(path.read_bytes())
        # GIS programs still write this member for a layer that is not in longitude and latitude.
        crs = (found.get("crs") or {}).get("properties", {}).get("name", "lon")
        for number, feature in enumerate(found.get("features", [found]), 1):
            given = {key.strip().lower(): value for key, value in feature["properties"].items()}.get("class")
            kind, places = feature["geometry"]["type"], feature["geometry"]["coordinates"]
            if given is None or not (name := _class_name(str(given))) or kind not in ("Point", "MultiPoint"):
                raise ValueError(f"feature {number} is not a point with a class")
            for x, y, *_ in [places] if kind == "Point" else places:
                yield f"{path}, feature {number}", float(x), float(y), str(crs), name
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SlickwatchError(f"{path} is not GeoJSON points that each have a 'class': {error}") from None


def _in_pixels(cube: Cube, points: list[_Point]) -> tuple[np.ndarray, np.ndarray]:
    (x, y), kind = np.array([point[1:3] for point in points]).T, points[0][3]
    if kind == "column":
        return x, y
    place, on_map = cube.georeference, kind in ("x", "easting")
    if place is None or not (on_map or place.crs_wkt):
        raise SlickwatchError(f"{cube.name} is not georeferenced, so its points need a row and a column")
    if not on_map:
        from pyproj import Transformer
        from pyproj.exceptions import CRSError

        try:
            source = "OGC:CRS84" if kind.startswith("lon") else kind
            x, y = Transformer.from_crs(source, place.crs_wkt, always_xy=True).transform(x, y)
        except CRSError:
            raise SlickwatchError(f"the points' coordinate system {kind[:60]!r} is not known") from None
    a, b, c, d, e, f = place.transform
    columns, rows = np.linalg.solve([[a, b], [d, e]], [x - c, y - f])
    return columns, rows


def read_points(path: Path, cube: Cube) -> tuple[np.ndarray, dict[int, str]]:
    """A label image and its names. Where points of two classes meet, each keeps only its own pixel."""
    points = list(_from_geojson(path) if path.suffix.lower().endswith("json") else _from_table(path))
    if not points:
        raise SlickwatchError(f"{path} holds no point")
    values = {name: value for value, name in enumerate(sorted({point[4] for point in points}), 1)}
    grown, own = np.zeros((2, cube.rows, cube.columns), np.int32)
    for (where, *_, name), x, y in zip(points, *_in_pixels(cube, points)):
        if not (0 <= y < cube.rows and 0 <= x < cube.columns):
            raise SlickwatchError(f"{where}: the point lies outside {cube.name}")
        row, column = math.floor(y), math.floor(x)
        for image, reach in ((grown, 1), (own, 0)):
            part = image[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]
            part[:] = np.where((part == 0) | (part == values[name]), values[name], -1)
    return np.where(own, own, grown).clip(0).astype(np.uint16), {value: name for name, value in values.items()}
