"""Small frames of measured water in reflectance, with a slick wherever a mask says."""

import cv2
import numpy as np

from slickwatch.core import Cube
from slickwatch.core.pose import Pose, image_to_water, metres_a_degree
from slickwatch.simulation import constants, measured
from slickwatch.simulation.constants import WAVELENGTHS_NM as NM
from slickwatch.simulation.optics import WATER_MIRROR, Oil

SIDE = 128
STEP = 6
"""Pixels that the water moves down the image in a frame, so that frames overlap by 95%."""
FILM = Oil(constants.DIESEL_INDEX, constants.DIESEL_ABSORPTION_PER_M).layer(np.array([20.0]))[0]
EMULSION = np.array([0 * NM, measured.EMULSIONS[60, 1850], 1.7 * WATER_MIRROR])
DISC = np.hypot(*(np.indices((SIDE, SIDE)) - 60)) < 23
NOWHERE, EVERYWHERE = np.zeros((SIDE, SIDE), bool), np.ones((SIDE, SIDE), bool)
_NOISE = 0.0013 * np.random.default_rng(0).standard_normal((SIDE, SIDE, len(NM)), np.float32)


def frame(oil=NOWHERE, layer=FILM, site="Korea Strait", light=1.0, seed=0, sky_factor=1.0, plume=0.0):
    rng, shape = np.random.default_rng(seed), oil.shape
    ripples = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), 1.5)
    waves = sky_factor * (1 + 0.15 * ripples / ripples.std())
    body, (through, own, mirror) = measured.WATERS[site], layer
    sky, plume = measured.SKIES[site], np.broadcast_to(plume, shape)
    weights = np.stack([~oil, ~oil * plume, ~oil * waves, oil, oil * waves], axis=2, dtype=np.float32)
    spectra = light * np.array([body, body, WATER_MIRROR * sky, body * through + own, mirror * sky])
    noise = np.roll(_NOISE, rng.integers(_NOISE.size))
    return Cube(weights @ spectra.astype(np.float32) + noise, NM, scale=1)


def in_bands(cube, wavelengths_nm):
    nearest = np.abs(NM - np.asarray(wavelengths_nm)[:, None]).argmin(axis=1)
    return Cube(cube.data[:, :, nearest], wavelengths_nm, scale=1)


def slick_between(number, first, last):
    """The mask of a slick that enters at the top in frame `first`, and whose far edge enters in frame `last`."""
    travelled = number * STEP - np.arange(SIDE)[:, None] + 4 * np.sin(np.arange(SIDE) / 9)
    return (first * STEP < travelled) & (travelled <= last * STEP)


def pose(number):
    pixel_m = image_to_water(Pose(0, 0, 20, 0), (SIDE, SIDE), 35)[0, 0]
    return Pose(number * STEP * pixel_m / metres_a_degree(0)[1], 0, 20, 0)
