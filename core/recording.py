"""A recording: a folder of MCAP segments. `docs/recordings.md` gives the format. Reading never changes one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec

from .background import Background
from .cube import Cube
from .cube_coding import unpack_cube
from .cube_files import in_name_order
from .errors import SlickwatchError
from .mcap_file import Chunk, Entry, Place, chunks, profile_of
from .messages import BlobKind, Health, Run, Summary
from .named_json import from_json

FORMAT_VERSION = 3
PROFILE = f"slickwatch-recording-{FORMAT_VERSION}"
Part = Literal["inputs", "results", "cubes"]


class Topic(IntEnum):
    """Channel numbers are fixed, so a chunk can be read without those before it."""

    run = 1
    settings = 2
    model = 3
    references = 4
    reference = 5
    summary = 6
    map = 7
    picture = 8
    health = 9
    command = 10
    answer = 11
    cube = 12
    background = 13


_BINARY = {
    "model": "zip",
    "map": "msgpack",
    "picture": "jpeg",
    "reference": "slickwatch-cube",
    "cube": "slickwatch-cube",
}
CHANNELS = {topic.name: _BINARY.get(topic.name, "json") for topic in Topic}


class RecordedReferences(msgspec.Struct, frozen=True):
    id: str
    cubes: dict[str, int]
    """`white`, `dark` and perhaps `white_dark`, each the sequence number of a `reference` message."""
    panel: tuple[float, ...]


@dataclass
class Results:
    run: Run | None = None
    summaries: dict[int, Summary] = field(default_factory=dict)
    blobs: dict[tuple[BlobKind, int], Place] = field(default_factory=dict)
    backgrounds: dict[int, Background] = field(default_factory=dict)
    health: Health | None = None
    """The last."""


def segments(folder: Path, part: Part) -> list[Path]:
    return [path for path in in_name_order(folder) if re.fullmatch(rf"{part}-\d+\.mcap", path.name)]


def is_recording(path: Path) -> bool:
    return path.is_dir() and any(segments(path, part) for part in ("inputs", "results"))


def recordings_in(folder: Path) -> list[Path]:
    """The oldest first."""
    return [path for path in in_name_order(folder) if is_recording(path)] if folder.is_dir() else []


class Recording:
    def __init__(self, folder: Path) -> None:
        if not is_recording(folder):
            inside = recordings_in(folder)
            if len(inside) != 1:
                hint = f"; name one of the {len(inside)} in it, such as {inside[-1]}" if inside else ""
                raise SlickwatchError(f"{folder} is not a recording{hint}")
            folder = inside[0]
        self.folder = folder
        self.damage: dict[tuple[str, int], None] = {}
        """Each damaged place met so far, as a file's name and a byte."""
        # The profile has no checksum, so one damaged header must not pass for a newer format.
        versions = [re.fullmatch(r"slickwatch-recording-(\d+)", profile_of(path)) for path in folder.glob("*.mcap")]
        if (version := min((int(match[1]) for match in versions if match), default=0)) > FORMAT_VERSION:
            raise SlickwatchError(
                f"{folder} has format {version} and this Slickwatch reads up to {FORMAT_VERSION}; upgrade Slickwatch"
            )

    def _chunks(self, part: Part) -> Iterator[Chunk]:
        for path in segments(self.folder, part):
            yield from chunks(path, lambda at, name=path.name: self.damage.setdefault((name, at)))

    def _entries(self, chunk: Chunk) -> list[Entry]:
        if (entries := chunk.entries()) is None:
            self._damaged(chunk.place)
        return entries or []

    def _damaged(self, place: Place) -> None:
        self.damage[place.path.name, place.offset] = None

    @cached_property
    def results(self) -> Results:
        found = Results()
        for chunk in self._chunks("results"):
            for channel, frame, place, data in self._entries(chunk):
                try:
                    if channel == Topic.summary:
                        found.summaries[frame] = from_json(Summary, data)
                    elif channel in (Topic.map, Topic.picture):
                        found.blobs["map" if channel == Topic.map else "picture", frame] = place
                    elif channel == Topic.background:
                        found.backgrounds[frame] = from_json(Background, data)
                    elif channel == Topic.health:
                        found.health = from_json(Health, data)
                    elif channel == Topic.run:
                        found.run = from_json(Run, data)
                except (msgspec.DecodeError, UnicodeDecodeError):
                    self._damaged(place)
        if found.run is None and (data := self.input(Topic.run)):
            found.run = from_json(Run, data)
        return found

    @property
    def run(self) -> Run:
        if self.results.run is None:
            raise SlickwatchError(f"{self.folder} holds no result")
        return self.results.run

    def _index(self, part: Part) -> dict[tuple[int, int], Chunk]:
        """Inputs and cubes have a chunk each."""
        return {entry[:2]: chunk for chunk in self._chunks(part) if (entry := chunk.glance())}

    @cached_property
    def _inputs(self) -> dict[tuple[int, int], Chunk]:
        return self._index("inputs")

    @cached_property
    def cubes(self) -> dict[int, Chunk]:
        return {frame: chunk for (_, frame), chunk in self._index("cubes").items()}

    def _content(self, chunk: Chunk | None) -> memoryview | None:
        return next((entry.data for entry in self._entries(chunk)), None) if chunk else None

    def input(self, topic: Topic, sequence: int = 0) -> memoryview | None:
        return self._content(self._inputs.get((topic, sequence)))

    @cached_property
    def settings(self) -> dict[str, Any]:
        return msgspec.json.decode(self.input(Topic.settings) or b"{}")

    def _cube(self, chunk: Chunk | None) -> Cube | None:
        if chunk and (content := self._content(chunk)):
            try:
                return unpack_cube(content)
            except ValueError:
                self._damaged(chunk.place)
        return None

    def cube(self, frame: int) -> Cube | None:
        """None if it was shed or is damaged."""
        return self._cube(self.cubes.get(frame))

    def references(self, identity: str) -> tuple[dict[str, Cube], tuple[float, ...]] | None:
        """The cubes by role, and the panel's reflectance. None if any is lost."""
        for topic, sequence in self._inputs:
            if topic == Topic.references and (data := self.input(Topic.references, sequence)):
                entry = msgspec.json.decode(data, type=RecordedReferences)
                if entry.id == identity:
                    cubes = {
                        role: self._cube(self._inputs.get((Topic.reference, n))) for role, n in entry.cubes.items()
                    }
                    whole = {role: cube for role, cube in cubes.items() if cube}
                    return (whole, entry.panel) if len(whole) == len(cubes) else None
        return None

    def check(self) -> None:
        """Read everything, so that `damage` is complete."""
        for part in ("inputs", "results", "cubes"):
            for chunk in self._chunks(part):
                self._entries(chunk)

    def damage_report(self) -> list[str]:
        return [f"{name} at byte {offset:,}" for name, offset in self.damage]

    def facts(self, check: bool) -> dict[str, Any]:
        if check:
            self.check()
        run, summaries, health = self.run, list(self.results.summaries.values()), self.results.health
        return {
            "recording": str(self.folder),
            "frames": len(summaries),
            "frames_with_oil": sum(summary.shows_oil for summary in summaries),
            "frames_with_a_position": sum(summary.pose is not None for summary in summaries),
            "seconds": round(summaries[-1].elapsed_s - summaries[0].elapsed_s, 2) if summaries else 0,
            "cubes": len(self.cubes),
            "cubes_shed": health and health.cubes_shed,
            "frames_dropped": health and health.dropped_frames,
            "run_id": run.id,
            "model": run.model,
            "classes": run.classes,
            "backend": run.backend,
            "simulated": run.simulated,
            "damaged": self.damage_report(),
        }
