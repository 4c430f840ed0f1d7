"""A scene as it is delivered: a GeoTIFF for each band with its metadata beside it, or a stack."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ...core import Cube, SlickwatchError
from ...core.band_files import band_files
from ...core.cube import check_layout
from ...core.cube_files import files_of, read_cube

_MAX_METADATA_BYTES = 2**22


@dataclass(frozen=True, eq=False)
class Scene:
    """Radiance, in W / (m2 sr um), is value x gain + offset."""

    cube: Cube
    gains: np.ndarray
    offsets: np.ndarray
    sun: np.ndarray
    """Each band's solar irradiance above the air, in W / (m2 um)."""
    saturation: float
    calibrated: bool
    """Whether the gains are known, rather than assumed."""
    sun_elevation_deg: float | None
    day_of_year: int | None
    files: tuple[Path, ...]

    def radiance(self, values: np.ndarray) -> np.ndarray:
        """Of some of the cube's pixels. NaN for fill and for saturation."""
        missing = (values >= self.saturation) | (values == self.cube.no_data)
        missing |= (values == 0).all(axis=-1, keepdims=True) | ((values == 0) & (self.offsets < 0))
        return np.where(
            missing, np.float32(np.nan), values * self.gains.astype(np.float32) + self.offsets.astype(np.float32)
        )


def metadata_beside(path: Path, files: Sequence[Path]) -> str:
    """The text of the files that begin with the scene's name."""
    folder, stem = path if path.is_dir() else path.parent, re.split(r"[_.]B\d|\.", files[0].name)[0].lower()
    texts = [p for p in sorted(folder.iterdir()) if p.suffix.lower() in (".txt", ".xml", ".met", ".l1t")]
    own = [p for p in texts if p.name.lower().startswith(stem) and p.stat().st_size < _MAX_METADATA_BYTES]
    return "\n".join(p.read_text("utf-8", errors="replace") for p in own)


def delivered(
    path: Path, wanted: Sequence[int], stack_sizes: Sequence[int], sensor: str
) -> tuple[Cube, tuple[Path, ...]]:
    """The wanted bands, which count from 1, on the finest of their grids."""
    if not (by_number := band_files(path)):
        stack = read_cube(path)
        if stack.bands not in stack_sizes:
            raise SlickwatchError(f"{path} has {stack.bands} bands, and a stacked {sensor} scene has {stack_sizes[0]}")
        data = np.empty((stack.rows, stack.columns, len(wanted)), stack.data.dtype.newbyteorder("="))
        for start in range(0, stack.rows, 64):
            data[start : start + 64] = stack.data[start : start + 64, :, np.subtract(wanted, 1)]
        return replace(stack, data=data, wavelengths_nm=None, fwhm_nm=None, bad_bands=()), tuple(files_of(path))
    if missing := [number for number in wanted if number not in by_number]:
        raise SlickwatchError(f"{path} has no file for band {missing[0]}")
    return _stacked({number: by_number[number] for number in wanted}, str(path)), tuple(by_number.values())


def _stacked(files: Mapping[int, Path], name: str) -> Cube:
    planes = map(read_cube, files.values())
    first = next(planes)
    check_layout(name, (first.rows, first.columns, len(files)), first.data.dtype, mapped=False)
    data = np.empty((len(files), first.rows, first.columns), first.data.dtype)
    data[0] = first.data[:, :, 0]
    for band, plane in enumerate(planes, 1):
        if plane.data.dtype != first.data.dtype:
            raise SlickwatchError(f"{plane.name} holds {plane.data.dtype} and {first.name} {first.data.dtype}")
        data[band] = _on_grid_of(first, plane)
    return replace(first, data=data.transpose(1, 2, 0), name=name, wavelengths_nm=None, fwhm_nm=None)


def _on_grid_of(fine: Cube, plane: Cube) -> np.ndarray:
    """By the nearest pixel, which mixes no value with fill."""
    values, size = plane.data[:, :, 0], (fine.columns, fine.rows)
    if plane.georeference == fine.georeference and values.shape == size[::-1]:
        return values
    if not (plane.georeference and fine.georeference):
        return cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if plane.georeference.crs_wkt != fine.georeference.crs_wkt:
        raise SlickwatchError(f"{plane.name} and {fine.name} are in different coordinate systems")
    source, target = (
        np.reshape([*place.transform, 0, 0, 1], (3, 3)) for place in (plane.georeference, fine.georeference)
    )
    centred = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    matrix = np.linalg.solve(source @ centred, target @ centred)[:2]
    return cv2.warpAffine(values, matrix, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
