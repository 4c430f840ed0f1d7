"""Take stored frames into the mosaic and the incidents. The newest go first, and a kill loses none."""

import time

from .archive import Archive
from .database import Database
from .desk import Desk
from .incidents.association import MAX_DRIFT_S
from .incidents.blocks import FRAMES, Blocks
from .incidents.incident import Incident
from .incidents.register import Register
from .incidents.sighting import Sighting
from .incidents.tracker import Key, Tracker
from .mosaic import Mosaic

_BATCH = 128
_MAX_UNSAVED_TILES = 128
_REST_AFTER_GOING_BACK = 3
"""Going back over a flight for late frames gets a quarter of the time at most."""


class Surveyor:
    def __init__(self, db: Database, archive: Archive, register: Register, desk: Desk) -> None:
        self._db, self._archive, self._register, self._desk = db, archive, register, desk
        self._mosaic, self._blocks, self._tracker = Mosaic(db), Blocks(db, archive), Tracker(db)
        self._rests_until_s = 0.0
        # Recall the day so far now, and not when the first oil is waiting.
        sql = "UPDATE blocks SET tracked = 0 WHERE rowid = (SELECT max(rowid) FROM blocks)"
        db.rows(sql)

    @property
    def behind(self) -> bool:
        return bool(self._db.rows("SELECT 1 FROM pending UNION ALL SELECT 1 FROM blocks WHERE NOT tracked LIMIT 1"))

    def work(self, newest: tuple[int, int] | None) -> bool:
        """One turn. `newest` is the live run and frame. False if there was nothing to do."""
        pending = self._pending(newest)
        if pending:
            self._take(pending)
        untracked = "SELECT time_s, run, number FROM blocks WHERE NOT tracked"
        order = "ORDER BY time_s, run, number LIMIT 1"
        if newest:
            run, frame = newest
            for key in self._db.rows(f"{untracked} AND run = ? AND number >= ? {order}", run, frame // FRAMES - 1):
                self._follow(key)
        if (started_s := time.monotonic()) >= self._rests_until_s:
            for key in self._db.rows(f"{untracked} {order}"):
                self._follow(key)
                self._rests_until_s = started_s + (1 + _REST_AFTER_GOING_BACK) * (time.monotonic() - started_s)
        self._desk.release_held()
        return bool(pending)

    def _pending(self, newest: tuple[int, int] | None) -> list[tuple[int, int, int]]:
        rows = self._db.rows("SELECT id, run, frame FROM pending ORDER BY id DESC LIMIT ?", _BATCH)
        if newest and len(rows) == _BATCH:
            sql = "SELECT id, run, frame FROM pending WHERE run = ? AND frame > ? AND id < ? LIMIT ?"
            rows = self._db.rows(sql, newest[0], newest[1] - FRAMES, rows[-1][0], _BATCH) + rows
        return rows

    def _take(self, pending: list[tuple[int, int, int]]) -> None:
        frames = sorted({(run, frame) for _, run, frame in pending})
        for stored in filter(None, (self._archive.frame(*frame) for frame in frames)):
            if placement := self._blocks.placement(stored):
                self._mosaic.paint(self._archive.run(stored.run), stored, placement, self._archive.labels(stored))
            if self._mosaic.unsaved > _MAX_UNSAVED_TILES:
                with self._db.transaction():
                    self._mosaic.save()
        blocks = [self._blocks.rebuilt(*block) for block in sorted({(run, frame // FRAMES) for run, frame in frames})]
        with self._db.transaction():
            self._mosaic.save()
            for row, lost in blocks:
                if row:
                    self._db.rows("REPLACE INTO blocks VALUES (?, ?, ?, 0, ?)", *row)
                self._register.forget(lost)
            for number, _, _ in pending:
                self._db.rows("DELETE FROM pending WHERE id = ?", number)

    def _follow(self, start: Key) -> None:
        changed, keys = self._tracker.follow(start)
        with self._db.transaction():
            sql = (
                "UPDATE blocks SET tracked = 1 WHERE NOT tracked AND (time_s, run, number) BETWEEN (?,?,?) AND (?,?,?)"
            )
            self._db.rows(sql, *keys[0], *keys[-1])
            for incident, slick in self._register.enter(changed):
                self._desk.judge(incident, slick.may_follow or self._may_be_a_piece(incident, slick))

    def _may_be_a_piece(self, incident: Incident, slick: Sighting) -> bool:
        """Whether frames or maps that are still to come could join it to a slick that has already alerted."""
        if incident.told or slick.kind != "oil" or slick.outline.is_empty:
            return False
        gaps = self._db.value("SELECT frames <= last_frame FROM runs WHERE number = ?", slick.last.run)
        return bool(slick.coarse or gaps or self.behind) and any(
            other.seen.gap_m(incident.seen) <= 3 * slick.pose_error_m
            for other in self._register.told_of_since(slick.first.time_s - MAX_DRIFT_S)
        )
