"""Turn white and dark references into a calibration, and refuse those that cannot give one."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core import Cube, SlickwatchError
from ..core.tables import read_table
from .layout import pixel_major

# A white this close to the dark, as a share of the brightest band's span, measures only noise.
MIN_SPAN_SHARE = 0.005
# A line scanner's reference lines all show the same strip, so they agree this well.
MAX_LINE_SPREAD = 0.05
WAVELENGTH_TOLERANCE_NM = 0.5
EXPOSURE_TOLERANCE = 0.01
# 12, 14 and 16 bits. The last allows for 12 bits shifted to the top of the word.
_FULL_SCALES = (4095, 16383, 65520)

Panel = float | str | Path | tuple[float, ...]
"""The white panel's reflectance: a number, a CSV file of `wavelength_nm` and `reflectance`, or one for each band."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """Reflectance is (value - dark) x factor / span."""

    span: np.ndarray
    """(rows or 1, columns, bands): the white less its own dark, or 0 where that is unusable."""
    dark: np.ndarray
    factors: np.ndarray
    """For each band: the panel's reflectance x the white's exposure / the frames'."""
    saturation: float = math.inf
    peak: float = 0.0
    """The brightest band's usual span."""
    bad_bands: tuple[int, ...] = ()
    wavelengths_nm: np.ndarray | None = None
    exposure_ms: float | None = None
    name: str = ""


