"""What a model says about itself."""

from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from ..core.background import BANDS
from ..core.class_map import MAX_CLASSES, MAX_NAME_LENGTH, UNKNOWN, UNSEEN

FORMAT_VERSION = 3

Share = Annotated[float, Meta(ge=0, le=1)]
ClassName = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]


class Window(Struct, frozen=True):
    """How a network reads an image."""

    patch: Annotated[int, Meta(ge=1, le=1024)] = 1
    """The side of the square that gets one class."""
    halo: Annotated[int, Meta(ge=0, le=256)] = 0
    """How far a pixel's class depends on its neighbours."""
    multiple: Annotated[int, Meta(ge=1, le=64)] = 1
    """What the input's sides and origin must be a multiple of."""
    scene: bool = False
    """Whether it is given the frame's median features, as some models of format 1 and 2 are."""
    unpadded: bool = False
    """Whether its answer lacks the halo. An image's edge pixels are then repeated to make one."""
    contrast: bool | UnsetType = UNSET
    """Whether it reads contrast with clean water. Fields that older formats lack are unset, to keep their checksums."""

    @property
    def by_contrast(self) -> bool:
        return self.contrast is True


class Features(Struct, frozen=True):
    """The channels that a network reads: the stem's bands, principal components by number, and ratios."""

    bands: bool = True
    components: tuple[int, ...] = ()
    ratios: tuple[str, ...] = ()

    def count(self, bands: int) -> int:
        return bands * self.bands + len(self.components) + len(self.ratios)


class Thresholds(Struct, frozen=True):
    residual_floor: float
    residual_share: float
    """A pixel is unknown when its residual passes floor + share x energy."""
    oil: Share = 0.5
    """A pixel is oil when the oil classes' probabilities sum to this."""
    glint: float = 0.15
    """Water or oil this bright in both blue and near infrared is glint, and unseen."""
    void_share: Share = 0.25
    """A patch is unseen when more than this share of it is."""
    doubt: Share | UnsetType = UNSET
    """Short of `oil`, a sum of this much makes a pixel unknown. A version 1 model has none, and keeps its checksum."""

    @property
    def doubt_or_oil(self) -> float:
        return self.oil if self.doubt is UNSET else self.doubt


class OilScores(Struct, frozen=True):
    precision: float
    recall: float
    f1: float


class ClassScores(Struct, frozen=True):
    sensitivity: float
    specificity: float | None
    precision: float | None
    f1: float


class Scores(Struct, frozen=True):
    """Counted by pixel. Unseen and unknown are errors."""

    pixels: int
    overall_accuracy: float
    average_accuracy: float
    kappa: float | None
    judged_share: float
    classes: dict[str, ClassScores]
    oil: OilScores | None
    water_judged_share: float | None
    confusion: tuple[tuple[int, ...], ...]
    """A row for each of the model's classes; columns are the answers: unseen, the classes, unknown."""
    calibration_error: float | None = None
    """The mean gap between confidence and accuracy, over ten steps of confidence."""


class Epoch(Struct, frozen=True, array_like=True):
    loss: float
    validation_loss: float | None
    validation_accuracy: float | None


class Provenance(Struct, frozen=True):
    data: str
    simulated: bool
    captures: int
    split: str
    optimistic: bool
    """Whether the test pixels lay among the training ones."""
    epochs: int
    seed: int
    started_from: str | None


class Manifest(Struct, frozen=True):
    format_version: int
    architecture: str
    parameters: int
    classes: Annotated[tuple[ClassName, ...], Meta(min_length=2, max_length=MAX_CLASSES)]
    oil: tuple[str, ...]
    sensor_bands: int
    wavelengths_nm: tuple[float, ...] | None
    input_scale: float | None
    keeps_bands: bool
    darkest: float
    window: Window
    thresholds: Thresholds
    trained_on: Provenance
    test: Scores | None = None
    history: tuple[Epoch, ...] = ()
    features: Features | None = None
    group_edges_nm: tuple[float, ...] | UnsetType = UNSET
    """The edges of the broad bands that it reads, for a model that takes any VNIR camera."""

    def __post_init__(self) -> None:
        if len({*self.classes, UNKNOWN, UNSEEN}) != len(self.classes) + 2:
            raise ValueError("class names repeat or are reserved")
        if not set(self.oil) <= set(self.classes):
            raise ValueError("an oil class is not among the classes")
        if self.group_edges_nm is not UNSET and len(self.group_edges_nm) != BANDS + 1:
            raise ValueError(f"it does not have {BANDS} broad bands")


class _Versioned(Struct):
    format_version: int


def format_version(encoded: bytes) -> int:
    return msgspec.json.decode(encoded, type=_Versioned).format_version
