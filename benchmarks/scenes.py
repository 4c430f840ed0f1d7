"""Satellite scenes mixed from USGS spectra, under an atmosphere modelled from ASTM G173, as they are delivered."""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import rasterio
from pyproj import Transformer

from slickwatch.calibration.satellite.sensors import ASTER_EDGES_NM, ASTER_GAINS, CLAY_BANDS, hyperion_wavelengths_nm
from slickwatch.core.cube import Georeference
from slickwatch.core.label_files import write_labels
from slickwatch.core.spectral_library import Spectrum, read_library

CLAYS = ("Illite", "Kaolinite", "Montmorillonite")
SKARN = ("Andradite", "Calcite", "Chlorite", "Epidote", "Hematite", "Magnetite")
SUN_DEG = 55.0
_UTM, _WEST_M, _NORTH_M = "EPSG:32645", 700_000, 4_800_000


def sample_of(spectrum: Spectrum) -> str:
    """One rock may have been measured at several grain sizes and on several instruments."""
    return spectrum.title.split()[1].split(".")[0]


def samples(data: Path, minerals: Sequence[str], held_out: bool) -> dict[str, list[Spectrum]]:
    """Every other sample of each mineral is held out."""
    library, found = read_library(data / "usgs/ChapterM_Minerals"), {}
    for mineral in minerals:
        own = [s for s in library if s.material == mineral and s.wavelengths_nm[0] < 430]
        names = sorted({sample_of(spectrum) for spectrum in own})[held_out::2]
        found[mineral] = [spectrum for spectrum in own if sample_of(spectrum) in names]
    return found


def ground(
    data: Path, minerals: Sequence[str], held_out: bool, shape: tuple[int, int], nm: np.ndarray, widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Reflectance and labels. Half the fields are a mineral, 70 to 95% pure in sand; the rest are other ground."""
    rng, own = np.random.default_rng([held_out, len(nm)]), samples(data, minerals, held_out)
    folders = [
        data / "usgs" / name for name in ("ChapterM_Minerals", "ChapterS_SoilsAndMixtures", "ChapterV_Vegetation")
    ]
    others = [s for folder in folders for s in read_library(folder) if s.material not in minerals]
    others = np.array([values for s in others if np.isfinite(values := s.in_bands(nm, widths)).all()], np.float32)
    sand = next(s for s in read_library(folders[1])).in_bands(nm, widths).astype(np.float32)
    seeds = np.ones(shape, np.uint8)
    seeds.flat[rng.choice(seeds.size, max(24, seeds.size // 900), replace=False)] = 0
    fields = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1] - 1
    kinds = rng.permutation(fields.max() + 1) % (2 * len(minerals))
    spectra = np.array(
        [
            (pool := own[minerals[kind]])[rng.integers(len(pool))].in_bands(nm, widths)
            if kind < len(minerals)
            else others[rng.integers(len(others))]
            for kind in kinds
        ],
        np.float32,
    )
    purity, shade = (
        cv2.resize(rng.uniform(*span, np.add(shape, 7) // 8).astype(np.float32), shape[::-1])
        for span in ((0.7, 0.95), (0.7, 1))
    )
    reflectance = (purity[..., None] * (spectra[fields] - sand) + sand) * shade[..., None]
    return reflectance, np.where(kinds < len(minerals), kinds + 1, 0).astype(np.uint8)[fields]


def radiance(data: Path, reflectance: np.ndarray, nm: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """G173's direct beam gives gases and haze on the way down and up. Half of what is scattered still arrives."""
    table = np.loadtxt(data / "optics/sun/ASTMG173.csv", skiprows=2, delimiter=",")
    along, above, height = table[:, 0], table[:, 1], math.sin(math.radians(SUN_DEG))
    scattering = 0.0088 * (along / 1000) ** -4.05 + 0.084 * (along / 500) ** -1.1
    gases = np.clip(table[:, 3] / above / np.exp(-1.5 * scattering), 1e-6, 1)
    masses = 1 + 1 / height
    # Absorption lines saturate, so they deepen more slowly than the path lengthens.
    passing = gases ** math.sqrt(masses / 1.5) * np.exp(-0.45 * masses * scattering)
    lit, path = (
        Spectrum("", "", along, 1000 * above * share * height / math.pi).in_bands(nm, widths).astype(np.float32)
        for share in (passing, 0.25 * scattering / height * np.sqrt(gases))
    )
    noise = np.random.default_rng(zlib.crc32(reflectance[0].tobytes())).standard_normal(reflectance.shape, np.float32)
    return (reflectance + np.where(nm < 1000, 0.003, 0.006).astype(np.float32) * noise) * lit + path


def _write_band(path: Path, values: np.ndarray, pixel_m: float) -> None:
    transform, (rows, columns) = rasterio.Affine(pixel_m, 0, _WEST_M, 0, -pixel_m, _NORTH_M), values.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path, "w", "GTiff", columns, rows, 1, _UTM, transform, values.dtype) as file:
        file.write(values, 1)


