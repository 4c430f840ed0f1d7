"""What the aircraft and the ground say to each other. `docs/link.md` gives the order."""

from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from .class_map import MAX_CLASSES, MAX_NAME_LENGTH
from .cube import MAX_SIDE
from .pose import Pose

VERSION = 1
PIECE_BYTES = 1200
MAX_BLOB_BYTES = 64 * 2**20
MAX_MESSAGE_BYTES = 64 * 2**10
MAX_RANGES = 256
COARSE_SIDE = 32
MIN_OIL_M2 = 1.0
MIN_OIL_SHARE = 0.0014
"""Of the frame: the same square metre from 60 m up."""

Count = Annotated[int, Meta(ge=0, lt=2**53)]
Side = Annotated[int, Meta(ge=1, le=MAX_SIDE)]
Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
Names = Annotated[tuple[Name, ...], Meta(max_length=MAX_CLASSES)]
Ranges = Annotated[tuple[tuple[Count, Count], ...], Meta(max_length=MAX_RANGES)]
"""Frame numbers, as (first, one past the last)."""
BlobKind = Literal["map", "picture"]


class Message(Struct, frozen=True, array_like=True):
    pass


class Dial(Message, frozen=True, tag=1):
    """The ground's first word on a connection: what it already has of the last run that it heard."""

    run_id: Name
    summaries: Ranges
    maps: Ranges


class Credit(Message, frozen=True, tag=2):
    limit_bytes: Count
    """The aircraft starts no message once it has sent this much on the connection."""


class Run(Message, frozen=True, tag=3):
    """The aircraft's first word on a connection. Frames are numbered from 0 within a run."""

    id: Name
    model: Name
    classes: Names
    oil: Names
    simulated_model: bool
    simulated_source: bool


class Summary(Message, frozen=True, tag=4):
    """Enough to alert on, in at most 750 bytes."""

    frame: Count
    time_s: Annotated[float, Meta(ge=0, lt=1e11)]
    """Of the exposure, since 1970 UTC."""
    pose: Pose | None
    rows: Side
    columns: Side
    pixels: Annotated[tuple[Count, ...], Meta(max_length=MAX_CLASSES + 2)]
    """How many pixels have each label."""
    largest_oil_pixels: Count
    """In one connected patch."""
    pixel_area_m2: Annotated[float, Meta(ge=0, lt=1e12)] | None
    coarse: Annotated[bytes, Meta(min_length=COARSE_SIDE**2 // 4, max_length=COARSE_SIDE**2 // 4)]

    @property
    def shows_oil(self) -> bool:
        """Whether some patch of oil is too large to be a speck of noise."""
        if self.pixel_area_m2 is not None and self.largest_oil_pixels * self.pixel_area_m2 >= MIN_OIL_M2:
            return True
        return self.largest_oil_pixels >= MIN_OIL_SHARE * self.rows * self.columns


class Piece(Message, frozen=True, tag=5):
    """Pieces of a map or picture come in order, and one of each kind is under way at a time."""

    kind: BlobKind
    frame: Count
    offset_bytes: Count
    total_bytes: Annotated[int, Meta(ge=1, le=MAX_BLOB_BYTES)]
    data: bytes


class Health(Message, frozen=True, tag=6):
    """Sent twice a second, so that silence means a broken link."""

    frames: Count
    dropped_frames: Count
    classify_ms: float | None
    frame_age_s: float | None
    finished: bool
    problem: Annotated[str, Meta(max_length=300)] | None
    """Why the newest frame could not be judged."""


Up = Dial | Credit
Down = Run | Summary | Piece | Health
UP: "msgspec.msgpack.Decoder[Up]" = msgspec.msgpack.Decoder(Up)
DOWN: "msgspec.msgpack.Decoder[Down]" = msgspec.msgpack.Decoder(Down)
_Decoded = TypeVar("_Decoded")


class BadMessage(Exception):
    pass


def encode(message: Message) -> bytes:
    return bytes([VERSION]) + msgspec.msgpack.encode(message)


def decode(decoder: "msgspec.msgpack.Decoder[_Decoded]", wire: bytes) -> _Decoded:
    if wire[:1] != bytes([VERSION]):
        raise BadMessage(f"the other end speaks link version {wire[0] if wire else 'none'}, and this one {VERSION}")
    try:
        return decoder.decode(memoryview(wire)[1:])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadMessage(f"a malformed message: {error}") from None
