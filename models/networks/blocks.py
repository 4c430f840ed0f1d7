"""Blocks for networks that classify the middle of a patch. None pads, so one pass over an image does every patch."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


class Volume(nn.Module):
    """From features (batch, rows, columns, bands) to (batch, 1, bands, rows, columns)."""

    def forward(self, features: Tensor) -> Tensor:
        return features.permute(0, 3, 1, 2)[:, None]


class Planes(nn.Module):
    """Bands become channels."""

    def forward(self, volume: Tensor) -> Tensor:
        return volume.flatten(1, 2)


def middle(values: Tensor, *margins: int) -> Tensor:
    """Less a margin at both ends of each of the last axes."""
    return values[(..., *(slice(margin, -margin or None) for margin in margins))]


class Parallel(nn.Module):
    """Branches, each cut by a margin to the size of the smallest, then added or stacked."""

    def __init__(self, branches: Sequence[tuple[nn.Module, int]], add: bool) -> None:
        super().__init__()
        self.branches, self._margins, self._add = nn.ModuleList(b for b, _ in branches), [m for _, m in branches], add

    def forward(self, volume: Tensor) -> Tensor:
        parts = [branch(middle(volume, margin, margin, margin)) for branch, margin in zip(self.branches, self._margins)]
        return reduce(torch.add, parts) if self._add else torch.cat(parts, 1)


class MaxPool(nn.Module):
    """3 x 3 at every pixel. A patch's stride of 2 becomes twice the dilation in all that follows."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self._spans = [slice(step * dilation, (step - 2) * dilation or None) for step in range(3)]

    def forward(self, planes: Tensor) -> Tensor:
        planes = reduce(torch.maximum, (planes[:, :, span] for span in self._spans))
        return reduce(torch.maximum, (planes[:, :, :, span] for span in self._spans))


class Flattened(nn.Module):
    """A patch's flatten, perhaps batch norm, dropout and dense layer, at every pixel."""

    def __init__(
        self, channels: int, side: int, width: int, dropout: float = 0, norm: bool = False, dilation: int = 1
    ) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(channels * side**2, 1e-3, 0.01) if norm else None
        self.dropout, self.dense = nn.Dropout(dropout), nn.Linear(channels * side**2, width)
        self._side, self._dilation = side, dilation

    def forward(self, planes: Tensor) -> Tensor:
        side, norm, weight, bias = self._side, self.norm, self.dense.weight, self.dense.bias
        if norm and self.training:
            patches = norm(functional.unfold(planes, side, self._dilation))
            answers = self.dense(self.dropout(patches).transpose(1, 2)).transpose(1, 2)
            return answers.unflatten(2, (planes.shape[2] - self._dilation * (side - 1), -1))
        if norm:
            assert norm.running_var is not None and norm.running_mean is not None
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            weight, bias = weight * gain, bias + weight @ (norm.bias - gain * norm.running_mean)
        return functional.conv2d(
            self.dropout(planes), weight.reshape(len(weight), -1, side, side), bias, 1, 0, self._dilation
        )


def convolutions(kind: type[nn.Conv2d | nn.Conv3d], widths: Sequence[int], dilation: int = 1) -> list[nn.Module]:
    """Each is 3 wide, with its ReLU."""
    return [layer for pair in pairwise(widths) for layer in (kind(*pair, 3, dilation=dilation), nn.ReLU())]


def dense(widths: Sequence[int], dropout: float) -> list[nn.Module]:
    """After a first dense layer: ReLU, dropout and the next, for each."""
    return [layer for pair in pairwise(widths) for layer in (nn.ReLU(), nn.Dropout(dropout), nn.Conv2d(*pair, 1))]
