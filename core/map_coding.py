"""A frame's result in few bytes: its named layers, and a form coarse enough to ride in a summary."""

import math
import zlib
from dataclasses import dataclass
from enum import IntEnum

import cv2
import msgspec
import numpy as np

from .class_map import UNKNOWN, UNSEEN, ClassMap, Thickness
from .class_names import open_water_among
from .messages import COARSE_SIDE, BadMessage

MAX_MAP_PIXELS = 2**26
PROBABILITY_STEPS = (0.25, 0.5, 0.75, 0.9)
"""The probability of oil is sent as the number of these that it reaches. Water that reaches the first is in doubt."""
COARSE_NAMES = (UNSEEN, "no oil", "oil", UNKNOWN)
_REDUCED_SIDE = 128
"""The reduced layers have about this many blocks a side, so that a block is the size of a cell on the ground."""
_DOUBT_SHARE = 1 / 8
"""A coarse cell with less oil or doubt than this holds only specks of noise."""
_ZLIB_MARK = b"\x78"
_SHIFTS = np.array([0, 2, 4, 6], np.uint8)


class Coarse(IntEnum):
    """What a cell of the coarse map shows, in the order of COARSE_NAMES."""

    NOT_OBSERVED = 0
    CLEAN = 1
    OIL = 2
    POSSIBLE_OIL = 3


@dataclass(frozen=True, eq=False)
class Layers:
    """All uint8. The reduced layers have one value for each block of pixels, and version 1 had neither."""

    labels: np.ndarray
    oil_probability: np.ndarray | None = None
    """Reduced: how many of PROBABILITY_STEPS it reaches."""
    thickness: np.ndarray | None = None
    """Reduced: a `Thickness`."""


_PACKED = msgspec.msgpack.Decoder(dict[str, bytes])


def block_side(rows: int, columns: int) -> int:
    return max(1, min(rows, columns) // _REDUCED_SIDE)


def layers_of(class_map: ClassMap) -> Layers:
    """Each block is represented by its middle pixel."""
    rows, columns = class_map.labels.shape
    side = block_side(rows, columns)
    middles = (slice(side // 2, rows // side * side, side), slice(side // 2, columns // side * side, side))
    if class_map.oil_probability is not None:
        probability = np.nan_to_num(class_map.oil_probability[middles])
    else:
        confidence = class_map.confidence[middles]
        probability = np.where(class_map.is_oil[middles], confidence, (1 - confidence) * (confidence > 0))
    steps = sum((probability >= np.float32(step)).view(np.uint8) for step in PROBABILITY_STEPS)
    thickness = None if class_map.thickness is None else class_map.thickness[middles]
    return Layers(class_map.labels, np.asarray(steps, np.uint8), thickness)


def pack_layers(layers: Layers) -> bytes:
    return msgspec.msgpack.encode({name: _deflated(layer) for name, layer in vars(layers).items() if layer is not None})


def unpack_layers(packed: bytes, rows: int, columns: int, label_count: int) -> Layers:
    """Layers with other names are ignored. Version 1 was the labels alone."""
    if rows * columns > MAX_MAP_PIXELS:
        raise BadMessage(f"a map of {rows} x {columns} is too large")
    try:
        named = {"labels": packed} if packed.startswith(_ZLIB_MARK) else _PACKED.decode(packed)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadMessage(f"a damaged map: {error}") from None
    side = block_side(rows, columns)

    def reduced(name: str, value_count: int) -> np.ndarray | None:
        return _inflated(named[name], (rows // side, columns // side), value_count) if name in named else None

    return Layers(
        _inflated(named.get("labels", b""), (rows, columns), label_count),
        reduced("oil_probability", len(PROBABILITY_STEPS) + 1),
        reduced("thickness", len(Thickness)),
    )


def _deflated(layer: np.ndarray) -> bytes:
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    return packer.compress(layer.tobytes()) + packer.flush()


def _inflated(packed: bytes, shape: tuple[int, int], value_count: int) -> np.ndarray:
    unpacker, size = zlib.decompressobj(), shape[0] * shape[1]
    try:
        values = np.frombuffer(unpacker.decompress(packed, size + 1), np.uint8)
    except zlib.error as error:
        raise BadMessage(f"a damaged map: {error}") from None
    if values.size != size or not unpacker.eof or values.max() >= value_count:
        raise BadMessage("a map that does not fit its summary")
    return values.reshape(shape)


def meanings_of(names: tuple[str, ...], oil: tuple[str, ...]) -> np.ndarray:
    """A `Coarse` for each of 256 labels. A hull or foam covers the water, so it says nothing about oil."""
    meanings = np.full(256, Coarse.NOT_OBSERVED, np.uint8)
    meanings[[names.index(name) for name in open_water_among(names[1:-1], oil)]] = Coarse.CLEAN
    meanings[[names.index(name) for name in oil]] = Coarse.OIL
    meanings[len(names) - 1] = Coarse.POSSIBLE_OIL
    return meanings


def pack_coarse(layers: Layers, meanings: np.ndarray) -> bytes:
    """The oiliest cells are oil, as many as hold the oil's area. A cell is clean only if most of it is open water."""
    meaning = cv2.LUT(layers.labels, meanings)
    if layers.oil_probability is not None and layers.oil_probability.any():
        steps = cv2.resize(layers.oil_probability, meaning.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        meaning[(meaning == Coarse.CLEAN.value) & (steps > 0)] = Coarse.POSSIBLE_OIL
    clean, oil, possible = (
        _cell_shares(meaning == kind.value) for kind in (Coarse.CLEAN, Coarse.OIL, Coarse.POSSIBLE_OIL)
    )
    cells = np.select([oil + possible >= _DOUBT_SHARE, clean > 0.5], [Coarse.POSSIBLE_OIL, Coarse.CLEAN]).ravel()
    # Glint within a slick is part of it.
    of_judged = oil / np.maximum(clean + oil + possible, 0.5)
    cells[np.argsort(-of_judged.ravel(), kind="stable")[: math.ceil(of_judged.sum())]] = Coarse.OIL
    return (cells.reshape(-1, 4) << _SHIFTS).sum(axis=1).astype(np.uint8).tobytes()


def _cell_shares(mask: np.ndarray) -> np.ndarray:
    rows, columns = (np.arange(COARSE_SIDE) * side // COARSE_SIDE for side in mask.shape)
    row_ends, column_ends = (
        np.maximum(np.append(starts[1:], side), starts + 1) for starts, side in zip((rows, columns), mask.shape)
    )
    sums = cv2.integral(mask.view(np.uint8))
    strips = sums[row_ends] - sums[rows]
    return (strips[:, column_ends] - strips[:, columns]) / np.outer(row_ends - rows, column_ends - columns)


def unpack_coarse(packed: bytes) -> np.ndarray:
    """A `Coarse` for each cell."""
    return (np.frombuffer(packed, np.uint8)[:, None] >> _SHIFTS & 3).reshape(COARSE_SIDE, COARSE_SIDE)
