"""The papers' pipelines as they are written: NumPy calibration, patches, and PyTorch's 3D convolutions."""

import math

import numpy as np
import torch
from torch import nn

PATCH = 45


class PlainArc(nn.Module):
    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        """Takes the weights of a Slickwatch Arc1 or Arc2, whose shapes say which it is."""
        super().__init__()
        weights = {name.removeprefix("inner."): value for name, value in weights.items()}
        shapes = {name[:-7]: value.shape for name, value in weights.items() if name.endswith(".weight")}
        convolutions = {n: nn.Conv3d(s[1], s[0], s[2:]) for n, s in shapes.items() if n.startswith("convolutions")}
        dense = {n: nn.Linear(math.prod(s[1:]), s[0]) for n, s in shapes.items() if n.startswith("dense")}
        for name, layer in (convolutions | dense).items():
            parts = layer.state_dict().items()
            layer.load_state_dict({part: torch.tensor(weights[f"{name}.{part}"]).view_as(like) for part, like in parts})
        first, second, last = dense.values()
        self.layers = nn.Sequential(
            *(layer for convolution in convolutions.values() for layer in (convolution, nn.ReLU())),
            nn.MaxPool3d(2, 3) if len(convolutions) == 3 else nn.Identity(), nn.Flatten(),
            first, nn.ReLU(), nn.Dropout(0.6), second, nn.Dropout(0.6), last,
        )  # fmt: skip
        self.centre, self.spread = weights["centre"], weights["spread"]
        self.eval()

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        """From standardised reflectance (batch, rows, columns, bands) to logits."""
        return self.layers(patches.permute(0, 3, 1, 2)[:, None].contiguous())


class PlainClay(nn.Module):
    """The clay paper's network on one 25 x 25 x 30 patch at a time."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        super().__init__()
        volumes = [nn.Conv3d(*pair, 3) for pair in ((1, 8), (8, 16), (16, 16), (16, 32))]
        planes = [nn.Conv2d(*pair, 3) for pair in ((704, 32), (32, 16), (16, 8))]
        own = [torch.tensor(value) for name, value in weights.items() if name.startswith("inner.")]
        self.layers = nn.Sequential(
            *(layer for convolution in volumes for layer in (convolution, nn.ReLU())),
            nn.Flatten(1, 2), nn.BatchNorm2d(704, 1e-3),
            *(layer for convolution in planes for layer in (convolution, nn.ReLU())),
            nn.Flatten(), nn.BatchNorm1d(968, 1e-3), nn.Dropout(0.25), nn.Linear(968, 64), nn.ReLU(), nn.Dropout(0.25),
            nn.Linear(64, len(own[-1])),
        ).eval()  # fmt: skip
        state = self.layers.state_dict()
        self.layers.load_state_dict({k: v.reshape(state[k].shape) for k, v in zip(state, own, strict=True)})
        self._mixing, self._offset = weights["front.mixing"][:, :, 0, 0].T, weights["front.offset"]

    def classes(self, reflectance: np.ndarray, places: np.ndarray) -> np.ndarray:
        padded = np.pad(reflectance @ self._mixing + self._offset, ((12, 12), (12, 12), (0, 0)), "edge")
        patches = np.array([padded[row : row + 25, column : column + 25] for row, column in places], np.float32)
        with torch.inference_mode():
            batches = torch.from_numpy(patches).permute(0, 3, 1, 2)[:, None].split(64)
            return torch.cat([self.layers(batch.contiguous()).argmax(1) for batch in batches]).numpy()


class NumpyCalibration:
    """As quick as plain NumPy gets: float32, with the references prepared once."""

    def __init__(
        self, white: np.ndarray, dark: np.ndarray, centre: np.ndarray | float = 0, spread: np.ndarray | float = 1
    ) -> None:
        """Standardising each band joins the references, so that it costs the peer nothing."""
        span = white - dark.astype(np.float32)
        self._dark = dark + centre * span
        self._gain = np.divide(1 / spread, span, out=np.zeros_like(span), where=span > 0)

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        return (raw.astype(np.float32) - self._dark) * self._gain


def patch_classes(network: PlainArc, reflectance: np.ndarray) -> np.ndarray:
    down, across = (side // PATCH for side in reflectance.shape[:2])
    grid = reflectance[: down * PATCH, : across * PATCH].reshape(down, PATCH, across, PATCH, -1).swapaxes(1, 2)
    with torch.inference_mode():
        odds = network(torch.from_numpy(grid.reshape(down * across, PATCH, PATCH, -1))).softmax(1)
    return odds.argmax(1).reshape(down, across).numpy()
