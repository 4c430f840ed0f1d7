"""Spectral Python's RX, ACE and spectral angles as oil detectors. Each gives a score that rises with oil."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import product

import cv2
import numpy as np
import spectral

from slickwatch.simulation import constants
from slickwatch.simulation.constants import WAVELENGTHS_NM
from slickwatch.simulation.optics import WATER_MIRROR, Oil

from .water_camera import SIDE, Camera
from .water_frames import OIL_MIRROR, crude, frames
from .water_sources import SPLITS, debris_groups, draw_sky, draw_water, emulsions

RANGE_NM = (400, 900)
"""Outside it the camera is noisy, and some waters were not measured."""
STEP = 2
"""After smoothing, every second pixel is enough."""
CLEAN_SHARE = 0.7
"""The trimmed covariance is of this share of the pixels, so that a slick does not hide itself in it."""
_SKY_SHARE = float(WATER_MIRROR.mean())
"""What water reflects of the sky."""
_RIDGE = 1e-10
"""Added to each variance, so that a covariance can always be inverted."""
_DARKEST = 0.005
"""Added to the water's reflectance wherever it divides, since clear water is black in the infrared."""


@dataclass(frozen=True, eq=False)
class Image:
    """Calibrated reflectance. It can be a cache's key, which an array cannot."""

    reflectance: np.ndarray


Scorer = Callable[[Image], np.ndarray]


@dataclass(frozen=True)
class Reduction:
    bands: int
    smoothing: int
    """The side of a box filter, in pixels."""

    def __str__(self) -> str:
        return f"{self.bands} bands, {self.smoothing} x {self.smoothing} mean"


@cache
def _binning(bands: int) -> np.ndarray:
    place = np.digitize(WAVELENGTHS_NM, np.linspace(*RANGE_NM, bands + 1))
    members = place[:, None] == np.arange(1, bands + 1)
    return (members / members.sum(axis=0)).astype(np.float32)


@lru_cache(8)
def _reduced(image: Image, reduction: Reduction) -> tuple[np.ndarray, np.ndarray]:
    """Binned and smoothed pixels, and their median, which stands for the frame's clean water."""
    smooth = cv2.blur(image.reflectance @ _binning(reduction.bands), (reduction.smoothing,) * 2)
    pixels = smooth[::STEP, ::STEP].astype(float)
    return pixels, np.median(pixels, axis=(0, 1))


def _covariance(pixels: np.ndarray) -> np.ndarray:
    return np.cov(pixels.reshape(-1, pixels.shape[-1]).T) + _RIDGE * np.eye(pixels.shape[-1])


@cache
def _clutter_images() -> list[Image]:
    camera = Camera()
    clutter = frames(camera, "training", 12, ("ripples", "shadows", "plumes"))
    return [Image(camera.reflectance(frame.cube)) for frame in clutter]


@cache
def _clutter_covariance(reduction: Reduction) -> np.ndarray:
    """Of the training frames' ripples, shadows and plumes, as shares of each frame's water."""
    reduced = (_reduced(image, reduction) for image in _clutter_images())
    return _covariance(np.array([(pixels - water) / (water + _DARKEST) for pixels, water in reduced]))


@lru_cache(32)
def _background(image: Image, reduction: Reduction, covariance: str) -> spectral.GaussianStats:
    pixels, water = _reduced(image, reduction)
    if covariance == "training":
        scale = np.outer(water + _DARKEST, water + _DARKEST)
        return spectral.GaussianStats(water, _clutter_covariance(reduction) * scale)
    if covariance == "trimmed":
        distance = np.linalg.norm(pixels - water, axis=-1)
        pixels = pixels[distance <= np.quantile(distance, CLEAN_SHARE)]
    return spectral.GaussianStats(water, _covariance(pixels))


@cache
def _oil_layers() -> np.ndarray:
    """The oils of the training frames: diesel, crudes at two thicknesses, and a third of the emulsions."""
    diesel = Oil(constants.DIESEL_INDEX, constants.DIESEL_ABSORPTION_PER_M).layer(np.array([10]))
    crudes = [crude(darkness).layer(np.array([8, 50])) for darkness in (0.1, 0.5, 0.9)]
    opaque = [[0 * OIL_MIRROR, emulsion.reflectance, OIL_MIRROR] for emulsion in emulsions()[::3]]
    return np.concatenate([diesel, *crudes, opaque])


