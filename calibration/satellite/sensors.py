"""Hyperion and ASTER: their bands, and how their numbers become radiance."""

import math
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core import Cube, SlickwatchError
from ...core.sun import sun_elevation_deg
from ...core.tables import utc_seconds
from .delivery import Scene, delivered, metadata_beside

CLAY_BANDS = (*range(8, 58), *range(100, 121), *range(191, 225))
"""Those of Hyperion's that the clay paper keeps."""
_UNCALIBRATED = {*range(1, 8), *range(58, 77), *range(225, 243)}
_HYPERION_FWHM_NM = 11.0
# ASTM G173's sunlight above the air, in W / (m2 um), smoothed. Only its level in clear windows matters.
_SUN = {
    420: 1730, 450: 1990, 480: 1990, 520: 1833, 555: 1849, 600: 1770, 665: 1536, 720: 1354, 790: 1166, 870: 961.7,
    1000: 740, 1120: 573.2, 1240: 463.1, 1400: 344.7, 1650: 226.3, 1900: 139.2, 2150: 89.51, 2400: 59.75,
}  # fmt: skip

# From NASA's response curves, at half height.
ASTER_EDGES_NM = np.array([
    (516, 596), (628, 690), (755, 859), (1609, 1701), (2148, 2183), (2188, 2227), (2240, 2287), (2299, 2369),
    (2365, 2431),
])  # fmt: skip
# Thome and others (2001).
ASTER_SUN = np.array([1848, 1549, 1114, 225.4, 86.63, 81.85, 74.85, 66.49, 59.85])
# The ASTER User Handbook's unit conversion coefficients.
ASTER_GAINS = {
    "HGH": (0.676, 0.708, 0.423, 0.1087, 0.0348, 0.0313, 0.0299, 0.0209, 0.0159),
    "NOR": (1.688, 1.415, 0.862, 0.2174, 0.0696, 0.0625, 0.0597, 0.0417, 0.0318),
    "LO1": (2.25, 1.89, 1.15, 0.290, 0.0925, 0.0830, 0.0795, 0.0556, 0.0424),
    "LO2": (math.nan, math.nan, math.nan, 0.290, 0.409, 0.390, 0.332, 0.245, 0.265),
}


def hyperion_wavelengths_nm(numbers: Sequence[int]) -> np.ndarray:
    """Each spectrometer's bands are evenly spaced, to within 0.1 nm of the USGS table."""
    bands = np.array(numbers)
    return np.where(bands <= 70, 355.59 + 10.1755 * (bands - 1), 851.92 + 10.0886 * (bands - 71)).round(2)


def _stated(pattern: str, text: str) -> str | None:
    return match[1] if (match := re.search(pattern, text, re.DOTALL)) else None


def _day_of_year(time_s: float | None) -> int | None:
    return time.gmtime(time_s).tm_yday if time_s else None


def hyperion(path: Path, bands: Sequence[int] = ()) -> Scene:
    numbers = sorted(bands or CLAY_BANDS, key=lambda number: hyperion_wavelengths_nm([number])[0])
    if dead := [number for number in numbers if number in _UNCALIBRATED or number > 242]:
        raise SlickwatchError(f"Hyperion's band {dead[0]} holds no data; its calibrated bands are 8-57 and 77-224")
    cube, files = delivered(path, numbers, (242,), "Hyperion")
    nm, text = hyperion_wavelengths_nm(numbers), metadata_beside(path, files)
    counts = cube.data.dtype.kind != "f" or np.nanmax(cube.data[::16, ::16]) > 1000
    gains = np.where(np.array(numbers) <= 70, 1 / 40, 1 / 80) if counts else np.ones(len(nm))
    elevation, date = (_stated(rf"{key}\s*=\s*\"?([\d.-]+)", text) for key in ("SUN_ELEVATION", "ACQUISITION_DATE"))
    return Scene(
        replace(cube, wavelengths_nm=nm, fwhm_nm=np.full(len(nm), _HYPERION_FWHM_NM), scale=None), gains, 0 * gains,
        np.exp(np.interp(nm, list(_SUN), np.log(list(_SUN.values())))), 32767, True,
        float(elevation) if elevation else None, _day_of_year(utc_seconds(f"{date} 12:00:00")), files,
    )  # fmt: skip


def _aster_gains(text: str) -> np.ndarray | None:
    """From the like of `01 HGH, 02 HGH, 3N NOR`, as its metadata give them, or from nine bare names."""
    text = text.upper().replace("LG1", "LO1").replace("LG2", "LO2")
    by_band = dict(re.findall(r"\b(?:0(\d)|3N)\W{1,8}(HGH|NOR|LO1|LO2)\b", text))
    names = [by_band.get(band, "") for band in ("1", "2", "", *"456789")] if by_band else re.findall(r"\w+", text)
    names = names * 9 if len(names) == 1 else names
    if len(names) != 9 or not set(names) <= set(ASTER_GAINS):
        return None
    gains = np.array([ASTER_GAINS[name][band] for band, name in enumerate(names)])
    return gains if np.isfinite(gains).all() else None


def _sun_over(cube: Cube, time_s: float | None) -> float | None:
    if not (time_s and cube.georeference and cube.georeference.crs_wkt):
        return None
    from pyproj import Transformer

    x, y = np.reshape(cube.georeference.transform, (2, 3)) @ (cube.columns / 2, cube.rows / 2, 1)
    lat, lon = Transformer.from_crs(cube.georeference.crs_wkt, 4326, always_xy=True).transform(x, y)[::-1]
    return sun_elevation_deg(lat, lon, time_s)


def aster(path: Path, gain_names: str | None = None) -> Scene:
    cube, files = delivered(path, range(1, 10), (9, 14), "ASTER")
    text, counts = metadata_beside(path, files), cube.data.dtype.kind != "f"
    gains = _aster_gains(gain_names or text) if counts else np.ones(9)
    if gain_names and gains is None:
        raise SlickwatchError("give ASTER's gains as one name or nine, from HGH, NOR, LO1 and LO2")
    # A scene's name holds its time.
    taken = re.search(r"AST_L1[BT]_\d{3}(\d\d)(\d\d)(\d{4})(\d\d)(\d\d)(\d\d)", files[0].name)
    time_s = taken and utc_seconds(taken.expand(r"\3-\1-\2 \4:\5:\6"))
    elevation = _stated(r"(?i)Solar_?Elevation_?Angle\D{1,120}?(\d+\.\d+)", text)
    known, gains = gains is not None, np.array(ASTER_GAINS["NOR"]) if gains is None else gains
    cube = replace(cube, wavelengths_nm=ASTER_EDGES_NM.mean(axis=1), fwhm_nm=np.ptp(ASTER_EDGES_NM, axis=1), scale=None)
    return Scene(
        cube, gains, -gains * counts, ASTER_SUN, 255 if counts else math.inf, known,
        float(elevation) if elevation else _sun_over(cube, time_s), _day_of_year(time_s), files,
    )  # fmt: skip
