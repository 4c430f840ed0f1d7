"""Arrays in MATLAB files, in the orientation that MATLAB shows."""

import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .cube import check_layout
from .errors import SlickwatchError

_NUMERIC = re.compile(r"double|single|u?int\d+|logical")


def split_variable(path: Path) -> tuple[Path, str | None]:
    """`scene.mat:name` names one of a file's arrays."""
    match = re.fullmatch(r"(.+\.mat):(\w+)", path.name, re.IGNORECASE)
    return (path.with_name(match[1]), match[2]) if match else (path, None)


def _only(path: Path, shapes: dict[str, tuple[int, ...]], axes: int, variable: str | None) -> str:
    fitting = [name for name, shape in shapes.items() if len(shape) == axes and min(shape[:2]) > 1]
    if variable in shapes or (variable is None and len(fitting) == 1):
        name = variable or fitting[0]
        check_layout(f"{path}:{name}", (*shapes[name], 1)[:3], np.dtype(np.float32), mapped=False)
        return name
    if not fitting:
        raise SlickwatchError(f"{path} holds no array of numbers with {axes} axes")
    raise SlickwatchError(f"{path} holds {', '.join(fitting)}; name one, as in {path.name}:{fitting[0]}")


def read_matlab(path: Path, axes: int, variable: str | None = None) -> tuple[np.ndarray, list[float]]:
    """The one array with so many axes, and the file's wavelengths if it has any."""
    with path.open("rb") as stream:
        is_hdf5 = stream.read(520)[512:] == b"\x89HDF\r\n\x1a\n"
    try:
        return (_from_hdf5 if is_hdf5 else _from_version_5)(path, axes, variable)
    except (ValueError, TypeError, OSError, IndexError, KeyError, zlib.error, NotImplementedError) as error:
        raise SlickwatchError(f"{path} is not a whole MATLAB file: {error}") from None


def _is_wavelengths(name: str) -> bool:
    return name.lower().startswith("wavelength")


def _from_version_5(path: Path, axes: int, variable: str | None) -> tuple[np.ndarray, list[float]]:
    from scipy.io import matlab

    try:
        shapes = {name: shape for name, shape, kind in matlab.whosmat(path) if _NUMERIC.fullmatch(kind)}
        name, along = _only(path, shapes, axes, variable), list(filter(_is_wavelengths, shapes))[:1]
        found = matlab.loadmat(path, variable_names=[name, *along])
    except matlab.MatReadError as error:
        raise ValueError(error) from None
    return found[name], found[along[0]].ravel().tolist() if along else []


def _from_hdf5(path: Path, axes: int, variable: str | None) -> tuple[np.ndarray, list[float]]:
    """HDF5 lists MATLAB's axes backwards."""
    import h5py

    with h5py.File(path) as file:
        arrays: dict[str, Any] = {
            n: a for n, a in file.items() if isinstance(a, h5py.Dataset) and a.dtype.kind in "uif"
        }
        name = _only(path, {name: array.shape[::-1] for name, array in arrays.items()}, axes, variable)
        return arrays[name][()].T, next((a[()].ravel().tolist() for n, a in arrays.items() if _is_wavelengths(n)), [])
