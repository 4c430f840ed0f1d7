"""Where the camera was, and when."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ...core import Cube
from ...core.messages import Summary
from ...core.pose import Pose
from ..settings import EdgeSettings


@dataclass(frozen=True)
class Fix:
    pose: Pose | str
    """The pose, or why it is not known."""
    time_s: float | None = None
    """Since 1970 UTC."""
    from_gps: bool = False


class Telemetry(Protocol):
    def locate(self, number: int, cube: Cube | str, exposed_s: float) -> Fix: ...

    def tell(self, summary: Summary, simulated: bool) -> None:
        """Give the pilot, if there is one, a frame's result."""
        ...

    def close(self) -> None: ...


def open_telemetry(settings: EdgeSettings) -> Telemetry | None:
    if (name := settings.telemetry) is None:
        return None
    if Path(name).suffix.lower() in (".tlog", ".csv", ".tsv", ".txt"):
        from .logs import open_log

        return open_log(Path(name), settings)
    from .autopilot import Autopilot

    return Autopilot(name, settings)
