"""ENVI cubes: a text header beside a flat data file."""

import gzip
import math
import re
from collections.abc import Iterable
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from .cube import Cube, Georeference, check_layout, in_nanometres, widths_nm
from .errors import SlickwatchError
from .outputs import written_whole
from .tables import utc_seconds

MAX_HEADER_BYTES = 2**20
SIMULATOR = "Slickwatch simulator"
DATA_SUFFIXES = ("", ".img", ".dat", ".raw", ".bin", ".bsq", ".bil", ".bip", ".cube", ".hyspex", ".sli", ".lib")
TYPES = {
    1: "u1",
    2: "i2",
    3: "i4",
    4: "f4",
    5: "f8",
    6: "c8",
    9: "c16",
    12: "u2",
    13: "u4",
    14: "i8",
    15: "u8",
}
# Where rows (0), columns (1) and bands (2) stand in the file.
INTERLEAVES = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}
_LAYOUT_KEYS = ("samples", "lines", "bands", "data type", "interleave", "byte order", "header offset")


def parse_header(text: str) -> dict[str, str]:
    """Fields by lower-case key, lists without their braces."""
    lines = (line.strip() for line in re.split(r"\r\n|\r|\n", text))
    lines = (line for line in lines if line and not line.startswith(";"))
    if not next(lines, "").upper().startswith("ENVI"):
        raise ValueError("it does not begin with ENVI")
    fields: dict[str, str] = {}
    key = ""
    for line in lines:
        if line.startswith("{") and fields.get(key) == "":
            value = line
        elif "=" in line:
            key, value = (part.strip() for part in line.split("=", 1))
            key = " ".join(key.lower().split())
        else:
            continue
        if value.startswith("{"):
            parts = [value[1:]]
            while "}" not in parts[-1]:
                if (more := next(lines, None)) is None:
                    raise ValueError(f"the list '{key}' has no closing brace")
                parts.append(more)
            value = " ".join(parts).rpartition("}")[0].strip()
        if key in _LAYOUT_KEYS and fields.get(key, "").lower() not in ("", value.lower()):
            raise ValueError(f"it gives '{key}' twice")
        fields[key] = value
    return {key: value for key, value in fields.items() if value}


def envi_files(path: Path) -> tuple[Path, Path]:
    """The header and the data file, given either."""
    if path.suffix.lower() != ".hdr":
        headers = [Path(stem + end) for stem in (str(path), str(path.with_suffix(""))) for end in (".hdr", ".HDR")]
        header = next((name for name in headers if name.is_file()), None)
        if header is None:
            raise SlickwatchError(f"{path} is not a TIFF, .mat or .npy file and has no ENVI header beside it")
        return header, path
    stem = str(path.with_suffix(""))
    found: list[Path] = []
    for name in (Path(stem + end) for suffix in DATA_SUFFIXES for end in (suffix, suffix.upper())):
        if name.is_file() and not any(name.samefile(other) for other in found):
            found.append(name)
    if not found:
        raise SlickwatchError(f"{path} has no data file beside it")
    if len(found) > 1:
        raise SlickwatchError(f"{path} could describe {found[0].name} or {found[1].name}; name the data file")
    return path, found[0]


def header_fields(header: Path) -> dict[str, str]:
    if header.stat().st_size > MAX_HEADER_BYTES:
        raise SlickwatchError(f"{header} is over {MAX_HEADER_BYTES >> 20} MB, too long for an ENVI header")
    return parse_header(header.read_text("utf-8-sig", errors="replace"))


def read_envi(path: Path) -> Cube:
    header, data_path = envi_files(path)
    try:
        fields = header_fields(header)
        data, wavelengths = values_of(fields, data_path), _numbers(fields, "wavelength")
        nm = in_nanometres(wavelengths, fields.get("wavelength units", "")) if wavelengths else None
        good = _numbers(fields, "bbl")
        if good and len(good) != data.shape[2]:
            raise ValueError(f"'bbl' lists {len(good)} bands of {data.shape[2]}")
        return Cube(
            data,
            nm,
            name=str(path),
            scale=_number(fields, "reflectance scale factor"),
            no_data=_number(fields, "data ignore value"),
            bad_bands=tuple(band for band, flag in enumerate(good) if not flag),
            georeference=_georeference(data_path) if "map info" in fields else None,
            simulated=fields.get("sensor type") == SIMULATOR,
            exposure_ms=_number(fields, "exposure ms"),
            acquired_s=utc_seconds(fields.get("acquisition time", "")),
            fwhm_nm=widths_nm(_numbers(fields, "fwhm"), wavelengths, nm),
        )
    except ValueError as error:
        raise SlickwatchError(f"{header} is not a usable ENVI header: {error}") from None


def _numbers(fields: dict[str, str], key: str) -> list[float]:
    try:
        return [float(item) for item in fields.get(key, "").replace(",", " ").split()]
    except ValueError:
        raise ValueError(f"'{key}' holds something other than numbers") from None


