"""The one preprocessing that training and flight share: stored values to a network's features."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core import Cube
from .kernel import BLOCK, project, rows_used
from .lanes import LANES
from .layout import pixel_major, read_only
from .radiometry import Radiometry
from .references import Calibration
from .reflectance import limits_of
from .stem import Stem, band_matrix


@dataclass(frozen=True, eq=False)
class Projection:
    features: np.ndarray
    """(rows, columns, features), with the stem's fill where a pixel is unseen or beyond the window."""
    energy: np.ndarray
    """(rows, columns): the weighted spectrum's squared length; NaN where the pixel is unseen."""
    residual: np.ndarray
    """The part of the energy that lies outside the stem's components."""
    colour: np.ndarray
    """(rows, columns, 4): red, green, blue and near-infrared reflectance."""


def scene_steps(shape: tuple[int, ...]) -> tuple[int, int]:
    """Between the rows and columns that stand for a frame: at most 20 of each, and whole periods of a sample apart."""
    return 8 * -(-shape[0] // 160), 8 * -(-shape[1] // 160)


def median_features(features: np.ndarray) -> np.ndarray:
    pixels = features.reshape(-1, features.shape[-1])
    return np.sort(pixels, axis=0)[len(pixels) // 2]


class Projector:
    """A stem fitted to one kind of cube: its shape, bands and calibration."""

    def __init__(self, stem: Stem, calibration: Calibration, like: Cube) -> None:
        self.stem, self.calibration = stem, calibration
        self.limits = limits_of(calibration, like)
        self.matrix = band_matrix(like, calibration, stem.sensor_bands, stem.bands, stem.wavelengths_nm)
        taken = self.matrix.argmax(axis=0)
        count = len(taken)
        selects = np.count_nonzero(self.matrix) == len(set(taken)) == count
        if selects and (not stem.keeps_bands or np.array_equal(taken, np.arange(count))):
            # Selection needs no product: the bands stay where they are and the rest get no weight.
            depth, places = like.bands, taken
            gains = np.zeros(like.bands)
            gains[taken] = stem.weights
            resampling = np.zeros((0, 0))
        else:
            depth, places = count + -count % LANES, np.arange(count)
            gains = self.matrix.any(axis=1)
            resampling = np.pad(self.matrix * stem.weights, ((0, 0), (0, depth - count)))
        basis, unweights = np.zeros((depth, LANES)), np.zeros(depth)
        basis[places], unweights[places] = stem.basis, 1 / stem.weights
        self._tables: tuple[Any, ...] = (
            self.limits,
            *(
                np.array(a, np.float32, order="C")
                for a in (np.tile(gains * calibration.factors, BLOCK), resampling, basis, unweights)
            ),
            rows_used(resampling),
            rows_used(basis),
            places[stem.colour_bands()].astype(np.uintp),
            stem.keeps_bands,
            np.float32(stem.darkest),
            np.array(stem.fill, np.float32),
        )
        self._span, self._dark = read_only(calibration.span), read_only(calibration.dark)
        self._sparse = tuple(slice(None, None, step) for step in scene_steps(like.data.shape))
        self._sparse_references = [read_only(values[self._sparse].copy()) for values in (self._span, self._dark)]

    def scene(self, cube: Cube) -> np.ndarray:
        """The features of a frame's usual pixel."""
        raw, distrusted = pixel_major(cube.data[self._sparse]), cube.bad_pixels
        distrusted = None if distrusted is None else distrusted[self._sparse]
        seen = self._projected(raw, (0, 0), self._sparse_references, (0, 0), raw.shape[:2], distrusted, 1)
        return median_features(seen.features)

    def project(self, cube: Cube, rows: range, columns: range, multiple: int = 1) -> Projection:
        """Project a window of a cube. The features' sides are padded to a multiple."""
        data, origin = cube.data, (rows.start, columns.start)
        window = slice(rows.start, rows.stop), slice(columns.start, columns.stop)
        if data.flags.c_contiguous and data.flags.aligned and data.dtype in (np.uint16, np.float32):
            raw, raw_origin = data, origin
        else:
            raw, raw_origin = pixel_major(data[window]), (0, 0)
        distrusted, shape = None if cube.bad_pixels is None else cube.bad_pixels[window], (len(rows), len(columns))
        return self._projected(raw, raw_origin, [self._span, self._dark], origin, shape, distrusted, multiple)

    def _projected(
        self, raw: np.ndarray, raw_origin: tuple[int, int], references: list[np.ndarray], origin: tuple[int, int],
        shape: tuple[int, ...], distrusted: np.ndarray | None, multiple: int,
    ) -> Projection:  # fmt: skip
        (height, width), (span, dark), fill = shape, references, self.stem.fill
        features = np.empty((height + -height % multiple, width + -width % multiple, len(fill)), np.float32)
        features[height:], features[:, width:] = fill, fill
        energy, residual = np.empty((2, height, width), np.float32)
        colour = np.empty((height, width, 4), np.float32)
        outputs: tuple[Any, ...] = (features, energy, residual, colour)
        project(read_only(raw), raw_origin, span, dark, origin, *self._tables, *outputs)
        if distrusted is not None:
            energy[distrusted], features[:height, :width][distrusted] = np.nan, fill
        return Projection(*outputs)


class Projectors:
    """Keeps a projector for each of the last few kinds of cube."""

    def __init__(self, stem: Stem, kept: int) -> None:
        self._stem, self._kept = stem, kept
        self._by_kind: dict[Hashable, Projector] = {}

    def for_cube(self, cube: Cube, radiometry: Radiometry) -> Projector:
        wavelengths = None if cube.wavelengths_nm is None else cube.wavelengths_nm.tobytes()
        stored = (cube.data.shape, cube.data.dtype, wavelengths, cube.bad_bands, str(cube.no_data))
        kind = (*stored, radiometry.references, radiometry.scale_of(cube))
        if (projector := self._by_kind.get(kind)) is None:
            projector = Projector(self._stem, radiometry.calibration_for(cube), cube)
            self._by_kind = dict([*self._by_kind.items(), (kind, projector)][-self._kept :])
        return projector
