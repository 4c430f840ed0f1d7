"""Reflectance of what is neither water nor oil. Each call draws another specimen."""

import numpy as np

from .constants import ALGAE_ABSORPTION_M2_PER_MG, WATER_ABSORPTION_PER_M
from .constants import WAVELENGTHS_NM as NM
from .optics import log_uniform, turbid_layer


def _edge(centre_nm: float, width_nm: float) -> np.ndarray:
    return 1 / (1 + np.exp((centre_nm - NM) / width_nm))


def foam(rng: np.random.Generator) -> np.ndarray:
    """Many thin walls of water, often stained by what they gather."""
    stain = rng.uniform(0, 0.6) * np.exp(-(NM - 400) / 130)
    return rng.uniform(0.2, 0.65) * np.exp(-np.sqrt(WATER_ABSORPTION_PER_M * log_uniform(rng, 3e-4, 6e-3)) - stain)


def algae(rng: np.random.Generator) -> np.ndarray:
    """A wet mat that scatters, with chlorophyll and, in brown weed, more."""
    chlorophyll = ALGAE_ABSORPTION_M2_PER_MG * (1 - _edge(rng.uniform(700, 715), 9))
    brown = log_uniform(rng, 0.05, 4) * np.exp(-(NM - 450) / rng.uniform(50, 120))
    water = WATER_ABSORPTION_PER_M * log_uniform(rng, 5e-4, 2e-2)
    return turbid_layer(log_uniform(rng, 40, 500) * chlorophyll + brown + water, 1.0, log_uniform(rng, 0.25, 1.6))[0]


def paint(rng: np.random.Generator) -> np.ndarray:
    """Paint and plastic: a white, grey or black base with up to two pigments."""
    spectrum = log_uniform(rng, 0.04, 0.85) * (NM / 600) ** rng.uniform(-0.25, 0.25)
    spectrum *= 1 - rng.uniform(0, 0.9) * (1 - _edge(rng.uniform(385, 415), 9))
    for _ in range(rng.integers(3)):
        if rng.random() < 0.5:
            absorbed = 1 - _edge(rng.uniform(470, 640), rng.uniform(8, 30))
        else:
            start = rng.uniform(480, 640)
            absorbed = _edge(start, 15) * (1 - _edge(start + rng.uniform(80, 330), rng.uniform(15, 50)))
        spectrum *= 1 - rng.uniform(0.5, 0.95) * absorbed
    return np.clip(spectrum + rng.uniform(0.015, 0.04), 0, 0.92)


def stone(rng: np.random.Generator) -> np.ndarray:
    """Concrete, asphalt, sand and rust, dry or wet: grey, reddened by iron."""
    iron = rng.uniform(0.1, 0.75) * (1 - _edge(rng.uniform(440, 580), rng.uniform(30, 90)))
    return log_uniform(rng, 0.06, 0.5) * (NM / 700) ** rng.uniform(0, 0.5) * (1 - iron)


def wood(rng: np.random.Generator) -> np.ndarray:
    """Driftwood and dead reeds."""
    lignin = np.exp(-(NM - 450) / rng.uniform(120, 260)) * log_uniform(rng, 0.6, 3)
    return 0.02 + rng.uniform(0.5, 1) * turbid_layer(lignin, 1.0, 20)[0]


def anything(rng: np.random.Generator) -> np.ndarray:
    """A smooth spectrum of no particular material, from black to white."""
    knots = np.linspace(NM[0], NM[-1], rng.integers(2, 12))
    wander = np.interp(NM, knots, np.cumsum(rng.normal(0, log_uniform(rng, 0.03, 0.5), len(knots))))
    return np.clip(log_uniform(rng, 0.045, 0.9) * np.exp(wander - wander.mean()), 0.03, 0.95)


def soil(rng: np.random.Generator) -> np.ndarray:
    """Sand, mud and dead plants: a steady rise like an emulsion's, but from a brighter ultraviolet."""
    start, along = log_uniform(rng, 0.035, 0.16), (NM - NM[0]) / (NM[-1] - NM[0])
    rise = 1 - (1 - along ** rng.uniform(0.9, 1.4)) ** rng.uniform(0.9, 2.6)
    return np.minimum(start * (1 + rng.uniform(1, 6) * rise), 0.8)
