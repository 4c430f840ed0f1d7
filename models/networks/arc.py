"""The oil paper's Arc1 and Arc2: one class for each 45-pixel patch.

The parameters are those of the paper's plain 3D convolutions. Only the order of the arithmetic is ours.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .narrow_arc2 import NarrowArc2
from .spectral_convolution import Pooled, quickest

PATCH = 45
DEPTHS = {1: (130, 30, 5, 1), 2: (100, 30, 30)}
DENSE = {1: (256, 128), 2: (128, 64), 3: (64, 32)}
KERNELS = {1: (2, 4, 8, 4), 2: (16, 32, 64, 32), 3: (8, 16, 32, 16)}
DROPOUT = {1: 0.6, 2: 0.4, 3: 0.2}
_MAX_EDGE_GAIN = 10
_BANDS_A_KNOT = 6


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


def _edge_gains(depths: tuple[int, ...], bands: int) -> np.ndarray:
    """Few paths through unpadded kernels start at the first and last bands, and light oils differ only there."""
    outputs = bands - sum(depths) + len(depths)
    paths = reduce(np.convolve, map(np.ones, (*depths, outputs)))
    return np.minimum(np.sqrt(paths.max() / paths), _MAX_EDGE_GAIN)


@torch.no_grad()
def _start_smooth(layers: Sequence[nn.Conv3d], spectra: Tensor) -> None:
    """Each kernel starts as a mean over its pixels and a smooth curve along the bands, so it passes little noise.

    It is scaled on real spectra, and shifted to be mostly on: with two kernels, one switched off is half the network.
    """
    values = spectra[:, None]
    for layer in layers:
        assert layer.bias is not None
        outputs, inputs, depth = layer.weight.shape[:3]
        knots = torch.randn(outputs, inputs, 1 + depth // _BANDS_A_KNOT)
        curves = functional.interpolate(knots, depth, mode="linear", align_corners=True)
        values = functional.conv1d(values, curves)
        gains = 1 / (values.std(0).mean(1) + 1e-6)
        layer.bias.copy_(1.5 - gains * values.mean((0, 2)))
        layer.weight.copy_((curves * gains[:, None, None])[..., None, None] / 9 + 0.1 * layer.weight)
        values = (values * gains[:, None] + layer.bias[:, None]).relu()


class _FirstDense(nn.Linear):
    """Its weights keep the axes of its input, so that the optimiser can tell features from their many places."""

    def __init__(self, features: int, side: int, width: int) -> None:
        super().__init__(features * side**2, width)
        drawn = self.weight.detach().unflatten(1, (features, side, side))
        # It starts as a mean over the places.
        self.weight = nn.Parameter(drawn.sum((2, 3), keepdim=True) / side**2 * 5 + 0.1 * drawn)

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, self.weight.flatten(1), self.bias)


class Arc(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, configuration: Configuration, sample: np.ndarray, classes: int) -> None:
        super().__init__()
        depths, dense, dropout = DEPTHS[configuration.arc], DENSE[configuration.n], DROPOUT[configuration.do]
        self.register_buffer("centre", torch.tensor(sample.mean(axis=0), dtype=torch.float32))
        spread = (sample.std(axis=0) + 1e-9) / _edge_gains(depths, sample.shape[1])
        self.register_buffer("spread", torch.tensor(spread, dtype=torch.float32))
        kernels = (1, *KERNELS[configuration.nk])
        self._plains = [nn.Conv3d(*pair, (depth, 3, 3)) for pair, depth in zip(itertools.pairwise(kernels), depths)]
        self.convolutions = nn.ModuleList(self._plains)
        _start_smooth(self._plains, (torch.tensor(sample[:2000], dtype=torch.float32) - self.centre) / self.spread)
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
            _FirstDense(kernels[len(depths)] * self._depth, self._side, dense[0]), nn.ReLU(), nn.Dropout(dropout),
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
