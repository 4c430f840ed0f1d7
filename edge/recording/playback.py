"""A recording as a source, which can be paused, stepped and moved."""

import bisect
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

import msgspec
import numpy as np

from ...calibration.reference_set import ReferenceSet
from ...core import SlickwatchError
from ...core.actions import Play
from ...core.class_map import map_names
from ...core.map_coding import pack_layers, unpack_layers
from ...core.messages import BadMessage
from ...core.recording import Recording
from ..observation import Observation
from ..sources.frames import Frame

_LONGEST_WAIT_S = 2.0


class Playback:
    live = False
    rate_hz: float | None = None

    def __init__(
        self, recording: Recording, classes: tuple[str, ...], oil: tuple[str, ...], speed: float, *,
        own_references: bool = True, own_model: bool = True, rewindable: bool = False,
    ) -> None:  # fmt: skip
        """`classes` and `oil` are those of the model that replays. A rewindable one waits at its end.

        With the flight's own references and model, each frame brings its background, so seeking changes no result.
        """
        self._recording, self._names, self._oil = recording, map_names(classes), oil
        self._own_references, self._rewindable = own_references, rewindable
        results = recording.results
        self._backgrounds = results.backgrounds if own_references and own_model else {}
        self._numbers = sorted(frame for frame in results.summaries if ("map", frame) in results.blobs)
        if not self._numbers:
            raise SlickwatchError(f"{recording.folder} holds no result")
        self.frame_count, self.simulated = self._numbers[-1] + 1, recording.run.simulated_source
        self.speed = speed
        self.on_change: Callable[[float, bool], None] = lambda speed, ended: None
        self._changed = threading.Condition()
        self._next, self._steps, self._sought = 0, 1, False
        self._reference_set = lru_cache(1)(self._read_references)

    def references(self) -> None:
        """Each frame brings its own."""

    def steer(self, order: Play) -> str:
        with self._changed:
            self.speed = 0 if order.step else self.speed if order.speed is None else order.speed
            if order.seek is not None:
                self._next = min(bisect.bisect_left(self._numbers, order.seek), len(self._numbers) - 1)
                self._sought = True
            self._steps = int(order.step or order.seek is not None)
            self._changed.notify()
        self.on_change(self.speed, False)
        return "Playing" if self.speed else "Paused"

    def frames(self) -> Iterator[Frame]:
        summaries, shown_s, last = self._recording.results.summaries, -math.inf, None
        while self._rewindable or self._next < len(self._numbers):
            with self._changed:
                if self._next == len(self._numbers):
                    self.on_change(self.speed, True)
                    self._changed.wait()
                    continue
                summary = summaries[self._numbers[self._next]]
                gap_s = min(max(summary.elapsed_s - last.elapsed_s, 0), _LONGEST_WAIT_S) if last else 0
                due_s = 0 if self._steps else shown_s + gap_s / self.speed if self.speed else math.inf
                if (wait_s := due_s - time.monotonic()) > 0:
                    self._changed.wait(min(wait_s, 60))
                    continue
                shown_s, last = max(due_s, time.monotonic() - 0.1), summary
                self._next, self._steps = self._next + 1, 0
                after_seek, self._sought = self._sought, False
            yield self._frame(summary.frame, after_seek)

    def _read_references(self, identity: str) -> ReferenceSet | None:
        found = self._recording.references(identity)
        return found and ReferenceSet(**found[0], panel=found[1])

    def _frame(self, number: int, after_seek: bool) -> Frame:
        recorded = self._recorded(number)
        summary, references = recorded.summary, None
        # A frame that went unjudged may show the cap or the panel. Only new references give it a chance.
        judgeable = not self._own_references or summary.references or summary.pixels[0] < sum(summary.pixels)
        cube = self._recording.cube(number) if judgeable else None
        if cube and self._own_references and summary.references:
            references = self._reference_set(summary.references)
            cube = references and cube
        return Frame(
            cube or "its cube was not kept",
            time.monotonic(),
            recorded=recorded,
            references=references,
            background=self._backgrounds.get(number),
            after_seek=after_seek,
        )

    def _recorded(self, number: int) -> Observation:
        """In the replaying model's labels. A class that it lacks is unknown, or its first oil."""
        results, run = self._recording.results, self._recording.run
        summary, packed = results.summaries[number], results.blobs["map", number].read()
        picture = results.blobs.get(("picture", number))
        if (names := map_names(run.classes)) != self._names or run.oil != self._oil:

            def label(name: str) -> int:
                if name in self._names and (name in self._oil) == (name in run.oil):
                    return self._names.index(name)
                return self._names.index(self._oil[0]) if name in run.oil and self._oil else len(self._names) - 1

            table = np.array([label(name) for name in names], np.uint8)
            try:
                layers = unpack_layers(packed, summary.rows, summary.columns, len(names))
            except BadMessage as error:
                raise SlickwatchError(f"frame {number} of {self._recording.folder} has {error}") from None
            packed = pack_layers(replace(layers, labels=table[layers.labels]))
            pixels = tuple(np.bincount(table, summary.pixels, len(self._names)).astype(int).tolist())
            largest = summary.largest_oil_pixels if self._oil else 0
            summary = msgspec.structs.replace(summary, pixels=pixels, largest_oil_pixels=largest)
        return Observation(summary, packed, picture and picture.read())
