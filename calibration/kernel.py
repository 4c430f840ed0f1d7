"""The pass over a raw cube: calibrate, mask and project, a few pixels at a time so that they stay in cache.

A value that cannot be trusted becomes NaN or infinite, and the projection spreads it to the whole pixel. So
masking costs no pass of its own.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, uintp

from .lanes import LANES, ONE_REGISTER, load, multiply_add, normalised_difference, prefetch, splat, store, total

BLOCK = 8
"""Pixels in flight: enough independent sums to keep both multiply-add units busy."""
_SUMS = 8 if ONE_REGISTER else 4
"""As many as the registers hold."""
_AHEAD = 2 * BLOCK
_VALUES_A_LINE = 32
CONTRAST_FLOOR = 0.002
"""Added to the divisor of a contrast. Reflectance this small is mostly noise and drift of the dark level."""

# Everything in fastmath but the promise that there is no NaN or infinity.
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
}
compiled: Callable[[Callable[..., Any]], Callable[..., Any]] = njit(**_OPTIONS)
_inlined: Callable[[Callable[..., Any]], Callable[..., Any]] = njit(**_OPTIONS, forceinline=True)


@_inlined
def calibrate(
    raw: np.ndarray, span: np.ndarray, dark: np.ndarray, gains: np.ndarray, limits: np.ndarray,
    raw_at: int, reference_at: int, count: int, out: np.ndarray,
) -> None:  # fmt: skip
    """(raw - dark) x gain / span for `count` values of flat arrays. A gain of zero drops a value, even a NaN."""
    saturation, no_data = limits[0], limits[1]
    # Unsigned indices cannot count from the end, which lets the loop vectorise.
    source, reference = uintp(raw_at), uintp(reference_at)
    for i in range(uintp(count)):
        value, gain = np.float32(raw[source + i]), gains[i]
        scaled = (value - np.float32(dark[reference + i])) * gain / np.float32(span[reference + i])
        scaled = scaled if (value < saturation) & (value != no_data) else np.float32(np.nan)
        out[i] = scaled if gain != 0 else np.float32(0)


def rows_used(matrix: np.ndarray) -> np.ndarray:
    """For each LANES columns, the first and stop row outside which they are zero. Resampling uses few."""
    found = (np.flatnonzero(matrix[:, at : at + LANES].any(axis=1)) for at in range(0, matrix.shape[1], LANES))
    return np.array([(rows[0], rows[-1] + 1) if rows.size else (0, 0) for rows in found], np.uintp).reshape(-1, 2)


@_inlined
def _multiply(block: np.ndarray, matrix: np.ndarray, used: np.ndarray, out: np.ndarray) -> None:
    """`out = block @ matrix` for BLOCK rows, all flat but the matrix, whose width is a multiple of LANES.

    `used` is `rows_used(matrix)`.
    """
    depth, width = matrix.shape
    d = uintp(depth)
    for row in range(0, BLOCK, _SUMS):
        for first in range(0, width, LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0)
            for k in range(used[first // LANES, 0], used[first // LANES, 1]):
                weights, at = load(matrix, k * uintp(width) + uintp(first)), uintp(row) * d + k
                s0 = multiply_add(splat(block[at]), weights, s0)
                s1 = multiply_add(splat(block[at + d]), weights, s1)
                s2 = multiply_add(splat(block[at + d * uintp(2)]), weights, s2)
                s3 = multiply_add(splat(block[at + d * uintp(3)]), weights, s3)
                if _SUMS == 8:
                    s4 = multiply_add(splat(block[at + d * uintp(4)]), weights, s4)
                    s5 = multiply_add(splat(block[at + d * uintp(5)]), weights, s5)
                    s6 = multiply_add(splat(block[at + d * uintp(6)]), weights, s6)
                    s7 = multiply_add(splat(block[at + d * uintp(7)]), weights, s7)
            start = first + row * width
            store(out, start, s0)
            store(out, start + width, s1)
            store(out, start + width * 2, s2)
            store(out, start + width * 3, s3)
            if _SUMS == 8:
                store(out, start + width * 4, s4)
                store(out, start + width * 5, s5)
                store(out, start + width * 6, s6)
                store(out, start + width * 7, s7)


@njit(inline="always")
def _sum_of_squares(values: np.ndarray, start: int, count: int) -> float:
    whole = start + count - count % LANES
    sums = splat(0)
    for at in range(start, whole, LANES):
        sums = multiply_add(load(values, at), load(values, at), sums)
    result = total(sums)
    for at in range(whole, start + count):
        result += values[uintp(at)] * values[uintp(at)]
    return result


@compiled
def project(
    raw: np.ndarray, raw_origin: tuple[int, int], span: np.ndarray, dark: np.ndarray, origin: tuple[int, int],
    limits: np.ndarray, gains: np.ndarray, resampling: np.ndarray, basis: np.ndarray, unweights: np.ndarray,
    resampling_rows: np.ndarray, basis_rows: np.ndarray,
    colour_bands: np.ndarray, keeps_bands: bool, darkest: float, brightness: np.ndarray, fill: np.ndarray,
    water: np.ndarray,
    features: np.ndarray, energy: np.ndarray, residual: np.ndarray, colour: np.ndarray,
) -> None:  # fmt: skip
    """Fill the four outputs for a window that starts at `raw_origin` of raw and at `origin` of the references.

    If `water` holds any values, the features are each component's normalised difference from them.
    """
    rows, columns = energy.shape
    bands, depth, feature_count = raw.shape[2], basis.shape[0], features.shape[2]
    flat_raw, flat_span, flat_dark = raw.reshape(-1), span.reshape(-1), dark.reshape(-1)
    calibrated = np.zeros(BLOCK * bands, np.float32)
    spectra = np.zeros(BLOCK * depth, np.float32) if resampling.size else calibrated
    components = np.empty(BLOCK * LANES, np.float32)
    for row in range(rows):
        raw_row = (raw_origin[0] + row) * raw.shape[1] + raw_origin[1]
        reference_row = min(origin[0] + row, span.shape[0] - 1) * span.shape[1] + origin[1]
        for first in range(0, columns, BLOCK):
            count = min(BLOCK, columns - first)
            raw_at, reference_at = (raw_row + first) * bands, (reference_row + first) * bands
            calibrate(
                flat_raw,
                flat_span,
                flat_dark,
                gains,
                limits,
                raw_at,
                reference_at,
                count * bands,
                calibrated,
            )
            if resampling.size:
                _multiply(calibrated, resampling, resampling_rows, spectra)
            _multiply(spectra, basis, basis_rows, components)
            for pixel in range(count):
                # The frame is never in cache. Asking for the references too costs more than it saves.
                for ahead in range((_AHEAD + pixel) * bands, (_AHEAD + pixel + 1) * bands, _VALUES_A_LINE):
                    prefetch(flat_raw, raw_at + ahead)
                column = uintp(first + pixel)
                found = load(components, pixel * LANES)
                whole = _sum_of_squares(spectra, pixel * depth, depth)
                seen = 0 < whole < np.inf and total(multiply_add(found, load(brightness, 0), splat(0))) > darkest
                energy[row, column] = whole if seen else np.nan
                residual[row, column] = whole - total(multiply_add(found, found, splat(0)))
                for channel in range(4):
                    band = colour_bands[channel]
                    colour[row, column, channel] = spectra[uintp(pixel * depth) + band] * unweights[band]
                at = (row * features.shape[1] + first + pixel) * feature_count
                if water.size:
                    found = normalised_difference(found, load(water, 0), splat(CONTRAST_FLOOR))
                if not keeps_bands:
                    store(features, at, found if seen else load(fill, 0))
                    continue
                for band in range(uintp(feature_count)):
                    value = spectra[uintp(pixel * depth) + band] * unweights[band]
                    features[row, column, band] = value if seen else fill[band]
