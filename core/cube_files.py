"""Find cubes on disk and open them, whatever their format."""

import mmap
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from .band_files import band_files
from .cube import Cube, check_layout, in_nanometres
from .envi import data_path_for, envi_files, read_envi, write_envi
from .errors import SlickwatchError
from .matlab import read_matlab, split_variable

TIFF_SUFFIXES = (".tif", ".tiff")
_SINGLE_FILES = (".npy", ".mat", *TIFF_SUFFIXES)
CUBE_SUFFIXES = (".hdr", *_SINGLE_FILES)


def read_cube(path: str | os.PathLike[str]) -> Cube:
    """Open an ENVI, TIFF, .mat or .npy cube, or a folder with a TIFF a band. It is memory-mapped if it can be."""
    path, variable = split_variable(Path(path))
    if path.is_dir() and (bands := band_files(path)):
        return _stacked(path, list(bands.values()))
    if not path.is_file():
        raise SlickwatchError(f"{path} is a folder, not a cube" if path.is_dir() else f"{path} does not exist")
    if path.suffix.lower() == ".mat":
        data, wavelengths = read_matlab(path, 3, variable)
        return Cube(data, in_nanometres(wavelengths, "") if wavelengths else None, str(path))
    if path.suffix.lower() in TIFF_SUFFIXES:
        from .geotiff import read_geotiff

        return read_geotiff(path)
    if path.suffix.lower() == ".npy":
        return Cube(read_npy(path), name=str(path))
    if path.suffix.lower() == ".cu3s":
        raise SlickwatchError(f"{path} is a Cubert session; play it with 'slickwatch edge --source'")
    return read_envi(path)


def _stacked(folder: Path, files: list[Path]) -> Cube:
    first = read_cube(files[0])
    check_layout(str(folder), (first.rows, first.columns, len(files)), first.data.dtype, mapped=False)
    data, centres = np.empty((len(files), first.rows, first.columns), first.data.dtype), []
    for band, plane in enumerate(map(read_cube, files)):
        if (plane.data.shape, plane.data.dtype) != ((first.rows, first.columns, 1), first.data.dtype):
            raise SlickwatchError(f"{plane.name} is not one band of the size and type of {first.name}")
        data[band] = plane.data[:, :, 0]
        centres += [] if plane.wavelengths_nm is None else plane.wavelengths_nm.tolist()
    nm = np.array(centres) if len(centres) == len(files) else None
    return replace(first, data=data.transpose(1, 2, 0), wavelengths_nm=nm, name=str(folder), fwhm_nm=None)


def files_to_write(path: Path) -> list[Path]:
    if path.suffix.lower() not in (".hdr", *TIFF_SUFFIXES):
        raise SlickwatchError(f"{path} must end in .hdr or .tif")
    return [path, data_path_for(path)] if path.suffix.lower() == ".hdr" else [path]


def write_cube(path: Path, like: Cube, blocks: Iterable[np.ndarray]) -> None:
    """As ENVI or GeoTIFF, by its name. The blocks are rows of float32."""
    if path.suffix.lower() in TIFF_SUFFIXES:
        from .geotiff import write_geotiff

        write_geotiff(path, like, blocks)
    else:
        write_envi(path, like, blocks)


def read_npy(path: Path) -> np.ndarray:
    try:
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError) as error:
        raise SlickwatchError(f"{path} is not a whole .npy array of numbers: {error}") from None


def files_of(*cubes: Path | None) -> list[Path]:
    """Every file that some cubes are stored in."""
    found = []
    for path in (split_variable(path)[0] for path in cubes if path):
        found += (
            band_files(path).values()
            if path.is_dir()
            else [path]
            if path.suffix.lower() in _SINGLE_FILES
            else envi_files(path)
        )
    return found


def in_name_order(folder: Path) -> list[Path]:
    """A folder's visible entries, with frame_2 before frame_10."""

    def key(path: Path) -> list[str | int]:
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", path.name))]

    return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=key)


def cubes_in(folder: Path) -> list[Path]:
    return [path for path in in_name_order(folder) if path.suffix.lower() in CUBE_SUFFIXES and path.is_file()]


def references_in(data: Path) -> tuple[Path, Path] | None:
    """The white and dark that lie at the top of a data folder, as `simulate` writes them."""
    found = {path.stem.lower(): path for path in cubes_in(data)} if data.is_dir() else {}
    return (found["white"], found["dark"]) if {"white", "dark"} <= set(found) else None


def cubes_of_flight(path: Path, references: Iterable[Path] = ()) -> list[Path]:
    """The cubes in a folder or in its `cubes/`, less its own white and dark and any other references."""
    folder = path / "cubes" if (path / "cubes").is_dir() else path
    left_out = {other.resolve().with_suffix("") for other in (*references, *(references_in(path) or ()))}
    cubes = [cube for cube in cubes_in(folder) if cube.resolve().with_suffix("") not in left_out]
    if not cubes:
        raise SlickwatchError(f"{folder} holds no .hdr, .tif or .npy cube")
    return cubes


def mapping_of(cube: Cube) -> mmap.mmap | None:
    owner: object = cube.data
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, mmap.mmap) else None


def release(cube: Cube) -> None:
    """Give back the memory that a mapped cube's pages take. They are read again when they are needed."""
    if (mapping := mapping_of(cube)) and hasattr(mapping, "madvise"):
        mapping.madvise(mmap.MADV_DONTNEED)
