"""The oil paper's Arc2, trained on patches of the training frames and slid across a frame."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import cv2
import numpy as np

from slickwatch.calibration.radiometry import Radiometry
from slickwatch.core import Cube
from slickwatch.models.runtimes.cpu import cpu_network
from slickwatch.models.training.dataset import Capture, Dataset
from slickwatch.models.training.train import Recipe, train

from .paper import PATCH
from .peer_spectral import Image, Scorer
from .water_camera import SIDE, Camera
from .water_frames import KINDS, OILED_KINDS, Frame, make_frame

CLASSES = ("water", "oil")
FRAMES = 120
"""Of each kind."""
EPOCHS = 15
"""Two minutes on one core."""
PATCHES_ACROSS = 7
"""The patches' centres are 14 pixels apart, so several fall on a slick of 46 pixels."""
_SCALE = 10_000
"""Patches are stored as 16-bit integers, to save memory."""
_NEVER_OIL = -1e3
"""Log-odds below any useful threshold."""

_Form = Callable[[np.ndarray], np.ndarray]


def _contrast(reflectance: np.ndarray) -> np.ndarray:
    """The log of the ratio to the frame's median, moved into the range of a reflectance."""
    lifted = np.maximum(reflectance, 0) + np.float32(0.01)
    return 0.5 + 0.1 * np.log(lifted / np.median(lifted[::4, ::4], axis=(0, 1)))


def _patches(frame: Frame, image: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, str]]:
    """From a slick, two that are mostly oil and one on its edge. From a clean frame, one with what is unusual."""
    half = PATCH // 2
    inner = np.s_[half:-half, half:-half]
    oil_share = cv2.blur(frame.is_oil.astype(np.float32), (PATCH, PATCH))[inner]
    if frame.kind in OILED_KINDS:
        on_edge = (oil_share > 0.02) & (oil_share < 0.3)
        choices = [(oil_share > 0.5, "oil"), (oil_share > 0.5, "oil"), (on_edge, "water")]
    else:
        brightness = image.mean(axis=-1)
        unusual = cv2.blur(np.abs(brightness - np.median(brightness)), (PATCH, PATCH))[inner]
        choices = [(unusual >= np.median(unusual), "water")]
    for corners, name in choices:
        if corners.any():
            top, left = rng.choice(np.argwhere(corners))
            yield image[top : top + PATCH, left : left + PATCH], name


def _dataset(camera: Camera, form: _Form) -> Dataset:
    """One class for each patch, as in the paper's tanks."""
    rng, captures, radiometry = np.random.default_rng(0), [], Radiometry(scale=_SCALE)
    for frame in (make_frame(camera, "training", kind, number) for number in range(FRAMES) for kind in KINDS):
        for patch, name in _patches(frame, form(camera.reflectance(frame.cube)), rng):
            cube = Cube(np.rint(patch * _SCALE).astype(np.int16), camera.wavelengths_nm)
            captures.append(Capture(cube, np.full((PATCH, PATCH), 1 + CLASSES.index(name), np.uint8), radiometry))
    return Dataset("measured water", CLASSES, captures)


@lru_cache(1)
def _slide(network: Callable[[np.ndarray], np.ndarray], form: _Form, image: Image) -> np.ndarray:
    """The log-odds of oil at each patch's centre, interpolated between centres and held beyond them."""
    features, starts = form(image.reflectance), np.linspace(0, SIDE - PATCH, PATCHES_ACROSS).round().astype(int)
    patches = (features[None, top : top + PATCH, left : left + PATCH].copy() for top in starts for left in starts)
    logits = np.array([network(patch).ravel() for patch in patches])
    log_odds = (logits[:, CLASSES.index("oil")] - logits[:, CLASSES.index("water")]).reshape(PATCHES_ACROSS, -1)
    weights = np.array([np.interp(np.arange(SIDE), starts + PATCH // 2, row) for row in np.eye(PATCHES_ACROSS)])
    return weights.T @ log_odds @ weights


def _near_peak(scorer: Scorer, share: float, image: Image) -> np.ndarray:
    """A patch blurs a slick's edge. So only scores that reach a share of the way from the median to the peak count."""
    score = scorer(image)
    median = np.median(score)
    return np.where(score >= median + share * (score.max() - median), score, _NEVER_OIL)


def _trained(camera: Camera, form: _Form) -> dict[str, Scorer]:
    """Without Slickwatch's own additions: synthetic spectra, and the gate that answers `unknown`."""
    model = train(_dataset(camera, form), Recipe("arc2", EPOCHS, test_share=0.1, vary=0, patience=EPOCHS))
    network, no_scene = cpu_network(model.graph, "Arc2"), np.zeros(0)
    scorer = partial(_slide, lambda patch: network(patch, no_scene), form)
    return {f"{share:.0%} of the peak or more": partial(_near_peak, scorer, share) for share in (0, 0.3, 0.45, 0.6)}


def setups(camera: Camera) -> dict[str, dict[str, Scorer]]:
    """On reflectance, as in the paper, and on contrast."""
    return {"Arc2": _trained(camera, np.asarray), "Arc2 given the frame's median": _trained(camera, _contrast)}
