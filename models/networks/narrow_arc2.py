"""Arc2 with few kernels: a Fourier transform with one plane of frequencies for each channel.

Bands are padded with zeros to whole vectors, which keeps ONNX Runtime in its blocked layout throughout.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from .spectral_convolution import Pooled, waves


def _whole_vectors(count: int) -> int:
    return count + -count % 16


class _ByChannel(nn.Module):
    to_real: Tensor
    to_imaginary: Tensor
    kernel_cos: Tensor
    kernel_sin: Tensor
    from_real: Tensor
    from_imaginary: Tensor

    def __init__(self, depth: int, bands_in: int, bands_out: int) -> None:
        super().__init__()
        needed = bands_out + depth - 1
        count = _whole_vectors(math.ceil(needed / 2))
        cos_in, sin_in = waves(count, bands_in, needed)
        cos_out, sin_out = waves(count, _whole_vectors(bands_out), bands_out)
        tables = {
            "to_real": cos_in[:, :, None, None],
            "to_imaginary": -sin_in[:, :, None, None],
            **dict(zip(("kernel_cos", "kernel_sin"), waves(count, depth, depth))),
            "from_real": cos_out.T[:, :, None, None] / count,
            "from_imaginary": -sin_out.T[:, :, None, None] / count,
        }
        for name, table in tables.items():
            self.register_buffer(name, table.contiguous(), persistent=False)

    def forward(self, plain: nn.Conv3d, channels: Sequence[Tensor], standard: Sequence[Tensor] = ()) -> list[Tensor]:
        """`standard` is a centre and spread to standardise the input by. It joins the transform, at no cost."""
        assert plain.bias is not None
        transforms: list[tuple[Tensor, Tensor | None]] = [(self.to_real, None), (self.to_imaginary, None)]
        if standard:
            centre, spread = (value.reshape(-1, 1, 1) for value in standard)
            transforms = [(t / spread, -(t * centre / spread).sum((1, 2, 3))) for t, _ in transforms]
        spectra = [[functional.conv2d(x, *transform) for transform in transforms] for x in channels]
        count, outputs = len(self.kernel_cos), []
        shape = plain.out_channels, plain.in_channels, count, 1, 3, 3
        cos, sin = ((table @ plain.weight.flatten(3)).reshape(shape) for table in (self.kernel_cos, self.kernel_sin))
        for out in range(plain.out_channels):
            real, imaginary = [], []
            for (x_real, x_imaginary), c, s in zip(spectra, cos[out], sin[out]):
                real += [functional.conv2d(x, w, groups=count) for x, w in ((x_real, c), (x_imaginary, -s))]
                imaginary += [functional.conv2d(x, w, groups=count) for x, w in ((x_real, s), (x_imaginary, c))]
            bias = plain.bias[out].expand(len(self.from_real))
            planes = functional.conv2d(sum(real[1:], real[0]), self.from_real, bias)
            outputs.append((planes + functional.conv2d(sum(imaginary[1:], imaginary[0]), self.from_imaginary)).relu())
        return outputs


class NarrowArc2(nn.Module):
    def __init__(self, depths: Sequence[int], bands: Sequence[int], pooled_depth: int, pooled_side: int) -> None:
        """`bands` are those that go into each layer."""
        super().__init__()
        self.first = _ByChannel(depths[0], bands[0], bands[1])
        self.second = _ByChannel(depths[1], _whole_vectors(bands[1]), bands[2])
        self.third = Pooled(depths[2], _whole_vectors(bands[2]), pooled_depth, pooled_side)

    def forward(self, plains: Sequence[nn.Conv3d], planes: Tensor, standard: Sequence[Tensor]) -> Tensor:
        channels = self.second(plains[1], self.first(plains[0], [planes], standard))
        weight, bias = self.third.weights(plains[2])
        by_channel = weight.unflatten(1, (-1, len(channels))).transpose(1, 2).flatten(1, 2)
        return self.third.pooled(torch.cat(channels, 1), by_channel, bias).relu()
