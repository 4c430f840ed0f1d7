"""A model's linear front: from a reflectance spectrum to the features that its network reads."""

from dataclasses import dataclass

import numpy as np

from ..core import Cube, SlickwatchError
from .bands import resampling_matrix
from .references import Calibration

COMPONENTS = 16
"""One vector of the kernel."""
_COLOUR_NM = (640, 550, 465, 940)
_NEAR_INFRARED_FROM_NM = 780


@dataclass(frozen=True, eq=False)
class Stem:
    sensor_bands: int
    """How many bands the training cubes had."""
    bands: np.ndarray
    """Which of those the model uses."""
    wavelengths_nm: np.ndarray | None
    weights: np.ndarray
    """One over each band's noise."""
    basis: np.ndarray
    """(bands, COMPONENTS): orthonormal directions of the weighted spectrum, brightness first."""
    darkest: float
    """A pixel whose brightness is this or less got no light."""
    keeps_bands: bool
    """Whether the network reads reflectance itself, rather than the components."""
    fill: np.ndarray
    """The features that stand in for an unseen pixel."""

    @property
    def sees_glint(self) -> bool:
        nm = self.wavelengths_nm
        return nm is not None and bool(nm.min() <= _COLOUR_NM[2] and nm.max() >= _NEAR_INFRARED_FROM_NM)

    def colour_bands(self) -> np.ndarray:
        """Red, green, blue and near infrared where the model sees them, else four bands across its range."""
        nm = self.wavelengths_nm
        if nm is not None and nm.min() <= _COLOUR_NM[2] and nm.max() >= _COLOUR_NM[0]:
            return np.abs(nm[:, None] - _COLOUR_NM).argmin(axis=0)
        return (np.array([0.3, 0.15, 0.05, 0.9]) * len(self.bands)).astype(np.intp)


def band_matrix(
    cube: Cube,
    calibration: Calibration,
    sensor_bands: int,
    bands: np.ndarray,
    wavelengths_nm: np.ndarray | None,
) -> np.ndarray:
    """(cube's bands, model's bands): by wavelength where both have them, else by number."""
    bad_bands = {*cube.bad_bands, *calibration.bad_bands}
    have = calibration.wavelengths_nm if cube.wavelengths_nm is None else cube.wavelengths_nm
    if have is not None and wavelengths_nm is not None:
        return resampling_matrix(cube.name, have, bad_bands, wavelengths_nm)
    if cube.bands != sensor_bands:
        lacking = "it states" if have is None else "the model has"
        raise SlickwatchError(
            f"{cube.name} has {cube.bands} bands where the model expects {sensor_bands}, "
            f"and {lacking} no wavelengths to resample by"
        )
    return resampling_matrix(cube.name, np.arange(1.0, cube.bands + 1), bad_bands, bands + 1.0, "(band numbers)")
