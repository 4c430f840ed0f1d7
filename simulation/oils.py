"""Families of oils. Each call draws another member, from measured ones and from a wider range around them."""

from dataclasses import dataclass

import numpy as np

from . import constants, measured
from .constants import WAVELENGTHS_NM as NM
from .optics import Oil, log_uniform

_MEASURED_MIXTURES = (23, 60, 92)
"""The percentages of oil at which USGS measured several thicknesses."""


@dataclass(frozen=True, eq=False)
class MeasuredEmulsion:
    """One of USGS's mixtures, interpolated between the thicknesses at which it was measured."""

    oil_percent: int

    def layer(self, thickness_um: np.ndarray) -> np.ndarray:
        """As `Oil.layer`. Below the thinnest measurement, the emulsion covers only a share of the water."""
        known = {um: spectrum for (percent, um), spectrum in measured.EMULSIONS.items() if percent == self.oil_percent}
        steps = np.log(list(known))
        weights = np.array([np.interp(np.log(thickness_um), steps, row) for row in np.eye(len(known))]).T
        cover = np.minimum(thickness_um / min(known), 1)[:, None]
        specular = ((constants.DIESEL_INDEX - 1) / (constants.DIESEL_INDEX + 1)) ** 2
        own = cover * (weights @ np.array(list(known.values())))
        return np.stack(np.broadcast_arrays(1 - cover, own, specular), axis=1)


def gasoil(rng: np.random.Generator) -> Oil:
    """Diesel of any tint, or one of the port's four measured oils, two of which are dyed red."""
    absorption = log_uniform(rng, 0.5, 6) * constants.DIESEL_ABSORPTION_PER_M
    if rng.random() < 0.5:
        port_oils = list(measured.PORT_OIL_ABSORPTION_PER_M.values())
        absorption = log_uniform(rng, 0.7, 2) * port_oils[rng.integers(len(port_oils))]
    return Oil(constants.DIESEL_INDEX + rng.uniform(-0.005, 0.02), absorption)


def c10(rng: np.random.Generator) -> Oil:
    """Assumed: a clear light cut, between decane's index and an aromatic solvent's."""
    index = rng.uniform(1.41, 1.46) + rng.uniform(0.003, 0.006) / (NM / 1000) ** 2
    return Oil(index, log_uniform(rng, 0.02, 0.2) * constants.DIESEL_ABSORPTION_PER_M)


def fuel_oil(rng: np.random.Generator) -> Oil:
    """Assumed: between a light crude and a dark one, or any absorption that falls towards the infrared."""
    darkness = rng.uniform(0, 1.1)
    light, dark = constants.LIGHT_CRUDE_ABSORPTION_PER_M, constants.DARK_CRUDE_ABSORPTION_PER_M
    absorption = light ** (1 - darkness) * dark**darkness
    if rng.random() < 0.5:
        falling = np.exp(-(NM - 450) / log_uniform(rng, 45, 300)) + log_uniform(rng, 1e-4, 0.1)
        absorption = log_uniform(rng, 5e3, 1e6) * falling
    return Oil(constants.DIESEL_INDEX + rng.uniform(0.01, 0.08), absorption)


def emulsion(rng: np.random.Generator) -> Oil:
    """Asphaltenes' absorption falls off exponentially, so a weathered oil is nearly clear in the near infrared."""
    absorption = log_uniform(rng, 8e4, 6e5) * np.exp(-(NM - 450) / rng.uniform(80, 140))
    index = constants.DIESEL_INDEX + rng.uniform(0.02, 0.06)
    return Oil(index, absorption, rng.uniform(0.1, 0.85), log_uniform(rng, 1, 10))


def measured_emulsion(rng: np.random.Generator) -> MeasuredEmulsion:
    return MeasuredEmulsion(int(rng.choice(_MEASURED_MIXTURES)))