def _write_truth(folder: Path, labels: np.ndarray, minerals: Sequence[str], pixel_m: float) -> None:
    place = Georeference(_UTM, (pixel_m, 0, _WEST_M, 0, -pixel_m, _NORTH_M))
    write_labels(folder.with_name(f"{folder.name}-truth.tif"), labels, ("unseen", *minerals), (), place, True)


def hyperion_scene(data: Path, folder: Path, shape: tuple[int, int], held_out: bool = False) -> np.ndarray:
    """Gives the true reflectance in the clay paper's bands. A corner is fill."""
    nm, widths = hyperion_wavelengths_nm(CLAY_BANDS), np.full(len(CLAY_BANDS), 11.0)
    reflectance, labels = ground(data, CLAYS, held_out, shape, nm, widths)
    counts = np.rint(radiance(data, reflectance, nm, widths) * np.where(nm < 1000, 40, 80).astype(np.float32)).astype(
        np.int16
    )
    counts[:8, :8], labels[:8, :8], reflectance[:8, :8] = 0, 0, np.nan
    for number in range(1, 243):
        values = counts[:, :, CLAY_BANDS.index(number)] if number in CLAY_BANDS else np.zeros(shape, np.int16)
        _write_band(folder / f"EO1H0000002004100110KZ_B{number:03d}_L1T.TIF", values, 30)
    (folder / "EO1H0000002004100110KZ_MTL_L1T.TXT").write_text(
        f"ACQUISITION_DATE = 2004-04-04\nSUN_ELEVATION = {SUN_DEG}\n"
    )
    _write_truth(folder, labels, CLAYS, 30)
    return reflectance


def aster_scene(data: Path, folder: Path, shape: tuple[int, int], held_out: bool = False) -> np.ndarray:
    """Also writes 40 sample points of each class, away from the fields' edges."""
    nm, widths, name = ASTER_EDGES_NM.mean(axis=1), np.ptp(ASTER_EDGES_NM, axis=1), "AST_L1T_00304042004051000"
    reflectance, labels = ground(data, SKARN, held_out, shape, nm, widths)
    measured = radiance(data, reflectance, nm, widths) / np.array(ASTER_GAINS["LO1"], np.float32) + 1
    for band, suffix in enumerate(("01", "02", "3N", "04", "05", "06", "07", "08", "09")):
        step = 1 + (band > 2)
        values = cv2.resize(measured[:, :, band], None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        _write_band(folder / f"{name}_B{suffix}.tif", np.rint(values).clip(1, 255).astype(np.uint8), 15 * step)
    gains = ", ".join(f"{band} LO1" for band in ("01", "02", "3N", "04", "05", "06", "07", "08", "09"))
    (folder / f"{name}.met").write_text(f"ASTERGains = {gains}\nSolar_Elevation_Angle = {SUN_DEG}\n")
    _write_truth(folder, labels, SKARN, 15)
    rng, lines, to_degrees = (
        np.random.default_rng(0),
        ["class,lon,lat"],
        Transformer.from_crs(_UTM, 4326, always_xy=True),
    )
    for label, mineral in enumerate(SKARN, 1):
        for row, column in rng.permutation(np.argwhere(cv2.erode((labels == label).view(np.uint8), np.ones((5, 5)))))[
            :40
        ]:
            lines.append(
                "{},{},{}".format(mineral, *to_degrees.transform(_WEST_M + 15 * column + 7, _NORTH_M - 15 * row - 7))
            )
    folder.with_name(f"{folder.name}-points.csv").write_text("\n".join(lines))
    return reflectance


def clay_library(data: Path, path: Path) -> None:
    """A CSV of the samples that are not held out."""
    nm = np.arange(410.0, 2450, 4)
    columns = {
        f"{name} {n}": s.in_bands(nm, np.full(len(nm), 2.0))
        for name, own in samples(data, CLAYS, False).items()
        for n, s in enumerate(own, 1)
    }
    np.savetxt(
        path,
        np.column_stack([nm, *columns.values()]),
        "%.5g",
        ",",
        header=",".join(["wavelength_nm", *columns]),
        comments="",
    )


def correction_error(corrected: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each band: the mean error as a share of the mean reflectance."""
    return np.nanmean(np.abs(corrected - truth), axis=(0, 1)) / np.nanmean(truth, axis=(0, 1))
