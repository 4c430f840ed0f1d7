"""Unpadded 3D convolutions that are deep in bands, computed exactly but far more quickly.

Each form takes the weights of a plain `Conv3d`, and planes (batch, bands x channels, rows, columns).
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


def waves(frequencies: int, length: int, used: int) -> tuple[Tensor, Tensor]:
    """Cosines and sines (frequencies, length), zero from `used` on.

    The frequencies are the odd ones, so all are complex and none needs handling apart.
    """
    places = torch.arange(length, dtype=torch.float64)
    angles = torch.outer(torch.arange(frequencies, dtype=torch.float64) + 0.5, places) * (math.pi / frequencies)
    return (angles.cos() * (places < used)).float(), (angles.sin() * (places < used)).float()


class Banded(nn.Module):
    """Bands are channels, and the kernel is a banded matrix of 2D filters."""

    placement: Tensor

    def __init__(self, depth: int, bands_in: int, starts: list[int]) -> None:
        """Gives the output bands that begin at `starts`."""
        super().__init__()
        placement = torch.stack([torch.eye(bands_in)[:, start : start + depth] for start in starts])
        self.register_buffer("placement", placement, persistent=False)

    def weights(self, plain: nn.Conv3d) -> tuple[Tensor, Tensor]:
        assert plain.bias is not None
        starts, bands, _ = self.placement.shape
        banded = self.placement.flatten(0, 1) @ plain.weight.permute(2, 0, 1, 3, 4).flatten(1)
        banded = banded.reshape(starts, bands, plain.out_channels, plain.in_channels, 3, 3).transpose(1, 2)
        return banded.reshape(starts * plain.out_channels, -1, 3, 3), plain.bias.repeat(starts)

    def forward(self, plain: nn.Conv3d, planes: Tensor) -> Tensor:
        return functional.conv2d(planes, *self.weights(plain))


class Pooled(Banded):
    """With 2 x 2 x 2 max pooling of stride 3, computed only where the pooling looks: 8 places in 27."""

    def __init__(self, depth: int, bands_in: int, pooled_depth: int, pooled_side: int) -> None:
        super().__init__(depth, bands_in, [3 * step + offset for offset in (0, 1) for step in range(pooled_depth)])
        self._side = pooled_side

    def pooled(self, planes: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        side = self._side
        # Padding by 2 moves a stride of 3 one pixel on, with no copy of the input.
        a, b, c, d = (
            functional.conv2d(planes, weight, bias, 3, (2 * down, 2 * right))[
                :, :, down : down + side, right : right + side
            ]
            for down in (0, 1)
            for right in (0, 1)
        )
        pooled, half = torch.maximum(torch.maximum(a, b), torch.maximum(c, d)), len(bias) // 2
        return torch.maximum(pooled[:, :half], pooled[:, half:])

    def forward(self, plain: nn.Conv3d, planes: Tensor) -> Tensor:
        return self.pooled(planes, *self.weights(plain))


class Fourier(nn.Module):
    """A Fourier transform along the bands leaves one small 2D convolution for each frequency."""

    forwards: Tensor
    of_kernel: Tensor
    backwards: Tensor

    def __init__(self, depth: int, bands_in: int, bands_out: int, side: int) -> None:
        super().__init__()
        needed = bands_out + depth - 1
        count, self._side = math.ceil(needed / 2), side
        (cos_in, sin_in), (cos_out, sin_out) = waves(count, bands_in, needed), waves(count, bands_out, bands_out)
        cos, sin = waves(count, depth, depth)
        tables = {
            "forwards": torch.stack([cos_in, -sin_in], 1).flatten(0, 1),
            "of_kernel": torch.stack([torch.stack([cos, -sin], 1), torch.stack([sin, cos], 1)], 1),
            "backwards": torch.stack([cos_out, -sin_out], 1).flatten(0, 1).T.contiguous() / count,
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def forward(self, plain: nn.Conv3d, planes: Tensor) -> Tensor:
        assert plain.bias is not None
        (parts, bands), side, inputs, outputs = self.forwards.shape, self._side, plain.in_channels, plain.out_channels
        spectra = self.forwards @ planes.reshape(-1, bands, inputs * side**2)
        weight = (self.of_kernel @ plain.weight.permute(2, 0, 1, 3, 4).flatten(1)).unflatten(3, (outputs, inputs, 9))
        weight = weight.transpose(2, 3).reshape(parts * outputs, 2 * inputs, 3, 3)
        filtered = functional.conv2d(spectra.reshape(-1, parts * inputs, side, side), weight, groups=parts // 2)
        planes = self.backwards @ filtered.reshape(-1, parts, outputs * (side - 2) ** 2)
        planes = planes.reshape(-1, len(self.backwards) * outputs, side - 2, side - 2)
        return planes + plain.bias.repeat(len(self.backwards))[:, None, None]


def quickest(plain: nn.Conv3d, bands_in: int, bands_out: int, side: int) -> nn.Module:
    """The transform pays for a deep kernel, once there are enough channels to fill a vector."""
    depth = plain.kernel_size[0]
    if depth >= 30 and plain.out_channels >= 8:
        return Fourier(depth, bands_in, bands_out, side)
    return Banded(depth, bands_in, list(range(bands_out)))
