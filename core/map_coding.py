"""Class maps in few bytes: whole, and coarse enough to ride in a summary."""

import zlib

import numpy as np

from .class_map import UNKNOWN, UNSEEN
from .messages import COARSE_SIDE, BadMessage

MAX_MAP_PIXELS = 2**26
COARSE_NAMES = (UNSEEN, "no oil", "oil", UNKNOWN)
_SHIFTS = np.array([0, 2, 4, 6], np.uint8)


def pack_map(labels: np.ndarray) -> bytes:
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    return packer.compress(labels.tobytes()) + packer.flush()


def unpack_map(packed: bytes, rows: int, columns: int, label_count: int) -> np.ndarray:
    if rows * columns > MAX_MAP_PIXELS:
        raise BadMessage(f"a map of {rows} x {columns} is too large")
    unpacker = zlib.decompressobj()
    try:
        labels = np.frombuffer(unpacker.decompress(packed, rows * columns + 1), np.uint8)
    except zlib.error as error:
        raise BadMessage(f"a damaged map: {error}") from None
    if labels.size != rows * columns or not unpacker.eof or labels.max() >= label_count:
        raise BadMessage("a map that does not fit its summary")
    return labels.reshape(rows, columns)


def pack_coarse(labels: np.ndarray, is_oil: np.ndarray, unknown: int) -> bytes:
    """A cell with any oil is oil, and it is free of oil only if most of it was judged."""
    rows, columns = (np.arange(COARSE_SIDE) * side // COARSE_SIDE for side in labels.shape)

    def cells(mask: np.ndarray) -> np.ndarray:
        return np.add.reduceat(np.add.reduceat(mask, columns, 1, np.int32), rows, 0)

    size = np.outer(*(np.maximum(np.diff(at, append=side), 1) for at, side in zip((rows, columns), labels.shape)))
    unseen, strange = cells(labels == 0), cells(labels == unknown)
    states = np.select([cells(is_oil) > 0, 2 * (unseen + strange) < size, strange > unseen], [2, 1, 3], 0)
    return (states.reshape(-1, 4) << _SHIFTS).sum(axis=1).astype(np.uint8).tobytes()


def unpack_coarse(packed: bytes) -> np.ndarray:
    """Indices into COARSE_NAMES."""
    return (np.frombuffer(packed, np.uint8)[:, None] >> _SHIFTS & 3).reshape(COARSE_SIDE, COARSE_SIDE)
