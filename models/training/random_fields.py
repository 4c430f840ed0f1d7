"""Random numbers, textures and shapes for a batch of scenes, made on the device that trains."""

import math
from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_TILE_SIDE = 1024
_TILE_GRAIN = 6
"""The size of the tile's features, in its own pixels."""


@cache
def _noise_tile(device: str) -> Tensor:
    noise = np.random.default_rng(0).standard_normal((_TILE_SIDE, _TILE_SIDE), np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), _TILE_GRAIN / 2)
    return torch.from_numpy(noise / noise.std()).to(device)[None, None]


class RandomFields:
    """Numbers are (count, 1, 1, 1) and fields (count, rows, columns, 1), so both broadcast over spectra."""

    def __init__(self, count: int, rows: int, columns: int, device: str, step: int = 1) -> None:
        """With a step, each value is the mean over that many pixels each way. Sizes are always in pixels."""
        self.count, self.rows, self.columns, self.device, self.step = count, rows, columns, device, step
        self._down = (torch.arange(rows, device=device).view(1, -1, 1, 1) - rows / 2) * step
        self._across = (torch.arange(columns, device=device).view(1, 1, -1, 1) - columns / 2) * step

    def uniform(self, low: float, high: float) -> Tensor:
        return torch.empty(self.count, 1, 1, 1, device=self.device).uniform_(low, high)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, spread: float, bands: int = 1) -> Tensor:
        return spread * torch.randn(self.count, 1, 1, bands, device=self.device)

    def chance(self, probability: float) -> Tensor:
        return self.uniform(0, 1) < probability

    def places(self, length: int) -> Tensor:
        return torch.randint(length, (self.count,), device=self.device)

    def white_noise(self, bands: int = 1) -> Tensor:
        return torch.randn(self.count, self.rows, self.columns, bands, device=self.device) / self.step

    def _axes(self, shift: float = 0) -> tuple[Tensor, Tensor]:
        """Coordinates in pixels, turned at random. Their origin is up to `shift` of the frame from its centre."""
        down = self._down + self.rows * self.step * self.uniform(-shift, shift)
        across = self._across + self.columns * self.step * self.uniform(-shift, shift)
        angle = self.uniform(0, math.tau)
        cos, sin = angle.cos(), angle.sin()
        return cos * across + sin * down, cos * down - sin * across

    def texture(self, size: Tensor, max_stretch: float = 2) -> Tensor:
        """Smooth noise of unit variance, with features about `size` pixels across."""
        (along, across), scale = self._axes(), 2 * _TILE_GRAIN / _TILE_SIDE / size
        stretch = self.log_uniform(1, max_stretch)
        grid = torch.cat([along * (scale / stretch) + self.uniform(-1, 1), across * scale + self.uniform(-1, 1)], 3)
        sampled = functional.grid_sample(
            _noise_tile(self.device), grid.flatten(0, 1)[None], padding_mode="reflection", align_corners=False
        )
        # The mean over a step smooths fine texture away.
        kept = size / (size**2 + (self.step**2 - 1) / 3).sqrt()
        return sampled.view(self.count, self.rows, self.columns, 1) * kept

    def shape(self, radius: Tensor, broken: float = 0.15, straight: float = 0.15) -> Tensor:
        """About how many pixels each pixel lies inside an ellipse, a box, a half plane or many patches.

        Oil, shadows, plumes and debris all take their outlines from here, so that no outline gives oil away.
        """
        (along, across), stretch = self._axes(0.45), self.log_uniform(1, 2.5)
        stretch = torch.where(self.chance(0.05 + straight / 2), self.log_uniform(3, 30), stretch)
        along, across = along / stretch, across * stretch.clamp(max=2.5).sqrt()
        is_box = self.chance(straight)
        depth = radius - torch.where(is_box, torch.maximum(along.abs(), across.abs()), torch.hypot(along, across))
        depth = torch.where(self.chance(0.15), across, depth / stretch.clamp(max=2.5).sqrt())
        size = radius * self.log_uniform(0.25, 1)
        ragged = self.texture(size, 3)
        depth = depth + ragged * size * self.uniform(-0.1, 0.45).relu() * ~is_box
        patches = (ragged - self.uniform(-0.2, 1.5)) * size * 0.7
        return torch.where(self.chance(broken), torch.minimum(patches, depth + 2 * radius), depth)

    def cover(self, depth: Tensor, softness: Tensor) -> Tensor:
        """The share of each pixel that a shape covers, when its edge is about `softness` pixels wide."""
        return torch.sigmoid(depth * (4 / (softness**2 + (self.step**2 - 1) / 2).sqrt()))
