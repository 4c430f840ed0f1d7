"""Labelled captures, found on disk as users lay them out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from ...calibration.radiometry import Radiometry
from ...core import Cube, SlickwatchError, read_cube
from ...core.class_map import MAX_CLASSES, MAX_NAME_LENGTH, UNKNOWN, UNSEEN
from ...core.cube_files import cubes_in, files_of, in_name_order, mapping_of, references_in
from ...core.label_files import LABEL_SUFFIXES, read_labels
from ...core.matlab import split_variable
from ...core.points import POINT_SUFFIXES, read_points

MAX_CAPTURES = 50_000


@dataclass(frozen=True, eq=False)
class Capture:
    cube: Cube
    labels: np.ndarray
    """uint8 (rows, columns): one more than the class's place, or 0 where unlabelled."""
    radiometry: Radiometry


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    classes: tuple[str, ...]
    captures: Sequence[Capture]
    files: tuple[Path, ...] = ()


@dataclass(frozen=True)
class DataSource:
    """Where a data set is, in a form that can be sent to another machine."""

    data: Path
    labels: Path | None = None
    white: Path | None = None
    dark: Path | None = None
    white_dark: Path | None = None
    panel: str | None = None
    scale: float | None = None
    usual_scale: float | None = None

    def _references(self) -> tuple[Path | None, Path | None]:
        given = self.white or self.dark or self.scale is not None
        return (self.white, self.dark) if given else references_in(self.data) or (None, None)

    def reference_files(self) -> list[Path]:
        return files_of(*self._references(), self.white_dark)

    def load(self) -> Dataset:
        radiometry = Radiometry.from_files(
            *self._references(), self.scale, self.usual_scale, self.white_dark, self.panel
        )
        return load_dataset(self.data, self.labels, radiometry)


def load_dataset(data: Path, labels: Path | None, radiometry: Radiometry) -> Dataset:
    if not split_variable(data)[0].exists():
        raise SlickwatchError(f"{data} does not exist")
    if (data / "cubes").is_dir():
        labels, cubes = labels or data / "labels", data / "cubes"
    else:
        cubes = data
    if labels is not None:
        pairs = _paired(cubes, labels)
        named = [(path, *_labels_of(path, image)) for path, image in pairs]
        files = [image for _, image in pairs]
    elif data.is_dir():
        folders = [path for path in in_name_order(data) if path.is_dir() and cubes_in(path)]
        named = [
            (path, np.ones((), np.uint16), {1: folder.name})
            for folder in folders
            for path in cubes_in(folder)
            if path not in (references_in(folder) or ())
        ]
        files = []
    else:
        raise SlickwatchError(f"{data} is one cube, so it needs a label image (--labels)")
    if not named:
        raise SlickwatchError(f"{data} holds neither a folder of cubes for each class nor cubes/ and labels/")
    present = [
        {value: names.get(value, str(value)) for value in np.unique(image).tolist() if value}
        for _, image, names in named
    ]
    by_value = sorted((pair for names in present for pair in names.items()), key=lambda pair: pair[0])
    classes = tuple(dict.fromkeys(name for _, name in by_value if name not in (UNSEEN, UNKNOWN)))
    if len(classes) > MAX_CLASSES or any(not 0 < len(name) <= MAX_NAME_LENGTH for name in classes):
        raise SlickwatchError(f"a model has at most {MAX_CLASSES} classes, named in 1 to {MAX_NAME_LENGTH} characters")
    _allow_open_files(len(named))
    captures = []
    own = lru_cache(None)(partial(_own_radiometry, radiometry))
    for (path, image, _), names in zip(named, present):
        cube = _mapped(read_cube(path))
        if image.ndim and image.shape != cube.data.shape[:2]:
            raise SlickwatchError(
                f"{path} is {cube.rows} x {cube.columns} but its labels are {image.shape[0]} x {image.shape[1]}"
            )
        renumber = np.zeros(image.max() + 1, np.uint8)
        for value, name in names.items():
            renumber[value] = classes.index(name) + 1 if name in classes else 0
        captures.append(
            Capture(
                cube,
                np.broadcast_to(renumber[image], cube.data.shape[:2]),
                own(path.parent) if path.parent != data and labels is None else radiometry,
            )
        )
        files += files_of(path)
    return Dataset(data.resolve().name, classes, captures, tuple(files))


def _own_radiometry(shared: Radiometry, folder: Path) -> Radiometry:
    """A class's folder may hold the white and dark of its own session."""
    return Radiometry.from_files(*references, None) if (references := references_in(folder)) else shared


def _labels_of(cube: Path, labels: Path) -> tuple[np.ndarray, dict[int, str]]:
    return read_points(labels, read_cube(cube)) if labels.suffix.lower() in POINT_SUFFIXES else read_labels(labels)


def _allow_open_files(count: int) -> None:
    """Each mapped cube holds one, and a shell's usual limit is about a thousand."""
    if count > MAX_CAPTURES:
        raise SlickwatchError(f"a data set has at most {MAX_CAPTURES:,} cubes")
    with suppress(ImportError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(count + 512, hard if hard > 0 else 2**20)), hard))


def _mapped(cube: Cube) -> Cube:
    """A compressed cube is unpacked to a temporary file, so that a data set need not fit in memory."""
    if mapping_of(cube):
        return cube
    with TemporaryFile() as stream:
        cube.data.tofile(stream)
        stream.flush()
        return replace(cube, data=np.asarray(np.memmap(stream, cube.data.dtype, "r", shape=cube.data.shape)))


def with_classes(dataset: Dataset, first: Sequence[str]) -> Dataset:
    """Renumbered, so that its classes begin with these."""
    classes = tuple(dict.fromkeys([*first, *dataset.classes]))
    if len(classes) > MAX_CLASSES:
        raise SlickwatchError(f"a model has at most {MAX_CLASSES} classes")
    renumber = np.array([0, *(classes.index(name) + 1 for name in dataset.classes)], np.uint8)
    return replace(dataset, classes=classes, captures=[replace(c, labels=renumber[c.labels]) for c in dataset.captures])


def _paired(cubes: Path, labels: Path) -> list[tuple[Path, Path]]:
    if not split_variable(labels)[0].exists():
        raise SlickwatchError(f"{labels} does not exist")
    references = references_in(cubes) or ()
    paths = [path for path in cubes_in(cubes) if path not in references] if cubes.is_dir() else [cubes]
    if not labels.is_dir():
        paths = [path for path in paths if path.resolve() != labels.resolve() or path == cubes]
        if len(paths) > 1:
            raise SlickwatchError(
                f"{cubes} holds {len(paths)} cubes, so --labels must be a folder with an image for each"
            )
        return [(path, labels) for path in paths]
    images = {
        path.stem: path for path in in_name_order(labels) if path.suffix.lower() in (*LABEL_SUFFIXES, *POINT_SUFFIXES)
    }
    if missing := [path for path in paths if path.stem not in images]:
        raise SlickwatchError(f"{labels} has no label image named {missing[0].stem}")
    return [(path, images[path.stem]) for path in paths]
