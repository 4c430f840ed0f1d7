"""A source, by the name that a user gives."""

from pathlib import Path

from ...core import SlickwatchError
from ...core.recording import is_recording
from ..settings import EdgeSettings
from .files import FileSource
from .frames import Source


def open_source(settings: EdgeSettings) -> Source:
    path = Path(settings.source)
    if settings.source == "simulator":
        from .simulated import SimulatedSource

        return SimulatedSource(settings.scene, settings.seed, settings.fps)
    if settings.source == "cuvis":
        from .camera import Camera

        return Camera(settings)
    if path.suffix.lower() == ".cu3s":
        from .session import SessionSource

        return SessionSource(settings)
    if path.suffix.lower() == ".cu3c":
        raise SlickwatchError(f"{path} is a camera's factory file; give it as --factory-file with --source cuvis")
    if is_recording(path):
        raise SlickwatchError(f"{path} is a recording; play it with 'slickwatch replay'")
    references = [path for path in (settings.white, settings.dark, settings.white_dark) if path]
    return FileSource(path, settings.fps, references)
