"""Train `slicknet` for oil on water on a crew's captures.

With a VNIR camera the detector is the parent's or the bundled model's, and the captures teach only the namer. With
any other sensor the whole network learns from the captures.
"""

from pathlib import Path

import msgspec
import numpy as np
import torch

from ...calibration.stem import COMPONENTS, Stem
from ...simulation.spectra_pool import Measurements
from ..model_file import Model, load_model
from ..networks import restored
from ..networks.contrast import WINDOW, ContrastNet
from .contrast_batches import Batch, CaptureBatches, SyntheticBatches, contrast_with, remembered_batch
from .demo_model import STEPS_AN_EPOCH, THRESHOLDS
from .fit import Plan, Progress, fit
from .packaging import Trained
from .recipe import Recipe
from .splits import Split
from .stem_fit import fit_grouped_stem
from .targets import Targets

EPOCHS = 12
# The namer reads only 24 pixels across, so it learns most from many small crops.
_SIDE = 32
_CAPTURE_CROPS, _SYNTHETIC_SCENES, _REMEMBERED = 32, 20, 8
"""In a batch."""
_POOL_SIZE = 3000
_LEARNING_RATE = 1e-2
_WEIGHT_DECAY = 0.01
_VALIDATION_BATCHES = 8
_MEMORY_ROWS = 256
_SHAKEN = 0.1


def train_by_contrast(
    parts: Split,
    targets: Targets,
    recipe: Recipe,
    base: Model | None,
    checkpoint: Path | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Trained:
    parent = base if base and base.manifest.window.by_contrast else None
    stem, limits, spectra = fit_grouped_stem(parts.train, len(targets.classes), recipe, parent, rng)
    parent = parent or (None if stem.group_edges_nm is None else load_model("demo"))
    network = _inherited(parent, targets) if parent else ContrastNet(targets.sides)
    captures = CaptureBatches(parts.train, stem, targets, _SIDE, parts.cell, rng)
    synthetic = None
    if stem.group_edges_nm is not None and recipe.vary:
        synthetic = SyntheticBatches(stem.group_edges_nm, targets, Measurements(), _POOL_SIZE, rng, "cpu")
    memory = _memory_of(base, stem)
    # What the new captures say of a class has the last word.
    memory = memory[captures.pixels.counts[memory[:, -1].astype(int)] == 0]

    def draw(_: float) -> Batch:
        batches = [captures.varied(_CAPTURE_CROPS) if recipe.vary else captures.plain(_CAPTURE_CROPS, 0.5)]
        batches += [synthetic(_SYNTHETIC_SCENES, _SIDE, _SIDE)] if synthetic else []
        batches += [remembered_batch(memory, targets, _REMEMBERED, _SIDE)] if len(memory) else []
        contrast, scenes, wanted = (torch.cat(part) for part in zip(*batches))
        return contrast, scenes, wanted

    validation = []
    if parts.validation:
        held = CaptureBatches(parts.validation, stem, targets, _SIDE, parts.cell, rng, parts.train)
        validation = [held.plain(2 * _CAPTURE_CROPS) for _ in range(_VALIDATION_BATCHES)]
    epochs = recipe.epochs or EPOCHS
    plan = Plan(
        epochs,
        STEPS_AN_EPOCH,
        _LEARNING_RATE,
        _WEIGHT_DECAY,
        patience=recipe.patience or epochs,
        checkpoint=checkpoint,
        identity=recipe.identity(targets.classes, base and base.name, spectra),
    )
    history = fit(network, plan, draw, validation, targets, rng, progress)
    before = parent.manifest.thresholds if parent else THRESHOLDS
    thresholds = msgspec.structs.replace(
        before,
        residual_floor=max(before.residual_floor, limits.residual_floor),
        residual_share=max(before.residual_share, limits.residual_share),
    )
    memory = np.concatenate([captures.memory(_MEMORY_ROWS), memory])
    return Trained(network, stem, WINDOW, thresholds, history, spectra, memory, parent=parent)


def _inherited(parent: Model, targets: Targets) -> ContrastNet:
    """The parent's network with a frozen detector. A class that the parent lacks starts from nothing."""
    network, state, known = ContrastNet(targets.sides), restored(parent).state_dict(), parent.manifest.classes
    joined = {side for name, side in zip(targets.classes, targets.sides) if name not in known}
    last = f"namer.{len(network.namer) - 1}"
    for name in (f"{last}.weight", f"{last}.bias"):
        old = state[name]
        rows = [old[known.index(own)] if own in known else torch.zeros_like(old[0]) for own in targets.classes]
        # A parent that is certain within a side would leave a newcomer to it no gradient.
        rows = [row * (_SHAKEN if side in joined else 1) for row, side in zip(rows, targets.sides)]
        # After the classes come `unknown` and the corrections to the sides.
        state[name] = torch.stack([*rows, *old[len(known) :]])
    network.load_state_dict(state)
    network.detector.requires_grad_(False)
    return network


def _memory_of(base: Model | None, stem: Stem) -> np.ndarray:
    """As `CaptureBatches.memory`. A model from before format 3 remembers components, which it is asked to name."""
    if base is None or base.manifest.window.by_contrast:
        return (base.memory if base else np.zeros(0, np.float32)).reshape(-1, 2 * COMPONENTS + 1)
    old, classes = base.stem, base.manifest.classes
    pixels = torch.tensor(base.memory, dtype=torch.float32)[:, None, None]
    scene = torch.tensor(old.fill, dtype=torch.float32).expand_as(pixels)
    with torch.no_grad():
        labels = restored(base)(pixels.expand(-1, 8, 8, -1), scene)[:, : len(classes), 4, 4].argmax(1).numpy()
    spectra = base.memory @ old.basis.T / old.weights
    if old.wavelengths_nm is not None and stem.wavelengths_nm is not None:
        spectra = np.array([np.interp(stem.wavelengths_nm, old.wavelengths_nm, spectrum) for spectrum in spectra])
    else:
        spectra = np.array([np.interp(stem.bands, old.bands, spectrum) for spectrum in spectra])
    reflectance = torch.tensor(spectra * stem.weights @ stem.basis, dtype=torch.float32)
    on_water = Targets(classes, base.manifest.oil).is_water[labels]
    water = (reflectance[on_water] if on_water.any() else reflectance).median(0).values.relu().expand_as(reflectance)
    return np.column_stack([contrast_with(water, reflectance), water, labels]).astype(np.float32)
