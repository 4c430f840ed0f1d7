"""Try the aircraft's whole chain for a few seconds, when no edge is running to be asked."""

import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from ..core import SlickwatchError
from ..core.readiness import Check, checks
from ..models import Classifier
from .pipeline import Pipeline
from .settings import EdgeSettings
from .sources.choice import open_source
from .sources.frames import Source

TRIAL_S = 4.0


class _Enough(Exception):
    pass


def examine(settings: EdgeSettings) -> list[Check]:
    faults, source = [], None
    try:
        Classifier(settings.model, backend=settings.backend).close()
    except SlickwatchError as error:
        faults.append(Check("backend", "no-go", str(error), "run deploy/install.sh again, or check the model's file"))
    try:
        source = open_source(settings)
        if not faults:
            return _trial(settings, source)
    except (SlickwatchError, OSError) as error:
        name = "camera" if source is None or "camera" in str(error) else "first frame"
        remedy = (
            "check the source's power, cable and settings" if name == "camera" else "check the model and references"
        )
        faults.append(Check(name, "no-go", str(error), remedy))
    return faults


def _trial(settings: EdgeSettings, source: Source) -> list[Check]:
    """It records to the real disk, to find its speed, and removes what it wrote."""
    nearest = next(path for path in (settings.record.absolute(), *settings.record.absolute().parents) if path.is_dir())
    with TemporaryDirectory(prefix=".doctor-", dir=nearest if settings.recording else None) as scratch:
        trial = msgspec.structs.replace(settings, bind="tcp://127.0.0.1:*", record=Path(scratch))
        with closing(Pipeline(trial, source)) as pipeline:
            ends_s = time.monotonic() + TRIAL_S

            def stop_in_time(*_: object) -> None:
                if time.monotonic() > ends_s:
                    raise _Enough

            pipeline.on_frame = stop_in_time
            with suppress(_Enough):
                pipeline.run()
        return checks(pipeline.identity, pipeline.health())
