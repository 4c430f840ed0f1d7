"""Train a network on a dataset, package it as a model, and score it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import torch

from ...core import SlickwatchError
from ...core.class_names import oil_among
from ..classifier import Classifier
from ..features import Wishes
from ..manifest import Provenance
from ..model_file import Model
from ..networks import architecture_named
from ..tiles import tiles
from .contrast_training import train_by_contrast
from .dataset import Dataset, with_classes
from .fit import Progress
from .packaging import manifest_for, packaged
from .recipe import Recipe as Recipe
from .scores import score
from .spectral_training import train_on_spectra
from .targets import Targets
from .water_tanks import water_tanks


def train(
    dataset: Dataset,
    recipe: Recipe,
    progress: Progress = iter,
    base: Model | None = None,
    checkpoint: Path | None = None,
) -> Model:
    name = (recipe.architecture or (base.manifest.architecture if base else "slicknet")).lower()
    architecture = architecture_named(name)
    if base and (base.manifest.architecture != name or recipe.wishes != Wishes() or recipe.range_nm):
        raise SlickwatchError(f"a model that starts from {base.name} keeps its network, bands and features")
    if not architecture.window.unpadded and (recipe.wishes.derives or recipe.wishes.derived_only):
        raise SlickwatchError(f"{name} reads bands alone; components and ratios are for the mineral networks")
    dataset = with_classes(dataset, base.manifest.classes) if base else dataset
    targets, rng = Targets(dataset.classes, _oil_classes(dataset, recipe, base)), np.random.default_rng(recipe.seed)
    torch.manual_seed(recipe.seed)
    for capture in dataset.captures:
        tiles(capture.labels.shape, architecture.window, 1)
    parts = recipe.split_of(dataset, architecture.window.patch, architecture.gap, rng)
    if name == "slicknet" and (targets.afloat or (base and base.manifest.window.by_contrast)):
        trained = train_by_contrast(parts, targets, recipe, base, checkpoint, rng, progress)
    else:
        trained = train_on_spectra(name, parts, targets, recipe, base, checkpoint, rng, progress)

    first, parent = dataset.captures[0], base or trained.parent
    simulated = any(c.cube.simulated for c in dataset.captures) or bool(base and base.manifest.trained_on.simulated)
    trained_on = Provenance(
        data=dataset.name,
        simulated=simulated,
        captures=len(parts.train),
        split=parts.method,
        optimistic=parts.optimistic,
        epochs=len(trained.history),
        seed=recipe.seed,
        started_from=parent and parent.name,
    )
    manifest = manifest_for(name, trained, targets, trained_on, first.radiometry.scale_of(first.cube))
    model = packaged(trained, manifest, rng)
    if not parts.test:
        return model
    with Classifier(model) as classifier:
        scores = score(classifier, parts.test, dataset.classes, water_tanks(dataset.captures, dataset.classes))
    return replace(model, manifest=msgspec.structs.replace(manifest, test=scores))


def _oil_classes(dataset: Dataset, recipe: Recipe, base: Model | None) -> tuple[str, ...]:
    classes: Sequence[str] = dataset.classes
    if len(classes) < 2:
        raise SlickwatchError(f"training needs two classes or more, and {dataset.name} has {len(classes)}")
    oil = recipe.oil
    if oil is None:
        known = base.manifest.classes if base else ()
        oil = (*(base.manifest.oil if base else ()), *(name for name in oil_among(classes) if name not in known))
    if strangers := [name for name in oil if name not in classes]:
        raise SlickwatchError(f"the oil class '{strangers[0]}' is not among the classes: {', '.join(classes)}")
    return tuple(name for name in classes if name in oil)
