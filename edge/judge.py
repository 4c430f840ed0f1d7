"""One frame to one observation. A frame that cannot be judged goes down as unseen, with the reason."""

import logging
import time
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..calibration.radiometry import Radiometry
from ..calibration.reference_set import ReferenceSet
from ..core import ClassMap, Cube, SlickwatchError
from ..core.cube_files import release
from ..core.errors import BackendError
from ..core.map_coding import MAX_MAP_PIXELS
from ..core.messages import MAX_TEXT_LENGTH
from ..models import Classifier
from ..models.flight import Flight, light_level
from .observation import Observation, Stamp, observe
from .references import FieldReferences
from .sources.frames import Frame
from .spectrum import SpectrumDesk
from .surroundings import LightDrift

log = logging.getLogger(__name__)

Part = Literal["camera", "references", "model"]


@dataclass(frozen=True, eq=False)
class Judged:
    observation: Observation
    references: ReferenceSet | None = None
    classify_ms: float | None = None
    problem: str | None = None
    problem_with: Part | None = None
    light_change: float | None = None
    """Since the white was taken, as a share."""


class Judge:
    def __init__(self, classifier: Classifier, references: FieldReferences, field_of_view_deg: float) -> None:
        self._classifier, self._references, self._field_of_view_deg = classifier, references, field_of_view_deg
        self._unreferenced: Radiometry = classifier.radiometry
        self._shape, self._told = (1, 1), ""
        self._drift, self.spectra = LightDrift(), SpectrumDesk(field_of_view_deg)
        self._flight, self._white = Flight(classifier, field_of_view_deg), None

    def __call__(self, stamp: Stamp, frame: Frame) -> Judged:
        cube, classifier = frame.cube, self._classifier
        if frame.after_seek:
            self._flight.restart()
        if isinstance(cube, str):
            self._flight.skip()
            return Judged(frame.recorded) if frame.recorded else self._unseen(stamp, cube, "camera")
        part: Part = "camera"
        try:
            if cube.rows * cube.columns > MAX_MAP_PIXELS:
                raise SlickwatchError(f"{cube.name} has over {MAX_MAP_PIXELS:,} pixels, too many for the link")
            self._shape, part = (cube.rows, cube.columns), "references"
            references = self._references_for(cube, frame)
            classifier.radiometry = references.radiometry if references else self._unreferenced
            classifier.radiometry.scale_of(cube)
            part, started_s = "model", time.perf_counter()
            class_map = self._classify(cube, stamp, frame, references)
        except BackendError:
            raise
        except SlickwatchError as error:
            self._flight.skip()
            return self._unseen(stamp, str(error), part)
        classify_ms, identity = 1000 * (time.perf_counter() - started_s), references.id if references else ""
        release(cube)
        self._told = ""
        self.spectra.hold(stamp, cube, class_map, classifier.radiometry)
        observation, background = observe(stamp, class_map, identity, self._field_of_view_deg), class_map.background
        if background is None:
            self._drift.add(class_map, identity)
            return Judged(observation, references, classify_ms, light_change=self._drift.share)
        level = light_level(background)
        judged = Judged(observation, references, classify_ms, light_change=round(level - 1, 2))
        if background.trusted:
            return judged
        problem = f"the light is {level:.2g} times what it was on the white, which is too far to correct"
        return replace(judged, problem=problem, problem_with="references")

    def _classify(self, cube: Cube, stamp: Stamp, frame: Frame, references: ReferenceSet | None) -> ClassMap:
        if frame.background:
            return self._classifier.classify(cube, frame.background)
        # A new exposure brings another dark, but leaves reflectance as it was. A new white starts the light anew.
        if (white := references and references.digests["white"]) != self._white:
            self._white = white
            self._flight.new_white()
        return self._flight.classify(cube, stamp.pose)

    def _references_for(self, cube: Cube, frame: Frame) -> ReferenceSet | None:
        if self._references.taking:
            self._references.tap(cube)
            raise SlickwatchError("a reference is being taken")
        return frame.references or self._references.serving(cube)

    def _unseen(self, stamp: Stamp, problem: str, part: Part) -> Judged:
        # The first frame's problem may yet end the run, and is then told once, as an error.
        if problem != self._told and stamp.frame:
            log.warning("frame %d is unseen: %s", stamp.frame, problem)
            self._told = problem
        oil = self._classifier.model.manifest.oil
        blank = ClassMap(
            np.zeros(self._shape, np.uint8), self._classifier.names, oil, np.zeros(self._shape, np.float32)
        )
        observation = observe(stamp, blank, field_of_view_deg=self._field_of_view_deg)
        return Judged(observation, problem=problem[:MAX_TEXT_LENGTH], problem_with=part)
