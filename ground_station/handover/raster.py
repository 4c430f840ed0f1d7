"""A flight's mosaic as a north-up GeoTIFF in its UTM zone, written a block at a time."""

import math
from functools import lru_cache, partial
from itertools import product
from pathlib import Path

import msgspec
import numpy as np
import rasterio
from pyproj import Transformer
from rasterio.windows import Window

from ...core import SlickwatchError
from ...core.geotiff import opened
from ..flights import Flight
from ..mosaic import CELL, NOT_FLOWN, TILE, Mosaic, bounds_of, legend_of
from ..plane import to_degrees

PIXEL_M = 0.2
MAX_SIDE_KM = 100
_BLOCK_M = TILE * PIXEL_M


def write_mosaic(path: Path, mosaic: Mosaic, flight: Flight) -> None:
    if not (tiles := mosaic.tiles(flight.runs)):
        raise SlickwatchError(f"flight {flight.number} has no frame with a position, so it has no map")
    boxes = np.array([bounds_of(tile) for tile in tiles])
    lon, lat = to_degrees(np.median(boxes[:, :2], axis=0))[0]
    crs = f"EPSG:{(32601 if lat >= 0 else 32701) + int((lon + 180) // 6) % 60}"
    # The plane is Web Mercator's, but runs on past the date line.
    plane = "+proj=merc +a=6378137 +b=6378137 +nadgrids=@null +over"
    to_utm, to_plane = (Transformer.from_crs(*ends, always_xy=True) for ends in ((plane, crs), (crs, plane)))
    corners = np.array(to_utm.transform(boxes[:, [0, 0, 2, 2]], boxes[:, [1, 3, 1, 3]])) / _BLOCK_M
    if not np.ptp(corners, axis=(1, 2)).max() * _BLOCK_M <= 1000 * MAX_SIDE_KM:
        raise SlickwatchError(f"flight {flight.number} spans over {MAX_SIDE_KM} km, too much for one GeoTIFF")
    spans = zip(np.floor(corners.min(axis=2)).T.astype(int), np.ceil(corners.max(axis=2)).T.astype(int))
    blocks = sorted({block for low, high in spans for block in product(*map(range, low, high))})
    (west, south), (east, north) = np.min(blocks, axis=0), np.max(blocks, axis=0) + 1
    legend, labels_of = legend_of(flight), lru_cache(64)(partial(mosaic.labels, flight))
    profile = {
        "driver": "GTiff", "count": 1, "dtype": "uint8", "nodata": NOT_FLOWN, "crs": crs, "compress": "deflate",
        "width": (east - west) * TILE, "height": (north - south) * TILE, "tiled": True, "sparse_ok": True,
        "transform": rasterio.Affine(PIXEL_M, 0, west * _BLOCK_M, 0, -PIXEL_M, north * _BLOCK_M),
    }  # fmt: skip
    steps = (np.arange(TILE) + 0.5) / TILE
    with opened(path, "w", **profile) as dataset:
        dataset.write_colormap(1, dict(enumerate(legend.values())))
        dataset.update_tags(CLASS_NAMES=msgspec.json.encode(dict(enumerate(legend))).decode())
        if flight.simulated:
            dataset.update_tags(SIMULATED="made from simulated data, or by a model trained on it")
        for x, y in blocks:
            # Over 50 m the two projections differ by a straight-line map, to within a millimetre.
            known = to_plane.transform(np.array([x, x + 1, x]) * _BLOCK_M, np.array([y + 1, y + 1, y]) * _BLOCK_M)
            across, down = (
                np.floor((o + (right - o) * steps + (below - o) * steps[:, None]) / cell).astype(np.int64)
                for (o, right, below), cell in zip(known, (CELL, -CELL))
            )
            block = np.full((TILE, TILE), NOT_FLOWN, np.uint8)
            for tile in product(*(range(math.floor(c.min() / TILE), c.max() // TILE + 1) for c in (across, down))):
                if tile in tiles:
                    here = (across // TILE == tile[0]) & (down // TILE == tile[1])
                    block[here] = labels_of(tile)[down[here] % TILE, across[here] % TILE]
            top, left = (north - y - 1) * TILE, (x - west) * TILE
            dataset.write(block, 1, window=Window.from_slices((top, top + TILE), (left, left + TILE)))
