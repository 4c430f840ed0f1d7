"""Cubes from disk, in name order."""

import time
from collections.abc import Collection, Iterator
from pathlib import Path

from ...calibration.reference_set import ReferenceSet
from ...core import Cube, SlickwatchError, read_cube
from ...core.cube_files import cubes_of_flight, references_in
from .frames import Frame
from .pacing import ticks


class FileSource:
    live = False

    def __init__(self, path: Path, rate_hz: float | None = None, skipped: Collection[Path] = ()) -> None:
        """`path` is a cube, a folder of them, or a folder that holds `cubes/`. References in it are not played."""
        if not path.exists():
            raise SlickwatchError(f"the source {path} does not exist; give a cube, a folder, 'cuvis' or 'simulator'")
        self._references, self.rate_hz = references_in(path), rate_hz
        self._paths = cubes_of_flight(path, skipped) if path.is_dir() else [path]

    def references(self) -> ReferenceSet | None:
        return self._references and ReferenceSet(read_cube(self._references[0]), read_cube(self._references[1]))

    def frames(self) -> Iterator[Frame]:
        for path, _ in zip(self._paths, ticks(self.rate_hz)):
            try:
                cube: Cube | str = read_cube(path)
            except (SlickwatchError, OSError) as error:
                cube = str(error)
            yield Frame(cube, time.monotonic())
