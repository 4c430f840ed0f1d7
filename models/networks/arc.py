"""The oil paper's Arc1 and Arc2: one class for each 45-pixel patch.

The parameters are those of the paper's plain 3D convolutions. Only the order of the arithmetic is ours.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from .narrow_arc2 import NarrowArc2
from .spectral_convolution import Pooled, quickest

PATCH = 45
DEPTHS = {1: (130, 30, 5, 1), 2: (100, 30, 30)}
DENSE = {1: (256, 128), 2: (128, 64), 3: (64, 32)}
KERNELS = {1: (2, 4, 8, 4), 2: (16, 32, 64, 32), 3: (8, 16, 32, 16)}
DROPOUT = {1: 0.6, 2: 0.4, 3: 0.2}


@dataclass(frozen=True)
class Configuration:
    """By the paper's codes."""

    arc: int
    n: int = 1
    nk: int = 1
    do: int = 1

    @property
    def name(self) -> str:
        return f"arc{self.arc}-n{self.n}-nk{self.nk}-do{self.do}"

    @property
    def min_bands(self) -> int:
        return sum(DEPTHS[self.arc]) - len(DEPTHS[self.arc]) + self.arc


CONFIGURATIONS = [Configuration(*codes) for codes in itertools.product(DEPTHS, DENSE, KERNELS, DROPOUT)]


class Arc(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, configuration: Configuration, sample: np.ndarray, classes: int) -> None:
        super().__init__()
        depths, dense, dropout = DEPTHS[configuration.arc], DENSE[configuration.n], DROPOUT[configuration.do]
        self.register_buffer("centre", torch.tensor(sample.mean(axis=0), dtype=torch.float32))
        self.register_buffer("spread", torch.tensor(sample.std(axis=0) + 1e-9, dtype=torch.float32))
        kernels = (1, *KERNELS[configuration.nk])
        self._plains = [nn.Conv3d(*pair, (depth, 3, 3)) for pair, depth in zip(itertools.pairwise(kernels), depths)]
        self.convolutions = nn.ModuleList(self._plains)
        # With only two kernels, one that starts switched off is half the network lost.
        for layer in self._plains:
            assert layer.bias is not None
            nn.init.constant_(layer.bias, 0.5)
        spare, pools = sample.shape[1] - configuration.min_bands, configuration.arc == 2
        self._depth, self._side = (spare // 3 + 1, (PATCH - 8) // 3 + 1) if pools else (spare + 1, PATCH - 8)
        # Work back from the end, since the pooling never looks at the last band or two.
        bands = [3 * self._depth - 1 if pools else self._depth]
        for depth in depths[:0:-1]:
            bands.insert(0, bands[0] + depth - 1)
        bands.insert(0, sample.shape[1])
        forms = [quickest(plain, bands[at], bands[at + 1], PATCH - 2 * at) for at, plain in enumerate(self._plains)]
        if pools:
            forms[-1] = Pooled(depths[-1], bands[-2], self._depth, self._side)
        self.forms = nn.ModuleList(forms)
        self.narrow = NarrowArc2(depths, bands, self._depth, self._side) if pools and configuration.nk == 1 else None
        self.dense = nn.Sequential(
            nn.Linear(kernels[len(depths)] * self._depth * self._side**2, dense[0]), nn.ReLU(), nn.Dropout(dropout),
            nn.Linear(*dense), nn.Dropout(dropout),
            nn.Linear(dense[1], classes),
        )  # fmt: skip

    def forward(self, features: Tensor) -> Tensor:
        if self.narrow:
            planes = self.narrow(self._plains, features.permute(0, 3, 1, 2), (self.centre, self.spread))
        else:
            planes = ((features - self.centre) / self.spread).permute(0, 3, 1, 2)
            for form, plain in zip(self.forms, self._plains):
                planes = form(plain, planes).relu()
        # The order of a flattened `Conv3d` is channel, band, row, column.
        by_channel = planes.reshape(-1, self._depth, self._plains[-1].out_channels, self._side**2).transpose(1, 2)
        return self.dense(by_channel.flatten(1))[:, :, None, None]
