"""Cut an image into the pieces that are classified one at a time."""

import math
from dataclasses import dataclass
from itertools import product

from ..core import SlickwatchError
from .manifest import Window

# Small enough for a tile's activations to stay in cache, large enough for its halo to cost little.
TILE_PIXELS = 90_000
_MAX_TILE_COLUMNS = 512
# The 3D networks hold hundreds of values a pixel.
_DEEP_SIDE = 130
# A contrast model sees so far that only an image much larger than a frame is worth cutting.
_WIDE_SIDE = 1536


@dataclass(frozen=True)
class Span:
    """A tile along one axis."""

    read: range
    write: range

    @property
    def inner(self) -> slice:
        """What is written, within what is read."""
        return slice(self.write.start - self.read.start, self.write.stop - self.read.start)

    def lacking(self, halo: int) -> tuple[int, int]:
        """How much of a halo lies beyond the image, before and after."""
        return halo - (self.write.start - self.read.start), halo - (self.read.stop - self.write.stop)

    @property
    def outer(self) -> slice:
        """What is written, within the image."""
        return slice(self.write.start, self.write.stop)


def tiles(shape: tuple[int, ...], window: Window, threads: int) -> list[tuple[Span, Span]]:
    rows, columns = shape
    if window.patch > 1:
        if min(rows, columns) < window.patch:
            raise SlickwatchError(f"a {rows} x {columns} image is smaller than the model's {window.patch}-pixel patch")
        return list(product(_patches(rows, window.patch), _patches(columns, window.patch)))
    if window.by_contrast:
        down, across = (_strips(side, math.ceil(side / _WIDE_SIDE), window) for side in shape)
        return list(product(down, across))
    most_columns, most_pixels = (_DEEP_SIDE, _DEEP_SIDE**2) if window.unpadded else (_MAX_TILE_COLUMNS, TILE_PIXELS)
    across = math.ceil(columns / most_columns)
    down = math.ceil(rows * columns / across / most_pixels)
    down = min(down + -down % threads, math.ceil(rows / 32))
    return list(product(_strips(rows, down, window), _strips(columns, across, window)))


def _patches(length: int, patch: int) -> list[Span]:
    """The pixels left over at the end go with the last patch."""
    starts = range(0, length - patch + 1, patch)
    parts = [range(start, length if start == starts[-1] else start + patch) for start in starts]
    return [Span(part, part) for part in parts]


def _strips(length: int, count: int, window: Window) -> list[Span]:
    size = math.ceil(length / count / window.multiple) * window.multiple
    halo = window.halo + -window.halo % window.multiple
    return [
        Span(
            range(max(0, start - halo), min(length, start + size + halo)),
            range(start, min(length, start + size)),
        )
        for start in range(0, length, size)
    ]
