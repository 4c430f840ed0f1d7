"""The oil paper's best network, Arc2 N1-NK1-DO1: one class for each 45-pixel patch.

The parameters are those of the paper's plain 3D convolutions. Only the order of the arithmetic is ours.
"""

import numpy as np
import torch
from torch import Tensor, nn

from .spectral_convolution import FourierConvolution, PooledConvolution, whole_vectors

PATCH = 45
DEPTHS = (100, 30, 30)
KERNELS = (2, 4, 8)
DENSE = (256, 128)
DROPOUT = 0.6
MIN_BANDS = sum(DEPTHS) - len(DEPTHS) + 2


class Arc2(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, sample: np.ndarray, classes: int) -> None:
        super().__init__()
        bands = sample.shape[1]
        self.register_buffer("centre", torch.tensor(sample.mean(axis=0), dtype=torch.float32))
        self.register_buffer("spread", torch.tensor(sample.std(axis=0) + 1e-9, dtype=torch.float32))
        first, second, third = (
            nn.Conv3d(inputs, outputs, (depth, 3, 3)) for inputs, outputs, depth in zip((1, *KERNELS), KERNELS, DEPTHS)
        )
        # With only two kernels, one that starts switched off is half the network lost.
        for layer in (first, second, third):
            assert layer.bias is not None
            nn.init.constant_(layer.bias, 0.5)
        pooled_depth, pooled_side = (bands - MIN_BANDS) // 3 + 1, (PATCH - 6 - 2) // 3 + 1
        # Work back from the pooling, which never looks at the last band or two.
        depth_2 = 3 * pooled_depth - 1 + DEPTHS[2] - 1
        depth_1 = depth_2 + DEPTHS[1] - 1
        self.first = FourierConvolution(first, bands, depth_1)
        self.second = FourierConvolution(second, whole_vectors(depth_1), depth_2)
        self.third = PooledConvolution(third, whole_vectors(depth_2), pooled_depth, pooled_side)
        self.dense = nn.Sequential(
            nn.Linear(KERNELS[2] * pooled_depth * pooled_side**2, DENSE[0]), nn.ReLU(), nn.Dropout(DROPOUT),
            nn.Linear(*DENSE), nn.Dropout(DROPOUT),
            nn.Linear(DENSE[1], classes),
        )  # fmt: skip

    def forward(self, features: Tensor) -> Tensor:
        channels = self.first([features.permute(0, 3, 1, 2)], (self.centre, self.spread))
        channels = [channel.relu() for channel in self.second([channel.relu() for channel in channels])]
        return self.dense(self.third(channels).relu())[:, :, None, None]
