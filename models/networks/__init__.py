"""The networks, by name.

Each maps features (batch, rows, columns, features) and a scene (batch, 1, 1, features) to logits
(batch, classes + 1, rows, columns). The last is `unknown`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from ...core import SlickwatchError
from ..manifest import Window
from ..model_file import Model
from .arc2 import MIN_BANDS, PATCH, Arc2
from .gated import Gated
from .slicknet import HALO, POOL, Slicknet


@dataclass(frozen=True)
class Architecture:
    build: Callable[[np.ndarray, int], nn.Module]
    """From a sample of training features (pixels, features) and the number of classes."""
    window: Window
    keeps_bands: bool
    min_bands: int
    crop: int
    """The side of a training example."""
    batch: int
    batches_an_epoch: int
    epochs: int
    learning_rate: float
    weight_decay: float
    varied_share: float
    """Of the examples: those shown in other light, water and noise."""
    specimen_share: float = 0.0
    """Those replaced by a specimen, for a network that learns `unknown` itself."""


ARCHITECTURES = {
    "slicknet": Architecture(
        Slicknet, Window(halo=HALO, multiple=POOL), keeps_bands=False, min_bands=1,
        crop=28, batch=36, batches_an_epoch=100, epochs=15, learning_rate=1e-2, weight_decay=0.02,
        varied_share=0.4, specimen_share=0.3,
    ),
    "arc2": Architecture(
        lambda sample, classes: Gated(Arc2(sample, classes), sample), Window(patch=PATCH),
        keeps_bands=True, min_bands=MIN_BANDS,
        crop=PATCH, batch=4, batches_an_epoch=64, epochs=10, learning_rate=1e-3, weight_decay=0.0,
        varied_share=0.25,
    ),
}  # fmt: skip


def architecture_named(name: str) -> Architecture:
    if (architecture := ARCHITECTURES.get(name.lower())) is None:
        raise SlickwatchError(f"there is no network '{name}'; choose from {', '.join(ARCHITECTURES)}")
    return architecture


def _own(network: nn.Module) -> nn.Module:
    return network.inner if isinstance(network, Gated) else network


def own_parameters(network: nn.Module) -> int:
    """As the papers count them, without our gate."""
    return sum(weights.numel() for weights in _own(network).parameters())


def output_layer(network: nn.Module) -> nn.Module:
    """Each network defines it last."""
    return [layer for layer in _own(network).modules() if isinstance(layer, nn.Linear | nn.Conv2d)][-1]


def restored(model: Model) -> nn.Module:
    """A model's network with its saved weights."""
    architecture = architecture_named(model.manifest.architecture)
    network = architecture.build(np.eye(len(model.stem.fill)), len(model.manifest.classes))
    network.load_state_dict({name: torch.tensor(value) for name, value in model.weights.items()})
    return network.eval()
