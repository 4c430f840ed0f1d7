"""Follow slicks through the blocks in order of time, going back over them when an earlier one changes."""

from collections import OrderedDict

from ..database import Database
from .blocks import DECODER
from .sighting import Sighting

MEMORY_S = 3600.0
"""Oil where none has been seen for this long is a new incident."""
_STATES_KEPT, _SPARSE_EVERY = 48, 48
"""The states after the latest blocks, and as many far apart, for going back over two hours."""

Key = tuple[float, int, int]
"""A block's time, run and number."""


class Tracker:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._recent, self._sparse = OrderedDict[Key, list[Sighting]](), OrderedDict[Key, list[Sighting]]()
        self._told: set[Sighting] = set()

    def follow(self, start: Key) -> tuple[list[Sighting], list[Key]]:
        """From a block until the next long break. Gives the slicks that have changed, and the blocks gone through."""
        while (before := self._beside(start, "<", "DESC")) and before not in self._states_for(before):
            start = before
        known, ended, keys, key = self._states_for(before)[before] if before else [], [], [], start
        while key:
            ended += [s for s in known if key[0] - s.last.time_s > MEMORY_S]
            known = [s for s in known if key[0] - s.last.time_s <= MEMORY_S]
            block = DECODER.decode(self._db.value("SELECT data FROM blocks WHERE run = ? AND number = ?", *key[1:]))
            states = self._states_for(key)
            states[key] = known = block.after(known)
            states.move_to_end(key)
            if len(states) > _STATES_KEPT:
                states.popitem(last=False)
            keys.append(key)
            key = self._beside(key, ">", "ASC")
        changed = [s for s in (*ended, *known) if s not in self._told]
        self._told = {*ended, *known}
        return changed, keys

    def _states_for(self, key: Key) -> OrderedDict[Key, list[Sighting]]:
        return self._recent if key[2] % _SPARSE_EVERY else self._sparse

    def _beside(self, key: Key, side: str, order: str) -> Key | None:
        sql = f"SELECT time_s, run, number FROM blocks WHERE (time_s, run, number) {side} (?, ?, ?)"
        rows = self._db.rows(f"{sql} ORDER BY time_s {order}, run {order}, number {order} LIMIT 1", *key)
        return rows[0] if rows and abs(rows[0][0] - key[0]) <= MEMORY_S else None
