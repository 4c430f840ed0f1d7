"""The channels that a model's `Features` ask for, worked out inside its graph and standardised."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..features import Channels
from ..manifest import Features
from ..ratios import Ratio


class Front(nn.Module):
    mixing: Tensor
    offset: Tensor

    def __init__(self, features: Features, bands: np.ndarray, sample: np.ndarray | None) -> None:
        """`bands` are the model's, as places in the sensor's. With no sample, the weights are yet to be loaded."""
        super().__init__()
        self._ratios, self._places = (
            [Ratio(text) for text in features.ratios],
            {b + 1: n for n, b in enumerate(bands.tolist())},
        )
        shape = features.count(len(bands)), len(bands) + len(self._ratios)
        mixing, offset = np.zeros(shape), np.zeros(shape[0])
        if sample is not None:
            channels = Channels(features, bands, sample)
            values = channels(sample)
            # A ratio has a long tail wherever its divisor is dark.
            low, centre, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0)
            spread = np.maximum((high - low) / 3.3, 1e-3 * values.std(axis=0) + 1e-9)
            mixing, offset = (channels.mixing / spread).T, (channels.offset - centre) / spread
        self.register_buffer("mixing", torch.tensor(mixing, dtype=torch.float32)[:, :, None, None])
        self.register_buffer("offset", torch.tensor(offset, dtype=torch.float32))

    def forward(self, spectra: Tensor) -> Tensor:
        planes = spectra.permute(0, 3, 1, 2)

        def band(number: int) -> Any:
            return planes[:, self._places[number] : self._places[number] + 1]

        if self._ratios:
            planes = torch.cat([planes, *(ratio(band) for ratio in self._ratios)], 1)
        return functional.conv2d(planes, self.mixing, self.offset).permute(0, 2, 3, 1)
