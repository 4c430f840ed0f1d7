"""A flight's mosaic as a north-up GeoTIFF in its UTM zone, written a block at a time."""

from itertools import product
from pathlib import Path

import msgspec
import numpy as np
import rasterio
from pyproj import Transformer
from rasterio.windows import Window

from ...core import SlickwatchError
from ...core.geotiff import opened
from ..evidence.legend import NOT_FLOWN
from ..evidence.mosaic import TILE, Mosaic
from ..evidence.plane import WORLD, to_degrees
from ..store.flights import Flight

PIXEL_M = 0.2
_BLOCK_M = TILE * PIXEL_M
# Web Mercator, running on past the antimeridian.
_PLANE = "+proj=merc +a=6378137 +b=6378137 +nadgrids=@null +over"


def write_mosaic(path: Path, mosaic: Mosaic, flight: Flight) -> None:
    if not len(boxes := mosaic.main_boxes()):
        raise SlickwatchError(f"flight {flight.number} has no frame with a position, so it has no map")
    lon, lat = to_degrees(np.median(boxes[:, :2], axis=0))[0]
    crs = f"EPSG:{(32601 if lat >= 0 else 32701) + int((lon + 180) // 6) % 60}"
    to_utm, to_plane = (Transformer.from_crs(*ends, always_xy=True) for ends in ((_PLANE, crs), (crs, _PLANE)))
    corners = np.array(to_utm.transform(boxes[:, [0, 0, 2, 2]], boxes[:, [1, 3, 1, 3]])) / _BLOCK_M
    spans = zip(np.floor(corners.min(axis=2)).T.astype(int), np.ceil(corners.max(axis=2)).T.astype(int))
    blocks = sorted({block for low, high in spans for block in product(*map(range, low, high))})
    (west, south), (east, north) = np.min(blocks, axis=0), np.max(blocks, axis=0) + 1
    profile = {
        "driver": "GTiff", "count": 1, "dtype": "uint8", "nodata": NOT_FLOWN, "crs": crs, "compress": "deflate",
        "width": (east - west) * TILE, "height": (north - south) * TILE, "tiled": True, "sparse_ok": True,
        "transform": rasterio.Affine(PIXEL_M, 0, west * _BLOCK_M, 0, -PIXEL_M, north * _BLOCK_M),
    }  # fmt: skip
    with opened(path, "w", **profile) as dataset:
        dataset.write_colormap(1, dict(enumerate(mosaic.legend.colours)))
        dataset.update_tags(CLASS_NAMES=msgspec.json.encode(dict(enumerate(mosaic.legend.names))).decode())
        if flight.simulated:
            dataset.update_tags(SIMULATED="made from simulated data, or by a model trained on it")
        if wild := len(mosaic.patches()) - len(boxes):
            dataset.update_tags(LEFT_OUT=f"{wild} places far from the rest of the flight, taken for wild fixes")
        for x, y in blocks:
            # Over 50 m the two projections differ by a straight-line map, to within a millimetre.
            known = to_plane.transform(np.array([x, x + 1, x]) * _BLOCK_M, np.array([y + 1, y + 1, y]) * _BLOCK_M)
            corner, *ends = np.transpose(known)
            right, down = (((end - corner + WORLD / 2) % WORLD - WORLD / 2) / TILE for end in ends)
            matrix = np.vstack([np.column_stack([right, down, corner + (right + down) / 2]), (0, 0, 1)])
            top, left = (north - y - 1) * TILE, (x - west) * TILE
            window = Window.from_slices((top, top + TILE), (left, left + TILE))
            dataset.write(mosaic.drawn(matrix, (TILE, TILE)), 1, window=window)
