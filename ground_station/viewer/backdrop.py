"""The user's own chart under the map: raster MBTiles, or an outline in GeoJSON."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import shapely
from shapely.geometry import mapping

from ...core import SlickwatchError
from ..settings import GroundSettings

MAX_OUTLINE_BYTES = 16 * 2**20


def read_outline(path: Path) -> dict[str, Any]:
    """Its lines alone, with none of its text."""
    if path.stat().st_size > MAX_OUTLINE_BYTES:
        raise SlickwatchError(f"{path} is over {MAX_OUTLINE_BYTES >> 20} MB; simplify the outline")
    try:
        found = json.loads(path.read_bytes())
        items = found.get("features", [found])
        shapes = [shapely.from_geojson(json.dumps(shape)) for item in items if (shape := item.get("geometry", item))]
    except shapely.errors.ShapelyError:
        raise SlickwatchError(
            f"{path} has a geometry that is malformed, or whose coordinates are not numbers"
        ) from None
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise SlickwatchError(f"{path} is not GeoJSON: {error}") from None
    west, south, east, north = (outline := shapely.GeometryCollection(shapes)).bounds
    if not (-360 <= west <= east <= 360 and -90 <= south <= north <= 90):
        raise SlickwatchError(f"{path} must hold some shape, in longitude and latitude (WGS 84)")
    return mapping(outline)


class Backdrop:
    def __init__(self, settings: GroundSettings) -> None:
        self._basemap, self.zooms = settings.basemap, None
        self.outline = settings.outline and read_outline(settings.outline)
        if self._basemap:
            sample = self._ask("SELECT tile_data FROM tiles LIMIT 1")
            if not (sample and _media_type(sample[0])):
                raise SlickwatchError(f"{self._basemap} holds no PNG, JPEG or WebP tile; vector tiles cannot be shown")
            self.zooms = self._ask("SELECT (SELECT min(zoom_level) FROM tiles), (SELECT max(zoom_level) FROM tiles)")

    def _ask(self, sql: str, *values: int) -> Any:
        if self._basemap is None:
            return None
        try:
            with closing(sqlite3.connect(f"{self._basemap.resolve().as_uri()}?mode=ro", uri=True)) as tiles:
                return tiles.execute(sql, values).fetchone()
        except sqlite3.Error as error:
            raise SlickwatchError(f"{self._basemap} cannot be read as MBTiles: {error}") from None

    def tile(self, zoom: int, x: int, y: int) -> tuple[bytes, str | None] | None:
        """MBTiles count rows from the south."""
        sql = "SELECT tile_data FROM tiles WHERE zoom_level = ? AND tile_column = ? AND tile_row = ?"
        return (row := self._ask(sql, zoom, x, 2**zoom - 1 - y)) and (row[0], _media_type(row[0]))


def _media_type(tile: bytes) -> str | None:
    return {b"\x89P": "image/png", b"\xff\xd8": "image/jpeg", b"RI": "image/webp"}.get(tile[:2])
