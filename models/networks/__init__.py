"""The networks, by name.

Each maps features (batch, rows, columns, features) and a scene (batch, 1, 1, features) to logits
(batch, classes + 1, rows, columns). The last is `unknown`. `slicknet` for oil on water is `contrast.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import nn

from ...core import SlickwatchError
from ..manifest import Features, Window
from ..model_file import Model
from . import minerals
from .arc import CONFIGURATIONS, PATCH, Arc, Configuration
from .contrast import ContrastNet, sides_of
from .front import Front
from .gated import Gated
from .slicknet import HALO, POOL, Slicknet


@dataclass(frozen=True)
class Architecture:
    layers: Callable[[np.ndarray, int], nn.Module]
    """From a sample of its input (pixels, channels) and the number of classes."""
    window: Window
    min_channels: int
    crop: int
    """The side of the labelled part of a training example."""
    batch: int
    batches_an_epoch: int
    epochs: int
    learning_rate: float
    weight_decay: float = 0.0
    varied_share: float = 0.0
    """Of the examples: those shown in other light, water and noise."""
    specimen_share: float = 0.0
    """Those replaced by a specimen, for a network that learns `unknown` itself."""
    fading: float = 0.0
    """How much of both shares is gone by the middle of training. In a small batch they drown fine differences."""
    penalties: tuple[float, float] | None = None
    """L1 and L2 on the first dense layer, for a paper that gives them. Such a network is trained with Adam."""
    gap: int = 4
    """Between held-out pixels and training ones in a scene."""

    @property
    def keeps_bands(self) -> bool:
        return self.layers is not Slicknet

    def build(
        self, sample: np.ndarray, classes: int, features: Features | None, bands: np.ndarray, fitted: bool = True
    ) -> nn.Module:
        if not self.keeps_bands:
            return self.layers(sample, classes)
        front = features and Front(features, bands, sample if fitted else None)
        inputs = np.eye(features.count(len(bands))) if features else sample
        return Gated(self.layers(inputs, classes), sample, self.window, front)


def _arc(configuration: Configuration) -> Architecture:
    return Architecture(
        partial(Arc, configuration), Window(patch=PATCH), configuration.min_bands, crop=PATCH, batch=4,
        batches_an_epoch=64, epochs=12, learning_rate=3e-3, varied_share=0.25, specimen_share=0.15, fading=0.85,
    )  # fmt: skip


def _clay(layers: Callable[[int, int], nn.Module], patch: int, min_channels: int) -> Architecture:
    """A batch of 256 pixels comes as four squares, whose patches share their work."""
    return Architecture(
        lambda sample, classes: layers(sample.shape[1], classes), Window(halo=patch // 2, unpadded=True), min_channels,
        crop=8, batch=4, batches_an_epoch=33, epochs=100, learning_rate=1e-3, penalties=(0.006, 0.016), gap=patch,
    )  # fmt: skip


def _skarn(layers: Callable[[int, int], nn.Module], patch: int, min_channels: int) -> Architecture:
    return replace(_clay(layers, patch, min_channels), crop=1, batch=32, batches_an_epoch=20, penalties=(0, 0.001))


ARCHITECTURES = {
    "slicknet": Architecture(
        Slicknet, Window(halo=HALO, multiple=POOL), min_channels=1, crop=28, batch=36, batches_an_epoch=100, epochs=15,
        learning_rate=1e-2, weight_decay=0.02, varied_share=0.4, specimen_share=0.3,
    ),
    "arc1": _arc(Configuration(1)),
    "arc2": _arc(Configuration(2)),
    "clay3d2d": _clay(minerals.clay3d2d, 25, 9),
    "cnn2d": _clay(minerals.cnn2d, 25, 1),
    "skarn3d": _skarn(minerals.skarn3d, 7, 7),
    "cnn3d": _skarn(minerals.cnn3d, 5, 9),
    "hybridsn": replace(_skarn(minerals.hybridsn, 25, 13), crop=3, batch=4),
    "inception3d": _skarn(minerals.inception3d, 11, 5),
    "alexnet": replace(_skarn(minerals.alexnet, 27, 1), crop=3, batch=4),
}  # fmt: skip
_CONFIGURED = {configuration.name: _arc(configuration) for configuration in CONFIGURATIONS}


def architecture_named(name: str) -> Architecture:
    if (architecture := (ARCHITECTURES | _CONFIGURED).get(name.lower())) is None:
        raise SlickwatchError(
            f"there is no network '{name}'; choose from {', '.join(ARCHITECTURES)}, or one like arc1-n2-nk3-do1"
        )
    return architecture


def own_layers(network: nn.Module) -> nn.Module:
    """As the papers publish them, without our gate."""
    return network.inner if isinstance(network, Gated) else network


def output_layer(network: nn.Module) -> nn.Module:
    """Each network defines it last."""
    return [layer for layer in own_layers(network).modules() if isinstance(layer, nn.Linear | nn.Conv2d)][-1]


def restored(model: Model) -> nn.Module:
    """A model's network with its saved weights."""
    manifest, sample = model.manifest, np.eye(len(model.stem.fill))
    if manifest.window.by_contrast:
        network = ContrastNet(sides_of(manifest.classes, manifest.oil))
    else:
        architecture = architecture_named(manifest.architecture)
        network = architecture.build(sample, len(manifest.classes), manifest.features, model.stem.bands, fitted=False)
    # Version 1 kept an Arc's first dense weights flat.
    state = network.state_dict()
    network.load_state_dict(
        {name: torch.tensor(value).reshape_as(state[name]) for name, value in model.weights.items()}
    )
    return network.eval()
