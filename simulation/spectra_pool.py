"""A pool of waters, skies, oils and other materials, from which training composes scenes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from . import materials, measured, oils
from .constants import WATER_ABSORPTION_PER_M
from .constants import WAVELENGTHS_NM as NM
from .optics import WATER_MIRROR, log_uniform
from .public_data import TRAINING_FILES, read_scans, usgs_kind, usgs_spectra, waters_with_skies
from .synthetic_spectra import DIESEL, HEAVY, LIGHT, any_light, any_water, milky_water

_Choice = TypeVar("_Choice")
THICKNESS_STEPS = 24
THICK_UM = 50.0
"""Where Bonn code 4 begins."""
# The kind, how to draw its optics, the range of thickness at the middle of a slick in um, and its share of the pool.
_OILS = (
    (DIESEL, oils.gasoil, 0.3, 400, 0.28),
    (LIGHT, oils.c10, 0.3, 200, 0.14),
    (HEAVY, oils.fuel_oil, 0.5, 1000, 0.29),
    (HEAVY, oils.emulsion, 20, 8000, 0.06),
    (HEAVY, oils.measured_emulsion, 25, 8000, 0.09),
)
"""The rest of the pool is single measured emulsions."""
_MODELLED_MATERIALS = (
    materials.paint,
    materials.stone,
    materials.wood,
    materials.algae,
    materials.foam,
    materials.anything,
    materials.soil,
)


@dataclass(frozen=True, eq=False)
class Measurements:
    """Measured spectra to draw on. By default they are the short tables that come with Slickwatch."""

    waters: Sequence[Sequence[tuple[np.ndarray, np.ndarray]]] = field(
        default_factory=lambda: [[(measured.WATERS[site], measured.SKIES[site])] for site in measured.WATERS]
    )
    """For each site: pairs of the light from within the water, and the sky."""
    emulsions: Sequence[tuple[np.ndarray, float]] = field(
        default_factory=lambda: [(spectrum, um) for (_, um), spectrum in measured.EMULSIONS.items()]
    )
    """Each with its thickness in um."""
    materials: Sequence[Sequence[np.ndarray]] = ()
    """In libraries, which are drawn from equally often."""

    @staticmethod
    def read(folder: Path) -> "Measurements":
        """All of the public data that the bundled model may be trained on."""
        sites: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
        for name in TRAINING_FILES:
            for water, sky in waters_with_skies(folder / "real_water" / f"{name}.csv"):
                if sky:
                    body = measured.without_sky(water.values, sky.values)
                    sites.setdefault(water.site, []).append((body, sky.values))
        usgs = [(name, spectrum) for name, spectrum in usgs_spectra(folder / "usgs") if usgs_kind(name) == "other"]
        built = [scan.values for scan in read_scans(folder / "real_water" / "earthlib_materials.csv")]
        marsh = [spectrum for name, spectrum in usgs if name.startswith("Marsh")]
        return Measurements(list(sites.values()), materials=[built, built, marsh, [spectrum for _, spectrum in usgs]])


@dataclass(frozen=True, eq=False)
class SpectraPool:
    """Each array's last axis is a model's bands."""

    waters: np.ndarray
    """(count, 4, bands): the water's own light, that of a plume in it, the sky, and the sun's share of the light."""
    oils: np.ndarray
    """(count, THICKNESS_STEPS, 3, bands), from a slick's rim to its middle, as `Oil.layer` gives them."""
    thickness_um: np.ndarray
    """(count, THICKNESS_STEPS)"""
    oil_kinds: np.ndarray
    materials: np.ndarray
    """(count, bands)"""


def _one_of(choices: Sequence[_Choice], rng: np.random.Generator) -> _Choice:
    return choices[int(rng.integers(len(choices)))]


def _distortion(rng: np.random.Generator, most: float) -> np.ndarray:
    """A smooth factor near 1, since no water or material is exactly like one in a library."""
    knots = rng.integers(2, 10)
    return np.exp(np.interp(NM, np.linspace(NM[0], NM[-1], knots), rng.normal(0, rng.uniform(0, most), knots)))


