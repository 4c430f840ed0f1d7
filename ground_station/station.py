"""What the ground knows, and how each message changes it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..core.map_coding import unpack_map
from ..core.messages import BadMessage, BlobKind, Health, Run, Summary
from .alerts import note_oil, oil_pixels
from .store import Store

SILENCE_S = 1.5


@dataclass(frozen=True, eq=False)
class Live:
    """The newest of everything. It is replaced whole, so any thread may read it."""

    run: Run | None = None
    summary: Summary | None = None
    class_map: tuple[int, np.ndarray] | None = None
    picture: tuple[int, bytes] | None = None
    health: Health | None = None
    heard_s: float | None = None
    frame_s: float | None = None
    """When the newest frame was classified, on the station's clock."""
    fault: str | None = None


class Station:
    def __init__(self, store: Store, clock: Callable[[], float] = time.monotonic) -> None:
        self.store, self.clock = store, clock
        self.live = Live()
        self.bad_messages = 0

    @property
    def linked(self) -> bool:
        heard_s = self.live.heard_s
        return heard_s is not None and self.clock() - heard_s < SILENCE_S

    def heard(self) -> None:
        self.live = replace(self.live, heard_s=self.clock(), fault=None)

    def refuse(self, error: BadMessage) -> None:
        self.bad_messages += 1
        self.live = replace(self.live, fault=str(error))

    def take_run(self, run: Run) -> None:
        self.store.add_run(run)
        if run != self.live.run:
            self.live = Live(run)

    def take_health(self, health: Health) -> None:
        frame_s = None if health.frame_age_s is None else self.clock() - health.frame_age_s
        # The age is that of the aircraft's newest frame, which is ours only once its summary is here.
        current = self.live.summary is not None and self.live.summary.frame >= health.frames - 1
        self.live = replace(self.live, health=health, frame_s=frame_s if current else self.live.frame_s)

    def take_summary(self, run: Run, summary: Summary) -> None:
        if len(summary.pixels) != len(run.classes) + 2 or summary.largest_oil_pixels > sum(
            oil_pixels(run, summary).values()
        ):
            raise BadMessage("a summary that does not fit its run")
        if self.store.add_summary(run.id, summary):
            note_oil(self.store, run, summary)
        live = self.live
        if live.summary is None or summary.frame > live.summary.frame:
            waited_s = live.health and live.health.frames > summary.frame and live.health.frame_age_s
            self.live = replace(live, summary=summary, frame_s=self.clock() - (waited_s or 0))

    def take_blob(self, run: Run, kind: BlobKind, frame: int, blob: bytes) -> None:
        if kind == "picture":
            self.live = replace(self.live, picture=(frame, blob))
        elif summary := self.store.summary(run.id, frame):
            labels = unpack_map(blob, summary.rows, summary.columns, len(summary.pixels))
            self.store.add_map(run.id, frame, blob)
            if self.live.class_map is None or frame > self.live.class_map[0]:
                self.live = replace(self.live, class_map=(frame, labels))

    def class_map(self, frame: int, run_id: str | None = None) -> tuple[Run, np.ndarray] | None:
        run = self.store.run(run_id)
        summary = run and self.store.summary(run.id, frame)
        packed = run and self.store.packed_map(run.id, frame)
        if not (run and summary and packed):
            return None
        return run, unpack_map(packed, summary.rows, summary.columns, len(summary.pixels))
