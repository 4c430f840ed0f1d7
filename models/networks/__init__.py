"""The networks, by name. Each maps (batch, rows, columns, features) to logits (batch, classes, rows, columns)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from ...core import SlickwatchError
from ..manifest import Window
from ..model_file import Model
from .arc2 import MIN_BANDS, PATCH, Arc2
from .slicknet import HALO, Slicknet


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


ARCHITECTURES = {
    "slicknet": Architecture(
        Slicknet, Window(halo=HALO, multiple=2), keeps_bands=False, min_bands=1,
        crop=20, batch=48, batches_an_epoch=100, epochs=15, learning_rate=1e-2, weight_decay=0.02,
    ),
    "arc2": Architecture(
        Arc2, Window(patch=PATCH), keeps_bands=True, min_bands=MIN_BANDS,
        crop=PATCH, batch=4, batches_an_epoch=64, epochs=10, learning_rate=1e-3, weight_decay=0.0,
    ),
}  # fmt: skip


def restored(model: Model) -> nn.Module:
    """A model's network with its saved weights."""
    if (architecture := ARCHITECTURES.get(model.manifest.architecture)) is None:
        raise SlickwatchError(f"{model.name} is a '{model.manifest.architecture}', which this Slickwatch lacks")
    network = architecture.build(np.eye(len(model.stem.fill)), len(model.manifest.classes))
    network.load_state_dict({name: torch.tensor(value) for name, value in model.weights.items()})
    return network.eval()
