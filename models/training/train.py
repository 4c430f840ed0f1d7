"""Train a network on a dataset and package it as a model."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import nn

from ...calibration.projector import Projectors
from ...calibration.radiometry import Radiometry
from ...calibration.stem import Stem
from ...core import SlickwatchError
from ...simulation.synthetic_spectra import draw_specimens
from ..class_names import oil_among
from ..classifier import Classifier
from ..decision import Decision
from ..features import Wishes, features_for
from ..known_answer import margin, period_for, sample_cube
from ..manifest import FORMAT_VERSION, Features, Manifest, Provenance
from ..model_file import Model, Sample
from ..networks import Architecture, architecture_named, for_tanks, own_layers, restored
from ..networks.gated import Gated
from ..tiles import tiles
from .adapt import rehearsal, take_over
from .batches import Batches
from .dataset import Dataset, with_classes
from .examples import LabelledPixels
from .export import to_onnx
from .fit import Plan, Progress, fit, fit_gate
from .recipe import Recipe as Recipe
from .scenes import teaches_scenes
from .scores import score
from .stem_fit import Fitted, fit_stem
from .targets import Targets
from .variation import SPECIMENS, Variation

_STEM_PIXELS = 30_000
_MEMORY_VALUES = 2**14
_VALIDATION_BATCHES = 16


def train(
    dataset: Dataset, recipe: Recipe, progress: Progress = iter, base: Model | None = None,
    checkpoint: Path | None = None,
) -> Model:  # fmt: skip
    name = (recipe.architecture or (base.manifest.architecture if base else "slicknet")).lower()
    architecture = architecture_named(name)
    if base and (base.manifest.architecture != name or recipe.wishes != Wishes() or recipe.range_nm):
        raise SlickwatchError(f"a model that starts from {base.name} keeps its network, bands and features")
    dataset = with_classes(dataset, base.manifest.classes) if base else dataset
    classes, oil = dataset.classes, _oil_classes(dataset, recipe, base)
    rng = np.random.default_rng(recipe.seed)
    torch.manual_seed(recipe.seed)
    for capture in dataset.captures:
        tiles(capture.labels.shape, architecture.window, 1)
    parts = recipe.split_of(dataset, architecture.window.patch, architecture.gap, rng)
    pixels, targets = LabelledPixels(parts.train, len(classes), rng), Targets(classes, oil)
    # Captures of much oil among water need no help to cover the world.
    rich = targets.afloat and teaches_scenes(parts.train, targets)
    scene = base.manifest.window.scene if base else rich and not architecture.keeps_bands
    of_tanks = targets.afloat and not (scene or architecture.keeps_bands) and bool(recipe.vary)
    architecture = for_tanks(architecture, recipe.epochs) if of_tanks else architecture
    epochs = recipe.epochs or architecture.epochs
    count = min(max(SPECIMENS, 1500 * epochs), 5 * SPECIMENS) if of_tanks else SPECIMENS
    specimens = draw_specimens(count, rng, films=not rich) if targets.afloat else None
    wider, places = None if rich or not recipe.vary else specimens, pixels.draw(_STEM_PIXELS)
    fitted = fit_stem(parts.train, places, architecture.keeps_bands, recipe.range_nm, recipe.wishes, base, wider)
    stem, features = (
        fitted.stem,
        base.manifest.features if base else _features(name, architecture, recipe.wishes, fitted),
    )
    network = architecture.build(fitted.features, len(classes), features, stem.bands)
    variation = Variation(stem, fitted.spectra, fitted.labels, targets, specimens, rng)
    window = msgspec.structs.replace(architecture.window, scene=scene)
    batches = Batches(parts.train, pixels, stem, architecture, window, parts.cell, rng)
    if base:
        added = (fitted.features[fitted.labels == n] for n in range(len(base.manifest.classes), len(classes)))
        usual = np.array([np.median(own, axis=0) if len(own) else stem.fill for own in added])
        take_over(network, base, usual, batches.side)
    if isinstance(network, Gated):
        familiar, strange = variation.for_a_gate(fitted.features, fitted.labels)
        fit_gate(network.gate, np.concatenate([familiar, base.memory]) if base else familiar, strange)

    validation = []
    if parts.validation:
        held = LabelledPixels(parts.validation, len(classes), rng)
        held = Batches(parts.validation, held, stem, architecture, window, parts.cell, rng)
        validation = [held.plain() for _ in range(_VALIDATION_BATCHES)]
    identity = hashlib.sha256(repr((recipe, classes, base and base.name)).encode() + fitted.features.tobytes())
    kept = base and rehearsal(base, np.flatnonzero(pixels.counts == 0).tolist(), batches.side)
    # What the captures lack is forgotten at any greater rate.
    rate = architecture.learning_rate * (0.05 if kept else 0.3 if base else 1)
    plan = Plan(epochs, rate, recipe.patience or max(4, epochs // 2), checkpoint, identity.hexdigest())
    history = fit(
        network,
        architecture,
        plan,
        lambda done: batches.varied(variation, recipe.vary * (1 - architecture.fading * min(1, 2 * done))),
        validation,
        targets,
        rng,
        progress,
        kept,
    )

    scale = dataset.captures[0].radiometry.scale_of(dataset.captures[0].cube)
    simulated = any(c.cube.simulated for c in dataset.captures) or bool(base and base.manifest.trained_on.simulated)
    before = (base.manifest if base else fitted).thresholds
    doubt, sure = recipe.oil_thresholds or (min(before.doubt_or_oil, 0.5), before.oil)
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        architecture=name,
        parameters=sum(weights.numel() for weights in own_layers(network).parameters()),
        classes=classes,
        oil=oil,
        sensor_bands=stem.sensor_bands,
        wavelengths_nm=None if stem.wavelengths_nm is None else tuple(stem.wavelengths_nm.tolist()),
        input_scale=None if scale == 1 else scale,
        keeps_bands=stem.keeps_bands,
        darkest=stem.darkest,
        window=window,
        thresholds=msgspec.structs.replace(fitted.thresholds, oil=sure, doubt=doubt),
        trained_on=Provenance(
            dataset.name, simulated, len(parts.train), parts.method, parts.optimistic, len(history), recipe.seed,
            base and base.name,
        ),
        history=tuple(history),
        features=features,
    )  # fmt: skip
    remembered = fitted.features
    if base:
        remembered = np.concatenate([remembered[:: 1 + len(remembered) // len(base.memory)], base.memory])
    model = Model(
        manifest, stem, to_onnx(network, window, len(stem.fill)),
        {key: value.numpy() for key, value in network.state_dict().items()},
        _known_answer(network, manifest, stem, fitted.spectra, rng),
        rng.permutation(remembered)[: _MEMORY_VALUES // len(stem.fill)].astype(np.float32),
    )  # fmt: skip
    with Classifier(model) as classifier:
        scores = score(classifier, parts.test, classes) if parts.test else None
    return replace(model, manifest=msgspec.structs.replace(manifest, test=scores))


def averaged(earlier: Model, later: Model) -> Model:
    """A model and one adapted from it, as the mean of their weights. That errs less than either."""
    model = replace(later, weights={name: (earlier.weights[name] + own) / 2 for name, own in later.weights.items()})
    network, manifest, stem = restored(model), model.manifest, model.stem
    spectra = model.sample.reflectance.reshape(-1, len(stem.bands))
    sample = _known_answer(network, manifest, stem, spectra, np.random.default_rng(0))
    return replace(model, graph=to_onnx(network, manifest.window, len(stem.fill)), sample=sample)


def _features(name: str, architecture: Architecture, wishes: Wishes, fitted: Fitted) -> Features | None:
    bands, features = fitted.stem.bands, None
    if architecture.window.unpadded:
        features = features_for(wishes, bands, fitted.spectra)
    elif wishes.derives or wishes.derived_only:
        raise SlickwatchError(f"{name} reads bands alone; components and ratios are for the mineral networks")
    if (count := features.count(len(bands)) if features else len(bands)) < architecture.min_channels:
        raise SlickwatchError(f"{name} needs {architecture.min_channels} usable bands or channels, and has {count}")
    return features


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


def _known_answer(
    network: nn.Module, manifest: Manifest, stem: Stem, spectra: np.ndarray, rng: np.random.Generator
) -> Sample:
    """Answered by PyTorch, so that it checks the export as well as every later runtime."""
    window = manifest.window
    period, edge = period_for(window), margin(window)
    # A patch of many classes might be unknown, which has no confidence to check.
    drawn = rng.integers(len(spectra) // (50 if window.patch > 1 else 1) or 1, size=period**2)
    reflectance = spectra[np.sort(drawn)].reshape(period, period, -1).astype(np.float32)
    cube = sample_cube(stem, reflectance, window)
    projector = Projectors(stem, 1).for_cube(cube, Radiometry(scale=1))
    seen = projector.project(cube, range(cube.rows), range(cube.columns))
    scene = np.array(projector.scene(cube) if window.scene else stem.fill, np.float32, ndmin=4)
    features = np.pad(seen.features, [(window.halo * window.unpadded,) * 2] * 2 + [(0, 0)], "edge")
    with torch.no_grad():
        logits = network(torch.from_numpy(features[None]), torch.from_numpy(scene))[0].contiguous().numpy()
    inner = (slice(edge, edge + period),) * 2
    return Sample(reflectance, *(answer[inner] for answer in Decision(manifest, stem)(logits, seen)))
