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


def frame(oil=NOWHERE, layer=FILM, site="Korea Strait", light=1.0, seed=0, sky_factor=1.0, water=None):
    rng, shape = np.random.default_rng(seed), oil.shape
    ripples = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), 1.5)
    sky = (sky_factor * (1 + 0.15 * ripples / max(ripples.std(), 0.1)))[..., None] * measured.SKIES[site]
    body, (through, own, mirror) = measured.WATERS[site] if water is None else water, layer
    reflectance = np.where(oil[..., None], body * through + own + mirror * sky, body + WATER_MIRROR * sky)
    noise = 0.0013 * rng.standard_normal(reflectance.shape, np.float32)
    return Cube((reflectance * light + noise).astype(np.float32), NM, scale=1)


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
