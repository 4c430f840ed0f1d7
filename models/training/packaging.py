"""From a trained network to a model."""

from dataclasses import dataclass

import msgspec
import numpy as np
import torch
from torch import nn

from ...calibration.projector import Projectors
from ...calibration.radiometry import Radiometry
from ...calibration.stem import Stem
from ..decision import Decision
from ..known_answer import margin, period_for, sample_cube
from ..manifest import FORMAT_VERSION, Epoch, Features, Manifest, Provenance, Thresholds, Window
from ..model_file import Model, Sample
from ..networks import own_layers
from ..runtimes.context import Context
from .export import to_onnx
from .targets import Targets

# A contrast model's sample is made of squares this wide, so that its context sees something other than noise.
_SQUARE = 8


@dataclass(frozen=True, eq=False)
class Trained:
    network: nn.Module
    stem: Stem
    window: Window
    thresholds: Thresholds
    history: list[Epoch]
    spectra: np.ndarray
    """Some that the network knows, in the stem's bands."""
    memory: np.ndarray
    features: Features | None = None
    parent: Model | None = None
    """The model that its weights started from."""


def manifest_for(
    architecture: str, trained: Trained, targets: Targets, trained_on: Provenance, input_scale: float | None = None
) -> Manifest:
    stem = trained.stem
    return Manifest(
        format_version=FORMAT_VERSION,
        architecture=architecture,
        parameters=sum(weights.numel() for weights in own_layers(trained.network).parameters()),
        classes=targets.classes,
        oil=targets.oil_classes,
        sensor_bands=stem.sensor_bands,
        wavelengths_nm=None if stem.wavelengths_nm is None else tuple(stem.wavelengths_nm.tolist()),
        input_scale=None if input_scale == 1 else input_scale,
        keeps_bands=stem.keeps_bands,
        darkest=stem.darkest,
        window=trained.window,
        thresholds=trained.thresholds,
        trained_on=trained_on,
        history=tuple(trained.history),
        features=trained.features,
        group_edges_nm=msgspec.UNSET if stem.group_edges_nm is None else tuple(stem.group_edges_nm.tolist()),
    )


def packaged(trained: Trained, manifest: Manifest, rng: np.random.Generator) -> Model:
    network, stem = trained.network, trained.stem
    graph = to_onnx(network, manifest.window, len(stem.fill))
    weights = {key: value.numpy() for key, value in network.state_dict().items()}
    sample = _known_answer(network, manifest, stem, trained.spectra, rng)
    return Model(manifest, stem, graph, weights, sample, trained.memory.astype(np.float32))


def _known_answer(
    network: nn.Module, manifest: Manifest, stem: Stem, spectra: np.ndarray, rng: np.random.Generator
) -> Sample:
    """Answered by PyTorch, so that it checks the export as well as every later runtime."""
    window = manifest.window
    period, edge, square = period_for(window), margin(window), _SQUARE if window.by_contrast else 1
    # A patch of many classes might be unknown, which has no confidence to check.
    drawn = rng.integers(len(spectra) // (50 if window.patch > 1 else 1) or 1, size=(period // square) ** 2)
    reflectance = spectra[np.sort(drawn)].reshape(period // square, period // square, -1).astype(np.float32)
    reflectance = reflectance.repeat(square, 0).repeat(square, 1)
    cube = sample_cube(stem, reflectance, window)
    projector = Projectors(stem, 1).for_cube(cube, Radiometry(scale=1))
    context = Context.of_cube(cube, projector, window)
    seen = projector.project(cube, range(cube.rows), range(cube.columns), water=context.water)
    features = np.pad(seen.features, [(window.halo * window.unpadded,) * 2] * 2 + [(0, 0)], "edge")
    with torch.no_grad():
        logits = network(torch.from_numpy(features[None]), torch.from_numpy(context.scene))[0].contiguous().numpy()
    inner = slice(edge, edge + period)
    answer = Decision(manifest, stem)(logits, seen).window(inner, inner)
    return Sample(reflectance, answer.labels, answer.confidence)
