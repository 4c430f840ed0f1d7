"""Check each result and store it."""

import threading
import time

from ...core.map_coding import MAX_MAP_PIXELS, unpack_map
from ...core.messages import BadMessage, BlobKind, Holding, Offer, Result, Run
from ..archive import Archive
from ..database import Database
from ..incidents.patches import oil_pixels, worth_a_look
from .aircraft import Aircraft

_CLEAN_PICTURE_EVERY = 4


class Intake:
    def __init__(self, db: Database, archive: Archive, aircraft: Aircraft) -> None:
        self.transaction, self._archive, self._aircraft = db.transaction, archive, aircraft
        self.arrived = threading.Event()

    def holding(self, run: Run | None = None) -> Holding:
        """Of this run, or else of the last that was heard."""
        number = self._archive.number_of()
        run = run or self._aircraft.live.run or (self._archive.run(number) if number else None)
        return self._archive.holding(run.id if run else "")

    def take_run(self, offer: Offer) -> None:
        if not set(offer.run.oil) <= set(offer.run.classes):
            raise BadMessage("a run whose oil is not among its classes")
        # This matters only where the aircraft never knew the time. Of an earlier run, only the order is then known.
        self._archive.add_run(offer.run, time.time() - (offer.uptime_s or 0) - 7200 * offer.slot)

    def take_result(self, run: Run, result: Result) -> None:
        s = result.summary
        fits = len(s.pixels) == len(run.classes) + 2 and sum(s.pixels) == s.rows * s.columns <= MAX_MAP_PIXELS
        if not fits or s.largest_oil_pixels > sum(oil_pixels(run, s).values()):
            raise BadMessage("a summary that does not fit its run")
        self._archive.add_summary(self._archive.number_of(run.id) or 0, s)
        if result.published_s is not None and run == self._aircraft.live.run:
            self._aircraft.take_newest(s, result.published_s)
        self.arrived.set()

    def take_blob(self, run: Run, kind: BlobKind, frame: int, blob: bytes) -> None:
        number, live = self._archive.number_of(run.id) or 0, run == self._aircraft.live.run
        if (stored := self._archive.frame(number, frame)) is None:
            return
        summary = stored.summary
        if kind == "picture":
            if live:
                self._aircraft.take_picture(frame, blob)
            if frame % _CLEAN_PICTURE_EVERY == 0 or summary.shows_oil or worth_a_look(summary):
                self._archive.add_picture(number, frame, blob)
            return
        labels = unpack_map(blob, summary.rows, summary.columns, len(summary.pixels))
        if live:
            self._aircraft.take_map(frame, labels)
        self._archive.add_map(number, frame, blob)
        self.arrived.set()