def _number(fields: dict[str, str], key: str) -> float | None:
    numbers = _numbers(fields, key)
    if len(numbers) > 1:
        raise ValueError(f"'{key}' is '{fields[key][:40]}', not one number")
    return numbers[0] if numbers else None


def _count(fields: dict[str, str], key: str, default: int | None = None) -> int:
    number = _number(fields, key)
    if number is None and default is not None:
        return default
    if number is None or not number.is_integer() or number < 0:
        raise ValueError(f"'{key}' is missing or not a whole number")
    return int(number)


def values_of(fields: dict[str, str], path: Path) -> np.ndarray:
    shape = tuple(_count(fields, key) for key in ("lines", "samples", "bands"))
    code, offset = _count(fields, "data type"), _count(fields, "header offset", 0)
    if code not in TYPES:
        raise ValueError(f"'data type' {code} is not one of ENVI's")
    order = INTERLEAVES.get(fields.get("interleave", "bsq" if shape[2] == 1 else "").lower())
    if order is None:
        raise ValueError("'interleave' must be bsq, bil or bip")
    dtype = np.dtype(TYPES[code]).newbyteorder(">" if _count(fields, "byte order", 0) else "<")
    packed = _count(fields, "file compression", 0)
    check_layout(str(path), shape, dtype, mapped=not packed)
    needed = offset + math.prod(shape) * dtype.itemsize
    if packed:
        try:
            with gzip.open(path) as stream:
                stored = np.frombuffer(stream.read(needed), np.uint8)
        except (gzip.BadGzipFile, EOFError) as error:
            raise SlickwatchError(f"{path} does not unpack: {error}") from None
    else:
        stored = np.memmap(path, np.uint8, "r") if path.stat().st_size else np.empty(0, np.uint8)
    if stored.size < needed:
        raise SlickwatchError(f"{path} holds {stored.size:,} bytes but its header needs {needed:,}")
    values = np.asarray(stored[offset:needed]).view(dtype)
    return values.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))


def _georeference(path: Path) -> Georeference | None:
    from .geotiff import georeference_of, opened

    with opened(path) as dataset:
        return georeference_of(dataset)


def data_path_for(header: Path) -> Path:
    if header.suffix.lower() != ".hdr":
        raise SlickwatchError(f"{header} must end in .hdr")
    try:
        return envi_files(header)[1] if header.exists() else header.with_suffix(".img")
    except SlickwatchError:
        return header.with_suffix(".img")


def write_envi(header: Path, like: Cube, blocks: Iterable[np.ndarray] | None = None) -> None:
    """Write a cube, or blocks of rows that take its shape, wavelengths and place."""
    with written_whole(header) as partial_header, written_whole(data_path_for(header)) as partial_data:
        dtype = like.data.dtype
        with partial_data.open("wb") as stream:
            for block in [like.data] if blocks is None else blocks:
                dtype = block.dtype.newbyteorder("<")
                stream.write(np.ascontiguousarray(block, dtype).data)
        fields: dict[str, object] = {
            "samples": like.columns,
            "lines": like.rows,
            "bands": like.bands,
            "header offset": 0,
            "file type": "ENVI Standard",
            "data type": next(code for code, name in TYPES.items() if name == dtype.str[1:]),
            "interleave": "bip",
            "byte order": 0,
        }
        if like.wavelengths_nm is not None:
            fields["wavelength units"] = "Nanometers"
            fields["wavelength"] = _listed(f"{value:.10g}" for value in like.wavelengths_nm)
        if like.fwhm_nm is not None:
            fields["fwhm"] = _listed(f"{value:.6g}" for value in like.fwhm_nm)
        if like.no_data is not None:
            fields["data ignore value"] = like.no_data
        if like.scale is not None:
            fields["reflectance scale factor"] = like.scale
        if like.simulated:
            fields["sensor type"] = SIMULATOR
        if like.exposure_ms is not None:
            fields["exposure ms"] = like.exposure_ms
        if like.acquired_s is not None:
            fields["acquisition time"] = datetime.fromtimestamp(like.acquired_s, timezone.utc).isoformat()
        if like.bad_bands:
            fields["bbl"] = _listed(str(int(band not in like.bad_bands)) for band in range(like.bands))
        if like.georeference:
            fields |= _map_fields(like.georeference)
        partial_header.write_text("ENVI\n" + "".join(f"{k} = {v}\n" for k, v in fields.items()), "utf-8")


def _listed(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _map_fields(georeference: Georeference) -> dict[str, str]:
    """GDAL knows ENVI's names for projections, so it writes a one-pixel file and we take its words."""
    from tempfile import TemporaryDirectory

    from .geotiff import opened, placed

    with TemporaryDirectory() as folder:
        data = Path(folder, "pixel.img")
        with opened(data, "w", driver="ENVI", width=1, height=1, count=1, dtype="uint8", **placed(georeference)):
            pass
        fields = parse_header(data.with_suffix(".hdr").read_text("utf-8"))
    keys = ("map info", "projection info", "coordinate system string")
    return {key: _listed([fields[key]]) for key in keys if key in fields}
