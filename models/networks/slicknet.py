"""Our network: a class for every pixel from its own spectrum, the metre and a half around it, and its frame."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

HALO = 16
POOL = 4
FEW_CLASSES = 8


class Slicknet(nn.Module):
    centre: Tensor
    whitening: Tensor

    def __init__(self, sample: np.ndarray, classes: int) -> None:
        super().__init__()
        centre, whitening = _robust_whitening(sample)
        self.register_buffer("centre", torch.tensor(centre, dtype=torch.float32))
        self.register_buffer("whitening", torch.tensor(whitening, dtype=torch.float32))
        # Widths are whole AVX-512 vectors; anything less costs the same.
        # Many classes mean land cover, whose fields are small, so the context is finer there.
        narrow, pool = (16, POOL) if classes <= FEW_CLASSES else (32, POOL // 2)
        wide = 64
        self.own = nn.Conv2d(len(centre), narrow, 1)
        # Most of the depth is at a quarter of the size, where it costs a sixteenth and the noise is a quarter.
        self.pooled = nn.Sequential(nn.AvgPool2d(pool), nn.Conv2d(len(centre), wide, 1))
        # A clear film looks like water under a brighter sky, so the frame's usual pixel is evidence. It is
        # never subtracted, or a slick that fills the frame would vanish.
        self.scene = nn.Conv2d(len(centre), wide, 1, bias=False)
        self.context = nn.Sequential(
            nn.ReLU(), nn.Conv2d(wide, wide, 1),
            nn.ReLU(), _surroundings(wide, 1), nn.Conv2d(wide, wide, 1),
            nn.ReLU(), _surroundings(wide, 2), nn.Conv2d(wide, wide, 1),
            nn.ReLU(), nn.Conv2d(wide, narrow, 1), nn.Upsample(scale_factor=pool, mode="bilinear"),
        )  # fmt: skip
        self.head = nn.Sequential(nn.ReLU(), nn.Conv2d(narrow, narrow, 1), nn.ReLU(), nn.Conv2d(narrow, classes + 1, 1))

    def forward(self, features: Tensor, scene: Tensor) -> Tensor:
        planes, (pool, first) = features.permute(0, 3, 1, 2), self.pooled
        pooled = pool(planes)
        # Beside the pooled planes, the scene costs less than it would as a sum that is broadcast.
        both = torch.cat([pooled, scene.permute(0, 3, 1, 2).expand_as(pooled)], 1)
        return self.head(self._whitened(planes, self.own) + self.context(self._whitened(both, first, self.scene)))

    def _whitened(self, planes: Tensor, *layers: Any) -> Tensor:
        """The sum of some 1 x 1 layers, each on its share of the planes. The whitening joins their weights."""
        weights = [layer.weight.flatten(1) @ self.whitening for layer in layers]
        bias = layers[0].bias - sum((weight * self.centre).sum(1) for weight in weights)
        return functional.conv2d(planes, torch.cat(weights, 1)[:, :, None, None], bias)


def _surroundings(channels: int, reach: int) -> nn.Conv2d:
    """A 3 x 3 filter for each channel. Half start as a mean, which removes noise, and half keep their pixel."""
    layer = nn.Conv2d(
        channels, channels, 3, padding=reach, dilation=reach, groups=channels, bias=False, padding_mode="replicate"
    )
    with torch.no_grad():
        layer.weight.mul_(0.1)
        layer.weight[::2] += 1 / 9
        layer.weight[1::2, 0, 1, 1] += 1
    return layer


def _robust_whitening(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and whitening matrix of a Student's t fit.

    A few bright hulls would swamp a plain covariance, and the contrasts that matter are within dark water.
    """
    freedom, weights = 3, np.ones(len(sample))
    centre, whitening = np.zeros(sample.shape[1]), np.eye(sample.shape[1])
    for _ in range(20):
        centre = np.average(sample, axis=0, weights=weights)
        offsets = sample - centre
        variances, axes = np.linalg.eigh((offsets.T * weights) @ offsets / len(sample))
        # Features are in units of the sensor's noise, so nothing finer than 1 is worth magnifying.
        whitening = (axes / np.sqrt(np.maximum(variances, 1))).T
        weights = (freedom + len(centre)) / (freedom + ((offsets @ whitening.T) ** 2).sum(axis=1))
    return centre, whitening
