"""Check each result of one aircraft, show the newest at once, and hand it over to be stored."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ...core.map_coding import MAX_MAP_PIXELS
from ...core.messages import BadMessage, BlobKind, Health, Holding, Offer, Result, Run, Summary
from ..evidence.regions import possible_share
from ..evidence.state import oil_pixels
from ..store.archive import Archive, check_fit, layers_in
from .aircraft import Aircraft
from .writer import Writer

_CLEAN_PICTURE_EVERY = 4
_HEALTH_EVERY_S = 2.0
_EARLIER_RUN_S = 7200
"""Where an aircraft never knew the time, only the order of its earlier runs is known. They are put this far apart."""


class Intake:
    def __init__(self, archive: Archive, writer: Writer, aircraft: Aircraft) -> None:
        self._archive, self._writer, self._aircraft = archive, writer, aircraft
        self._has_dropped, self._health_stored = False, Health(-_HEALTH_EVERY_S)

    def holding(self, run: Run | None = None) -> Holding:
        """Of this run, or else of the last that was heard."""
        run = run or self._aircraft.live.run
        # Where the database cannot say, everything is only sent again.
        with suppress(sqlite3.Error):
            last = self._archive.last_heard(self._aircraft.name)
            return self._archive.holding(run.id if run else last.run_id if last else "")
        return Holding(run.id if run else "")

    def must_ask_again(self) -> bool:
        """True once, when something was dropped for want of room and there is room again."""
        if due := self._has_dropped and not self._writer.has_work:
            self._has_dropped = False
        return due

    def _put(self, job: Callable[[], None], size_bytes: int = 0) -> None:
        self._has_dropped = self._has_dropped or not self._writer.put(job, size_bytes)

    def take_run(self, offer: Offer) -> None:
        if not set(offer.run.oil) <= set(offer.run.classes):
            raise BadMessage("a run whose oil is not among its classes")
        started_s = time.time() - (offer.uptime_s or 0) - _EARLIER_RUN_S * offer.slot
        self._put(partial(self._archive.add_run, offer.run, self._aircraft.name, started_s, live=not offer.slot))

    def take_health(self, run: Run, health: Health) -> None:
        stored = self._health_stored
        if health.finished != stored.finished or abs(health.uptime_s - stored.uptime_s) >= _HEALTH_EVERY_S:
            self._health_stored = health
            self._put(partial(self._archive.add_health, run.id, health))

    def take_result(self, run: Run, result: Result) -> None:
        summary = result.summary
        check_fit(run, summary)
        if sum(summary.pixels) > MAX_MAP_PIXELS or summary.largest_oil_pixels > sum(oil_pixels(run, summary).values()):
            raise BadMessage("a summary that does not fit its run")
        if result.published_s is not None and run == self._aircraft.live.run:
            self._aircraft.take_newest(summary, result.published_s)
        self._put(partial(self._store_summary, run, summary))

    def take_blob(self, run: Run, kind: BlobKind, frame: int, blob: bytes) -> None:
        aircraft = self._aircraft
        if (newest := aircraft.live.summary) and run == aircraft.live.run:
            if kind == "picture":
                aircraft.take_picture(frame, blob)
            elif aircraft.wants_map(frame):
                # One that does not fit is refused when it is stored.
                with suppress(BadMessage):
                    aircraft.take_map(frame, layers_in(blob, newest).labels)
        self._put(partial(self._store_blob, run, kind, frame, blob), len(blob))

    def _store_summary(self, run: Run, summary: Summary) -> None:
        self._archive.add_summary(self._archive.number_of(run.id) or 0, summary)

    def _store_blob(self, run: Run, kind: BlobKind, frame: int, blob: bytes) -> None:
        if (stored := self._archive.frame(self._archive.number_of(run.id) or 0, frame)) is None:
            return
        summary = stored.summary
        if kind == "picture":
            if frame % _CLEAN_PICTURE_EVERY == 0 or summary.shows_oil or possible_share(run, summary):
                self._archive.add_picture(stored.run, frame, blob)
            return
        try:
            layers_in(blob, summary)
        except BadMessage as error:
            self._aircraft.refuse(error)
        else:
            self._archive.add_map(stored.run, frame, blob)
