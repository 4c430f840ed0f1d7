"""The one preprocessing that training and flight share: stored values to a network's features."""

from collections.abc import Hashable
from concurrent.futures import Executor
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
from .stem import Stem, fitted_stem

_NO_WATER = np.zeros(0, np.float32)
# Few enough rows to share evenly among threads, and for a transposed copy of them to stay in cache.
_STRIP_ROWS = 26
# Enough pixels for their mean to be free of the ripples, to about a hundredth of a film's contrast.
_SAMPLE_SIDE = 48


@dataclass(frozen=True, eq=False)
class Projection:
    features: np.ndarray
    """(rows, columns, features), with the stem's fill where a pixel is unseen or beyond the window."""
    energy: np.ndarray
    """(rows, columns): the weighted spectrum's squared length; NaN where the pixel is unseen."""
    residual: np.ndarray
    """The part of the energy that lies outside the stem's components; NaN where a band was not measured."""
    colour: np.ndarray
    """(rows, columns, 4): red, green, blue and near-infrared reflectance."""

    @staticmethod
    def empty(rows: int, columns: int, fill: np.ndarray, multiple: int = 1) -> "Projection":
        features = np.empty((rows + -rows % multiple, columns + -columns % multiple, len(fill)), np.float32)
        features[rows:], features[:, columns:] = fill, fill
        energy, residual = np.empty((2, rows, columns), np.float32)
        return Projection(features, energy, residual, np.empty((rows, columns, 4), np.float32))

    def __getitem__(self, rows: slice) -> "Projection":
        return Projection(self.features[rows], self.energy[rows], self.residual[rows], self.colour[rows])


def _sample_steps(shape: tuple[int, ...], stem: Stem) -> tuple[int, int]:
    """Between the rows and columns that stand for a frame."""
    if stem.grouped:
        return -(-shape[0] // _SAMPLE_SIDE), -(-shape[1] // _SAMPLE_SIDE)
    # Models of format 1 and 2 were trained with at most 20 of each, whole periods of a known-answer sample apart.
    return 8 * -(-shape[0] // 160), 8 * -(-shape[1] // 160)


class Projector:
    """A stem fitted to one kind of cube: its shape, bands and calibration."""

    def __init__(self, stem: Stem, calibration: Calibration, like: Cube) -> None:
        stem, self.matrix = fitted_stem(stem, like, calibration)
        self.stem, self.calibration = stem, calibration
        self.limits = limits_of(calibration, like)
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
            np.array(stem.brightness, np.float32),
            np.array(stem.fill, np.float32),
        )
        self._span, self._dark = read_only(calibration.span), read_only(calibration.dark)
        self.sample_steps = _sample_steps(like.data.shape, stem)
        self.sampled = tuple(slice(None, None, step) for step in self.sample_steps)
        """Which pixels of an image `sample` reads."""
        self._sampled_references = [read_only(values[self.sampled].copy()) for values in (self._span, self._dark)]

    def sample(self, cube: Cube) -> np.ndarray:
        """The features of a sparse grid of a cube's pixels, (rows, columns, features), with NaN where unseen."""
        raw = pixel_major(cube.data[self.sampled])
        seen = Projection.empty(raw.shape[0], raw.shape[1], self.stem.fill)
        self._fill(seen, raw, (0, 0), self._sampled_references, (0, 0), _NO_WATER)
        seen.features[np.isnan(seen.energy)] = np.nan
        if cube.bad_pixels is not None:
            seen.features[cube.bad_pixels[self.sampled]] = np.nan
        return seen.features

    def project(
        self,
        cube: Cube,
        rows: range,
        columns: range,
        multiple: int = 1,
        water: np.ndarray = _NO_WATER,
        pool: Executor | None = None,
    ) -> Projection:
        """Project a window of a cube. The features' sides are padded to a multiple.

        With `water`, the features are the contrast with it. With a pool, its threads share the rows.
        """
        seen, data = Projection.empty(len(rows), len(columns), self.stem.fill, multiple), cube.data
        in_place = data.flags.c_contiguous and data.flags.aligned and data.dtype in (np.uint16, np.float32)
        height = _STRIP_ROWS if pool else len(rows)

        def project_strip(first: int) -> None:
            strip, origin = seen[first : first + height], (rows.start + first, columns.start)
            window = slice(origin[0], origin[0] + len(strip.energy)), slice(columns.start, columns.stop)
            raw, raw_origin = (data, origin) if in_place else (pixel_major(data[window]), (0, 0))
            self._fill(strip, raw, raw_origin, [self._span, self._dark], origin, water)
            if cube.bad_pixels is not None:
                distrusted = np.nonzero(cube.bad_pixels[window])
                strip.energy[distrusted] = strip.residual[distrusted] = np.nan
                strip.features[distrusted] = self.stem.fill

        list((pool.map if pool else map)(project_strip, range(0, len(rows), height)))
        return seen

    def _fill(
        self,
        seen: Projection,
        raw: np.ndarray,
        raw_origin: tuple[int, int],
        references: list[np.ndarray],
        origin: tuple[int, int],
        water: np.ndarray,
    ) -> None:
        arrays: tuple[Any, ...] = water, seen.features, seen.energy, seen.residual, seen.colour
        span, dark = references
        project(read_only(raw), raw_origin, span, dark, origin, *self._tables, *arrays)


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
