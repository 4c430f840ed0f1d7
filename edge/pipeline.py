"""Frames in; observations to the recording, the link and the pilot."""

import itertools
import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace

import msgspec

from ..core import SlickwatchError
from ..core.actions import Action, FetchSpectrum, Play, SetExposure, TakeReference
from ..core.class_map import MAX_NAME_LENGTH
from ..core.keys import read_keys
from ..core.messages import Answer, Command, Run
from ..core.pose import Pose
from ..core.recording import recordings_in
from ..core.sun import sun_elevation_deg
from ..models import Classifier
from ..models.model_file import Model, checksum, model_bytes
from . import systemd
from .clock import Clock, FlightClock
from .judge import Judge, Judged
from .link.backlog import earlier_backlogs
from .link.commands import Commands, Outcome
from .link.downlink import Downlink
from .newest import NewestFrames
from .observation import Observation, Stamp
from .recording.playback import Playback
from .recording.recorder import Recorder, new_folder
from .references import FieldReferences
from .registration import Registration
from .settings import CAMERA_RATE_HZ, EdgeSettings
from .sources.camera import Camera
from .sources.choice import open_source
from .sources.frames import Frame, Source
from .telemetry import Fix, open_telemetry
from .vitals import Vitals

log = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, settings: EdgeSettings, source: Source | None = None, model: Model | None = None) -> None:
        """Tries the first frame at once, so that a model or references that do not fit files stop the run here."""
        self._settings, self._clock, self._count = settings, Clock(), 0
        self._newest: NewestFrames | None = None
        self._flight_clock = FlightClock(settings.fps or CAMERA_RATE_HZ)
        self.on_frame: Callable[[Frame, Judged], None] = lambda *_: None
        with ExitStack() as stack:
            self.downlink = stack.enter_context(closing(Downlink(settings.bind, read_keys(settings.keys))))
            classifier = Classifier(model or settings.model, scale=settings.scale, backend=settings.backend)
            stack.enter_context(classifier)
            if telemetry := open_telemetry(settings):
                stack.callback(telemetry.close)
            self._telemetry, self._source = telemetry, source or open_source(settings)
            self._references = FieldReferences(settings, self._source, self._clock)
            self._judge = Judge(classifier, self._references, settings.field_of_view_deg)
            self._frames: Iterator[Frame] = self._source.frames()
            stack.callback(self._stop_source)
            frame = next(self._frames)
            if not isinstance(frame.cube, str):
                classifier.runtime.prepare(frame.cube)
            stamp, fix = self._stamp(frame)
            judged = self._judge(stamp, frame)
            # A camera's references are taken once it runs.
            if judged.problem and not (isinstance(self._source, Camera) and judged.problem_with == "references"):
                raise SlickwatchError(judged.problem)
            self._start(stack, classifier, frame)
            self._first: tuple[Frame, Fix, Judged] | None = frame, fix, judged
            self._opened = stack.pop_all()

    def _start(self, stack: ExitStack, classifier: Classifier, first: Frame) -> None:
        settings, source, manifest = self._settings, self._source, classifier.model.manifest
        playback, packed_model = source if isinstance(source, Playback) else None, model_bytes(classifier.model)
        self.identity = run = Run(
            uuid.uuid4().hex, classifier.model.name[:MAX_NAME_LENGTH], manifest.classes, manifest.oil,
            manifest.trained_on.simulated,
            playback.simulated if playback else not isinstance(first.cube, str) and first.cube.simulated,
            checksum(classifier.model), classifier.runtime.name, settings.field_of_view_deg,
            playback and playback.frame_count,
        )  # fmt: skip
        self._registration = Registration(run)
        self.recorder, earlier, problem = None, [], None
        if settings.recording:
            try:
                earlier = recordings_in(settings.record)
                folder = new_folder(settings.record, self._clock.utc())
                self.recorder = Recorder(folder, run, settings, packed_model, not source.live, self.downlink.recorded)
                stack.callback(self.recorder.close)
            except OSError as error:
                if not source.live:
                    raise
                log.warning(problem := f"nothing can be recorded in {settings.record}: {error.strerror}")
        self.health = Vitals(self._clock, self.recorder, wanted_rate_hz=source.rate_hz)
        self.health.update(recording_problem=problem)
        stack.callback(self.health.close)
        if self.recorder:
            stack.callback(self.recorder.finish_cubes)
        self._commands = Commands(run.id, self._clock.uptime_s, self._act, self._note)
        stack.callback(self._commands.close)
        self.downlink.start(run, self.health, self._commands.obey, earlier_backlogs(earlier, settings.source))

    def run(self, frame_limit: int | None = None) -> None:
        """Until the source ends or the limit is reached. The downlink goes on serving until `close`."""
        if self._first:
            self._publish(*self._first)
            self._first = None
            systemd.notify("READY=1")
        if self._source.live and not self._newest:
            self._frames = self._newest = NewestFrames(self._frames)
        for frame in itertools.islice(self._frames, frame_limit and frame_limit - self._count):
            stamp, fix = self._stamp(frame)
            self._publish(frame, fix, self._judge(stamp, frame))
            del frame
        self._stop_source()
        self.health.measure()
        if self.recorder:
            self.recorder.finish_cubes()
        self.health.update(finished=True)

    def serve(self) -> None:
        """Keep the link up until interrupted."""
        while True:
            self._progress()
            time.sleep(0.5)

    def close(self) -> None:
        systemd.notify("STOPPING=1")
        self._opened.close()

    def _stop_source(self) -> None:
        getattr(self._frames, "close", bool)()

    def _stamp(self, frame: Frame) -> tuple[Stamp, Fix]:
        if frame.recorded:
            was = frame.recorded.summary
            return Stamp(was.frame, was.elapsed_s, was.time_s, was.pose), Fix(was.pose or "none was recorded")
        clock, fix = self._clock, Fix(frame.pose or "there is no telemetry")
        if self._telemetry:
            fix = self._telemetry.locate(self._count, frame.cube, frame.exposed_s)
        if fix.time_s and fix.from_gps and self._source.live:
            clock.set(frame.exposed_s, fix.time_s)
        stated_s = fix.time_s or getattr(frame.cube, "acquired_s", None)
        time_s = stated_s or clock.utc(frame.exposed_s)
        elapsed_s = frame.exposed_s - clock.started_s if self._source.live else self._flight_clock.next(stated_s)
        pose = fix.pose if isinstance(fix.pose, Pose) else None
        return Stamp(self._count, max(0, elapsed_s), time_s and max(time_s, 0), pose), fix

    def _completed(self, frame: Frame, observation: Observation) -> Observation:
        """With what the frames before it tell. A replay keeps the flight's, so that seeking changes nothing."""
        summary = observation.summary
        if was := frame.recorded and frame.recorded.summary:
            age_s, shift_m = was.reference_age_s if was.references == summary.references else None, was.shift_m
        else:
            age_s, shift_m = self._references.age_s(summary.time_s), self._registration.shift_m(observation)
        completed = msgspec.structs.replace(summary, reference_age_s=age_s and round(age_s), shift_m=shift_m)
        return replace(observation, summary=completed)

    def _publish(self, frame: Frame, fix: Fix, judged: Judged) -> None:
        judged = replace(judged, observation=self._completed(frame, judged.observation))
        summary, cube = judged.observation.summary, None if isinstance(frame.cube, str) else frame.cube
        self._count += 1
        if judged.classify_ms is not None:
            self.health.classified()
            self.health.update(classify_ms=round(judged.classify_ms, 1), uses_references=bool(summary.references))
        pose, time_s = summary.pose, summary.time_s
        lit = pose and time_s and not self.identity.simulated_source and sun_elevation_deg(pose.lat, pose.lon, time_s)
        self.health.update(
            frames=self._count, dropped_frames=self._newest.dropped if self._newest else 0, problem=judged.problem,
            problem_with=judged.problem_with, exposure_ms=cube and cube.exposure_ms, camera_flags=frame.flags,
            reference_age_s=summary.reference_age_s, light_drift=judged.light_change,
            position_problem=None if pose else fix.pose, sun_elevation_deg=round(lit) if lit else None,
            clock=None if time_s is None else "GPS" if fix.time_s and fix.from_gps else self._clock.source or "system",
            bad_messages=self.downlink.bad_messages, taking_reference=self._references.taking,
            seen_share=round(1 - summary.pixels[0] / sum(summary.pixels), 2),
        )  # fmt: skip
        self.downlink.publish(judged.observation, self._clock.uptime_s())
        if self._telemetry:
            self._telemetry.tell(summary, self.identity.simulated_source)
        if self.recorder:
            self.recorder.observed(judged.observation, cube, judged.references)
        self.on_frame(frame, judged)
        self._progress()

    def _progress(self) -> None:
        """A stage that has died takes the process down, and one that hangs starves the watchdog."""
        for part in (self.downlink, self.recorder, self._commands.stage, self.health.stage):
            if part:
                part.check()
        systemd.notify("WATCHDOG=1")

    def _note(self, message: Command | Answer) -> None:
        if self.recorder:
            self.recorder.note(message, self._clock.uptime_s())

    def _act(self, action: Action) -> Outcome:
        source = self._source
        if isinstance(action, FetchSpectrum):
            return self._judge.spectra.fetch(action)
        if isinstance(action, TakeReference):
            return self._references.take(action), None
        if isinstance(action, SetExposure) and isinstance(source, Camera):
            source.exposure_ms = action.exposure_ms
            return f"The exposure is {action.exposure_ms:g} ms", None
        if isinstance(action, Play) and isinstance(source, Playback):
            return source.steer(action), None
        raise SlickwatchError(
            "this is not a replay" if isinstance(action, Play) else "this source's exposure cannot be set"
        )
