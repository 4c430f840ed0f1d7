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
from ..networks import restored
from ..networks.contrast import CELL, WINDOW, ContrastNet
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
    oil=0.65,
    doubt=0.25,
)
STEPS_AN_EPOCH = 100
# Small frames show many waters for their cost. Large ones teach the deepest layers, and are what flies.
_SIDES = (64, 96, 96, 128, 128, 128, 192, 256, 256, 320, 416)
# The network does most of its work on cells, and a scene made cell by cell costs a tenth as much. Scenes of whole
# pixels teach it the rest. This is their share of the steps, at the start and at the end.
_FINE_SHARES = (0.1, 0.6)
_LEARNING_RATE = 5e-3
_WEIGHT_DECAY = 0.01
_SPECTRA_AN_EPOCH = 400


def make_demo_model(data: Path, epochs: int, values: int, progress: Progress, start: Model | None = None) -> Model:
    """`values` is the size of a batch, in pixels or in cells. With `start`, that model is trained further."""
    if not (data / "real_water").is_dir():
        raise SlickwatchError(f"{data} lacks the public data sets; docs/development.md lists them")
    seed, before = (start.manifest.trained_on.seed + 1, start.manifest.history) if start else (0, ())
    rng, edges_nm, targets = np.random.default_rng(seed), np.array(EDGES_NM), Targets(CLASSES, CLASSES[1:4])
    torch.manual_seed(seed)
    pool_size = min(_SPECTRA_AN_EPOCH * epochs + 4000, 40_000)
    scenes = SyntheticBatches(edges_nm, targets, Measurements.read(data), pool_size, rng, training_device())

    network = ContrastNet(targets.sides)
    if start:
        network.load_state_dict(restored(start).state_dict())

    def draw(done: float) -> Batch:
        fine = rng.random() < np.interp(done, (0.8, 1), _FINE_SHARES)
        side, step = int(rng.choice(_SIDES[:-2] if fine else _SIDES)), 1 if fine else CELL
        rows, columns = (side - rng.integers(WINDOW.multiple, size=2) * (rng.random() < 0.6)).tolist()
        network.cell = CELL // step
        return scenes(math.ceil(values * (CELL if fine else step**2) / side**2), rows, columns, step)

    plan = Plan(epochs, STEPS_AN_EPOCH, _LEARNING_RATE / (2 if start else 1), _WEIGHT_DECAY, patience=epochs)
    history = [*before, *fit(network, plan, draw, [], targets, rng, progress)]
    network.cell = CELL
    stem = Stem.of_groups(groups_of("", WAVELENGTHS_NM, (), edges_nm), WAVELENGTHS_NM, edges_nm)
    trained_on = Provenance(
        "measured waters with implanted oil", True, 0, "nothing held out", False, len(history), seed, None
    )
    waters = [measured.WATERS[site] + WATER_MIRROR * measured.SKIES[site] for site in measured.WATERS]
    spectra = np.array([*waters, *waters, *measured.EMULSIONS.values()])[:, stem.bands]
    trained = Trained(network, stem, WINDOW, THRESHOLDS, history, spectra, memory=np.zeros(0))
    return packaged(trained, manifest_for("slicknet", trained, targets, trained_on), rng)
