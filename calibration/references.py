"""Decide how a cube's stored values become reflectance, and refuse references that cannot do it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..core import Cube, SlickwatchError
from .layout import pixel_major

# A white this close to the dark, as a share of the brightest bands' span, measures only noise.
MIN_SPAN_SHARE = 0.005
# A line scanner's reference lines all show the same strip, so they agree this well.
MAX_LINE_SPREAD = 0.05
MAX_MEDIAN_REFLECTANCE = 2.0
WAVELENGTH_TOLERANCE_NM = 0.5
# 12, 14 and 16 bits. The last allows for 12 bits shifted to the top of the word.
_FULL_SCALES = (4095, 16383, 65520)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Reflectance is (value - dark) / (white - dark)."""

    white: np.ndarray
    """(rows or 1, columns, bands), of the same type as `dark`."""
    dark: np.ndarray
    saturation: float = math.inf
    min_span: float = 0.0
    bad_bands: tuple[int, ...] = ()
    wavelengths_nm: np.ndarray | None = None
    name: str = ""


@dataclass(frozen=True, eq=False)
class Radiometry:
    """What the user said about stored values: references, a scale, or nothing."""

    references: Calibration | None = None
    scale: float | None = None
    usual_scale: float | None = None
    """The scale of a model's training cubes, for cubes that need one and state none."""

    @staticmethod
    def of(
        white: Cube | None = None, dark: Cube | None = None, scale: float | None = None,
        usual_scale: float | None = None,
    ) -> "Radiometry":  # fmt: skip
        if (white is None) != (dark is None):
            raise SlickwatchError("give both a white and a dark reference, or neither")
        if white is None or dark is None:
            return Radiometry(None, scale, usual_scale)
        if scale is not None:
            raise SlickwatchError("give either references or a scale, not both")
        return Radiometry(from_references(white, dark))

    def scale_of(self, cube: Cube) -> float | None:
        """The scale that applies to a cube, or None where references do."""
        if self.references:
            fractions = (
                cube.data.dtype.kind == "f" and _level(cube) <= MAX_MEDIAN_REFLECTANCE < self.references.min_span
            )
            if fractions or cube.scale not in (None, 1):
                raise SlickwatchError(f"{cube.name} already holds reflectance; leave out the references")
            return None
        scale = cube.scale if self.scale is None else self.scale
        if scale is None:
            counts = cube.data.dtype.kind != "f" or _level(cube) > MAX_MEDIAN_REFLECTANCE
            scale = self.usual_scale if counts else 1.0
        if scale is None:
            raise SlickwatchError(
                f"{cube.name} does not hold reflectance from 0 to 1: "
                "give a white and a dark reference (--white, --dark) or a scale (--scale)"
            )
        if not 0 < scale < math.inf:
            raise SlickwatchError(f"the scale of {cube.name} must be above zero, not {scale:g}")
        return scale

    def calibration_for(self, cube: Cube) -> Calibration:
        scale = self.scale_of(cube)
        if self.references:
            return _fitted(self.references, cube)
        white = np.full((1, cube.columns, cube.bands), scale, np.float32)
        top = np.iinfo(cube.data.dtype).max if cube.data.dtype.kind in "ui" else math.inf
        return Calibration(white, np.zeros_like(white), top)


def _level(cube: Cube) -> float:
    """A typical stored value, or NaN where the cube is blank."""
    sample = _sample(cube.data, 12)
    sample = sample[np.isfinite(sample) & (sample != 0) & (sample != cube.no_data)]
    return float(np.median(sample)) if sample.size else math.nan