@cache
def _skies() -> np.ndarray:
    """A clear, a hazy and an overcast sky of the training split."""
    rng = np.random.default_rng(0)
    skies = sorted((draw_sky("training", rng) for _ in range(100)), key=np.mean)
    return np.array([skies[20], skies[60], skies[90]])


def _oil_targets(water: np.ndarray) -> np.ndarray:
    """Each oil laid on this frame's own water, under each sky."""
    binning = _binning(len(water))
    through, own, mirror = (_oil_layers() @ binning).swapaxes(0, 1)
    skies = (_skies() @ binning)[:, None]
    return (np.maximum(water - _SKY_SHARE * skies, 0) * through + own + mirror * skies).reshape(-1, len(water))


@cache
def _other_spectra() -> np.ndarray:
    """Training waters, and debris other than the seaweed, which is held out."""
    rng, (materials, _, plastics) = np.random.default_rng(0), debris_groups()
    waters = [draw_water("training", file, rng) for file in SPLITS["training"] * 15]
    return np.array([*(water.body + _SKY_SHARE * water.sky for water in waters), *materials[::25], *plastics[::3]])


def _harmless(water: np.ndarray) -> np.ndarray:
    """This water in shadow and under glint, other waters, and debris."""
    binning = _binning(len(water))
    skies = _skies() @ binning
    shaded = (water - _SKY_SHARE * skies) * np.minimum(1.5 * skies, 0.7) + _SKY_SHARE * skies
    return np.vstack([shaded, water + 0.003, _other_spectra() @ binning])


@lru_cache(1)
def _rx(image: Image, reduction: Reduction, covariance: str) -> np.ndarray:
    return spectral.rx(_reduced(image, reduction)[0], _background(image, reduction, covariance))


@lru_cache(1)
def _ace(image: Image, reduction: Reduction, covariance: str) -> np.ndarray:
    """The best target's score. ACE is a squared cosine, so a pixel that points away from a target is given 0."""
    (pixels, water), background = _reduced(image, reduction), _background(image, reduction, covariance)
    targets = _oil_targets(water)
    towards = (pixels - water) @ background.inv_cov @ (targets - water).T > 0
    return (spectral.ace(pixels, list(targets), background) * towards).max(axis=-1)


@lru_cache(1)
def _angles(image: Image, reduction: Reduction, form: str) -> np.ndarray:
    """How much nearer the nearest oil is than the nearest harmless spectrum."""
    pixels, water = _reduced(image, reduction)
    oils, harmless = _oil_targets(water), _harmless(water)
    if form == "reflectance":
        harmless = np.vstack([harmless, water])
    else:
        pixels, oils, harmless = ((part - water) / (water + _DARKEST) for part in (pixels, oils, harmless))
    to_oil, to_harmless = (spectral.spectral_angles(pixels, library).min(axis=-1) for library in (oils, harmless))
    return np.nan_to_num(to_harmless - to_oil)


def _gated(
    detector: Callable[[Image, Reduction, str], np.ndarray], reduction: Reduction, form: str, least: float, image: Image
) -> np.ndarray:
    """A pixel that differs from the frame's water by less than the share `least` is never oil."""
    pixels, water = _reduced(image, reduction)
    contrast = np.abs((pixels - water) / (water + _DARKEST)).mean(axis=-1)
    score = np.where(contrast >= least, detector(image, reduction, form), -np.pi)
    return cv2.resize(score, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)


def setups() -> dict[str, dict[str, Scorer]]:
    """For each detector, the set-ups to choose from, by their descriptions."""
    covariances = ("frame", "trimmed", "training")
    detectors = {
        "RX": (_rx, covariances, "{} covariance"),
        "ACE": (_ace, covariances, "{} covariance"),
        "Spectral angles": (_angles, ("reflectance", "contrast"), "on {}"),
    }
    reductions = [Reduction(bands, smoothing) for bands in (8, 24) for smoothing in (3, 7, 13)]
    return {
        name: {
            f"{reduction}, {wording.format(form)}, contrast of {least:.0%} or more": partial(
                _gated, detector, reduction, form, least
            )
            for reduction, form, least in product(reductions, forms, (0, 0.02, 0.05, 0.15))
        }
        for name, (detector, forms, wording) in detectors.items()
    }
