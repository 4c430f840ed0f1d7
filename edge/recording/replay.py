"""Put a recording through the pipeline again, and count what changes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from ...core import SlickwatchError
from ...core.map_coding import unpack_layers
from ...core.recording import Recording, Topic
from ...models.model_file import Model, checksum, load_model
from ..judge import Judged
from ..pipeline import Pipeline
from ..settings import EdgeSettings
from ..sources.frames import Frame
from .playback import Playback

FLAT_OUT = 1e6


@dataclass(frozen=True)
class _Change:
    reprocessed: bool
    pixels: int
    oil_before: bool
    oil_now: bool
    problem: str | None


def recorded_model(recording: Recording) -> Model:
    if (packed := recording.input(Topic.model)) is None:
        raise SlickwatchError(f"the model in {recording.folder} is damaged or missing; give one with --model")
    with TemporaryDirectory() as folder:
        (path := Path(folder, Path(recording.run.model).name or "model")).write_bytes(packed)
        return load_model(path)


class Replay:
    def __init__(self, folder: Path, changes: dict[str, Any], speed: float, rewindable: bool) -> None:
        """`changes` are settings that differ from the flight's. A speed of 0 is flat out."""
        self._recording = recording = Recording(folder)
        changes = {key: value for key, value in changes.items() if value is not None}
        model = load_model(changes["model"]) if "model" in changes else recorded_model(recording)
        new_references = bool({"white", "dark", "scale"} & set(changes))
        flown = {"field_of_view_deg": recording.run.field_of_view_deg, "source": str(folder), "model": model.name}
        scale = {} if new_references else {"scale": recording.settings.get("scale")}
        settings = msgspec.structs.replace(EdgeSettings(**flown), recording=False, **(scale | changes))
        manifest = model.manifest
        self._playback = Playback(
            recording, manifest.classes, manifest.oil, speed if 0 < speed < math.inf else FLAT_OUT,
            own_references=not new_references, own_model=checksum(model) == recording.run.model_sha256,
            rewindable=rewindable,
        )  # fmt: skip
        self._changes: dict[int, _Change] = {}
        self.on_end: Callable[[], None] = lambda: None
        self.pipeline = Pipeline(settings, self._playback, model)
        self.pipeline.on_frame, self._playback.on_change = self._compare, self._show
        self._show(self._playback.speed, False)

    def _show(self, speed: float, ended: bool) -> None:
        self.pipeline.health.update(replay_speed=speed, finished=ended)
        if ended:
            self.on_end()

    def _compare(self, frame: Frame, judged: Judged) -> None:
        assert frame.recorded
        before, now = frame.recorded, judged.observation
        pixels = 0
        if before.packed_map != now.packed_map:
            first, second = (
                unpack_layers(o.packed_map, o.summary.rows, o.summary.columns, 256).labels for o in (before, now)
            )
            pixels = int((first != second).sum()) if first.shape == second.shape else second.size
        reprocessed = now.packed_map is not before.packed_map
        oil = before.summary.shows_oil, now.summary.shows_oil
        self._changes[now.summary.frame] = _Change(reprocessed, pixels, *oil, judged.problem)

    def report(self) -> dict[str, Any]:
        changes, run = self._changes, self.pipeline.identity
        reprocessed = sum(change.reprocessed for change in changes.values())
        return {
            "frames": len(changes),
            "reprocessed": reprocessed,
            "shown_as_recorded": len(changes) - reprocessed,
            "frames_changed": sum(change.pixels > 0 for change in changes.values()),
            "pixels_changed": sum(change.pixels for change in changes.values()),
            "oil_gained_in_frames": sorted(n for n, c in changes.items() if c.oil_now and not c.oil_before),
            "oil_lost_in_frames": sorted(n for n, c in changes.items() if c.oil_before and not c.oil_now),
            "frames_refused": sum(change.problem is not None for change in changes.values()),
            "same_model": run.model_sha256 == self._recording.run.model_sha256,
            "same_backend": run.backend == self._recording.run.backend,
            "damaged": self._recording.damage_report(),
            "simulated": run.simulated,
        }
