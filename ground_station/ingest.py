"""Take stored frames into the grid, the map and the incidents. The newest go first, and a kill loses none."""

import time
from collections import OrderedDict
from collections.abc import Callable

from .evidence.detection import Survey, packed
from .evidence.grid import Grid, pass_over
from .evidence.mosaic import squeezed_codes, store_section
from .evidence.regions import surveyed, surveyed_without_place
from .incidents.lifecycle import IncidentLifecycle, Progress
from .incidents.numbering import Numbering
from .incidents.tracker import Tracker
from .records import Records
from .settings import GroundSettings

_BLOCKS_A_TURN = 4
"""Of each run, so that a run with a long backlog does not keep another's live frames waiting."""
_LIVE_BLOCKS = 3
"""A change to one of a run's last few blocks is followed at once."""
_REST_AFTER_GOING_BACK = 3
"""Going back over a run for late frames gets a quarter of the time at most, while frames are still coming."""


class IngestWorker:
    def __init__(self, records: Records, settings: GroundSettings, clock: Callable[[], float] = time.time) -> None:
        self._records, self._db, self._damage = records, records.db, records.damage
        self._runs_kept = 2 * len(settings.fleet)
        self._grid = Grid(records.archive, records.damage, len(settings.fleet))
        self._lifecycle = IncidentLifecycle(records, settings, self._progress, clock)
        self._runs = OrderedDict[int, tuple[Tracker, Numbering]]()
        self._rests_until_s, self._is_releasing = 0.0, False

    @property
    def behind(self) -> bool:
        """Whether some stored frame is not yet in the map and the incidents."""
        return bool(self._db.rows("SELECT 1 FROM pending UNION ALL SELECT 1 FROM blocks WHERE NOT tracked LIMIT 1"))

    @property
    def holds_an_alert(self) -> bool:
        return self._lifecycle.holds_any or self._is_releasing

    def work(self) -> bool:
        """One turn. True if it has left a backlog."""
        has_backlog = False
        for run, count in self._db.rows("SELECT run, count(*) FROM pending GROUP BY run ORDER BY run DESC"):
            self._survey(run)
            has_backlog |= count > _BLOCKS_A_TURN
        for run, first in self._db.rows("SELECT run, min(block) FROM blocks WHERE NOT tracked GROUP BY run"):
            with self._damage.set_aside("the tracks", run):
                self._track(run, first, has_backlog)
                continue
            # Only a fault comes here. The run's next frame brings another try.
            self._runs.pop(run, None)
            self._db.write("UPDATE blocks SET tracked = 1 WHERE NOT tracked AND run = ?", run)
        due = self._lifecycle.due()
        # An alert leaves its hold a moment before it is committed.
        self._is_releasing = bool(due)
        for key in due:
            with self._damage.set_aside(f"finding {key}"), self._db.transaction(durable=True):
                self._lifecycle.judge_again(key)
        self._is_releasing = False
        return has_backlog

    def _survey(self, run: int) -> None:
        """A block's frames are looks for the passes of the blocks on either side too."""
        sql = "SELECT id, block FROM pending WHERE run = ? ORDER BY block DESC LIMIT ?"
        pending = self._db.rows(sql, run, _BLOCKS_A_TURN)
        for number in sorted({block + step for _, block in pending for step in (-1, 0, 1)}, reverse=True):
            with self._damage.set_aside(f"block {number}", run):
                self._survey_block(run, number)
        with self._db.transaction():
            for key, _ in pending:
                self._db.write("DELETE FROM pending WHERE id = ?", key)

    def _survey_block(self, run: int, number: int) -> None:
        if not (block := self._grid.block(run, number)).taken:
            return
        around = self._grid.block(run, number - 1), block, self._grid.block(run, number + 1)
        description, surveys, sections = self._records.archive.run(run), list[Survey](), []
        for _, section in sorted(block.sections.items()):
            survey, codes = surveyed(description, section, pass_over(section, around))
            surveys.append(survey)
            sections.append((survey.first_s, len(section.frames), section.window, squeezed_codes(codes)))
        unplaced = (surveyed_without_place(description, stored) for _, stored in sorted(block.unplaced.items()))
        surveys += [survey for survey in unplaced if survey.detections]
        data = packed(sorted(surveys, key=lambda survey: survey.first_s))
        with self._db.transaction():
            self._db.write("DELETE FROM sections WHERE run = ? AND block = ?", run, number)
            for section in sections:
                store_section(self._db, run, number, *section)
            self._db.write("REPLACE INTO blocks VALUES (?, ?, 0, ?, ?)", run, number, block.elapsed_s, data)
            for survey in surveys:
                if not survey.clean.is_empty:
                    self._lifecycle.clear(run, survey)

    def _track(self, run: int, first: int, has_backlog: bool) -> None:
        live = self._db.value("SELECT max(block) FROM blocks WHERE run = ?", run) - _LIVE_BLOCKS + 1
        started_s = time.monotonic()
        if first >= live or not has_backlog or started_s >= self._rests_until_s:
            self._follow(run, first)
            if first < live:
                self._rests_until_s = started_s + (1 + _REST_AFTER_GOING_BACK) * (time.monotonic() - started_s)
            return
        sql = "SELECT min(block) FROM blocks WHERE NOT tracked AND run = ? AND block >= ?"
        if (start := self._db.value(sql, run, live)) is not None:
            self._follow(run, start)

    def _follow(self, run: int, start: int) -> None:
        if run not in self._runs:
            self._runs[run] = Tracker(self._db, self._damage, run), Numbering(self._records.register.of_runs([run]))
        self._runs.move_to_end(run)
        if len(self._runs) > self._runs_kept:
            self._runs.popitem(last=False)
        tracker, numbering = self._runs[run]
        tracks, first = tracker.follow(start)
        with self._db.transaction():
            self._db.write("UPDATE blocks SET tracked = 1 WHERE NOT tracked AND run = ? AND block >= ?", run, first)
            for track, keys in numbering.changes(tracks):
                with self._damage.set_aside(f"a slick at {track.support.first_s:.0f} s" if track else "a slick", run):
                    if track:
                        numbering.tie(track, self._lifecycle.enter(run, track, keys), keys)
                    else:
                        self._lifecycle.lose(keys[0])

    def _progress(self, run: int) -> Progress:
        leg, db = self._records.flights.leg(run), self._db
        newest, elapsed_s = db.rows("SELECT max(block), elapsed_s FROM blocks WHERE run = ?", run)[0]
        oldest_pending = db.value("SELECT min(block) FROM pending WHERE run = ?", run)
        is_behind = oldest_pending is not None and oldest_pending <= newest - _LIVE_BLOCKS
        has_gaps = leg.frames <= leg.last_frame or is_behind
        return Progress(elapsed_s, has_gaps, leg.finished and leg.frames >= leg.frames_made and oldest_pending is None)
