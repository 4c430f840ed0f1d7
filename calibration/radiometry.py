"""Decide how a cube's stored values become reflectance."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core import Cube, SlickwatchError, read_cube
from .references import Calibration, Panel, fitted, from_references, panel_of, same_exposure, sampled

MAX_MEDIAN_REFLECTANCE = 2.0


@dataclass(frozen=True, eq=False)
class Radiometry:
    """What the user said about stored values: references, a scale, or nothing."""

    references: Calibration | None = None
    scale: float | None = None
    usual_scale: float | None = None
    """The scale of a model's training cubes, for cubes that need one and state none."""

    @staticmethod
    def of(
        white: Cube | None = None, dark: Cube | None = None, scale: float | None = None,
        usual_scale: float | None = None, white_dark: Cube | None = None, panel: Panel = 1.0,
    ) -> "Radiometry":  # fmt: skip
        if white is None and dark is None and white_dark is None:
            return Radiometry(None, scale, usual_scale)
        if white is None or dark is None:
            raise SlickwatchError("give both a white and a dark reference, or neither")
        if scale is not None:
            raise SlickwatchError("give either references or a scale, not both")
        return Radiometry(from_references(white, dark, white_dark, panel))

    @staticmethod
    def from_files(
        white: Path | None, dark: Path | None, scale: float | None, usual_scale: float | None = None,
        white_dark: Path | None = None, panel: str | None = None,
    ) -> "Radiometry":  # fmt: skip
        cubes = [path and read_cube(path) for path in (white, dark, white_dark)]
        return Radiometry.of(cubes[0], cubes[1], scale, usual_scale, cubes[2], panel_of(panel or 1))

    def scale_of(self, cube: Cube) -> float | None:
        """The scale that applies to a cube, or None where references do. Refuses a cube that neither can serve."""
        if references := self.references:
            fractions = cube.data.dtype.kind == "f" and _level(cube) <= MAX_MEDIAN_REFLECTANCE < references.peak / 100
            if fractions or cube.scale not in (None, 1):
                raise SlickwatchError(f"{cube.name} already holds reflectance; leave out the references")
            if not same_exposure(cube.exposure_ms, references.exposure_ms):
                raise SlickwatchError(
                    f"{cube.name} was exposed for {cube.exposure_ms:g} ms "
                    f"but the dark reference for {references.exposure_ms:g} ms"
                )
            return None
        scale = cube.scale if self.scale is None else self.scale
        if scale is None:
            counts = cube.data.dtype.kind != "f" or _level(cube) > MAX_MEDIAN_REFLECTANCE
            scale = self.usual_scale if counts else 1.0
        if scale is None:
            raise SlickwatchError(
                f"{cube.name} does not hold reflectance from 0 to 1: "
                "give a white and a dark reference (--white, --dark) or a scale (--scale)"
            )
        if not 0 < scale < math.inf:
            raise SlickwatchError(f"the scale of {cube.name} must be above zero, not {scale:g}")
        return scale

    def calibration_for(self, cube: Cube) -> Calibration:
        scale = self.scale_of(cube)
        if self.references:
            return fitted(self.references, cube)
        span = np.full((1, cube.columns, cube.bands), scale, np.float32)
        top = np.iinfo(cube.data.dtype).max if cube.data.dtype.kind in "ui" else math.inf
        return Calibration(span, np.zeros_like(span), np.ones(cube.bands), top)


def _level(cube: Cube) -> float:
    """A typical stored value, or NaN where the cube is blank."""
    sample = sampled(cube.data, 12)
    sample = sample[np.isfinite(sample) & (sample != 0) & (sample != cube.no_data)]
    return float(np.median(sample)) if sample.size else math.nan
