"""A Cubert session file, processed as the live camera's frames are."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...calibration.reference_set import ReferenceSet
from ...core import Cube, SlickwatchError
from ..settings import EdgeSettings
from .cubert import Developer, flags_of, sdk, sdk_errors, session_file
from .frames import Frame
from .pacing import ticks

MAX_REFERENCE_AGE_S = 24 * 3600
"""A session with no references of its own may hold the factory's, which are far older."""


class SessionSource:
    live = False

    def __init__(self, settings: EdgeSettings) -> None:
        self._cuvis = cuvis = sdk(settings.camera_settings)
        self._path, self.rate_hz = Path(settings.source), settings.fps
        self._session = session_file(cuvis, self._path)
        with sdk_errors(cuvis, f"{self._path} cannot be read"):
            self._count = len(self._session)
            if not self._count:
                raise SlickwatchError(f"{self._path} holds no measurement")
            self._started_s = self._session[0].capture_time.timestamp()
        self._developer = Developer(cuvis, self._session, settings, self._reference("Distance"))

    def _reference(self, kind: str) -> Any:
        with sdk_errors(self._cuvis, f"{self._path} cannot be read"):
            found = self._session.get_reference(0, self._cuvis.ReferenceType[kind])
        fresh = found is not None and abs(found.capture_time.timestamp() - self._started_s) < MAX_REFERENCE_AGE_S
        return found if fresh else None

    def _cube(self, measurement: Any, name: str) -> Cube:
        cube = self._developer.cube(measurement, f"{name} of {self._path}")
        return replace(cube, acquired_s=measurement.capture_time.timestamp())

    def references(self) -> ReferenceSet | None:
        white, dark, white_dark = (
            found and self._cube(found, f"the {kind} reference")
            for kind in ("White", "Dark", "WhiteDark")
            for found in [self._reference(kind)]
        )
        return ReferenceSet(white, dark, white_dark) if white and dark else None

    def frames(self) -> Iterator[Frame]:
        for number, _ in zip(range(self._count), ticks(self.rate_hz)):
            try:
                with sdk_errors(self._cuvis, f"frame {number} of {self._path} cannot be read"):
                    measurement = self._session[number]
                if measurement is None:
                    raise SlickwatchError(f"frame {number} of {self._path} is missing")
                frame = Frame(self._cube(measurement, f"frame {number}"), time.monotonic(), flags=flags_of(measurement))
            except SlickwatchError as error:
                frame = Frame(str(error), time.monotonic())
            yield frame
