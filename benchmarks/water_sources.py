"""The measured waters, skies, debris and emulsions that benchmark frames are made of, split by source file."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from slickwatch.simulation.constants import WAVELENGTHS_NM
from slickwatch.simulation.measured import without_sky
from slickwatch.simulation.public_data import (
    TRAINING_FILES,
    Scan,
    read_scans,
    usgs_kind,
    usgs_spectra,
    waters_with_skies,
)

from .measured import DATA

SPLITS = {
    "training": TRAINING_FILES,
    "validation": ("maine_hypersas", "sorad_lisbon", "australia_lakes", "turbid_tavora"),
    "test": ("nioz_jetty", "amazon_labisa", "wisp_trasimeno", "roodeplaat"),
}
"""Scans of one file share an instrument, so a file is never divided."""
SIMILARITY_RATIO = 1.91
"""Light from within water is this much stronger at 780 nm than at 870 nm (Ruddick's similarity spectrum)."""

_Site = list[tuple[Scan, Scan | None]]


@dataclass(frozen=True, eq=False)
class Water:
    """One scan, in parts. Past its measured range the last value is held, whatever is later laid on it."""

    file: str
    body: np.ndarray
    """Light from within the water."""
    sky: np.ndarray
    glint: float


@dataclass(frozen=True, eq=False)
class Emulsion:
    reflectance: np.ndarray
    thickness_um: float
    """NaN for the foam, whose thickness is not stated."""


@cache
def _sites(file: str) -> list[_Site]:
    sites: dict[str, _Site] = {}
    for water, sky in waters_with_skies(DATA / "real_water" / f"{file}.csv"):
        sites.setdefault(water.site, []).append((water, sky))
    return list(sites.values())


def _draw_scan(file: str, rng: np.random.Generator) -> tuple[Scan, Scan | None]:
    """Each site is as likely as any other, however many scans it has."""
    site = _sites(file)[rng.integers(len(_sites(file)))]
    return site[rng.integers(len(site))]


def draw_sky(split: str, rng: np.random.Generator) -> np.ndarray:
    while True:
        _, sky = _draw_scan(str(rng.choice(SPLITS[split])), rng)
        if sky:
            return sky.values


def draw_water(split: str, file: str, rng: np.random.Generator) -> Water:
    """A water that was measured without a sky gets one from the same split."""
    scan, own_sky = _draw_scan(file, rng)
    sky = own_sky.values if own_sky else draw_sky(split, rng)
    body = np.maximum(np.pi * scan.values if scan.quantity == "rrs" else without_sky(scan.values, sky), 0)
    # The flat offset is glint, foam or the radiometer's error, in unknown shares. Only glint grows under a film.
    glint = rng.random() * _flat_offset(body)
    return Water(file, np.maximum(body - glint, 0), sky, glint)


def _flat_offset(body: np.ndarray) -> float:
    at_780, at_870 = np.interp((780, 870), WAVELENGTHS_NM, body)
    offset = (SIMILARITY_RATIO * at_870 - at_780) / (SIMILARITY_RATIO - 1)
    return float(np.clip(offset, 0, body[(WAVELENGTHS_NM > 400) & (WAVELENGTHS_NM < 900)].min()))


@cache
def _usgs() -> dict[str, np.ndarray]:
    return {name: np.maximum(spectrum, 0) for name, spectrum in usgs_spectra(DATA / "usgs")}


@cache
def debris_groups() -> list[list[np.ndarray]]:
    """Building materials and soils, seaweeds, and plastics."""
    files = (DATA / "real_water" / f"{name}.csv" for name in ("earthlib_materials", "seaweed_bigelow"))
    groups = [[np.maximum(scan.values, 0) for scan in read_scans(path)] for path in files]
    return [*groups, [spectrum for name, spectrum in _usgs().items() if name.startswith("Plastic")]]


@cache
def emulsions() -> list[Emulsion]:
    def thickness_um(name: str) -> float:
        stated = re.search(r"_([\d.]+)_?mm", name)
        return 1000 * float(stated[1]) if stated else np.nan

    return [Emulsion(spectrum, thickness_um(name)) for name, spectrum in _usgs().items() if usgs_kind(name) == "oil"]
