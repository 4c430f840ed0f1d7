"""How water, oil and sky shape a spectrum. Every array's last axis is the camera's bands."""

from dataclasses import dataclass

import numpy as np

from . import constants
from .constants import BAND_WIDTH_NM, WATER_ABSORPTION_PER_M, WATER_INDEX
from .constants import WAVELENGTHS_NM as NM

WATER_MIRROR = ((WATER_INDEX - 1) / (WATER_INDEX + 1)) ** 2


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def water_reflectance(
    chlorophyll_mg_m3: np.ndarray | float, humus_per_m: float, sediment_g_m3: np.ndarray | float,
    humus_slope: float = 0.017, silt_absorption: float = 0.04, silt_exponent: float = 0.6,
) -> np.ndarray:  # fmt: skip
    """Light that comes back out of deep water: Gordon's quadratic, taken through the surface as Lee does."""
    absorption = (
        WATER_ABSORPTION_PER_M
        + chlorophyll_mg_m3 * constants.ALGAE_ABSORPTION_M2_PER_MG
        + humus_per_m * np.exp(-humus_slope * (NM - 440))
        + sediment_g_m3 * silt_absorption * np.exp(-0.011 * (NM - 440))
    )
    particles = 0.0086 * sediment_g_m3 + 0.0008 * chlorophyll_mg_m3
    backscatter = 0.00144 * (NM / 500) ** -4.32 + particles * (NM / 550) ** -silt_exponent
    share = backscatter / (absorption + backscatter)
    below = 0.089 * share + 0.125 * share**2
    return np.pi * 0.52 * below / (1 - 1.7 * below)


def turbid_layer(
    absorption_per_m: np.ndarray, scattering_per_m: np.ndarray | float, thickness_m: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """Kubelka and Munk's reflectance and transmittance."""
    a = 1 + 2 * absorption_per_m / scattering_per_m
    b = np.sqrt(a * a - 1) + 1e-9
    depth = np.minimum(b * scattering_per_m * thickness_m, 50)
    denominator = a * np.sinh(depth) + b * np.cosh(depth)
    return np.sinh(depth) / denominator, b / denominator


@dataclass(frozen=True, eq=False)
class Oil:
    index: np.ndarray
    absorption_per_m: np.ndarray
    water_share: float = 0.0
    """Above zero, an emulsion."""
    droplet_um: float = 5.0

    def layer(self, thickness_um: np.ndarray) -> np.ndarray:
        """(thicknesses, 3, bands): the share of the water's light let through, own reflectance, mirror reflectance."""
        thickness_m = thickness_um[:, None] * 1e-6
        top, bottom = (
            (self.index - 1) / (self.index + 1),
            (WATER_INDEX - self.index) / (WATER_INDEX + self.index),
        )
        if self.water_share:
            absorption = (1 - self.water_share) * self.absorption_per_m + self.water_share * WATER_ABSORPTION_PER_M
            scattering = 0.2 * self.water_share**2 / (self.droplet_um * 1e-6) * (NM / 550) ** -0.5
            own, through = turbid_layer(absorption, scattering, thickness_m)
            # Part of the scattered light is turned back at the surface (Saunderson).
            own = 0.96 * 0.6 * own / (1 - 0.4 * own)
            return np.stack(np.broadcast_arrays(through**2, own, top**2), axis=1)
        passing = np.exp(-self.absorption_per_m * thickness_m)
        phase = 4 * np.pi * self.index * thickness_m / (NM * 1e-9)
        # Fringes wash out over a band's width and over the thicknesses within a pixel.
        coherence = np.exp(-0.5 * phase**2 * ((BAND_WIDTH_NM / 2.355 / NM) ** 2 + 0.02**2))
        echo = bottom * passing
        beat = 2 * top * echo * coherence * np.cos(phase)
        mirror = (top**2 + echo**2 + beat) / (1 + (top * echo) ** 2 + beat)
        through = passing**2.2 * ((1 - mirror) / (1 - WATER_MIRROR)) ** 2
        return np.stack([through, np.zeros_like(mirror), mirror], axis=1)


@dataclass(frozen=True, eq=False)
class Light:
    """As shares of what lit the white panel."""

    sun: np.ndarray
    diffuse: np.ndarray
    zenith: np.ndarray
    """The sky overhead as a perfect mirror would show it."""


def daylight(sun_elevation_deg: float, haze: float, haze_exponent: float, overcast: float) -> Light:
    """Single scattering by air and haze, blended with a standard overcast sky."""
    height = np.sin(np.radians(sun_elevation_deg))
    past_air = np.exp(-0.0088 * (NM / 1000) ** -4.05 / height)
    past_haze = np.exp(-haze * (NM / 550) ** -haze_exponent / height)
    from_air, from_haze = 0.5 * (1 - past_air), 0.8 * past_air * (1 - past_haze)
    whole = past_air * past_haze + from_air + from_haze
    sun = (1 - overcast) * past_air * past_haze / whole
    # Haze scatters forwards, so the zenith brightens as the sun nears it.
    clear_zenith = (0.65 * from_air + (0.3 + 1.2 * height**3) * from_haze) / whole
    return Light(sun, 1 - sun, (1 - overcast) * clear_zenith + overcast * 9 / 7)
