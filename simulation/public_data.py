"""Read the public measurements that `make model` and the benchmarks use. `docs/development.md` lists them."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from .constants import WAVELENGTHS_NM

TRAINING_FILES = ("hypercp_ramses", "hypercp_hypersas")
"""The waters that the bundled model may learn from. Their licence allows it, and the others are kept to score it."""
RADIOMETER_SPECULAR_REFLECTANCE = 0.026
"""The share of the sky that water reflects into a radiometer that looks 40 degrees from nadir."""


@dataclass(frozen=True, eq=False)
class Scan:
    """One measured spectrum in the simulated camera's bands. Past its measured range, the last value is held."""

    id: str
    site: str
    quantity: str
    """`rho_total` (pi Lt / Ed), `sky_ratio` (pi Lsky / Ed), `rrs` (in 1/sr) or `reflectance`."""
    values: np.ndarray
    range_nm: tuple[float, float]


def read_scans(path: Path) -> list[Scan]:
    with path.open(newline="", encoding="utf-8") as stream:
        header, *rows = csv.reader(stream)
    nm, scans = np.array(header[4:], float), []
    for name, site, _, quantity, *cells in rows:
        values = np.array([cell or "nan" for cell in cells], float)
        known = np.isfinite(values)
        spectrum = np.interp(WAVELENGTHS_NM, nm[known], values[known])
        scans.append(Scan(name, site, quantity, spectrum, (nm[known][0], nm[known][-1])))
    return scans


def waters_with_skies(path: Path) -> list[tuple[Scan, Scan | None]]:
    """Each water, with the sky that was measured with it or else nearest to it in the same site's sequence."""
    scans = read_scans(path)
    skies = {scan.id: scan for scan in scans if scan.quantity == "sky_ratio"}
    waters = [scan for scan in scans if scan.quantity in ("rho_total", "rrs")]
    paired = [(at, water.site, sky) for at, water in enumerate(waters) if (sky := skies.get(f"{water.id}_sky"))]

    def nearest_sky(at: int, site: str) -> Scan | None:
        candidates = [(abs(at - other), sky) for other, other_site, sky in paired if other_site == site]
        return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None

    return [(water, nearest_sky(at, water.site)) for at, water in enumerate(waters)]


def usgs_spectra(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Names and spectra from the library's text files. Those that do not span the camera's bands are left out."""
    grids = [1000 * np.loadtxt(path, skiprows=1) for path in folder.glob("*Wavelengths*")]
    for path in sorted(folder.glob("*/*.txt")):
        values = np.loadtxt(path, skiprows=1)
        nm = next((grid[values > -1] for grid in grids if len(grid) == len(values)), None)
        if nm is not None and nm.min() < 420 and nm.max() > 950:
            yield path.stem.removeprefix("splib07a_"), np.interp(WAVELENGTHS_NM, nm, values[values > -1])


def usgs_kind(name: str) -> Literal["oil", "water", "other"]:
    if re.match(r"Oil\d\d_Water", name):
        return "oil"
    return "water" if re.match(r"Seawater|Water\+|Marsh_water_|Red_Coated_Algea", name) else "other"
