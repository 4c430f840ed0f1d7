"""Make the bundled model from measured waters, skies and materials, with oil laid on them by the optics."""

import math
from pathlib import Path

import numpy as np
import torch

from ...calibration.band_groups import EDGES_NM, groups_of
from ...calibration.stem import Stem
from ...core import SlickwatchError
from ...simulation import measured
from ...simulation.constants import WAVELENGTHS_NM
from ...simulation.optics import WATER_MIRROR
from ...simulation.spectra_pool import Measurements
from ..manifest import Provenance, Thresholds
from ..model_file import Model
from ..networks.contrast import WINDOW, ContrastNet
from .contrast_batches import Batch, SyntheticBatches
from .fit import Plan, Progress, fit, training_device
from .packaging import Trained, manifest_for, packaged
from .targets import Targets

CLASSES = ("water", "gasoil", "c10", "fuel_oil", "other")
THRESHOLDS = Thresholds(
    # Noise of 0.012 in every band of the 16 groups, which is ten times the simulated camera's.
    residual_floor=16 * 0.012**2,
    # The red edge of plants, the steepest that we know, varies within its group by a hundredth of the energy.
    residual_share=0.05,
    oil=0.7,
    doubt=0.25,
)
STEPS_AN_EPOCH = 100
# Small frames show many waters for their cost. Large ones teach the deepest layers, and are what flies.
_SIDES = (64, 96, 96, 128, 128, 128, 192, 256, 320, 416)
_LEARNING_RATE = 5e-3
_WEIGHT_DECAY = 0.01
_SPECTRA_AN_EPOCH = 400


def make_demo_model(data: Path, epochs: int, pixels: int, progress: Progress) -> Model:
    """`pixels` is the size of a batch."""
    if not (data / "real_water").is_dir():
        raise SlickwatchError(f"{data} lacks the public data sets; docs/development.md lists them")
    rng, edges_nm, targets = np.random.default_rng(0), np.array(EDGES_NM), Targets(CLASSES, CLASSES[1:4])
    torch.manual_seed(0)
    pool_size = min(_SPECTRA_AN_EPOCH * epochs + 4000, 40_000)
    scenes = SyntheticBatches(edges_nm, targets, Measurements.read(data), pool_size, rng, training_device())

    def draw(_: float) -> Batch:
        side = int(rng.choice(_SIDES))
        rows, columns = (side - rng.integers(WINDOW.multiple, size=2) * (rng.random() < 0.6)).tolist()
        return scenes(math.ceil(pixels / side**2), rows, columns)

    network = ContrastNet(targets.sides)
    plan = Plan(epochs, STEPS_AN_EPOCH, _LEARNING_RATE, _WEIGHT_DECAY, patience=epochs)
    history = fit(network, plan, draw, [], targets, rng, progress)
    stem = Stem.of_groups(groups_of("", WAVELENGTHS_NM, (), edges_nm), WAVELENGTHS_NM, edges_nm)
    trained_on = Provenance("measured waters with implanted oil", True, 0, "nothing held out", False, epochs, 0, None)
    waters = [measured.WATERS[site] + WATER_MIRROR * measured.SKIES[site] for site in measured.WATERS]
    spectra = np.array([*waters, *waters, *measured.EMULSIONS.values()])[:, stem.bands]
    trained = Trained(network, stem, WINDOW, THRESHOLDS, history, spectra, memory=np.zeros(0))
    return packaged(trained, manifest_for("slicknet", trained, targets, trained_on), rng)
