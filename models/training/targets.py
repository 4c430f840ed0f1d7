"""What a pixel may be called, and the loss for it. A network has one logit more than its classes: `unknown`."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...core.class_names import is_water, kind_of_oil
from ..networks.contrast import sides_of

NOTHING = -1
# A target plus one of these also says how thick the oil is. Labelled captures never do.
_THIN, _THICK = 128, 256
_THICKNESS_WEIGHT = 0.3


class Targets:
    """A target is a class's place, or one of three looser ones that follow the classes."""

    def __init__(self, classes: Sequence[str], oil: Sequence[str]) -> None:
        self.classes, self.oil_classes, count = tuple(classes), tuple(oil), len(classes)
        self.water, self.oil, self.other = range(count, count + 3)
        self.is_oil = np.array([name in oil for name in classes] + [False])
        self.is_water = np.array([is_water(name) and name not in oil for name in classes] + [False])
        self.afloat = bool(self.is_oil.any() and self.is_water.any())
        self.sides = sides_of(classes, oil)
        kinds = [kind_of_oil(name) if name in oil else None for name in classes]
        self.oils = [kinds.index(kind) if kinds.count(kind) == 1 else self.oil for kind in ("diesel", "light", "heavy")]
        """For each kind of oil, the one class that is named like it, or else any oil."""
        # Beside water and oil, a class such as 'other' may claim what would else be unknown.
        strange = ~(self.is_oil | self.is_water) if self.afloat else np.arange(count + 1) == count
        accepts = np.vstack([np.eye(count, count + 1, dtype=bool), self.is_water, self.is_oil, strange])
        same_side = (accepts & self.is_oil).max(axis=1, keepdims=True) == self.is_oil
        self._accepts, self._same_side = (torch.tensor(table, dtype=torch.float32) for table in (accepts, same_side))

    @staticmethod
    def with_thickness(targets: Tensor, oil: Tensor, thick: Tensor) -> Tensor:
        return targets + oil * torch.where(thick, _THICK, _THIN)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy, with oil-or-not counted three times: the type of a thin film may be beyond telling."""
        labelled, count = targets != NOTHING, len(self.is_oil)
        logits, wanted = logits.permute(0, 2, 3, 1), targets.clamp(min=0) % _THIN
        self._accepts, self._same_side = self._accepts.to(logits), self._same_side.to(logits)
        odds = logits[..., :count].softmax(3)
        loss = -((odds * self._accepts[wanted]).sum(3) + 1e-12).log()
        if self.is_oil.any():
            loss = loss - 2 * ((odds * self._same_side[wanted]).sum(3) + 1e-12).log()
        if logits.shape[3] > count:
            thick = (targets >= _THICK).to(logits)
            missed = functional.binary_cross_entropy_with_logits(logits[..., count], thick, reduction="none")
            loss = loss + _THICKNESS_WEIGHT * missed * (targets >= _THIN)
        return (loss * labelled).sum() / labelled.sum().clamp(min=1)
