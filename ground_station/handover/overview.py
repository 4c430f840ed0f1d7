"""A flight's map as one picture, for the report."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..flights import Flight
from ..incidents.incident import Incident
from ..mosaic import CELL, NOT_FLOWN, TILE, coloured, legend_of
from ..pictures import data_url, png
from ..plane import scale_at, to_degrees, to_plane
from ..records import Records
from .phrases import position

MAX_SIDE = 1400


@dataclass(frozen=True)
class Overview:
    """Places are in its pixels."""

    image: str
    width: int
    height: int
    tracks: list[str]
    marks: list[tuple[int, float, float, float]]
    """Each incident's number, centre and error radius."""
    bar_m: float
    bar: float
    corners: tuple[str, str]


def overview_of(records: Records, flight: Flight, incidents: Sequence[Incident]) -> Overview | None:
    if not (tiles := records.mosaic.tiles(flight.runs)):
        return None
    first, count = np.min(list(tiles), axis=0), np.ptp(list(tiles), axis=0) + 1
    shrink = 2 ** int(np.ceil(np.log2(max(1, count.max() * TILE / MAX_SIDE))))
    labels, step = np.full(-(-count[::-1] * TILE // shrink), NOT_FLOWN, np.uint8), min(shrink, TILE)
    oily = np.array([name in flight.oil or name == "oil, coarse" for name in legend_of(flight)] + [False] * 256)
    for tile in tiles:
        full, (left, top) = records.mosaic.labels(flight, tile), (np.array(tile) - first) * TILE // shrink
        # A slick smaller than a pixel of the overview must still show.
        oil = cv2.dilate(full * oily.take(full), np.ones((step, step)), anchor=(0, 0))[::step, ::step]
        labels[top : top + len(oil), left : left + len(oil)] = np.where(oil, oil, full[::step, ::step])
    rows, columns = np.nonzero(labels != NOT_FLOWN)
    margin = max(20, int(0.06 * max(np.ptp(rows), np.ptp(columns)))) if rows.size else 0
    if rows.size:
        labels = labels[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        first = first + (np.array([columns.min(), rows.min()]) - margin) * shrink / TILE
    labels = np.pad(labels, margin, constant_values=NOT_FLOWN)
    unit = np.array([CELL, -CELL]) * shrink
    origin, (height, width) = first * TILE / shrink * unit, labels.shape
    pixel_m = unit[0] * scale_at(origin[1])[0]

    def pixel(lat: float, lon: float) -> list[float]:
        return np.round((to_plane(lat, lon) - origin) / unit, 1).tolist()

    tracks = [sorted(row[1:] for row in records.archive.track(run)) for run in flight.runs]
    marks = [
        (incident.id, *pixel(seen.lat, seen.lon), (seen.error_radius_m or 0) / pixel_m)
        for incident in incidents
        if (seen := incident.seen).lat is not None and seen.lon is not None
    ]
    bar_m = max(m * 10**power for m in (1, 2, 5) for power in range(-1, 8) if m * 10**power <= width * pixel_m / 3)
    (west, north), (east, south) = to_degrees(np.array([origin, origin + unit * (width, height)])).tolist()
    return Overview(
        data_url("png", png(coloured(flight, labels))), width, height,
        [" ".join("{},{}".format(*pixel(lat, lon)) for _, lat, lon in track) for track in tracks],
        [(int(n), x, y, radius) for n, x, y, radius in marks], bar_m, bar_m / pixel_m,
        (position(north, west), position(south, east)),
    )  # fmt: skip
