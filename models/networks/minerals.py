"""The networks of the clay and skarn papers, and those that they compare with."""

from torch import nn

from .blocks import Flattened, MaxPool, Parallel, Planes, Volume, convolutions, dense


def _normed(inputs: int, outputs: int, size: int) -> list[nn.Module]:
    return [nn.Conv3d(inputs, outputs, size), nn.BatchNorm3d(outputs, 1e-3, 0.01)]


def _clay_planes(channels: int, side: int, classes: int) -> list[nn.Module]:
    return [
        Planes(), nn.BatchNorm2d(channels, 1e-3, 0.01), *convolutions(nn.Conv2d, (channels, 32, 16, 8)),
        Flattened(8, side - 6, 64, 0.25, norm=True), *dense((64, classes), 0.25),
    ]  # fmt: skip


def clay3d2d(bands: int, classes: int) -> nn.Module:
    """On 25 x 25."""
    volumes = convolutions(nn.Conv3d, (1, 8, 16, 16, 32))
    return nn.Sequential(Volume(), *volumes, *_clay_planes(32 * (bands - 8), 17, classes))


def cnn2d(bands: int, classes: int) -> nn.Module:
    """The clay network's 2D half, on 25 x 25."""
    return nn.Sequential(Volume(), *_clay_planes(bands, 25, classes))


def skarn3d(bands: int, classes: int) -> nn.Module:
    """On 7 x 7."""
    main = [
        nn.BatchNorm3d(1, 1e-3, 0.01),
        *_normed(1, 4, 3),
        nn.ReLU(),
        *_normed(4, 8, 3),
        nn.ReLU(),
        *_normed(8, 16, 3),
    ]
    residual = nn.BatchNorm3d(1, 1e-3, 0.01), *_normed(1, 16, 7)
    return nn.Sequential(
        Volume(), Parallel([(nn.Sequential(*main), 0), (nn.Sequential(*residual), 0)], add=True), nn.ReLU(), Planes(),
        Flattened(16 * (bands - 6), 1, 76), *dense((76, classes), 0.35),
    )  # fmt: skip


def cnn3d(bands: int, classes: int) -> nn.Module:
    """Two layers on 5 x 5, after Li, Zhang and Shen (2017)."""
    return nn.Sequential(
        Volume(), nn.Conv3d(1, 2, (7, 3, 3)), nn.ReLU(), *convolutions(nn.Conv3d, (2, 4)), Planes(),
        Flattened(4 * (bands - 8), 1, 128), *dense((128, classes), 0),
    )  # fmt: skip


def hybridsn(bands: int, classes: int) -> nn.Module:
    """On 25 x 25, after Roy and others (2020)."""
    return nn.Sequential(
        Volume(), nn.Conv3d(1, 8, (7, 3, 3)), nn.ReLU(), nn.Conv3d(8, 16, (5, 3, 3)), nn.ReLU(),
        *convolutions(nn.Conv3d, (16, 32)), Planes(), *convolutions(nn.Conv2d, (32 * (bands - 12), 64)),
        Flattened(64, 17, 256), *dense((256, 128, classes), 0.4),
    )  # fmt: skip


def inception3d(bands: int, classes: int) -> nn.Module:
    """Four branches on 11 x 11."""
    branches = [
        (nn.Conv3d(1, 4, 1), 2),
        (nn.Conv3d(1, 4, 3), 1),
        (nn.Sequential(nn.Conv3d(1, 4, 1), nn.ReLU(), nn.Conv3d(4, 4, 5)), 0),
        (nn.Sequential(*convolutions(nn.Conv3d, (1, 4)), nn.Conv3d(4, 4, 3)), 0),
    ]
    return nn.Sequential(
        Volume(), Parallel(branches, add=False), nn.ReLU(), Planes(), Flattened(16 * (bands - 4), 7, 64),
        *dense((64, classes), 0.35),
    )  # fmt: skip


def alexnet(bands: int, classes: int) -> nn.Module:
    """On 27 x 27, without the first convolution and pooling, at a quarter of the width."""
    return nn.Sequential(
        Volume(), Planes(), nn.Conv2d(bands, 64, 5), nn.ReLU(), MaxPool(1), nn.BatchNorm2d(64),
        *convolutions(nn.Conv2d, (64, 96, 96, 64), dilation=2), MaxPool(2), Flattened(64, 2, 256, dilation=4),
        *dense((256, 256, classes), 0.5),
    )  # fmt: skip
