"""The choices that a training run is made with."""

import hashlib
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ...core import SlickwatchError
from ..features import Wishes
from .dataset import Dataset
from .splits import Fold, Split, honest_split, random_split


@dataclass(frozen=True)
class Recipe:
    architecture: str | None = None
    """By default slicknet, or that of the model that it starts from."""
    epochs: int | None = None
    seed: int = 0
    test_share: float = 0.2
    oil: tuple[str, ...] | None = None
    range_nm: tuple[float, float] | None = None
    split: Literal["honest", "random"] = "honest"
    samples: int | None = None
    fold: Fold | None = None
    vary: float = 1.0
    """Scales the share of examples that are varied or replaced by specimens."""
    patience: int | None = None
    wishes: Wishes = field(default_factory=Wishes)

    def identity(self, classes: tuple[str, ...], parent: str | None, pixels: np.ndarray) -> str:
        """Of a training run, so that it is not resumed from another's checkpoint."""
        return hashlib.sha256(repr((self, classes, parent)).encode() + pixels.tobytes()).hexdigest()

    def split_of(self, dataset: Dataset, patch: int, gap: int, rng: np.random.Generator) -> Split:
        captures, count = dataset.captures, len(dataset.classes)
        if self.split == "random":
            if self.fold:
                raise SlickwatchError("folds go with the honest split")
            return random_split(captures, count, self.test_share, self.samples, patch, rng)
        if self.samples:
            raise SlickwatchError("a number of samples goes with the papers' split: add --split random")
        return honest_split(captures, count, self.test_share, patch, rng, gap, self.fold)
