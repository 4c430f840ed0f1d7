"""What the ground can ask the aircraft to do."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from .cube import MAX_BANDS, MAX_SIDE

MIN_EXPOSURE_MS, MAX_EXPOSURE_MS = 0.01, 1000.0
Exposure = Annotated[float, Meta(ge=MIN_EXPOSURE_MS, le=MAX_EXPOSURE_MS)]
_Index = Annotated[int, Meta(ge=0, lt=MAX_SIDE)]
_Frame = Annotated[int, Meta(ge=0, lt=2**53)]
_Values = Annotated[tuple[float | None, ...], Meta(max_length=MAX_BANDS)]


class TakeReference(Struct, frozen=True, tag="reference"):
    kind: Literal["white", "dark"]
    exposure_ms: Exposure | None = None


class SetExposure(Struct, frozen=True, tag="exposure"):
    exposure_ms: Exposure


class FetchSpectrum(Struct, frozen=True, tag="spectrum"):
    frame: _Frame
    row: _Index
    column: _Index


class Play(Struct, frozen=True, tag="play"):
    """Steer a replay."""

    speed: Annotated[float, Meta(ge=0, le=1e6)] | None = None
    """0 pauses."""
    seek: _Frame | None = None
    step: bool = False


Action = TakeReference | SetExposure | FetchSpectrum | Play


class Spectra(Struct, frozen=True):
    """Reflectance, with None where it was not measured."""

    wavelengths_nm: _Values
    pixel: _Values
    water: _Values
    """The median of the frame's clean water; empty if it has none."""
