"""Measured spectra, from USGS text files, ENVI libraries or CSV."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from .cube import in_nanometres
from .cube_files import in_name_order
from .envi import envi_files, header_fields, values_of
from .errors import SlickwatchError
from .tables import read_table

MAX_SPECTRA = 20_000
_MAX_TEXT_BYTES = 2**22
_USGS_TITLE = re.compile(r"\s*\S+\s+Record=\d+:\s*(.+)")
_NOT_SPECTRA = ("wavelengths", "wavenumber", "bandpass", "errorbars")
_INSTRUMENTS = ("ASD", "BECK", "NIC4", "AVIRIS")
_Grids = Callable[[Path], list[tuple[str, np.ndarray]]]
"""The wavelength files in a folder, with their titles."""


@dataclass(frozen=True, eq=False)
class Spectrum:
    material: str
    title: str
    wavelengths_nm: np.ndarray
    values: np.ndarray
    """Where it was measured, in order of wavelength."""

    def in_bands(self, centres_nm: np.ndarray, widths_nm: np.ndarray) -> np.ndarray:
        """Through Gaussian responses. NaN beyond its range; a gap within it is bridged."""
        steps = np.linspace(-1.2, 1.2, 25)
        response = np.exp(-4 * np.log(2) * steps**2)
        values = np.interp(centres_nm[:, None] + widths_nm[:, None] * steps, self.wavelengths_nm, self.values)
        covered = (self.wavelengths_nm[0] - widths_nm / 2 <= centres_nm) & (
            centres_nm <= self.wavelengths_nm[-1] + widths_nm / 2
        )
        return np.where(covered, values @ response / response.sum(), np.nan)


def _spectrum(title: str, nm: np.ndarray, values: np.ndarray, material: str | None = None) -> Iterator[Spectrum]:
    # USGS marks a missing value as -1.23e34.
    kept = np.flatnonzero((values > -1) & np.isfinite(values) & (nm > 0))
    kept = kept[np.argsort(nm[kept], kind="stable")]
    if len(kept) > 1:
        yield Spectrum(material or re.split(r"[\s_]", title.strip())[0], title.strip(), nm[kept], values[kept])


def _usgs_file(path: Path) -> tuple[str, np.ndarray] | None:
    """None for some other text."""
    if path.stat().st_size > _MAX_TEXT_BYTES:
        return None
    first, _, rest = path.read_text("utf-8-sig", errors="replace").lstrip().partition("\n")
    if not (title := _USGS_TITLE.match(first)):
        return None
    try:
        return title[1].strip(), np.array(rest.split(), np.float64)
    except ValueError:
        raise SlickwatchError(f"{path} holds something other than numbers under its title") from None


def _from_usgs(path: Path, grid_in: _Grids) -> Iterator[Spectrum]:
    if (found := _usgs_file(path)) is None or found[0].lower().startswith(_NOT_SPECTRA):
        return
    title, values = found
    instrument = next((name for name in _INSTRUMENTS if name in title), "")
    for folder in path.absolute().parents[:4]:
        fitting = [
            (instrument not in name, at, grid)
            for at, (name, grid) in enumerate(grid_in(folder))
            if len(grid) == len(values)
        ]
        if fitting:
            yield from _spectrum(title, 1000 * min(fitting)[2], values)
            return
    raise SlickwatchError(f"no wavelength file of {len(values)} channels lies beside or above {path}")


def _grids(folder: Path) -> list[tuple[str, np.ndarray]]:
    return [found for path in sorted(folder.glob("*[Ww]avelengths*.[Tt][Xx][Tt]")) if (found := _usgs_file(path))]


def _from_envi(path: Path) -> Iterator[Spectrum]:
    header, data = envi_files(path)
    try:
        fields = header_fields(header)
        if "library" not in fields.get("file type", "").lower():
            raise ValueError("its file type is not ENVI Spectral Library")
        spectra, titles = values_of(fields, data)[:, :, 0], fields.get("spectra names", "").split(",")
        nm = in_nanometres(
            [float(v) for v in fields.get("wavelength", "0").replace(",", " ").split()],
            fields.get("wavelength units", ""),
        )
        if nm is None or (len(titles), len(nm)) != spectra.shape:
            raise ValueError("it needs a name for each spectrum and a wavelength for each sample")
        ignored = float(fields.get("data ignore value", "nan"))
    except ValueError as error:
        raise SlickwatchError(f"{header} is not a usable spectral library: {error}") from None
    for title, values in zip(titles, spectra):
        yield from _spectrum(title, nm, np.where(values == ignored, np.nan, values))


def _from_table(path: Path) -> Iterator[Spectrum]:
    """A column of wavelengths, then one for each spectrum, named by its class."""
    rows = read_table(path, ["wavelength.*"])
    titles = rows[0].titles if rows else {}
    along = next((name for name in titles if name.startswith("wavelength")), "")
    columns = {name: np.array([row.number(name, -1e35, 1e9) for row in rows], np.float64) for name in titles if name}
    unit = re.sub(r"wavelengths?_?", "", along).replace("\N{GREEK SMALL LETTER MU}", "u")
    if not rows or (nm := in_nanometres(np.nan_to_num(columns.pop(along)).tolist(), unit)) is None:
        raise SlickwatchError(f"{path} needs wavelengths in nm or um")
    if (nm > 0).any() and nm[nm > 0].min() < 100:
        raise SlickwatchError(f"{path} has a wavelength of {nm[nm > 0].min():g} nm; leave out thousands separators")
    for name, values in columns.items():
        yield from _spectrum(titles[name], nm, values, re.sub(r"[ _.]\d+$", "", titles[name].strip()))


def _spectra_in(path: Path, grid_in: _Grids, depth: int = 0) -> Iterator[Spectrum]:
    suffix = path.suffix.lower()
    if path.is_dir():
        for entry in in_name_order(path) if depth < 4 else ():
            yield from _spectra_in(entry, grid_in, depth + 1)
    elif suffix in (".csv", ".tsv"):
        yield from _from_table(path)
    elif suffix == ".hdr" or (suffix in (".sli", ".lib") and not depth):
        yield from _from_envi(path)
    elif suffix == ".txt":
        yield from _from_usgs(path, grid_in)


def read_library(path: Path) -> list[Spectrum]:
    """A folder's materials are its subfolders or, where it has none with spectra, those that the spectra name."""
    if not path.exists():
        raise SlickwatchError(f"{path} does not exist")
    grid_in, found = lru_cache(None)(_grids), list[Spectrum]()
    for entry in in_name_order(path) if path.is_dir() else [path]:
        for spectrum in _spectra_in(entry, grid_in, int(path.is_dir())):
            found.append(replace(spectrum, material=entry.name) if entry.is_dir() else spectrum)
            if len(found) > MAX_SPECTRA:
                raise SlickwatchError(f"{path} holds over {MAX_SPECTRA:,} spectra")
    if not found:
        raise SlickwatchError(f"{path} holds no USGS text file, ENVI library or CSV of spectra")
    return found
