"""A cube's components and ratios, as an image or as scatter plots by class."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...calibration.radiometry import Radiometry
from ...calibration.reflectance import reflectance_rows
from ...core import SlickwatchError, read_cube
from ...core.cube_files import files_of, files_to_write, write_cube
from ...core.outputs import refuse_overwrite
from ..features import Channels, Wishes, features_for
from .dataset import Capture, Dataset, load_dataset
from .examples import LabelledPixels
from .stem_fit import sample_spectra, usable_bands

_ROWS_AT_ONCE = 32


def preview(path: Path, labels: Path | None, scale: float | None, wishes: Wishes, output: Path) -> dict[str, Any]:
    """Components are fitted to the labelled pixels, or to all."""
    cube, radiometry, is_page = read_cube(path), Radiometry(scale=scale), output.suffix.lower() == ".html"
    everything = Dataset(
        "", ("all",), [Capture(cube, np.ones(cube.data.shape[:2], np.uint8), radiometry)], (*files_of(path),)
    )
    dataset = load_dataset(path, labels, radiometry) if labels else everything
    refuse_overwrite([output] if is_page else files_to_write(output), dataset.files)
    rng = np.random.default_rng(0)
    places = rng.permutation(LabelledPixels(dataset.captures, len(dataset.classes), rng).draw(30_000))
    spectra, _, bad_bands = sample_spectra(dataset.captures, places)
    bands = np.flatnonzero(usable_bands(dataset.captures, spectra, bad_bands, None, wishes)[0])
    whole = np.isfinite(spectra[:, bands]).all(axis=1) & spectra[:, bands].any(axis=1)
    if whole.sum() < 2:
        raise SlickwatchError(f"{path} has no pixel with a usable spectrum")
    spectra = spectra[whole][:, bands]
    features = features_for(wishes if wishes.derived_only else replace(wishes, components=()), bands, spectra)
    channels = Channels(features, bands, spectra)
    if is_page:
        from .pages import SIMULATED, Section, write_page
        from .report import scatter_plots

        table = [
            [f"pc{n}", *row] for n, row in zip(features.components, np.c_[channels.shares, channels.loadings].tolist())
        ]
        plots = scatter_plots(channels.names[:30], channels(spectra), places[whole, 3], dataset.classes)
        sections = [Section("Scatter plots", figure=plots)]
        sections += [Section("Loadings", [["", "Variance", *(f"b{b + 1}" for b in bands)], *table])] if table else []
        write_page(output, f"Features of {path.name}", [SIMULATED] * cube.simulated, sections)
    else:
        calibration, starts = radiometry.calibration_for(cube), range(0, cube.rows, _ROWS_AT_ONCE)
        strips = (reflectance_rows(cube, calibration, at, at + _ROWS_AT_ONCE)[:, :, bands] for at in starts)
        shape = np.broadcast_to(np.float32(0), (cube.rows, cube.columns, len(channels.names)))
        like = replace(cube, data=shape, wavelengths_nm=None, fwhm_nm=None, bad_bands=(), no_data=math.nan, scale=None)
        write_cube(output, like, (channels(strip).astype(np.float32) for strip in strips))
    return {"channels": channels.names, "variance_shares": channels.shares.round(6).tolist()}
