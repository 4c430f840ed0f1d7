"""The papers' simplest rival: spectral angles to each class's mean."""

import numpy as np

from ...calibration.reflectance import reflectance_rows
from ...core import Cube
from ...core.class_map import map_names
from ..manifest import Scores
from ..matching import THRESHOLDS, nearest_in
from .dataset import Dataset
from .examples import LabelledPixels
from .scores import from_confusion
from .splits import Split
from .stem_fit import sample_spectra


def sam_scores(dataset: Dataset, parts: Split, rng: np.random.Generator) -> Scores:
    count, names = len(dataset.classes), map_names(dataset.classes)
    places = LabelledPixels(parts.train, count, rng).draw(20_000)
    spectra, _, bad_bands = sample_spectra(parts.train, places)
    bands = np.setdiff1d(np.flatnonzero(np.isfinite(spectra).mean(axis=0) > 0.5), list(bad_bands))
    present = np.unique(places[:, 3])
    means = np.array([np.nanmean(spectra[places[:, 3] == label][:, bands], axis=0) for label in present])
    confusion = np.zeros(len(names) ** 2, np.int64)
    for capture in parts.test:
        calibration = capture.radiometry.calibration_for(capture.cube)
        for start in range(0, capture.cube.rows, 256):
            strip = Cube(reflectance_rows(capture.cube, calibration, start, start + 256))
            nearest, angles = nearest_in(strip, means, bands, "sam")
            labels = np.where(angles <= THRESHOLDS["sam"], present[nearest] + 1, (count + 1) * np.isfinite(angles))
            pairs = capture.labels[start : start + 256].astype(np.intp) * len(names) + labels
            confusion += np.bincount(pairs.ravel(), minlength=confusion.size)
    return from_confusion(confusion.reshape(len(names), -1), names, ())