def sampled(data: np.ndarray, side: int = 48) -> np.ndarray:
    return data[:: max(1, data.shape[0] // side), :: max(1, data.shape[1] // side)].astype(np.float32)


def same_wavelengths(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    return first is None or second is None or np.allclose(first, second, 0, WAVELENGTH_TOLERANCE_NM)


def same_exposure(first_ms: float | None, second_ms: float | None) -> bool:
    return first_ms is None or second_ms is None or math.isclose(first_ms, second_ms, rel_tol=EXPOSURE_TOLERANCE)


def full_scale(cube: Cube, top: float) -> float:
    """The sensor's depth, which the array's type does not tell: the least that holds its greatest value."""
    if cube.data.dtype == np.uint8:
        return 255
    if top == 1023:
        return 1023
    return next((level for level in _FULL_SCALES if top <= level), _FULL_SCALES[-1] if top < 2**16 else math.inf)


def from_references(white: Cube, dark: Cube, white_dark: Cube | None = None, panel: Panel = 1.0) -> Calibration:
    """`dark` is at the frames' exposure. A white at another exposure needs its own, `white_dark`."""
    name, own_dark = f"white reference {white.name}", white_dark or dark
    for other in (dark, own_dark):
        if white.data.shape[1:] != other.data.shape[1:]:
            raise SlickwatchError(f"the {name} is {_size(white.data)} but the dark {other.name} is {_size(other.data)}")
        if not same_wavelengths(white.wavelengths_nm, other.wavelengths_nm):
            raise SlickwatchError(f"the {name} and the dark {other.name} have different wavelengths")
    if not same_exposure(white.exposure_ms, own_dark.exposure_ms):
        raise SlickwatchError(f"the {name} was exposed for {white.exposure_ms:g} ms and needs a dark of that exposure")
    if white_dark and not (white.exposure_ms and dark.exposure_ms):
        raise SlickwatchError("with a second dark, the white's and the dark's headers must state 'exposure ms'")
    whites, darks = _values(white), _values(dark)
    own_darks = _values(white_dark) if white_dark else darks
    band_spans = _band_spans(whites, own_darks, name, own_dark.name)
    min_span = MIN_SPAN_SHARE * float(band_spans.max())
    saturation = full_scale(white, float(np.fmax.reduce(whites, axis=None)))
    if len(own_darks) != len(whites):
        own_darks = own_darks.mean(axis=0, keepdims=True, dtype=np.float64).astype(np.float32)
    span = np.empty(whites.shape, np.result_type(whites, own_darks, darks))
    for row, line in enumerate(whites):
        floor = own_darks[min(row, len(own_darks) - 1)]
        difference = np.maximum(line, floor) - floor
        span[row] = np.where((difference > span.dtype.type(min_span)) & (line < saturation), difference, 0)
    wavelengths_nm = dark.wavelengths_nm if white.wavelengths_nm is None else white.wavelengths_nm
    longer = white.exposure_ms / dark.exposure_ms if white.exposure_ms and dark.exposure_ms else 1.0
    weak = np.flatnonzero(band_spans <= 2 * min_span).tolist()
    return Calibration(
        span, darks.astype(span.dtype, copy=False), longer * panel_reflectance(panel, wavelengths_nm, white.bands),
        saturation, float(band_spans.max()), tuple(sorted({*weak, *white.bad_bands, *dark.bad_bands})),
        wavelengths_nm, dark.exposure_ms or white.exposure_ms, name,
    )  # fmt: skip


def _values(cube: Cube) -> np.ndarray:
    """With NaN where the file or the camera says that there is no measurement."""
    values = pixel_major(cube.data)
    missing = np.False_ if cube.no_data is None else values == cube.no_data
    if cube.bad_pixels is not None:
        missing = missing | cube.bad_pixels[:, :, None]
    return np.where(missing, np.float32(np.nan), values).astype(np.float32, copy=False) if missing.any() else values


def _band_spans(whites: np.ndarray, darks: np.ndarray, name: str, dark_name: str) -> np.ndarray:
    white_sample, dark_sample = (np.nan_to_num(sampled(values, 24)) for values in (whites, darks))
    dark_levels = np.median(dark_sample, axis=(0, 1))
    spans = np.median(white_sample, axis=(0, 1)) - dark_levels
    # Two darks differ by no more than one of them varies from pixel to pixel.
    noise = min(float(np.median(np.abs(a - np.median(a, axis=(0, 1))))) for a in (white_sample, dark_sample))
    if -spans.min() > max(spans.max(), 3 * noise):
        raise SlickwatchError(f"the {name} is darker than the dark {dark_name}: they look swapped")
    if spans.max() <= 3 * noise:
        raise SlickwatchError(f"the {name} is no brighter than the dark {dark_name}")
    return spans


def panel_of(typed: float | str) -> Panel:
    try:
        return float(typed)
    except ValueError:
        return Path(str(typed))


def panel_reflectance(panel: Panel, wavelengths_nm: np.ndarray | None, bands: int) -> np.ndarray:
    if isinstance(panel, tuple):
        return np.broadcast_to(panel, bands)
    if not isinstance(panel, str | Path):
        if not 0.01 <= panel <= 1.05:
            raise SlickwatchError(f"the panel's reflectance is {panel:g}; give a fraction, such as 0.95")
        return np.full(bands, float(panel))
    rows = read_table(Path(panel), ("wavelength_nm", "reflectance"))
    points = [(row.number("wavelength_nm", 100, 20_000), row.number("reflectance", 0.01, 1.05)) for row in rows]
    table = np.array(sorted((nm, value) for nm, value in points if nm and value)).reshape(-1, 2)
    if wavelengths_nm is None:
        raise SlickwatchError(f"the references state no wavelengths, so {panel} cannot be applied")
    low, high = wavelengths_nm.min(), wavelengths_nm.max()
    if not len(table) or table[0, 0] > low + 10 or table[-1, 0] < high - 10:
        given = f"{table[0, 0]:g} to {table[-1, 0]:g} nm" if len(table) else "nothing"
        raise SlickwatchError(f"{panel} must cover the camera's {low:g} to {high:g} nm; its whole rows cover {given}")
    return np.interp(wavelengths_nm, table[:, 0], table[:, 1])


def fitted(references: Calibration, cube: Cube) -> Calibration:
    """The references in the cube's shape: as they are, or as a line scanner's mean line."""
    span, dark = references.span, references.dark
    misfit = f"the {references.name} is {_size(span)} but {cube.name} is {_size(cube.data)}"
    if span.shape[1:] != cube.data.shape[1:]:
        raise SlickwatchError(misfit)
    if not same_wavelengths(references.wavelengths_nm, cube.wavelengths_nm):
        raise SlickwatchError(f"the {references.name} and {cube.name} have different wavelengths")
    if len(span) == len(dark) == cube.rows:
        return references
    if len(span) != cube.rows:
        # A column that clips in any line has no true mean.
        usable = (span > 0).all(axis=0)
        levels = span[:, usable].sum(axis=1, dtype=np.float64)
        if np.ptp(levels) > MAX_LINE_SPREAD * levels.mean():
            raise SlickwatchError(f"{misfit}, and its lines differ too much to be a line scanner's")
        span = span.mean(axis=0, keepdims=True, dtype=np.float64) * usable
    if len(dark) != cube.rows:
        dark = dark.mean(axis=0, keepdims=True, dtype=np.float64)
    span, dark = (np.ascontiguousarray(values, np.float32) for values in np.broadcast_arrays(span, dark))
    return replace(references, span=span, dark=dark)


def _size(data: np.ndarray) -> str:
    return " x ".join(map(str, data.shape))
