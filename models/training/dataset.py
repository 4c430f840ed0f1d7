"""Labelled captures, found on disk as users lay them out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from ...calibration.radiometry import Radiometry
from ...core import Cube, SlickwatchError, read_cube
from ...core.class_map import MAX_CLASSES, MAX_NAME_LENGTH, UNKNOWN, UNSEEN
from ...core.cube_files import cubes_in, files_of, in_name_order, mapping_of, references_in
from ...core.label_files import LABEL_SUFFIXES, read_labels


@dataclass(frozen=True, eq=False)
class Capture:
    cube: Cube
    labels: np.ndarray
    """uint8 (rows, columns): one more than the class's place, or 0 where unlabelled."""
    radiometry: Radiometry
    frame: "Capture | None" = None
    """For a piece that was cut from a frame: an even sample of that frame's pixels."""


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    classes: tuple[str, ...]
    captures: Sequence[Capture]
    files: tuple[Path, ...] = ()


def load_dataset(data: Path, labels: Path | None, radiometry: Radiometry) -> Dataset:
    if not data.exists():
        raise SlickwatchError(f"{data} does not exist")
    if (data / "cubes").is_dir():
        labels, cubes = labels or data / "labels", data / "cubes"
    else:
        cubes = data
    if labels is not None:
        pairs = _paired(cubes, labels)
        named = [(path, *read_labels(image)) for path, image in pairs]
        files = [image for _, image in pairs]
    elif data.is_dir():
        folders = [path for path in in_name_order(data) if path.is_dir() and cubes_in(path)]
        named = [(path, np.ones((), np.uint16), {1: folder.name}) for folder in folders for path in cubes_in(folder)]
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
    captures = []
    for (path, image, _), names in zip(named, present):
        cube = _mapped(read_cube(path))
        if image.ndim and image.shape != cube.data.shape[:2]:
            raise SlickwatchError(
                f"{path} is {cube.rows} x {cube.columns} but its labels are {image.shape[0]} x {image.shape[1]}"
            )
        renumber = np.zeros(image.max() + 1, np.uint8)
        for value, name in names.items():
            renumber[value] = classes.index(name) + 1 if name in classes else 0
        captures.append(Capture(cube, np.broadcast_to(renumber[image], cube.data.shape[:2]), radiometry))
        files += files_of(path)
    return Dataset(data.resolve().name, classes, captures, tuple(files))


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
    if not labels.exists():
        raise SlickwatchError(f"{labels} does not exist")
    references = references_in(cubes) or ()
    paths = [path for path in cubes_in(cubes) if path not in references] if cubes.is_dir() else [cubes]
    if not labels.is_dir():
        paths = [path for path in paths if not path.samefile(labels)]
        if len(paths) > 1:
            raise SlickwatchError(
                f"{cubes} holds {len(paths)} cubes, so --labels must be a folder with an image for each"
            )
        return [(path, labels) for path in paths]
    images = {path.stem: path for path in in_name_order(labels) if path.suffix.lower() in LABEL_SUFFIXES}
    if missing := [path for path in paths if path.stem not in images]:
        raise SlickwatchError(f"{labels} has no label image named {missing[0].stem}")
    return [(path, images[path.stem]) for path in paths]
