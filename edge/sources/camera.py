"""A Cubert camera, live."""

import logging
import time
from collections.abc import Iterator
from typing import Any

from ...core import SlickwatchError
from ...core.clock_offset import ClockOffset
from ..settings import CAMERA_RATE_HZ, EdgeSettings
from .cubert import Developer, flags_of, sdk, sdk_errors, session_file
from .frames import Frame

log = logging.getLogger(__name__)

QUEUE_FRAMES = 2
"""The SDK's own 100 would be 25 s of lag."""
SILENCE_S = 2.0
_POLL_S = 0.005
_FETCH_MS = 1000


class Camera:
    live = True

    def __init__(self, settings: EdgeSettings) -> None:
        if (factory := settings.factory_file) is None:
            raise SlickwatchError("the camera needs its factory calibration: give --factory-file SERIAL.cu3c")
        self._cuvis = cuvis = sdk(settings.camera_settings)
        self._settings = settings
        self.rate_hz: float | None = settings.fps or CAMERA_RATE_HZ
        self.exposure_ms = settings.exposure_ms
        """Takes effect within a few frames."""
        with sdk_errors(cuvis, f"{factory} is not a factory calibration"):
            self._base = cuvis.Calibration(factory) if factory.is_dir() else session_file(cuvis, factory)
        self._developer = Developer(cuvis, self._base, settings)
        if self._developer.lacks_distance:
            log.warning("with no distance reference the bands line up poorly; see docs/jetson.md")

    def references(self) -> None:
        """The factory file's are from a test bench."""

    def frames(self) -> Iterator[Frame]:
        """While the camera is away, a frame a second says why. Past the deadline only a restart may help."""
        patience_s, delivered, problem = self._settings.connect_s, False, ""
        deadline_s = time.monotonic() + patience_s
        while True:
            try:
                for frame in self._connection():
                    if not isinstance(frame.cube, str):
                        deadline_s, delivered = time.monotonic() + patience_s, True
                    elif time.monotonic() > deadline_s:
                        raise SlickwatchError(frame.cube)
                    if delivered:
                        yield frame
                    del frame
            except SlickwatchError as error:
                problem = str(error)
            if time.monotonic() > deadline_s:
                raise SlickwatchError(f"no frame from the camera for {patience_s:g} s: {problem}")
            if delivered:
                yield Frame(problem, time.monotonic())
            time.sleep(min(1, patience_s / 4))

    def _connection(self) -> Iterator[Frame]:
        """Ends only by raising. The SDK does not say that a context outlives a pulled cable, so each has its own."""
        cuvis = self._cuvis
        with sdk_errors(cuvis, "the camera failed"):
            camera = cuvis.AcquisitionContext(self._base)
            try:
                told_s = time.monotonic()
                while not camera.ready or camera.state == cuvis.HardwareState.Offline:
                    time.sleep(0.05)
                    if time.monotonic() - told_s >= min(1, self._settings.connect_s / 4):
                        yield Frame("the camera is not connected", told_s := time.monotonic())
                camera.operation_mode = cuvis.OperationMode.Internal
                camera.set_continuous(False)
                camera.auto_exp = False
                camera.integration_time = exposure_ms = self.exposure_ms
                camera.fps = self.rate_hz
                camera.queue_size = QUEUE_FRAMES
                camera.set_continuous(True)
                yield from self._stream(camera, exposure_ms)
            finally:
                try:
                    camera.set_continuous(False)
                except cuvis.cuvis_aux.SDKException as error:
                    log.debug("the camera cannot be stopped: %s", error)
                # The handle is freed with the object, which a traceback would otherwise keep.
                del camera

    def _stream(self, camera: Any, exposure_ms: float) -> Iterator[Frame]:
        clock, last_id, heard_s = ClockOffset(), None, time.monotonic()
        while True:
            if exposure_ms != self.exposure_ms:
                camera.integration_time = exposure_ms = self.exposure_ms
            if not camera.has_next_measurement():
                if camera.state == self._cuvis.HardwareState.Offline:
                    raise SlickwatchError("the camera is not connected")
                if time.monotonic() - heard_s > SILENCE_S + 2 / (self.rate_hz or 1) + exposure_ms / 500:
                    raise SlickwatchError("the camera has stopped sending frames")
                time.sleep(_POLL_S)
                continue
            measurement, heard_s = camera.get_next_measurement(_FETCH_MS), time.monotonic()
            exposed_s = clock.local(measurement.capture_time.timestamp(), heard_s) - self._settings.latency_ms / 1000
            missed = 0 if last_id is None else max(0, measurement.frame_id - last_id - 1)
            last_id = measurement.frame_id
            try:
                cube = self._developer.cube(measurement, "the camera's frame")
            except SlickwatchError as error:
                cube = str(error)
            flags = flags_of(measurement)
            del measurement
            yield Frame(cube, exposed_s, missed=missed, flags=flags)
            del cube
