"""Plain reflectance, for people and for fitting a stem. Flight never builds it."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core import Cube
from ..core.cube_files import write_cube
from .kernel import calibrate
from .layout import pixel_major, read_only
from .references import Calibration

_ROWS_AT_ONCE = 16


def limits_of(calibration: Calibration, cube: Cube) -> np.ndarray:
    no_data = math.nan if cube.no_data is None else cube.no_data
    with np.errstate(over="ignore"):
        return np.array([calibration.saturation, no_data], np.float32)


def reflectance_rows(cube: Cube, calibration: Calibration, start: int, stop: int) -> np.ndarray:
    """float32 (rows, columns, bands); NaN where a value is saturated or missing or its reference is unusable."""
    raw = read_only(pixel_major(cube.data[start:stop]))
    span, dark = (read_only(values).reshape(-1) for values in (calibration.span, calibration.dark))
    out = np.empty(raw.shape, np.float32)
    size = cube.columns * cube.bands
    gains, limits = np.tile(calibration.factors.astype(np.float32), cube.columns), limits_of(calibration, cube)
    for row, line in enumerate(out):
        reference_at = min(start + row, len(calibration.span) - 1) * size
        calibrate(raw.reshape(-1), span, dark, gains, limits, row * size, reference_at, size, line.reshape(-1))
    out[np.isinf(out)] = np.nan
    if cube.bad_pixels is not None:
        out[cube.bad_pixels[start:stop]] = np.nan
    return out


def write_reflectance(path: Path, cube: Cube, calibration: Calibration) -> None:
    starts = range(0, cube.rows, _ROWS_AT_ONCE)
    wavelengths_nm = calibration.wavelengths_nm if cube.wavelengths_nm is None else cube.wavelengths_nm
    like = replace(
        cube,
        wavelengths_nm=wavelengths_nm,
        scale=None,
        no_data=None,
        bad_bands=tuple({*cube.bad_bands, *calibration.bad_bands}),
    )
    write_cube(path, like, (reflectance_rows(cube, calibration, start, start + _ROWS_AT_ONCE) for start in starts))
