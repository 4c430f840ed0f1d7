"""What a pixel may be called, and the loss for it. A network has one logit more than its classes: `unknown`."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..class_names import is_water, kind_of_oil

NOTHING = -1


class Targets:
    """A target is a class's place, or one of three looser ones that follow the classes."""

    def __init__(self, classes: Sequence[str], oil: Sequence[str]) -> None:
        count = len(classes)
        self.water, self.oil, self.other = range(count, count + 3)
        self.is_oil = np.array([name in oil for name in classes] + [False])
        self.is_water = np.array([is_water(name) and name not in oil for name in classes] + [False])
        self.afloat = bool(self.is_oil.any() and self.is_water.any())
        kinds = [kind_of_oil(name) if name in oil else None for name in classes]
        self.oils = [kinds.index(kind) if kinds.count(kind) == 1 else self.oil for kind in ("diesel", "light", "heavy")]
        """For each kind of oil, the one class that is named like it, or else any oil."""
        # Beside water and oil, a class such as 'other' may claim what would else be unknown.
        strange = ~(self.is_oil | self.is_water) if self.afloat else np.arange(count + 1) == count
        accepts = np.vstack([np.eye(count, count + 1, dtype=bool), self.is_water, self.is_oil, strange])
        same_side = (accepts & self.is_oil).max(axis=1, keepdims=True) == self.is_oil
        self._accepts, self._same_side = (torch.tensor(table, dtype=torch.float32) for table in (accepts, same_side))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy, with oil-or-not counted three times: the type of a thin film may be beyond telling."""
        labelled = targets != NOTHING
        odds, wanted = logits.permute(0, 2, 3, 1)[labelled].softmax(1), targets[labelled]
        loss = -((odds * self._accepts.to(odds)[wanted]).sum(1) + 1e-12).log().sum()
        if self.is_oil.any():
            loss = loss - 2 * ((odds * self._same_side.to(odds)[wanted]).sum(1) + 1e-12).log().sum()
        return loss / max(len(wanted), 1)
