"""A source, by the name that a user gives."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from .files import FileSource
from .frames import Source

if TYPE_CHECKING:
    from ..simulator.world import Scene


def open_source(name: str, rate_hz: float | None, scene: "Scene", seed: int, references: Collection[Path]) -> Source:
    if name == "simulator":
        from .simulated import SimulatedSource

        return SimulatedSource(scene, seed, rate_hz)
    return FileSource(Path(name), rate_hz, references)