def _sample(data: np.ndarray, side: int = 48) -> np.ndarray:
    return data[:: max(1, data.shape[0] // side), :: max(1, data.shape[1] // side)].astype(np.float32)


def from_references(white: Cube, dark: Cube) -> Calibration:
    name = f"white reference {white.name}"
    if white.data.shape[1:] != dark.data.shape[1:]:
        raise SlickwatchError(f"the {name} is {_size(white.data)} but the dark {dark.name} is {_size(dark.data)}")
    if not same_wavelengths(white.wavelengths_nm, dark.wavelengths_nm):
        raise SlickwatchError(f"the {name} and the dark {dark.name} have different wavelengths")
    whites, darks = (_without_no_data(cube) for cube in (white, dark))
    if whites.dtype != darks.dtype:
        whites, darks = whites.astype(np.float32), darks.astype(np.float32)
    white_sample, dark_sample = np.nan_to_num(_sample(whites)), np.nan_to_num(_sample(darks))
    band_spans = np.median(white_sample, axis=(0, 1)) - np.median(dark_sample, axis=(0, 1))
    # Two darks differ by no more than one of them varies from pixel to pixel.
    noise = float(np.median(np.abs(dark_sample - np.median(dark_sample, axis=(0, 1)))))
    if -band_spans.min() > max(band_spans.max(), noise):
        raise SlickwatchError(f"the {name} is darker than the dark {dark.name}: they look swapped")
    if band_spans.max() <= 3 * noise:
        raise SlickwatchError(f"the {name} is no brighter than the dark {dark.name}")
    min_span = MIN_SPAN_SHARE * float(band_spans.max())
    weak = np.flatnonzero(band_spans <= 2 * min_span).tolist()
    bad_bands = tuple(sorted({*weak, *white.bad_bands, *dark.bad_bands}))
    return Calibration(whites, darks, _saturation(white, whites), min_span, bad_bands, white.wavelengths_nm, name)


def _without_no_data(cube: Cube) -> np.ndarray:
    values = pixel_major(cube.data)
    if cube.no_data is None or not (missing := values == cube.no_data).any():
        return values
    return np.where(missing, np.nan, values).astype(np.float32)


def _saturation(white: Cube, values: np.ndarray) -> float:
    """The sensor's depth, which the array's type does not tell: the least that holds the white."""
    top = float(np.fmax.reduce(values, axis=None) if values.dtype.kind == "f" else values.max())
    if white.data.dtype == np.uint8 or top == 255:
        return 255
    if top == 1023:
        return 1023
    return next((level for level in _FULL_SCALES if top <= level), _FULL_SCALES[-1] if top < 2**16 else math.inf)


def _fitted(references: Calibration, cube: Cube) -> Calibration:
    white, dark = references.white, references.dark
    misfit = f"the {references.name} is {_size(white)} but {cube.name} is {_size(cube.data)}"
    if white.shape[1:] != cube.data.shape[1:]:
        raise SlickwatchError(misfit)
    if not same_wavelengths(references.wavelengths_nm, cube.wavelengths_nm):
        raise SlickwatchError(f"the {references.name} and {cube.name} have different wavelengths")
    if len(white) == len(dark) == cube.rows:
        return references
    if len(white) != cube.rows:
        levels = np.nanmean(white, axis=(1, 2), dtype=np.float64) - np.nanmean(dark, dtype=np.float64)
        if np.ptp(levels) > MAX_LINE_SPREAD * levels.mean():
            raise SlickwatchError(f"{misfit}, and its lines differ too much to be a line scanner's")
        white = _mean_line(white, references.saturation)
    if len(dark) != cube.rows:
        dark = _mean_line(dark, references.saturation)
    white, dark = (np.ascontiguousarray(a, np.float32) for a in np.broadcast_arrays(white, dark))
    return replace(references, white=white, dark=dark)


def _mean_line(lines: np.ndarray, saturation: float) -> np.ndarray:
    """A column that clips in any line has no true mean, so it stays clipped."""
    clipped = lines.max(axis=0, keepdims=True) >= saturation
    return np.where(clipped, saturation, lines.mean(axis=0, keepdims=True, dtype=np.float64))


def same_wavelengths(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    return first is None or second is None or np.allclose(first, second, 0, WAVELENGTH_TOLERANCE_NM)


def _size(data: np.ndarray) -> str:
    return " x ".join(map(str, data.shape))
