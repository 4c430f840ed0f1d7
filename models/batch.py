"""Classify a cube, or a folder of cubes, into files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..core import ClassMap, Cube, SlickwatchError, read_cube
from ..core.band_files import band_files
from ..core.cube_files import TIFF_SUFFIXES, cubes_of_flight, files_of
from ..core.errors import BackendError
from ..core.label_files import refuse_other_than_tiff
from ..core.map_files import MapFiles, files_in_folder
from ..core.matlab import split_variable
from ..core.outputs import refuse_overwrite


@dataclass(frozen=True, eq=False)
class Written:
    cube: Path
    files: MapFiles
    class_map: ClassMap


@dataclass(frozen=True)
class Failed:
    cube: Path
    error: SlickwatchError | OSError


def holds_many_cubes(source: Path) -> bool:
    """A folder with a file for each band is one cube."""
    return (source / "cubes").is_dir() or (source.is_dir() and not band_files(source))


def plan_outputs(
    source: Path, output: MapFiles, references: Sequence[Path], others: Sequence[Path]
) -> dict[Path, MapFiles]:
    """The files to write for each cube. None is a cube, a reference or one of the `others` that are read."""
    if not split_variable(source)[0].exists():
        raise SlickwatchError(f"{source} does not exist")
    if holds_many_cubes(source):
        cubes = cubes_of_flight(source, references)
        if output.path.suffix.lower() in TIFF_SUFFIXES or (output.path.exists() and not output.path.is_dir()):
            raise SlickwatchError(f"{source} is a folder of cubes, so the output must be a folder, not {output.path}")
        if output.path.resolve() == cubes[0].parent.resolve():
            raise SlickwatchError(f"{output.path} holds the cubes; choose another folder for the maps")
        outputs = files_in_folder(output, cubes)
    else:
        refuse_other_than_tiff(output.path)
        outputs = {source: output}
    inputs = [*outputs, *others]
    for cube in (*outputs, *references, *others):
        # A cube whose files cannot be listed is reported when it is read.
        with suppress(SlickwatchError):
            inputs += files_of(cube)
    refuse_overwrite((path for files in outputs.values() for path in files.paths), inputs)
    return outputs


def classify_to_files(
    classify: Callable[[Cube], ClassMap], outputs: dict[Path, MapFiles], trained_on_simulation: bool
) -> Iterator[Written | Failed]:
    """A bad cube costs only itself. A fault of the backend or of the output stops the work, since it would recur."""
    for path, files in outputs.items():
        try:
            cube = read_cube(path)
            class_map = classify(cube)
        except BackendError:
            raise
        except (SlickwatchError, OSError) as error:
            yield Failed(path, error)
        else:
            files.write(class_map, cube.georeference, trained_on_simulation or cube.simulated)
            yield Written(path, files, class_map)
