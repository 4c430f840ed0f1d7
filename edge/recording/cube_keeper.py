"""Keep as many raw cubes as the disk allows, and the right ones."""

import shutil
import threading
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core import Cube
from ...core.cube_coding import pack_cube
from ...core.messages import Summary
from ...core.pose import between_images
from ...core.recording import Topic
from ...core.stage import Stage
from .segments import Item, Segments, free_bytes

MAX_WAITING_BYTES = 320 * 2**20
AROUND_OIL_FRAMES = 4
COVER_STEP = 0.4
"""Of a frame's side. The cubes that cover the ground are this far apart, so that they overlap by over half."""
COVER_EVERY_FRAMES = (4, 120)
"""With no position, and at the least."""
# Free space that a cube must leave, as bytes or as a share of a small disk: one that overlaps, that covers, with oil.
_FLOORS = ((16e9, 0.08), (4e9, 0.03), (0.5e9, 0.01))


@dataclass(eq=False)
class _Waiting:
    summary: Summary
    content: Cube | memoryview
    covers: bool
    near_oil: bool
    busy: bool = False

    @property
    def worth(self) -> tuple[bool, bool, int]:
        return self.near_oil, self.covers, -self.summary.frame

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, memoryview) else self.content.data.nbytes


class CubeKeeper:
    """One thread compresses and one writes, each taking the worthiest cube. Nothing written is ever deleted."""

    def __init__(self, folder: Path, field_of_view_deg: float, reserve_bytes: float, patient: bool) -> None:
        """A patient keeper makes the pipeline wait for a slow disk, which a source of files can do."""
        self.shed, self.problem = 0, ""
        self._folder, self._field_of_view_deg, self._patient = folder, field_of_view_deg, patient
        total = shutil.disk_usage(folder).total
        self._floors = [reserve_bytes + min(most, share * total) for most, share in _FLOORS]
        self._segments = Segments(folder, "cubes")
        self._changed = threading.Condition()
        self._waiting: list[_Waiting] = []
        self._sizes: deque[int] = deque(maxlen=16)
        self._cover: Summary | None = None
        self._oil_frame = -AROUND_OIL_FRAMES - 1
        self._closing = False
        self.stages = [Stage("cube packer", self._pack), Stage("cube writer", self._write)]

    def room(self) -> float | None:
        """For how many more cubes, before thinning starts."""
        sizes = list(self._sizes)
        return max(0, free_bytes(self._folder) - self._floors[0]) * len(sizes) / sum(sizes) if sizes else None

    def offer(self, summary: Summary, cube: Cube) -> None:
        frame, covers = summary.frame, self._covers(summary)
        self._cover = summary if covers else self._cover
        self._oil_frame = frame if summary.shows_oil else self._oil_frame
        with self._changed:
            while self._patient and any(map(self._fits, self._waiting)):
                self._changed.wait(0.5)
                for stage in self.stages:
                    stage.check()
            self._waiting.append(_Waiting(summary, cube, covers, False))
            for item in list(self._waiting):
                item.near_oil |= abs(item.summary.frame - self._oil_frame) <= AROUND_OIL_FRAMES
                # One with no room waits a little, in case oil follows it.
                if frame - item.summary.frame >= AROUND_OIL_FRAMES and not item.busy and not self._fits(item):
                    self._shed(item)
            while len(self._waiting) > 3 and sum(item.size for item in self._waiting) > MAX_WAITING_BYTES:
                self._shed(min((item for item in self._waiting if not item.busy), key=lambda item: item.worth))
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        for stage in self.stages:
            stage.join()
        self.shed += len(self._waiting)
        self._waiting.clear()
        self._segments.close()

    def _covers(self, summary: Summary) -> bool:
        last = self._cover
        if last is None or summary.frame - last.frame >= COVER_EVERY_FRAMES[1]:
            return True
        shape = (summary.rows, summary.columns)
        moved = last.pose and summary.pose and between_images(summary.pose, last.pose, shape, self._field_of_view_deg)
        if moved is None:
            return summary.frame - last.frame >= COVER_EVERY_FRAMES[0]
        *centre, weight = moved @ (shape[1] / 2, shape[0] / 2, 1)
        return bool(weight <= 0 or np.abs(np.array(centre) / weight / shape[::-1] - 0.5).max() >= COVER_STEP)

    def _fits(self, item: _Waiting) -> bool:
        floor = self._floors[2 if item.near_oil else item.covers]
        return free_bytes(self._folder) - item.size > floor

    def _shed(self, item: _Waiting) -> None:
        self._waiting.remove(item)
        self.shed += 1
        if not self._fits(item):
            self._sizes.append(item.size)
            if item.near_oil or item.covers:
                self.problem = "the disk is nearly full, so cubes that matter are not being kept"

    def _take(self, kind: type) -> _Waiting | None:
        with self._changed:
            while True:
                due = [item for item in self._waiting if self._fits(item)]
                if ready := [item for item in due if isinstance(item.content, kind)]:
                    item = max(ready, key=lambda item: item.worth)
                    item.busy = True
                    return item
                if self._closing and (not due or any(stage.error for stage in self.stages)):
                    return None
                self._changed.wait(0.5)

    def _pack(self) -> None:
        while item := self._take(Cube):
            assert isinstance(item.content, Cube)
            packed = pack_cube(item.content)
            with self._changed:
                item.content, item.busy = packed, False
                self._changed.notify_all()
            del item, packed

    def _write(self) -> None:
        while item := self._take(memoryview):
            assert isinstance(item.content, memoryview)
            try:
                self._segments.write([Item(Topic.cube, item.summary.frame, item.summary.elapsed_s, item.content)])
                self._sizes.append(item.size)
                self.problem = "" if item.covers and not item.near_oil else self.problem
            except OSError as error:
                self.problem = f"cubes cannot be written: {error.strerror}"
                with self._changed:
                    self.shed += 1
            with self._changed:
                self._waiting.remove(item)
                self._changed.notify_all()
            del item
