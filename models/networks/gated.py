"""A whole network: its features, its own layers as they are published, and the answer `unknown`."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..manifest import Window
from .blocks import middle
from .front import Front

_WIDTH = 32


class Gate(nn.Module):
    """From spectra (batch, features, rows, columns), the log odds that each is like nothing that was trained on."""

    centre: Tensor
    spread: Tensor

    def __init__(self, sample: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("centre", torch.tensor(sample.mean(axis=0), dtype=torch.float32)[:, None, None])
        self.register_buffer("spread", torch.tensor(sample.std(axis=0) + 1e-9, dtype=torch.float32)[:, None, None])
        self.layers = nn.Sequential(
            nn.Conv2d(sample.shape[1], _WIDTH, 1), nn.ReLU(), nn.Conv2d(_WIDTH, _WIDTH, 1), nn.ReLU(),
            nn.Conv2d(_WIDTH, 1, 1),
        )  # fmt: skip

    def forward(self, spectra: Tensor) -> Tensor:
        return self.layers((spectra - self.centre) / self.spread)


class Gated(nn.Module):
    def __init__(self, inner: nn.Module, sample: np.ndarray, window: Window, front: Front | None) -> None:
        super().__init__()
        self.front, self.inner, self.gate, self._halo = front, inner, Gate(sample), window.halo

    def forward(self, features: Tensor, _scene: Tensor) -> Tensor:
        logits = functional.log_softmax(self.inner(self.front(features) if self.front else features), 1)
        if self.training:
            # The gate is fitted on its own.
            return functional.pad(logits, (0, 0, 0, 0, 0, 1), value=-30)
        if self._halo:
            return torch.cat([logits, self.gate(middle(features.permute(0, 3, 1, 2), self._halo, self._halo))], 1)
        return torch.cat([logits, self.gate(features.mean((1, 2))[:, :, None, None])], 1)
