"""Unpadded 3D convolutions that are deep in bands, computed exactly but with far fewer products.

Both forms take one (batch, bands, rows, columns) tensor for each input channel, and the weights of a plain
`Conv3d`. Bands are padded with zeros to whole vectors, which keeps ONNX Runtime in its blocked layout.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


def whole_vectors(count: int) -> int:
    return count + -count % 16


def _waves(frequencies: int, length: int, used: int, like: Tensor) -> tuple[Tensor, Tensor]:
    """Cosines and sines (frequencies, length), zero from `used` on.

    The frequencies are the odd ones, so all are complex and none needs handling apart.
    """
    places = torch.arange(length, dtype=torch.float64)
    angles = torch.outer(torch.arange(frequencies, dtype=torch.float64) + 0.5, places) * (math.pi / frequencies)
    return (angles.cos() * (places < used)).to(like), (angles.sin() * (places < used)).to(like)


class FourierConvolution(nn.Module):
    """A Fourier transform along the bands leaves one 3 x 3 filter for each frequency and pair of channels."""

    to_real: Tensor
    to_imaginary: Tensor
    kernel_cos: Tensor
    kernel_sin: Tensor
    from_real: Tensor
    from_imaginary: Tensor

    def __init__(self, plain: nn.Conv3d, bands_in: int, depth_out: int) -> None:
        """Gives the first `depth_out` bands of what `plain` gives."""
        super().__init__()
        self.plain = plain
        depth = plain.kernel_size[0]
        needed = depth_out + depth - 1
        frequencies = whole_vectors(math.ceil(needed / 2))
        cos_in, sin_in = _waves(frequencies, bands_in, needed, plain.weight)
        cos_kernel, sin_kernel = _waves(frequencies, depth, depth, plain.weight)
        cos_out, sin_out = _waves(frequencies, whole_vectors(depth_out), depth_out, plain.weight)
        tables = {
            "to_real": cos_in[:, :, None, None],
            "to_imaginary": -sin_in[:, :, None, None],
            "kernel_cos": cos_kernel,
            "kernel_sin": sin_kernel,
            "from_real": cos_out.T[:, :, None, None] / frequencies,
            "from_imaginary": -sin_out.T[:, :, None, None] / frequencies,
        }
        for name, table in tables.items():
            self.register_buffer(name, table.contiguous(), persistent=False)
        self._frequencies, self._bands_out = frequencies, whole_vectors(depth_out)

    def forward(self, channels: Sequence[Tensor], standard: tuple[Tensor, Tensor] | None = None) -> list[Tensor]:
        """`standard` is a centre and spread to standardise the input by. It joins the transform, at no cost."""
        transforms: list[tuple[Tensor, Tensor | None]] = [(self.to_real, None), (self.to_imaginary, None)]
        if standard is not None:
            centre, spread = (value.reshape(-1, 1, 1) for value in standard)
            transforms = [(t / spread, -(t * centre / spread).sum((1, 2, 3))) for t, _ in transforms]
        spectra = [[functional.conv2d(x, *transform) for transform in transforms] for x in channels]
        taps = self.plain.weight.flatten(3)
        shape = (
            self.plain.out_channels,
            self.plain.in_channels,
            self._frequencies,
            1,
            *self.plain.kernel_size[1:],
        )
        cos, sin = (self.kernel_cos @ taps).reshape(shape), (self.kernel_sin @ taps).reshape(shape)
        assert self.plain.bias is not None
        outputs = []
        for out in range(self.plain.out_channels):
            real, imaginary = [], []
            for source, (x_real, x_imaginary) in enumerate(spectra):
                c, s = cos[out, source], sin[out, source]
                real += [self._filter(x_real, c), self._filter(x_imaginary, -s)]
                imaginary += [self._filter(x_real, s), self._filter(x_imaginary, c)]
            bias = self.plain.bias[out].expand(self._bands_out)
            outputs.append(
                functional.conv2d(sum(real[1:], real[0]), self.from_real, bias)
                + functional.conv2d(sum(imaginary[1:], imaginary[0]), self.from_imaginary)
            )
        return outputs

    def _filter(self, planes: Tensor, filters: Tensor) -> Tensor:
        return functional.conv2d(planes, filters, groups=self._frequencies)


class PooledConvolution(nn.Module):
    """A convolution and 2 x 2 x 2 max pooling with stride 3, computed only where the pooling looks: 8 places in 27."""

    placement: Tensor

    def __init__(self, plain: nn.Conv3d, bands_in: int, pooled_depth: int, pooled_side: int) -> None:
        super().__init__()
        self.plain, self._depth, self._side = plain, pooled_depth, pooled_side
        starts = [3 * step + offset for offset in (0, 1) for step in range(pooled_depth)]
        depth = plain.kernel_size[0]
        placement = torch.stack([torch.eye(bands_in)[:, start : start + depth] for start in starts])
        self.register_buffer("placement", placement, persistent=False)

    def forward(self, channels: Sequence[Tensor]) -> Tensor:
        """(batch, channels x depth x rows x columns), in the order of a flattened `Conv3d`."""
        plain, side = self.plain, self._side
        # (out, start, in, band, tap): a banded matrix that treats bands as channels.
        banded = self.placement[None, :, None] @ plain.weight.flatten(3)[:, None]
        weight = banded.flatten(0, 1).flatten(1, 2).unflatten(2, plain.kernel_size[1:])
        assert plain.bias is not None
        bias = plain.bias[:, None].expand(-1, 2 * self._depth).flatten()
        stacked = torch.cat(list(channels), 1)
        # Padding by 2 moves a stride of 3 one pixel on, with no copy of the input.
        a, b, c, d = (
            functional.conv2d(stacked, weight, bias, 3, (2 * down, 2 * right))[
                :, :, down : down + side, right : right + side
            ]
            for down in (0, 1)
            for right in (0, 1)
        )
        pooled = torch.maximum(torch.maximum(a, b), torch.maximum(c, d))
        return pooled.reshape(-1, plain.out_channels, 2, self._depth * side * side).amax(2).flatten(1)
