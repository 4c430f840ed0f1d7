"""TIFF and GeoTIFF cubes, through GDAL."""

import math
import re
import warnings
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import tifffile
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from .cube import Cube, Georeference, check_layout, in_nanometres
from .errors import SlickwatchError
from .outputs import written_whole


@contextmanager
def opened(path: Path | str, mode: str = "r", **profile: Any) -> Generator[Any]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with rasterio.open(path, mode, **profile) as dataset:
                yield dataset
    except RasterioError as error:
        verb = "read" if mode == "r" else "written"
        raise SlickwatchError(f"{path} cannot be {verb}: {error.__cause__ or error}") from None


def georeference_of(dataset: Any) -> Georeference | None:
    if dataset.transform.is_identity:
        return None
    return Georeference(dataset.crs.to_wkt() if dataset.crs else None, tuple(dataset.transform)[:6])


def placed(georeference: Georeference | None) -> dict[str, Any]:
    """The part of a rasterio profile that places a raster on the map."""
    if georeference is None:
        return {}
    return {"crs": georeference.crs_wkt, "transform": rasterio.Affine(*georeference.transform)}


def read_geotiff(path: Path) -> Cube:
    with opened(path) as dataset:
        pages = dataset.subdatasets if dataset.count == 1 else []
        shape = (dataset.height, dataset.width, len(pages) or dataset.count)
        dtype = np.dtype(dataset.dtypes[0])
        data = _mapped(path, shape) if dataset.driver == "GTiff" else None
        if data is None:
            check_layout(str(path), shape, dtype, mapped=False)
            data = np.empty(shape, dtype)
            if not pages:
                dataset.read(out=data.transpose(2, 0, 1))
            for band, page in enumerate(pages):
                with opened(page) as plane:
                    if plane.shape != dataset.shape:
                        raise SlickwatchError(f"{path} has pages of different sizes")
                    data[:, :, band] = plane.read(1)
        factors, offsets = set(dataset.scales), set(dataset.offsets)
        scaled = len(factors) == 1 and offsets == {0} and factors.isdisjoint({0, 1})
        return Cube(
            data,
            _wavelengths(dataset),
            fwhm_nm=_listed(dataset.tags().get("fwhm_nm", "")),
            bad_bands=tuple(
                int(band) - 1 for band in _listed(dataset.tags().get("bad_bands", "")) if 0 < band <= shape[2]
            ),
            simulated="SIMULATED" in dataset.tags(),
            name=str(path),
            scale=1 / dataset.scales[0] if scaled else None,
            no_data=dataset.nodata,
            georeference=georeference_of(dataset),
        )


def _listed(text: str) -> np.ndarray:
    return np.array(re.findall(r"\d+(?:\.\d*)?", text), np.float64)


def write_geotiff(path: Path, like: Cube, blocks: Iterable[np.ndarray]) -> None:
    """Blocks of float32 rows, which take a cube's shape, wavelengths and place. It can be memory-mapped."""
    profile = {"driver": "GTiff", "width": like.columns, "height": like.rows, "count": like.bands, "dtype": "float32"}
    profile |= {"nodata": math.nan, "interleave": "pixel", "photometric": "minisblack", **placed(like.georeference)}
    with written_whole(path) as partial, opened(partial, "w", **profile) as dataset:
        for band, nm in enumerate([] if like.wavelengths_nm is None else like.wavelengths_nm, 1):
            dataset.update_tags(band, wavelength=f"{nm:.10g}", wavelength_units="Nanometers")
        tags = {"fwhm_nm": [] if like.fwhm_nm is None else like.fwhm_nm, "bad_bands": np.add(like.bad_bands, 1)}
        dataset.update_tags(
            **{name: " ".join(f"{v:g}" for v in values) for name, values in tags.items() if len(values)}
        )
        dataset.update_tags(**({"SIMULATED": "made from simulated data"} if like.simulated else {}))
        top = 0
        for block in blocks:
            dataset.write(block.transpose(2, 0, 1), window=((top, top := top + len(block)), (0, like.columns)))


def _mapped(path: Path, shape: tuple[int, ...]) -> np.ndarray | None:
    with tifffile.TiffFile(path) as tiff:
        series = tiff.series[0]
        if series.dataoffset is None or len(series.shape) != 3 or sorted(series.shape) != sorted(shape):
            return None
        if series.dataoffset + series.nbytes > path.stat().st_size:
            raise SlickwatchError(f"{path} is cut short")
        dtype = series.dtype.newbyteorder("<" if tiff.byteorder == "<" else ">")
        values = np.asarray(np.memmap(path, dtype, "r", series.dataoffset, series.shape))
        by_pixel = len(tiff.pages) == 1 and series.keyframe.planarconfig == tifffile.PLANARCONFIG.CONTIG
    values = values if by_pixel else values.transpose(1, 2, 0)
    return values if values.shape == shape else None


def _wavelengths(dataset: Any) -> np.ndarray | None:
    """From a list for the whole file (Cubert), a tag on each band (GDAL), or bands named by wavelength."""
    tags = {key.lower(): value for key, value in dataset.tags().items()}
    texts = tags.get("wavelength", "").strip("{} ").replace(",", " ").split()
    unit = tags.get("wavelength_units", "")
    if not texts:
        texts = [dataset.tags(band).get("wavelength") or dataset.descriptions[band - 1] for band in dataset.indexes]
        unit = dataset.tags(1).get("wavelength_units", unit)
    found = [match for text in texts if (match := re.fullmatch(r"(\d+(?:\.\d*)?) *([A-Za-z]*)", text or ""))]
    if len(found) != len(texts):
        return None
    return in_nanometres([float(match[1]) for match in found], unit or found[0][2])
