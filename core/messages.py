"""What the aircraft and the ground say to each other. `docs/link.md` gives the order."""

from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from .actions import Action, Spectra
from .class_map import MAX_CLASSES, MAX_NAME_LENGTH
from .cube import MAX_SIDE
from .pose import ULTRIS_FIELD_OF_VIEW_DEG, Pose

VERSION = 2
PIECE_BYTES = 1200
MAX_BLOB_BYTES = 64 * 2**20
MAX_MESSAGE_BYTES = 128 * 2**10
MAX_RANGES = 256
MAX_EARLIER_RUNS = 128
MAX_TEXT_LENGTH = 300
COARSE_SIDE = 32
MIN_OIL_M2 = 1.0
MIN_OIL_SHARE = 0.0014
"""Of the frame: the same square metre from 60 m up."""
JOIN_M = 3.0
"""Pieces of oil that are closer than this are one slick."""

Count = Annotated[int, Meta(ge=0, lt=2**53)]
Side = Annotated[int, Meta(ge=1, le=MAX_SIDE)]
Seconds = Annotated[float, Meta(ge=0, lt=1e11)]
Number = Annotated[float, Meta(gt=-1e15, lt=1e15)]
Shift = Annotated[float, Meta(ge=-1e4, le=1e4)]
Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
Names = Annotated[tuple[Name, ...], Meta(max_length=MAX_CLASSES)]
Text = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
Ranges = Annotated[tuple[tuple[Count, Count], ...], Meta(max_length=MAX_RANGES)]
"""Frame numbers, as (first, one past the last)."""
Slot = Annotated[int, Meta(ge=0, le=MAX_EARLIER_RUNS)]
"""Which run a message is about: 0 for the present one, 1 for the one before, and so on."""
BlobKind = Literal["map", "picture"]


class Message(Struct, frozen=True, array_like=True):
    pass


class Run(Message, frozen=True):
    """One start of the aircraft's program. Its frames are numbered from 0."""

    id: Annotated[str, Meta(pattern=r"^[\w-]{1,64}\Z")]
    model: Name
    classes: Names
    oil: Names
    simulated_model: bool
    simulated_source: bool
    model_sha256: Name = ""
    backend: Text = ""
    field_of_view_deg: Annotated[float, Meta(gt=0, lt=180)] = ULTRIS_FIELD_OF_VIEW_DEG
    replay_frames: Count | None = None
    """Set when this is the replay of a recording."""

    @property
    def simulated(self) -> bool:
        return self.simulated_model or self.simulated_source

    @property
    def is_replay(self) -> bool:
        return self.replay_frames is not None


class Summary(Message, frozen=True):
    """Enough to alert on, in at most 750 bytes."""

    frame: Count
    elapsed_s: Seconds
    """From the run's start to the exposure, on a clock that never jumps. For files, as the flight was flown."""
    time_s: Seconds | None
    """Of the exposure, since 1970 UTC, if the aircraft knows the time."""
    pose: Pose | None
    rows: Side
    columns: Side
    pixels: Annotated[tuple[Count, ...], Meta(max_length=MAX_CLASSES + 2)]
    """How many pixels have each label."""
    largest_oil_pixels: Count
    """In one slick, with its near pieces."""
    pixel_area_m2: Annotated[float, Meta(ge=0, lt=1e12)] | None
    coarse: Annotated[bytes, Meta(min_length=COARSE_SIDE**2 // 4, max_length=COARSE_SIDE**2 // 4)]
    oil_confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    """The mean, over the oil pixels, of the probability of the type given."""
    references: Name = ""
    """The identity of the white and dark that were used."""
    reference_age_s: Count | None = None
    shift_m: tuple[Shift, Shift] | None = None
    """East and north: what registration with the frames before it adds to the position."""

    @property
    def shows_oil(self) -> bool:
        """Whether some patch of oil is too large to be a speck of noise."""
        if self.pixel_area_m2 is not None and self.largest_oil_pixels * self.pixel_area_m2 >= MIN_OIL_M2:
            return True
        return self.largest_oil_pixels >= MIN_OIL_SHARE * self.rows * self.columns


class Holding(Message, frozen=True, tag=1):
    """What the ground already has of a run."""

    run_id: Name
    summaries: Ranges = ()
    maps: Ranges = ()


class Dial(Message, frozen=True, tag=2):
    """The ground's first word on a connection."""

    holding: Holding | None
    """Of the last run that it heard. None from a caller that wants no frames."""


class Credit(Message, frozen=True, tag=3):
    limit_bytes: Count
    """The aircraft starts no message once it has sent this much on the connection."""


class Command(Message, frozen=True, tag=4):
    id: Name
    run_id: Name
    expires_s: Number
    """On the run's own clock, so that no two clocks need agree."""
    action: Action


class Offer(Message, frozen=True, tag=5):
    """Names a run. The ground answers one of an earlier run with its `Holding`."""

    slot: Slot
    run: Run
    uptime_s: Seconds | None = None


class Result(Message, frozen=True, tag=6):
    slot: Slot
    summary: Summary
    published_s: Seconds | None = None
    """On the run's clock. Only the newest frame has it."""


class Piece(Message, frozen=True, tag=7):
    """The pieces of a map or picture come in order, and at most three of those are under way."""

    slot: Slot
    kind: BlobKind
    frame: Count
    offset_bytes: Count
    total_bytes: Annotated[int, Meta(ge=1, le=MAX_BLOB_BYTES)]
    data: bytes


class Health(Message, frozen=True, tag=8):
    """Sent twice a second, so that silence means a broken link. None means not known."""

    uptime_s: Seconds
    frames: Count = 0
    dropped_frames: Count = 0
    finished: bool = False
    problem: Text | None = None
    """Why the newest frame could not be judged."""
    problem_with: Literal["camera", "references", "model"] | None = None
    classify_ms: Number | None = None
    rate_hz: Number | None = None
    wanted_rate_hz: Number | None = None
    exposure_ms: Number | None = None
    camera_flags: Text | None = None
    uses_references: bool = False
    reference_age_s: Number | None = None
    light_drift: Number | None = None
    """How much brighter the water is than just after the white was taken, as a share."""
    position_problem: Text | None = None
    clock: Literal["GPS", "system"] | None = None
    sun_elevation_deg: Number | None = None
    temperature_c: Number | None = None
    recording: bool = False
    recording_problem: Text | None = None
    disk_minutes: Number | None = None
    cubes_shed: Count = 0
    results_unrecorded: Count = 0
    bad_messages: Count = 0
    replay_speed: Number | None = None
    """0 while paused."""
    seen_share: Number | None = None
    """Of the newest frame: the share that is not unseen."""
    taking_reference: bool = False


class Answer(Message, frozen=True, tag=9):
    command_id: Name
    done: bool
    text: Text
    spectra: Spectra | None = None


Up = Holding | Dial | Credit | Command
Down = Offer | Result | Piece | Health | Answer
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
