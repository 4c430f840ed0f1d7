"""What a cell of the map shows. Its code is the run's own label where one serves, and otherwise one of these."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from ...core.class_map import Colour, map_names, palette
from ...core.map_coding import meanings_of
from ...core.messages import Run
from .state import State


class Code(IntEnum):
    CLEAN_COARSE = 120
    OIL_COARSE = 121
    NEAR_OIL = 122
    """Within the error of pose from oil or possible oil, so it cannot be called clean."""
    UNTRUSTED = 123
    NOT_FLOWN = 127


FIRM = 128
"""Added to a code that lies well within the water judged. Only such a cell can clear the oil of an earlier pass."""
NOT_FLOWN = 255
"""On a drawn map, whose other values are places in its legend."""
_EXTRAS: dict[Code, tuple[str, Colour, State]] = {
    Code.CLEAN_COARSE: ("no oil, coarse", (110, 160, 205), State.CLEAN),
    Code.OIL_COARSE: ("oil, coarse", (255, 120, 0), State.OIL),
    Code.NEAR_OIL: ("near oil", (150, 135, 190), State.POSSIBLE_OIL),
    Code.UNTRUSTED: ("no oil seen, not trusted", (105, 120, 135), State.NOT_OBSERVED),
}
_RANKS = {State.NOT_OBSERVED: 2, State.CLEAN: 3, State.POSSIBLE_OIL: 5, State.OIL: 6}


class Legend:
    """The classes of some runs, which may have different models."""

    def __init__(self, runs: Sequence[Run]) -> None:
        names = map_names(list(dict.fromkeys(name for run in runs for name in run.classes))[: NOT_FLOWN - 8])
        oil = tuple(name for name in names if any(name in run.oil for run in runs))
        self._class_names, extras = names, _EXTRAS.values()
        self.names = (*names, *(name for name, _, _ in extras))
        self.colours = [*palette(names, oil), *(colour for _, colour, _ in extras)]
        self.states = meanings_of(names, oil)
        """A `State` for each value of a drawn map."""
        self.states[len(names) : len(self.names)] = [state for _, _, state in extras]
        self.ranks = np.array([_RANKS[State(state)] for state in self.states], np.uint8)
        """A later pass that is not firm hides an earlier one only if it ranks as high."""
        self.ranks[[NOT_FLOWN, 0, self._place_of(Code.NEAR_OIL)]] = 0, 1, 4

    def _place_of(self, code: Code) -> int:
        return len(self._class_names) + list(_EXTRAS).index(code)

    def places(self, run: Run) -> np.ndarray:
        """For each of a run's codes, firm or not."""
        table, names = np.full(FIRM, NOT_FLOWN, np.uint8), map_names(run.classes)
        table[: len(names)] = [self.names.index(name) if name in self.names else 0 for name in names]
        table[list(_EXTRAS)] = [self._place_of(code) for code in _EXTRAS]
        return np.tile(table, 2)

    def coloured(self, drawn: np.ndarray) -> np.ndarray:
        """Blue, green, red and alpha, as OpenCV writes them."""
        table = np.zeros((256, 4), np.uint8)
        table[: len(self.colours)] = [(*colour[::-1], 255) for colour in self.colours]
        return table.take(drawn, axis=0)
