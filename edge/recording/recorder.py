"""Write a run down, off the hot path. No fault of the disk stops the flight."""

import queue
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec

from ...calibration.reference_set import ReferenceSet
from ...core import Cube
from ...core.cube_coding import pack_cube
from ...core.mcap_file import Place, chunks, sync_folder
from ...core.messages import Answer, Command, Health, Run
from ...core.named_json import to_json
from ...core.recording import RecordedReferences, Topic
from ...core.stage import Stage
from ..link.backlog import BlobKey
from ..observation import Observation
from ..settings import EdgeSettings
from .cube_keeper import CubeKeeper
from .segments import Item, Segments, free_bytes

SYNC_S = 0.5
MAX_UNWRITTEN_BYTES = 32 * 2**20
_RETRY_S = 2.0
_RESULT_BYTES = 20_000
"""A generous frame of results, to say how long the disk will last."""


def new_folder(parent: Path, time_s: float | None) -> Path:
    """Numbered, because the clock may be wrong."""
    parent.mkdir(parents=True, exist_ok=True)
    taken = [int(match[1]) for path in parent.iterdir() if (match := re.match(r"(\d+)_", path.name))]
    when = "time-unknown" if time_s is None else time.strftime("%Y-%m-%dT%H%M%SZ", time.gmtime(time_s))
    folder = parent / f"{max(taken, default=0) + 1:04d}_{when}"
    folder.mkdir()
    sync_folder(parent)
    return folder


class Recorder:
    def __init__(
        self, folder: Path, run: Run, settings: EdgeSettings, model: bytes, patient: bool,
        on_recorded: Callable[[BlobKey, Place], None],
    ) -> None:  # fmt: skip
        self.folder, self.unrecorded = folder, 0
        self._on_recorded = on_recorded
        self._problems = {"results": "", "inputs": ""}
        self._closing = threading.Event()
        self._results: queue.SimpleQueue[Item] = queue.SimpleQueue()
        self._inputs: queue.SimpleQueue[Callable[[], Item] | None] = queue.SimpleQueue()
        self._references: dict[str, None] = {}
        self._reference_cubes: dict[str, int] = {}
        named = Item(Topic.run, 0, 0, to_json(run))
        inputs, results = Segments(folder, "inputs"), Segments(folder, "results", [named])
        configuration = msgspec.json.encode(settings, enc_hook=str)
        for item in (named, Item(Topic.settings, 0, 0, configuration), Item(Topic.model, 0, 0, model)):
            self._inputs.put(partial(Item._make, item))
        reserve = settings.reserve_gb * 1e9
        self.cubes = CubeKeeper(folder, run.field_of_view_deg, reserve, patient) if settings.cubes else None
        self._stages = [
            Stage("result writer", partial(self._write_results, results)),
            Stage("input writer", partial(self._write_inputs, inputs)),
        ]

    @property
    def problem(self) -> str | None:
        return next(filter(None, [*self._problems.values(), self.cubes and self.cubes.problem]), None)

    def minutes_left(self, rate_hz: float) -> float | None:
        frames = self.cubes.room() if self.cubes else free_bytes(self.folder) / _RESULT_BYTES
        return None if frames is None else frames / rate_hz / 60

    def observed(self, observation: Observation, cube: Cube | None, references: ReferenceSet | None) -> None:
        summary = observation.summary
        parts = {Topic.summary: to_json(summary), Topic.map: observation.packed_map, Topic.picture: observation.picture}
        parts[Topic.background] = observation.background and to_json(observation.background)
        for topic, data in parts.items():
            if data:
                self._results.put(Item(topic, summary.frame, summary.elapsed_s, data))
        if references and references.id not in self._references:
            self._keep_references(references, summary.elapsed_s)
        if cube and self.cubes:
            self.cubes.offer(summary, cube)

    def note(self, message: Health | Command | Answer, uptime_s: float) -> None:
        self._results.put(Item(Topic[type(message).__name__.lower()], 0, uptime_s, to_json(message)))

    def check(self) -> None:
        for stage in [*self._stages, *(self.cubes.stages if self.cubes else [])]:
            stage.check()

    def finish_cubes(self) -> None:
        if self.cubes:
            self.cubes.close()

    def close(self) -> None:
        self.finish_cubes()
        self._closing.set()
        self._inputs.put(None)
        for stage in self._stages:
            stage.join()

    def _keep_references(self, references: ReferenceSet, elapsed_s: float) -> None:
        numbers = {}
        for role, cube in references.cubes.items():
            if (digest := references.digests[role]) not in self._reference_cubes:
                self._reference_cubes[digest] = number = len(self._reference_cubes)
                self._inputs.put(lambda c=cube, n=number: Item(Topic.reference, n, elapsed_s, pack_cube(c)))
            numbers[role] = self._reference_cubes[digest]
        entry = msgspec.json.encode(RecordedReferences(references.id, numbers, references.panel_by_band))
        self._inputs.put(partial(Item, Topic.references, len(self._references), elapsed_s, entry))
        self._references[references.id] = None

    def _write_inputs(self, segments: Segments) -> None:
        for make in iter(self._inputs.get, None):
            item = make()
            while not self._written(segments, "inputs", [item]) and not self._closing.wait(_RETRY_S):
                pass
            del item, make
        segments.close()

    def _write_results(self, segments: Segments) -> None:
        unwritten: deque[Item] = deque()
        closing = False
        while not closing:
            closing = self._closing.wait(_RETRY_S if unwritten else SYNC_S)
            while not self._results.empty():
                unwritten.append(self._results.get())
            if unwritten and (written := self._written(segments, "results", list(unwritten))):
                unwritten.clear()
                self._tell_places(*written)
            excess = sum(len(item.data) for item in unwritten) - MAX_UNWRITTEN_BYTES * (not closing)
            while excess > 0:
                lost = unwritten.popleft()
                excess -= len(lost.data)
                self.unrecorded += lost.topic == Topic.summary
        segments.close()

    def _written(self, segments: Segments, part: str, items: list[Item]) -> tuple[Path, int | None] | None:
        try:
            where, self._problems[part] = segments.write(items), ""
        except OSError as error:
            where, self._problems[part] = None, f"the recording cannot be written: {error.strerror}"
        return where

    def _tell_places(self, path: Path, start: int | None) -> None:
        try:
            for chunk in chunks(path, lambda _: None, start):
                for entry in chunk.entries() or []:
                    if entry.channel in (Topic.map, Topic.picture):
                        self._on_recorded(
                            ("map" if entry.channel == Topic.map else "picture", entry.sequence), entry.place
                        )
        except OSError as error:
            self._problems["results"] = f"the recording cannot be read back: {error.strerror}"
