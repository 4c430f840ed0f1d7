"""A hyperspectral cube, whatever it came from."""

import math
from dataclasses import dataclass

import numpy as np

from .errors import SlickwatchError

MAX_SIDE = 100_000
MAX_BANDS = 4096
MAX_UNMAPPED_BYTES = 8 * 2**30


@dataclass(frozen=True)
class Georeference:
    crs_wkt: str | None
    transform: tuple[float, ...]
    """Affine coefficients a to f, from (column, row) to map coordinates."""


@dataclass(frozen=True, eq=False)
class Cube:
    data: np.ndarray
    """(rows, columns, bands), values as stored."""
    wavelengths_nm: np.ndarray | None = None
    name: str = "the cube"
    scale: float | None = None
    """Stored value / scale is reflectance, where the file says so."""
    no_data: float | None = None
    bad_bands: tuple[int, ...] = ()
    georeference: Georeference | None = None
    simulated: bool = False
    exposure_ms: float | None = None
    acquired_s: float | None = None
    """Since 1970 UTC."""
    bad_pixels: np.ndarray | None = None
    """bool (rows, columns): where the camera distrusts its own values."""
    fwhm_nm: np.ndarray | None = None
    """Each band's width."""

    def __post_init__(self) -> None:
        check_layout(self.name, self.data.shape, self.data.dtype)
        if self.exposure_ms is not None and not 0 < self.exposure_ms < math.inf:
            raise SlickwatchError(f"{self.name} has an exposure of {self.exposure_ms:g} ms")
        if self.bad_pixels is not None and self.bad_pixels.shape != self.data.shape[:2]:
            raise SlickwatchError(f"the quality layer of {self.name} is not the cube's size")
        if self.fwhm_nm is not None and not (np.shape(self.fwhm_nm) == (self.bands,) and np.min(self.fwhm_nm) > 0):
            object.__setattr__(self, "fwhm_nm", None)
        if self.wavelengths_nm is None:
            return
        wavelengths = np.asarray(self.wavelengths_nm, np.float64)
        object.__setattr__(self, "wavelengths_nm", wavelengths)
        if wavelengths.shape != (self.bands,):
            raise SlickwatchError(f"{self.name} has {self.bands} bands but {wavelengths.size} wavelengths")
        if not np.isfinite(wavelengths).all():
            raise SlickwatchError(f"{self.name} has a wavelength that is not a number")

    @property
    def rows(self) -> int:
        return self.data.shape[0]

    @property
    def columns(self) -> int:
        return self.data.shape[1]

    @property
    def bands(self) -> int:
        return self.data.shape[2]


def check_layout(name: str, shape: tuple[int, ...], dtype: np.dtype, *, mapped: bool = True) -> None:
    """Refuse what cannot be a cube. Readers call this before they allocate anything."""
    if len(shape) != 3:
        raise SlickwatchError(f"{name} has {len(shape)} axes; a cube has rows, columns and bands")
    if dtype.kind not in "uif":
        raise SlickwatchError(f"{name} holds {dtype.name} values; a cube holds real numbers")
    rows, columns, bands = shape
    if min(shape) < 1 or max(rows, columns) > MAX_SIDE or bands > MAX_BANDS:
        raise SlickwatchError(
            f"{name} is {rows} x {columns} x {bands}; a cube has 1 to {MAX_SIDE:,} pixels a side "
            f"and 1 to {MAX_BANDS:,} bands"
        )
    if not mapped and rows * columns * bands * dtype.itemsize > MAX_UNMAPPED_BYTES:
        raise SlickwatchError(f"{name} unpacks to over {MAX_UNMAPPED_BYTES >> 30} GB; save it uncompressed")


def widths_nm(widths: list[float], centres: list[float], centres_nm: np.ndarray | None) -> np.ndarray | None:
    """Widths are in the unit of the centres."""
    return (
        None
        if centres_nm is None or not (widths and max(centres))
        else np.array(widths) * centres_nm.max() / max(centres)
    )


def in_nanometres(values: list[float], unit: str) -> np.ndarray | None:
    """Wavelengths in nm, or None where the numbers are something else, such as an index."""
    numbers = np.array(values, np.float64)
    unit = unit.strip().lower()
    if unit.startswith(("nano", "nm")):
        return numbers
    if unit.startswith(("micro", "um", "\N{MICRO SIGN}m")):
        return numbers * 1000
    if unit not in ("", "unknown"):
        return None
    # No optical sensor works below 100 nm or above 100 um, so the size gives the unit.
    if numbers[-1] - numbers[0] == numbers.size - 1 and numbers[0] in (0, 1):
        return None
    return numbers * 1000 if numbers.max() < 100 else numbers
