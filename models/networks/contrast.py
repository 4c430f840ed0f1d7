"""`slicknet` for oil on water. It reads each pixel's contrast with clean water, and the spectrum of that water.

A clear film and a patch of brighter sky add the same light. Only the film has an edge, which may be far from the
pixel, so the detector is a small U-Net that sees most of a frame.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...calibration.kernel import CONTRAST_FLOOR
from ...calibration.stem import COMPONENTS
from ...core.class_names import is_water
from ..manifest import Window

WATER, OIL, OTHER = SIDES = range(3)
"""Every class belongs to one side. The detector chooses the side, and the namer chooses the class within it."""
WINDOW = Window(halo=224, multiple=32, contrast=True)
_THICK = len(SIDES)
CELL = 4
_WIDTH = 32
_CELL_INPUTS = 3 * COMPONENTS
# A film on bright water is a contrast of a few per cent, so small contrasts are magnified.
_FAINT_GAIN = 8.0
_USUAL_LOG_REFLECTANCE = -3.5
# Keeps the exponentials of the namer's logits within FP16.
_MAX_NAME_LOGIT = 7.0


def sides_of(classes: Sequence[str], oil: Sequence[str]) -> list[int]:
    return [OIL if name in oil else WATER if is_water(name) else OTHER for name in classes]


def _convolution(stride: int = 1, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(_WIDTH, _WIDTH, 3, stride, dilation, dilation), nn.ReLU())


def _per_cell(*widths: int) -> nn.Sequential:
    pairs = pairwise(widths)
    return nn.Sequential(*(layer for pair in pairs for layer in (nn.Conv2d(*pair, 1), nn.ReLU())))


def _enlarged(planes: Tensor, factor: int) -> Tensor:
    return planes if factor == 1 else functional.interpolate(planes, scale_factor=factor, mode="bilinear")


def _cell_inputs(cells: Tensor, water: Tensor) -> Tensor:
    """For each cell: its log ratio to the water, its faint difference from the water, and its own log spectrum."""
    water = water + CONTRAST_FLOOR / 2
    log_ratio = ((1 + cells) / (1 - cells)).log()
    faint = (cells * (_FAINT_GAIN * water / water.mean(1, keepdim=True))).tanh()
    return torch.cat([log_ratio, faint, log_ratio + (water.log() - _USUAL_LOG_REFLECTANCE)], 1)


class Detector(nn.Module):
    """Water, oil or something else, and whether the oil is thick. It is the same whatever a model's classes are."""

    def __init__(self) -> None:
        super().__init__()
        # Widths are whole AVX-512 vectors, and most of the depth is where the image is small.
        self.spectral = _per_cell(_CELL_INPUTS, 48, _WIDTH)
        self.down = nn.ModuleList(
            [
                nn.Sequential(_convolution(stride=2), _per_cell(_WIDTH, 2 * _WIDTH, _WIDTH)),
                nn.Sequential(_convolution(stride=2), _convolution()),
                nn.Sequential(_convolution(stride=2), _convolution(), _convolution(dilation=2)),
            ]
        )
        self.oil_share = nn.Conv2d(1, _WIDTH, 1)
        self.up = nn.ModuleList([_convolution(), _convolution(), _per_cell(_WIDTH, _WIDTH)])
        self.context = nn.Conv2d(_WIDTH, COMPONENTS, 1)
        self.own = nn.Conv2d(COMPONENTS, COMPONENTS, 1)
        self.head = nn.Conv2d(COMPONENTS, len(SIDES) + 1, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer not in (self.head, self.oil_share):
                nn.init.kaiming_normal_(layer.weight, a=0.5)

    def forward(self, contrast: Tensor, cells: Tensor, oil_share: Tensor, cell: int) -> Tensor:
        """What the head reads, for each pixel."""
        levels = [self.spectral(cells)]
        for down in self.down:
            levels.append(down(levels[-1]))
        planes = levels.pop() + self.oil_share(oil_share)
        for up in self.up:
            planes = up(levels.pop() + _enlarged(planes, 2))
        return (self.own(contrast) + _enlarged(self.context(planes), cell)).relu()


class ContrastNet(nn.Module):
    """Logits for the classes and `unknown`, and then the log odds that oil is thick."""

    def __init__(self, sides: Sequence[int]) -> None:
        """`sides` holds the side of each class."""
        super().__init__()
        self.sides = [*sides, OTHER]
        self.cell = CELL
        """Pixels along a cell's side. Training sets it to 1 for scenes that were made cell by cell."""
        self.detector = Detector()
        # Training on a crew's captures changes only these layers, so the detector cannot forget measured water.
        # They give a logit for each class, and a correction to each side.
        self.namer = nn.Sequential(
            nn.AvgPool2d(2),
            _per_cell(_CELL_INPUTS, 64),
            nn.Conv2d(64, 64, 3, padding=1, groups=64, padding_mode="replicate"),
            _per_cell(64, 64),
            nn.Conv2d(64, len(self.sides) + len(SIDES), 1),
        )

    def forward(self, features: Tensor, scene: Tensor) -> Tensor:
        """`scene` is the clean water's reflectance, then the share of the view that is expected to be oil."""
        contrast, scene = features.permute(0, 3, 1, 2), scene.permute(0, 3, 1, 2)
        cells = _cell_inputs(functional.avg_pool2d(contrast, self.cell), scene[:, :COMPONENTS])
        pixels, head = self.detector(contrast, cells, scene[:, COMPONENTS:], self.cell), self.detector.head
        rows = [*self.sides, _THICK]
        return functional.conv2d(pixels, head.weight[rows], head.get_parameter("bias")[rows]) + self._names(cells)

    def _names(self, cells: Tensor) -> Tensor:
        """The log probability of each class within its side, plus that side's correction."""
        outputs, sides, count = self.namer(cells), torch.tensor(self.sides, device=cells.device), len(self.sides)
        logits = _MAX_NAME_LOGIT * (outputs[:, :count] * (1 / _MAX_NAME_LOGIT)).tanh()
        same_side = (sides[:, None] == sides).to(logits)
        totals = functional.conv2d(logits.exp(), same_side[:, :, None, None]).log()
        terms = torch.cat([logits, totals, outputs[:, count:]], 1)
        # ONNX Runtime keeps its fast layout if the sum is a convolution of a multiple of four channels.
        spare = -(2 * count + len(SIDES)) % 4
        identity, own_side = torch.eye(count).to(logits), functional.one_hot(sides, len(SIDES)).to(logits)
        # The last row is for thickness.
        summing = functional.pad(torch.cat([identity, -identity, own_side], 1), (0, spare, 0, 1))
        names = functional.conv2d(torch.cat([terms, terms[:, :spare]], 1), summing[:, :, None, None])
        return _enlarged(names, 2 * self.cell)
