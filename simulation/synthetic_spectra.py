"""Waters, oils and other things from a wider world than any crew's captures."""

from dataclasses import dataclass, replace

import numpy as np

from . import materials, oils, optics
from .constants import WATER_ABSORPTION_PER_M
from .constants import WAVELENGTHS_NM as NM
from .optics import WATER_MIRROR, log_uniform

WATER, DIESEL, LIGHT, HEAVY, OTHER = range(5)
"""Kinds. The light oils are clear, and the heavy ones dark or emulsified."""
_FILMS = {DIESEL: (oils.gasoil, 200), LIGHT: (oils.c10, 50), HEAVY: (oils.fuel_oil, 30)}
_OTHERS = (
    materials.paint, materials.paint, materials.stone, materials.wood, materials.algae, materials.foam,
    materials.algae, materials.anything, materials.anything, materials.anything, materials.soil, materials.soil,
)  # fmt: skip
MAX_VEIL = 0.024
"""Glint and bubbles too small to resolve, and stray light."""


@dataclass(frozen=True, eq=False)
class Specimens:
    kinds: np.ndarray
    bodies: np.ndarray
    """(count, bands): the light from within."""
    mirrored: np.ndarray
    """The sky on the surface, which waves make uneven."""
    glinting: np.ndarray
    """The sun on the surface."""

    def at(self, wavelengths_nm: np.ndarray | None) -> "Specimens | None":
        """In other bands, if the optics cover them."""
        if wavelengths_nm is None or wavelengths_nm.min() < 330 or wavelengths_nm.max() > 1050:
            return None
        matrix = to_bands(wavelengths_nm)
        return replace(
            self, bodies=self.bodies @ matrix, mirrored=self.mirrored @ matrix, glinting=self.glinting @ matrix
        )


def to_bands(wavelengths_nm: np.ndarray) -> np.ndarray:
    return np.array([np.interp(wavelengths_nm, NM, row) for row in np.eye(len(NM))])


def any_water(rng: np.random.Generator) -> np.ndarray:
    """From open sea to white clay in suspension."""
    return optics.water_reflectance(
        np.float64(log_uniform(rng, 0.03, 80)), log_uniform(rng, 0.005, 3), log_uniform(rng, 0.05, 700),
        rng.uniform(0.012, 0.021), log_uniform(rng, 0.002, 0.08), rng.uniform(0, 1.4),
    )  # fmt: skip


def milky_water(rng: np.random.Generator) -> np.ndarray:
    """A shallow lens of fine clay or run-off, too thin for water to absorb all of the near infrared."""
    absorption = WATER_ABSORPTION_PER_M + log_uniform(rng, 0.3, 30) * np.exp(-(NM - 350) / rng.uniform(20, 70))
    scattering = log_uniform(rng, 1, 30) * (NM / 550) ** -rng.uniform(0, 1.6)
    return 0.55 * optics.turbid_layer(absorption, scattering, log_uniform(rng, 0.03, 0.4))[0]


def _uneven(rng: np.random.Generator) -> np.ndarray:
    """No real water follows a model exactly."""
    return np.exp(np.interp(NM, np.linspace(NM[0], NM[-1], 12), rng.normal(0, rng.uniform(0, 0.15), 12)))


def any_light(rng: np.random.Generator) -> optics.Light:
    overcast = float(np.clip(rng.uniform(-0.9, 1.3), 0, 1))
    return optics.daylight(rng.uniform(15, 65), log_uniform(rng, 0.04, 0.4), rng.uniform(0.6, 1.6), overcast)


def _thick_oil(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    oil, thickness_um = oils.fuel_oil(rng), log_uniform(rng, 3, 3000)
    if rng.random() < 0.8:
        share = rng.uniform(0.04, 0.15) if rng.random() < 0.3 else rng.uniform(0.15, 0.95)
        oil, thickness_um = replace(oils.emulsion(rng), water_share=share), log_uniform(rng, 15, 8000)
    through, own, mirror = oil.layer(np.array([thickness_um]))[0]
    # An emulsion's skin may be water.
    return through, own, mirror * (rng.uniform(0.4, 1) if oil.water_share else 1)


def _specimen(kind: int, water: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Its light from within, and how well it mirrors."""
    if kind == WATER:
        if rng.random() < 0.75:
            return water, WATER_MIRROR
        body = (milky_water(rng) if rng.random() < 0.2 else water) * _uneven(rng)
        veil = rng.choice([0, rng.uniform(0, MAX_VEIL), *rng.uniform(0.017, MAX_VEIL, 2)])
        return body + veil * (WATER_MIRROR / WATER_MIRROR.mean()) ** rng.uniform(0, 1.5), WATER_MIRROR
    if kind == OTHER:
        draw = _OTHERS[rng.integers(len(_OTHERS))]
        # Reeds and weed stand in water.
        share = rng.uniform(0.25, 1) if draw is materials.algae else 1
        return share * draw(rng) + (1 - share) * water, WATER_MIRROR * rng.uniform(0, 1.5)
    draw, most_um = _FILMS[kind]
    if kind != HEAVY or rng.random() < 0.6:
        through, own, mirror = draw(rng).layer(np.array([log_uniform(rng, 0.06, most_um)]))[0]
    else:
        through, own, mirror = _thick_oil(rng)
    return water * through + own, mirror


def draw_specimens(count: int, rng: np.random.Generator) -> Specimens:
    """They are drawn in groups that share one water and one sky."""
    group = [WATER, HEAVY, OTHER, WATER, WATER, DIESEL, DIESEL, LIGHT, LIGHT, HEAVY, HEAVY, OTHER]
    kinds, rows = np.resize(group, count), []
    for start in range(0, count, len(group)):
        water, light = any_water(rng), any_light(rng)
        for kind in kinds[start : start + len(group)]:
            body, mirror = _specimen(kind, water, rng)
            rows.append((body, mirror * light.zenith, mirror * light.sun))
    bodies, mirrored, glinting = np.array(rows, np.float32).transpose(1, 0, 2)
    return Specimens(kinds, bodies, mirrored, glinting)
