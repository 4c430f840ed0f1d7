"""Class maps, their layers and label images on disk. A map has the format of labels, so it can serve as them."""

import math
from collections.abc import Collection, Generator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from .class_map import Colour, palette
from .cube import Georeference, check_layout
from .cube_files import TIFF_SUFFIXES, read_cube, read_npy
from .errors import SlickwatchError
from .geotiff import opened, placed
from .matlab import read_matlab, split_variable
from .outputs import written_whole

LABEL_SUFFIXES = (*TIFF_SUFFIXES, ".png", ".npy", ".mat", ".hdr")


def refuse_other_than_tiff(path: Path) -> None:
    if path.suffix.lower() not in TIFF_SUFFIXES:
        raise SlickwatchError(f"{path} must end in .tif")


def write_labels(
    path: Path,
    labels: np.ndarray,
    names: Sequence[str],
    oil: Collection[str],
    georeference: Georeference | None = None,
    simulated: bool = False,
) -> None:
    write_named_values(path, labels, names, palette(names, oil), georeference, simulated)


def write_named_values(
    path: Path,
    values: np.ndarray,
    names: Sequence[str],
    colours: Sequence[Colour],
    georeference: Georeference | None,
    simulated: bool,
) -> None:
    """A palette GeoTIFF in which 0 is no data."""
    with _one_band(path, values, 0, georeference, simulated) as dataset:
        dataset.write_colormap(1, dict(enumerate(colours)))
        dataset.update_tags(CLASS_NAMES=msgspec.json.encode(dict(enumerate(names))).decode())


def write_probability(path: Path, probability: np.ndarray, georeference: Georeference | None, simulated: bool) -> None:
    with _one_band(path, probability, math.nan, georeference, simulated) as dataset:
        dataset.set_band_description(1, "oil_probability")


@contextmanager
def _one_band(
    path: Path, values: np.ndarray, no_data: float, georeference: Georeference | None, simulated: bool
) -> Generator[Any]:
    """Yields the open file before its values are written, since GDAL takes a palette only then."""
    rows, columns = values.shape
    profile = {"driver": "GTiff", "width": columns, "height": rows, "count": 1, "dtype": values.dtype.name}
    with (
        written_whole(path) as partial,
        opened(partial, "w", compress="deflate", nodata=no_data, **profile, **placed(georeference)) as dataset,
    ):
        yield dataset
        if simulated:
            dataset.update_tags(SIMULATED="made from simulated data, or by a model trained on it")
        dataset.write(values, 1)


def read_labels(path: Path) -> tuple[np.ndarray, dict[int, str]]:
    """Whole numbers (rows, columns), 0 where unlabelled, and the names that the file gives them."""
    names: dict[int, str] = {}
    path, variable = split_variable(path)
    if not path.is_file():
        raise SlickwatchError(f"{path} does not exist")
    if path.suffix.lower() == ".npy":
        values = np.atleast_3d(read_npy(path))
    elif path.suffix.lower() == ".mat":
        values = np.atleast_3d(read_matlab(path, 2, variable)[0])
    elif path.suffix.lower() in (*TIFF_SUFFIXES, ".png"):
        with opened(path) as dataset:
            check_layout(str(path), (*dataset.shape, dataset.count), np.dtype(dataset.dtypes[0]), mapped=False)
            # A PNG's transparent colour is a label like any other.
            values = dataset.read() if dataset.driver == "PNG" else dataset.read(masked=True).filled(0)
            values = values.transpose(1, 2, 0)
            try:
                names = msgspec.json.decode(dataset.tags().get("CLASS_NAMES", "{}"), type=dict[int, str])
            except msgspec.DecodeError as error:
                raise SlickwatchError(f"{path} has a damaged CLASS_NAMES tag: {error}") from None
    else:
        values = read_cube(path).data
    if values.ndim != 3 or values.shape[2] != 1:
        raise SlickwatchError(f"{path} has several channels; a label image has one number a pixel")
    values = np.nan_to_num(values[:, :, 0])
    if values.dtype.kind not in "buif" or values.min() < 0 or values.max() > 65535 or (values % 1).any():
        raise SlickwatchError(f"{path} must hold whole numbers from 0 (unlabelled) to 65535")
    return values.astype(np.uint16), names
