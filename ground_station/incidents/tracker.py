"""Go through a run's blocks in order, and go back over them when an earlier one changes."""

from ..evidence.detection import Survey, packed, unpacked
from ..store.damage import Damage
from ..store.database import Database
from .association import associate, linked
from .track import Track

_STATES_KEPT = 8
"""The tracks after each of the latest blocks stay in memory."""
CHECKPOINT_EVERY = 16
"""Blocks. The tracks are stored this often, so a restart or a late frame goes back little over a minute."""
_RECENT_CHECKPOINTS, _SPARSE_EVERY = 4, 8
"""Of older checkpoints, one in so many is kept."""


class Tracker:
    """Of one run."""

    def __init__(self, db: Database, damage: Damage, run: int) -> None:
        self._db, self._damage, self._run = db, damage, run
        self._states = dict[int, list[Track]]()

    def follow(self, start: int) -> tuple[list[Track], int]:
        """From a block to the run's last. Gives the tracks, and the first block that had to be gone through."""
        after, tracks = self._state_before(start)
        self._db.write("DELETE FROM checkpoints WHERE run = ? AND block > ?", self._run, after)
        saved = self._db.value("SELECT max(block) FROM checkpoints WHERE run = ?", self._run) or 0
        sql = "SELECT block, data FROM blocks WHERE run = ? AND block > ? ORDER BY block"
        blocks = self._db.rows(sql, self._run, after)
        settled = after
        for block, data in blocks:
            # The last two blocks are still changing, so a checkpoint waits until both are past it.
            if settled // CHECKPOINT_EVERY > saved // CHECKPOINT_EVERY and block < blocks[-1][0]:
                self._checkpoint(saved := settled, tracks)
            settled = block
            with self._damage.set_aside(f"block {block}", self._run):
                for survey in unpacked(data, list[Survey]):
                    tracks = associate(tracks, survey, block)
            self._keep(block, tracks)
        with self._damage.set_aside("the joining of passes", self._run):
            tracks = linked(tracks)
        return tracks, after + 1

    def _state_before(self, start: int) -> tuple[int, list[Track]]:
        previous = self._db.value("SELECT max(block) FROM blocks WHERE run = ? AND block < ?", self._run, start)
        if previous in self._states:
            return previous, self._states[previous]
        sql = "SELECT block, data FROM checkpoints WHERE run = ? AND block < ? ORDER BY block DESC LIMIT 1"
        for block, data in self._db.rows(sql, self._run, start):
            with self._damage.set_aside(f"the tracks at block {block}", self._run):
                return block, unpacked(data, list[Track])
        return -1, []

    def _keep(self, block: int, tracks: list[Track]) -> None:
        self._states[block] = tracks
        if len(self._states) > _STATES_KEPT:
            del self._states[min(self._states)]

    def _checkpoint(self, block: int, tracks: list[Track]) -> None:
        old = f"block < ?2 - {_RECENT_CHECKPOINTS * CHECKPOINT_EVERY} AND block / {CHECKPOINT_EVERY} % {_SPARSE_EVERY}"
        data = packed(tracks)
        with self._db.transaction():
            self._db.write(f"DELETE FROM checkpoints WHERE run = ?1 AND {old}", self._run, block)
            self._db.write("INSERT INTO checkpoints VALUES (?, ?, ?)", self._run, block, data)
