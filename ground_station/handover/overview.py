"""A flight's map as one picture, for the report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..evidence.legend import NOT_FLOWN
from ..evidence.plane import CELL, WORLD, Window, mapped, scale_at, to_degrees, to_plane
from ..incidents.incident import Incident
from ..records import Records
from ..store.flights import Flight
from .phrases import position
from .pictures import data_url, png

MAX_SIDE = 1400
_MARGIN_SHARE, _LEAST_MARGIN = 0.06, 20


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
    mosaic = records.mosaic(flight)
    if not len(boxes := mosaic.main_boxes()):
        return None
    corners = boxes[:, :4].reshape(-1, 2)
    level = max(int(boxes[:, 4].min()), math.ceil(math.log2(np.ptp(corners, axis=0).max() / CELL / MAX_SIDE)))
    around = Window.around(corners, level)
    drawn = mosaic.drawn(around.matrix, around.shape)
    if not (flown := np.argwhere(drawn != NOT_FLOWN)).size:
        return None
    (top, left), (bottom, right) = flown.min(axis=0).tolist(), (flown.max(axis=0) + 1).tolist()
    margin = max(_LEAST_MARGIN, int(_MARGIN_SHARE * max(bottom - top, right - left)))
    drawn = np.pad(drawn[top:bottom, left:right], margin, constant_values=NOT_FLOWN)
    window = Window(level, around.left + left - margin, around.top + top - margin, drawn.shape[1], drawn.shape[0])
    west, south, east, north = window.bounds
    pixel_m = window.cell * scale_at(north)[0]

    def pixels(lon_lat: Sequence[tuple[float, float]]) -> np.ndarray:
        points = to_plane(np.array(lon_lat))
        points[:, 0] += WORLD * np.round((west - points[:, 0]) / WORLD)
        return (mapped(np.linalg.inv(window.matrix), points) + 0.5).round(1)

    def line(run: int) -> str:
        points = pixels([(lon, lat) for _, lat, lon in sorted(row[1:] for row in records.archive.track(run))])
        inside = ((points >= 0) & (points <= (window.columns, window.rows))).all(axis=1)
        return " ".join(f"{x},{y}" for x, y in points[inside].tolist())

    marks = []
    for incident in incidents:
        if (seen := incident.seen).lat is not None and seen.lon is not None:
            x, y = pixels([(seen.lon, seen.lat)])[0].tolist()
            marks.append((incident.id, x, y, (seen.error_radius_m or 0) / pixel_m))
    lengths_m = (digit * 10**power for digit in (1, 2, 5) for power in range(-1, 8))
    bar_m = max(length_m for length_m in lengths_m if length_m <= window.columns * pixel_m / 3)
    first, last = to_degrees(np.array([(west, north), (east, south)])).tolist()
    return Overview(
        image=data_url("png", png(mosaic.legend.coloured(drawn))),
        width=window.columns,
        height=window.rows,
        tracks=[line(run) for run in flight.runs],
        marks=marks,
        bar_m=bar_m,
        bar=bar_m / pixel_m,
        corners=(position(first[1], math.remainder(first[0], 360)), position(last[1], math.remainder(last[0], 360))),
    )
