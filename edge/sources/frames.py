"""What every source gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from ...core import Cube
from ...core.pose import Pose


@dataclass(frozen=True, eq=False)
class Frame:
    cube: Cube | str
    """The cube, or why there is none."""
    time_s: float
    """Of the exposure, since 1970 UTC."""
    pose: Pose | None = None


class Source(Protocol):
    live: bool
    """A live source does not wait, so frames that the pipeline is too slow for are dropped."""

    def references(self) -> tuple[Cube, Cube] | None:
        """Its own white and dark, if it has them."""
        ...

    def frames(self) -> Iterator[Frame]: ...
