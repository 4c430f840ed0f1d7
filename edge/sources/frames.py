"""What every source gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from ...calibration.reference_set import ReferenceSet
from ...core import Cube
from ...core.background import Background
from ...core.pose import Pose

if TYPE_CHECKING:
    from ..observation import Observation


@dataclass(frozen=True, eq=False)
class Frame:
    cube: Cube | str
    """The cube, or why there is none."""
    exposed_s: float
    """On the monotonic clock."""
    pose: Pose | None = None
    missed: int = 0
    """How many frames the camera lost before this one."""
    flags: str | None = None
    recorded: "Observation | None" = None
    """In a replay, what the flight made of it."""
    references: ReferenceSet | None = None
    """In a replay, those that the flight used."""
    background: Background | None = None
    """In a replay with the flight's model and references, the one that the flight used."""
    after_seek: bool = False
    """In a replay, whether the frames before this one are from somewhere else."""


class Source(Protocol):
    live: bool
    """A live source does not wait, so frames that the pipeline is too slow for are dropped."""
    rate_hz: float | None

    def references(self) -> ReferenceSet | None:
        """Its own white and dark, if it has them."""
        ...

    def frames(self) -> Iterator[Frame]: ...