def _any_body(measurements: Measurements, rng: np.random.Generator) -> np.ndarray:
    if (chance := rng.random()) < 0.35:
        body = _one_of(_one_of(measurements.waters, rng), rng)[0] * log_uniform(rng, 0.4, 2.5)
    else:
        body = milky_water(rng) if chance < 0.39 else any_water(rng)
    if rng.random() < 0.12:
        # Peat stains some lakes and rivers nearly black, like a dark oil.
        return body * np.exp(-log_uniform(rng, 0.5, 6) * np.exp(-(NM - 440) / 130)) * log_uniform(rng, 0.1, 1)
    if rng.random() < 0.15:
        # A bloom near the surface, or the light of nearby land scattered into the view.
        body = body + log_uniform(rng, 0.003, 0.08) * materials.algae(rng)
    # Bubbles, unresolved glint and what a correction for the atmosphere has left.
    veil = (rng.random() < 0.4) * log_uniform(rng, 5e-4, 0.03) * (NM / 550) ** -rng.uniform(-0.3, 1.5)
    return body * _distortion(rng, 0.2) + veil


def _water(measurements: Measurements, rng: np.random.Generator) -> np.ndarray:
    light, (body, sky) = any_light(rng), _one_of(_one_of(measurements.waters, rng), rng)
    if rng.random() < 0.75:
        body = _any_body(measurements, rng)
        sky = light.zenith if rng.random() < 0.35 else sky * log_uniform(rng, 0.6, 1.6) * _distortion(rng, 0.06)
    if (chance := rng.random()) < 0.35:
        plume = _any_body(measurements, rng)
    elif chance < 0.6:
        # A shoal: the bottom, seen down and up through shallow water.
        bottom = _one_of((materials.stone, materials.soil, materials.algae), rng)(rng) * log_uniform(rng, 0.04, 0.6)
        plume = body + bottom * np.exp(-2 * WATER_ABSORPTION_PER_M * log_uniform(rng, 0.02, 2))
    elif chance < 0.85:
        plume = body + log_uniform(rng, 0.1, 1) * any_water(rng)
    else:
        plume = body * log_uniform(rng, 0.5, 2.5) * _distortion(rng, 0.25)
    # A shadow is given its chance under every sky.
    return np.array([body, plume, sky, np.maximum(light.sun, rng.uniform(0, 0.6))])


def _oil(measurements: Measurements, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, int]:
    shares = np.cumsum([share for *_, share in _OILS])
    if (family := int(np.searchsorted(shares, rng.random()))) == len(_OILS):
        spectrum, thickness_um = _one_of(measurements.emulsions, rng)
        layer = [np.zeros_like(spectrum), spectrum * _distortion(rng, 0.04), WATER_MIRROR * rng.uniform(0, 2)]
        return np.array([layer] * THICKNESS_STEPS), np.full(THICKNESS_STEPS, thickness_um), HEAVY
    kind, draw, thin, thick, _ = _OILS[family]
    middle = log_uniform(rng, thin, thick)
    rim = max(0.04, middle / (1 if rng.random() < 0.3 else log_uniform(rng, 1, 60)))
    thickness_um = np.geomspace(rim, middle, THICKNESS_STEPS)
    through, own, specular = draw(rng).layer(thickness_um).transpose(1, 0, 2)
    # A camera that looks to the side sees more of the sky in both water and oil.
    specular = WATER_MIRROR + (specular - WATER_MIRROR) * rng.uniform(0.8, 1.25)
    through = np.minimum(through * rng.uniform(0.99, 1.04), 1)
    return np.stack([through, own * log_uniform(rng, 0.8, 1.25), specular], axis=1), thickness_um, kind


def _material(measurements: Measurements, rng: np.random.Generator) -> np.ndarray:
    def draw() -> np.ndarray:
        if measurements.materials and rng.random() < 0.65:
            return np.maximum(_one_of(_one_of(measurements.materials, rng), rng), 0)
        return _one_of(_MODELLED_MATERIALS, rng)(rng)

    share = rng.random() if rng.random() < 0.25 else 1
    return (share * draw() + (1 - share) * draw()) * log_uniform(rng, 0.6, 1.2) * _distortion(rng, 0.06)


def draw_pool(
    count: int, measurements: Measurements, cameras: Sequence[np.ndarray], rng: np.random.Generator
) -> SpectraPool:
    """Each of `cameras` is a matrix from the simulator's bands to the model's. Each spectrum goes through one."""

    def drawn(draw: Callable[[Measurements, np.random.Generator], np.ndarray]) -> np.ndarray:
        return np.array([draw(measurements, rng) @ _one_of(cameras, rng) for _ in range(count)], np.float32)

    slicks = (_oil(measurements, rng) for _ in range(count // 2))
    layers, thickness_um, kinds = zip(*((layer @ _one_of(cameras, rng), *rest) for layer, *rest in slicks))
    oil_layers = np.array(layers, np.float32)
    return SpectraPool(drawn(_water), oil_layers, np.array(thickness_um), np.array(kinds), drawn(_material))
