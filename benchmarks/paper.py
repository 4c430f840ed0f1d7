"""The oil paper's pipeline as it is written: NumPy calibration, 81 patches, PyTorch's 3D convolutions."""

import numpy as np
import torch
from torch import nn

PATCH = 45


class PlainArc2(nn.Module):
    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        """Takes the weights of a Slickwatch Arc2."""
        super().__init__()
        weights = {name.removeprefix("inner."): value for name, value in weights.items()}
        own = {name: torch.tensor(value) for name, value in weights.items()}
        self.layers = nn.Sequential(
            nn.Conv3d(1, 2, (100, 3, 3)), nn.ReLU(),
            nn.Conv3d(2, 4, (30, 3, 3)), nn.ReLU(),
            nn.Conv3d(4, 8, (30, 3, 3)), nn.ReLU(),
            nn.MaxPool3d(2, 3), nn.Flatten(),
            nn.Linear(own["dense.0.weight"].shape[1], 256), nn.ReLU(), nn.Dropout(0.6),
            nn.Linear(256, 128), nn.Dropout(0.6),
            nn.Linear(128, len(own["dense.5.bias"])),
        )  # fmt: skip
        theirs = {
            0: "first.plain",
            2: "second.plain",
            4: "third.plain",
            8: "dense.0",
            11: "dense.3",
            13: "dense.5",
        }
        self.layers.load_state_dict(
            {f"{place}.{part}": own[f"{name}.{part}"] for place, name in theirs.items() for part in ("weight", "bias")}
        )
        self.centre, self.spread = weights["centre"], weights["spread"]
        self.eval()

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        """From standardised reflectance (batch, rows, columns, bands) to logits."""
        return self.layers(patches.permute(0, 3, 1, 2)[:, None].contiguous())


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


def patch_classes(network: PlainArc2, reflectance: np.ndarray) -> np.ndarray:
    down, across = (side // PATCH for side in reflectance.shape[:2])
    grid = reflectance[: down * PATCH, : across * PATCH].reshape(down, PATCH, across, PATCH, -1).swapaxes(1, 2)
    with torch.inference_mode():
        odds = network(torch.from_numpy(grid.reshape(down * across, PATCH, PATCH, -1))).softmax(1)
    return odds.argmax(1).reshape(down, across).numpy()
