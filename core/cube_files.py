"""Find cubes on disk and open them, whatever their format."""

import mmap
import os
import re
from pathlib import Path

import numpy as np

from .cube import Cube
from .envi import envi_files, read_envi
from .errors import SlickwatchError

TIFF_SUFFIXES = (".tif", ".tiff")
CUBE_SUFFIXES = (".hdr", ".npy", *TIFF_SUFFIXES)


def read_cube(path: str | os.PathLike[str]) -> Cube:
    """Open an ENVI, TIFF or .npy cube. It is memory-mapped unless it is compressed."""
    path = Path(path)
    if not path.is_file():
        raise SlickwatchError(f"{path} is a folder, not a cube" if path.is_dir() else f"{path} does not exist")
    if path.suffix.lower() in TIFF_SUFFIXES:
        from .geotiff import read_geotiff

        return read_geotiff(path)
    if path.suffix.lower() == ".npy":
        return Cube(read_npy(path), name=str(path))
    if path.suffix.lower() == ".cu3s":
        raise SlickwatchError(f"{path} is a Cubert session; play it with 'slickwatch edge --source'")
    return read_envi(path)


def read_npy(path: Path) -> np.ndarray:
    try:
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError) as error:
        raise SlickwatchError(f"{path} is not a whole .npy array of numbers: {error}") from None


def files_of(*cubes: Path | None) -> list[Path]:
    """Every file that some cubes are stored in."""
    single = (".npy", *TIFF_SUFFIXES)
    return [file for path in cubes if path for file in ([path] if path.suffix.lower() in single else envi_files(path))]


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


def mapping_of(cube: Cube) -> mmap.mmap | None:
    owner: object = cube.data
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, mmap.mmap) else None


def release(cube: Cube) -> None:
    """Give back the memory that a mapped cube's pages take. They are read again when they are needed."""
    if (mapping := mapping_of(cube)) and hasattr(mapping, "madvise"):
        mapping.madvise(mmap.MADV_DONTNEED)
