"""A cube as bytes, without loss: a length, a JSON header, then its values in Blosc2 blocks."""

import math
import mmap
import struct
from typing import Annotated, Any

import msgspec
import numpy as np

from .cube import Cube, check_layout
from .cube_files import release

_BLOCK_BYTES = 2**22
_LENGTH = struct.Struct("<I")


class _Header(msgspec.Struct):
    shape: tuple[int, int, int]
    dtype: Annotated[str, msgspec.Meta(pattern=r"^[<>|][uif][1248]$")]
    block_bytes: list[int]
    name: str
    wavelengths_nm: list[float] | None
    scale: float | None
    no_data: str | None
    """As text, since JSON has no NaN."""
    bad_bands: tuple[int, ...]
    simulated: bool
    exposure_ms: float | None
    acquired_s: float | None
    bad_pixels: bytes | None


def _blosc() -> Any:
    import blosc2

    blosc2.set_releasegil(True)
    return blosc2


def squeezed(values: np.ndarray) -> bytes:
    blosc2 = _blosc()
    return blosc2.compress2(values, codec=blosc2.Codec.LZ4, clevel=5, typesize=values.itemsize, nthreads=1)


def unsqueeze(block: bytes | memoryview, out: np.ndarray) -> None:
    if len(block) < 32 or struct.unpack_from("<4xi4xi", block) != (out.nbytes, len(block)):
        raise ValueError("a block is not the size that it should be")
    _blosc().decompress2(block, dst=out, nthreads=1)


def pack_cube(cube: Cube) -> memoryview:
    values, step = np.ascontiguousarray(cube.data).reshape(-1), _BLOCK_BYTES // cube.data.itemsize
    # Mapped memory goes back to the system when it is freed, which a thread's heap does not.
    packed, sizes = mmap.mmap(-1, 2 * values.nbytes + 2**20), list[int]()
    for at in range(0, values.size, step):
        sizes.append(packed.write(squeezed(values[at : at + step])))
        release(cube)
    header = _Header(
        (cube.rows, cube.columns, cube.bands), cube.data.dtype.str, sizes, cube.name,
        None if cube.wavelengths_nm is None else cube.wavelengths_nm.tolist(), cube.scale,
        None if cube.no_data is None else str(cube.no_data), cube.bad_bands, cube.simulated, cube.exposure_ms,
        cube.acquired_s, None if cube.bad_pixels is None else np.packbits(cube.bad_pixels).tobytes(),
    )  # fmt: skip
    encoded = msgspec.json.encode(header)
    head = _LENGTH.pack(len(encoded)) + encoded
    packed.move(len(head), 0, sum(sizes))
    packed[: len(head)] = head
    return memoryview(packed)[: len(head) + sum(sizes)]


def unpack_cube(packed: bytes | memoryview) -> Cube:
    """Raises ValueError for anything but a whole cube."""
    view = memoryview(packed)
    try:
        at = _LENGTH.size + _LENGTH.unpack_from(view)[0]
        h = msgspec.json.decode(view[_LENGTH.size : at], type=_Header)
        check_layout(h.name, h.shape, np.dtype(h.dtype), mapped=False)
        data = np.empty(h.shape, h.dtype)
        values = data.reshape(-1).view(np.uint8)
        for start, size in zip(range(0, values.size, _BLOCK_BYTES), h.block_bytes, strict=True):
            unsqueeze(view[at : at + size], values[start : start + _BLOCK_BYTES])
            at += size
    except (struct.error, msgspec.DecodeError, RuntimeError, TypeError) as error:
        raise ValueError(str(error)) from None
    bad_pixels = None
    if h.bad_pixels is not None:
        bits = np.unpackbits(np.frombuffer(h.bad_pixels, np.uint8), count=math.prod(h.shape[:2]))
        bad_pixels = bits.reshape(h.shape[:2]).view(bool)
    return Cube(
        data, None if h.wavelengths_nm is None else np.array(h.wavelengths_nm), h.name, h.scale,
        None if h.no_data is None else float(h.no_data), h.bad_bands, None, h.simulated, h.exposure_ms, h.acquired_s,
        bad_pixels,
    )  # fmt: skip
