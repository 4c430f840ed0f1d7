"""Train a network on a dataset and package it as a model."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import torch
from torch import nn

from ...calibration.projector import Projectors
from ...calibration.radiometry import Radiometry
from ...calibration.stem import Stem
from ...core import SlickwatchError
from ..class_names import oil_among
from ..classifier import Classifier
from ..decision import Decision
from ..known_answer import margin, period_for, sample_cube
from ..manifest import FORMAT_VERSION, Manifest, Provenance, Window
from ..model_file import Model, Sample
from ..networks import Architecture, architecture_named, own_parameters
from ..networks.gated import Gated
from ..tiles import tiles
from .adapt import rehearsal, take_over
from .dataset import Dataset, with_classes
from .examples import Crops, LabelledPixels, commonest
from .export import to_onnx
from .fit import Batch, Plan, Progress, fit, fit_gate
from .scenes import Scenes, teaches_scenes
from .scores import score
from .splits import Split, honest_split, random_split
from .stem_fit import fit_stem
from .targets import Targets
from .variation import Variation

_STEM_PIXELS = 30_000
_MEMORY_VALUES = 2**14
_VALIDATION_BATCHES = 16


@dataclass(frozen=True)
class Recipe:
    architecture: str | None = None
    """By default slicknet, or that of `base`."""
    epochs: int | None = None
    seed: int = 0
    test_share: float = 0.2
    oil: tuple[str, ...] | None = None
    range_nm: tuple[float, float] | None = None
    split: Literal["honest", "random"] = "honest"
    samples: int | None = None
    vary: float = 1.0
    """Scales the share of examples that are varied or replaced by specimens."""
    patience: int | None = None
    oil_threshold: float = 0.5


def train(
    dataset: Dataset,
    recipe: Recipe,
    progress: Progress = iter,
    base: Model | None = None,
    checkpoint: Path | None = None,
) -> Model:
    name = recipe.architecture or (base.manifest.architecture if base else "slicknet")
    architecture = architecture_named(name)
    if base and architecture_named(base.manifest.architecture) is not architecture:
        raise SlickwatchError(f"{base.name} is a {base.manifest.architecture}, so it cannot start a {name}")
    dataset = with_classes(dataset, base.manifest.classes) if base else dataset
    classes, oil = dataset.classes, _oil_classes(dataset, recipe, base)
    rng = np.random.default_rng(recipe.seed)
    torch.manual_seed(recipe.seed)
    parts = _split(dataset, recipe, architecture, rng)
    pixels = LabelledPixels(parts.train, len(classes), rng)
    fitted = fit_stem(parts.train, pixels.draw(_STEM_PIXELS), architecture.keeps_bands, recipe.range_nm, base)
    stem, targets = fitted.stem, Targets(classes, oil)
    if len(stem.bands) < architecture.min_bands:
        raise SlickwatchError(
            f"{name} needs {architecture.min_bands} usable bands; {dataset.name} has {len(stem.bands)}"
        )
    network = architecture.build(fitted.features, len(classes))
    variation = Variation(stem, fitted.spectra, fitted.labels, targets, rng)
    if base:
        take_over(network, base)
    if isinstance(network, Gated):
        familiar = [fitted.features, variation.specimen_features()[variation.codes == targets.water]]
        strange = variation.specimen_features()[variation.codes == targets.other]
        fit_gate(network.gate, np.concatenate([*familiar, base.memory] if base else familiar), strange)
    crops = Crops(parts.train, stem, architecture.crop, parts.cell, rng)
    whole_patch = commonest if architecture.window.patch > 1 else np.asarray

    sees_scene = base.manifest.window.scene if base else name == "slicknet" and teaches_scenes(parts.train, targets)
    window, scenes = (
        msgspec.structs.replace(architecture.window, scene=sees_scene),
        Scenes(parts.train, stem, sees_scene, rng),
    )

    def draw() -> Batch:
        features, wanted = crops(places := pixels.draw(architecture.batch))
        around = scenes.mixed(places, features)
        for *example, chance in zip(features, wanted, around, rng.random(len(features)) / max(recipe.vary, 1e-9)):
            if chance < architecture.specimen_share:
                variation.paste(*example)
            elif chance < architecture.specimen_share + architecture.varied_share:
                variation.vary(*example)
        return features, around if sees_scene else scenes.own(places), whole_patch(wanted)

    epochs = recipe.epochs or architecture.epochs
    identity = hashlib.sha256(repr((recipe, classes, base and base.name)).encode() + fitted.features.tobytes())
    plan = Plan(
        epochs, architecture.learning_rate * (0.3 if base else 1), recipe.patience or max(4, epochs // 2), checkpoint,
        identity.hexdigest(),
    )  # fmt: skip
    validation = [
        (x, scene, whole_patch(wanted))
        for x, scene, wanted in _validation(parts, stem, architecture, window, classes, rng)
    ]
    kept = base and rehearsal(base, np.flatnonzero(pixels.counts == 0).tolist(), architecture.crop)
    history = fit(network, architecture, plan, draw, validation, targets, rng, progress, kept)

    first = dataset.captures[0]
    scale = first.radiometry.scale_of(first.cube)
    simulated = any(c.cube.simulated for c in dataset.captures) or bool(base and base.manifest.trained_on.simulated)
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        architecture=name,
        parameters=own_parameters(network),
        classes=classes,
        oil=oil,
        sensor_bands=stem.sensor_bands,
        wavelengths_nm=None if stem.wavelengths_nm is None else tuple(stem.wavelengths_nm.tolist()),
        input_scale=None if scale == 1 else scale,
        keeps_bands=stem.keeps_bands,
        darkest=stem.darkest,
        window=window,
        thresholds=msgspec.structs.replace(fitted.thresholds, oil=recipe.oil_threshold),
        trained_on=Provenance(
            dataset.name, simulated, len(parts.train), parts.method, parts.optimistic, len(history), recipe.seed,
            base and base.name,
        ),
        history=tuple(history),
    )  # fmt: skip
    remembered = (
        np.concatenate([fitted.features[:: 1 + len(fitted.features) // len(base.memory)], base.memory])
        if base
        else fitted.features
    )
    model = Model(
        manifest, stem, to_onnx(network, architecture.window, len(stem.fill)),
        {key: value.numpy() for key, value in network.state_dict().items()},
        _known_answer(network, manifest, stem, fitted.spectra, rng),
        rng.permutation(remembered)[: _MEMORY_VALUES // len(stem.fill)].astype(np.float32),
    )  # fmt: skip
    with Classifier(model) as classifier:
        scores = score(classifier, parts.test, classes) if parts.test else None
    return replace(model, manifest=msgspec.structs.replace(manifest, test=scores))


def _oil_classes(dataset: Dataset, recipe: Recipe, base: Model | None) -> tuple[str, ...]:
    classes = dataset.classes
    if len(classes) < 2:
        raise SlickwatchError(f"training needs two classes or more, and {dataset.name} has {len(classes)}")
    oil = recipe.oil
    if oil is None:
        known = base.manifest.classes if base else ()
        oil = (*(base.manifest.oil if base else ()), *(name for name in oil_among(classes) if name not in known))
    if strangers := [name for name in oil if name not in classes]:
        raise SlickwatchError(f"the oil class '{strangers[0]}' is not among the classes: {', '.join(classes)}")
    return tuple(name for name in classes if name in oil)


def _split(dataset: Dataset, recipe: Recipe, architecture: Architecture, rng: np.random.Generator) -> Split:
    for capture in dataset.captures:
        tiles(capture.labels.shape, architecture.window, 1)
    captures, count, patch = dataset.captures, len(dataset.classes), architecture.window.patch
    if recipe.split == "random":
        return random_split(captures, count, recipe.test_share, recipe.samples, patch, rng)
    if recipe.samples:
        raise SlickwatchError("a number of samples goes with the papers' split: add --split random")
    return honest_split(captures, count, recipe.test_share, patch, rng)


def _validation(
    parts: Split,
    stem: Stem,
    architecture: Architecture,
    window: Window,
    classes: Sequence[str],
    rng: np.random.Generator,
) -> Iterator[Batch]:
    if not parts.validation:
        return
    pixels, scenes = (
        LabelledPixels(parts.validation, len(classes), rng),
        Scenes(parts.validation, stem, window.scene, rng),
    )
    crops = Crops(parts.validation, stem, architecture.crop, parts.cell, rng)
    for _ in range(_VALIDATION_BATCHES):
        features, wanted = crops(places := pixels.draw(architecture.batch, evenness=0), holes=False)
        yield features, scenes.own(places), wanted


def _known_answer(
    network: nn.Module, manifest: Manifest, stem: Stem, spectra: np.ndarray, rng: np.random.Generator
) -> Sample:
    """Answered by PyTorch, so that it checks the export as well as every later runtime."""
    period, edge = period_for(manifest.window), margin(manifest.window)
    # A patch of many classes might be unknown, which has no confidence to check.
    drawn = rng.integers(len(spectra) // (50 if manifest.window.patch > 1 else 1) or 1, size=period**2)
    reflectance = spectra[np.sort(drawn)].reshape(period, period, -1).astype(np.float32)
    cube = sample_cube(stem, reflectance, manifest.window)
    projector = Projectors(stem, 1).for_cube(cube, Radiometry(scale=1))
    seen = projector.project(cube, range(cube.rows), range(cube.columns))
    scene = np.array(projector.scene(cube) if manifest.window.scene else stem.fill, np.float32, ndmin=4)
    with torch.no_grad():
        logits = network(torch.from_numpy(seen.features[None]), torch.from_numpy(scene))[0].contiguous().numpy()
    inner = (slice(edge, edge + period),) * 2
    return Sample(reflectance, *(answer[inner] for answer in Decision(manifest, stem)(logits, seen)))
