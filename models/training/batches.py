"""Batches of crops, as a network takes them."""

from collections.abc import Sequence

import numpy as np

from ...calibration.stem import Stem
from ..networks import Architecture
from .dataset import Capture
from .examples import Crops, LabelledPixels, commonest
from .fit import Batch
from .variation import Variation


class Batches:
    def __init__(
        self, captures: Sequence[Capture], pixels: LabelledPixels, stem: Stem, architecture: Architecture,
        cell: int | None, rng: np.random.Generator,
    ) -> None:  # fmt: skip
        window = architecture.window
        margin = window.halo * window.unpadded
        self.side = architecture.crop + 2 * margin
        self._pixels, self._architecture, self._window, self._rng = pixels, architecture, window, rng
        self._crops = Crops(captures, stem, architecture.crop, margin, cell, rng)
        self._scenes = np.tile(stem.fill.astype(np.float32), (architecture.batch, 1, 1, 1))
        self._answered = commonest if window.patch > 1 else np.asarray

    def plain(self) -> Batch:
        features, wanted = self._crops(self._pixels.draw(self._architecture.batch, evenness=0), holes=False)
        return features, self._scenes, self._answered(wanted)

    def varied(self, variation: Variation, amount: float) -> Batch:
        architecture = self._architecture
        features, wanted = self._crops(self._pixels.draw(architecture.batch))
        for *example, chance in zip(features, wanted, self._rng.random(len(features)) / max(amount, 1e-9)):
            if chance < architecture.specimen_share:
                variation.collage.paste(*example)
            elif chance < architecture.specimen_share + architecture.varied_share:
                variation.vary(*example)
        if self._window.patch > 1:
            # Else a dense layer learns the noise of a few hundred patches by heart.
            features = np.roll(features, self._rng.integers(self.side, size=2), (1, 2))
        return features, self._scenes, self._answered(wanted)
