"""A model's linear front: from a reflectance spectrum to the features that its network reads."""

from dataclasses import dataclass

import numpy as np

from ..core import Cube, SlickwatchError
from .band_groups import NO_GROUP, averaging, groups_of
from .bands import resampling_matrix
from .references import Calibration

COMPONENTS = 16
"""One vector of the kernel."""
_COLOUR_NM = (640, 550, 465, 940)
_NEAR_INFRARED_FROM_NM = 780
# No water by daylight is this dark, as a mean over the groups, even in a third of the light.
_DARKEST_REFLECTANCE = 0.001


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
    grouped: bool = False
    """Whether each component is the mean reflectance of a group of bands. Brightness is then their sum."""
    group_edges_nm: np.ndarray | None = None
    """With these, any camera's own bands are grouped, and need no resampling."""

    @staticmethod
    def of_groups(
        groups: np.ndarray, wavelengths_nm: np.ndarray | None, group_edges_nm: np.ndarray | None = None
    ) -> "Stem":
        """`groups` holds the group of each band of a sensor. The residual is then the variance within the groups."""
        bands = np.flatnonzero(groups != NO_GROUP)
        basis = np.sqrt(averaging(groups[bands], COMPONENTS))
        return Stem(
            sensor_bands=len(groups),
            bands=bands,
            wavelengths_nm=None if wavelengths_nm is None else wavelengths_nm[bands],
            weights=basis.sum(axis=1),
            basis=basis,
            darkest=_DARKEST_REFLECTANCE * int(basis.any(axis=0).sum()),
            keeps_bands=False,
            fill=np.zeros(COMPONENTS),
            grouped=True,
            group_edges_nm=group_edges_nm,
        )

    @property
    def present(self) -> np.ndarray:
        """Which components have any band. A narrower camera lacks the outer groups."""
        return np.count_nonzero(self.basis, axis=0) > 0

    @property
    def brightness(self) -> np.ndarray:
        """What each component adds to a pixel's brightness."""
        return np.ones(COMPONENTS) if self.grouped else np.eye(COMPONENTS)[0]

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


def fitted_stem(stem: Stem, cube: Cube, calibration: Calibration) -> tuple[Stem, np.ndarray]:
    """The stem for a cube's camera, and the matrix (cube's bands, stem's bands) that leads to it."""
    have = _wavelengths_of(cube, calibration)
    if stem.group_edges_nm is None or have is None:
        return stem, band_matrix(cube, calibration, stem.sensor_bands, stem.bands, stem.wavelengths_nm)
    groups = groups_of(cube.name, have, {*cube.bad_bands, *calibration.bad_bands}, stem.group_edges_nm)
    own = Stem.of_groups(groups, have, stem.group_edges_nm)
    return own, np.eye(cube.bands)[:, own.bands]


def _wavelengths_of(cube: Cube, calibration: Calibration) -> np.ndarray | None:
    return calibration.wavelengths_nm if cube.wavelengths_nm is None else cube.wavelengths_nm


def band_matrix(
    cube: Cube,
    calibration: Calibration,
    sensor_bands: int,
    bands: np.ndarray,
    wavelengths_nm: np.ndarray | None,
) -> np.ndarray:
    """(cube's bands, model's bands): by wavelength where both have them, else by number."""
    bad_bands = {*cube.bad_bands, *calibration.bad_bands}
    have = _wavelengths_of(cube, calibration)
    if have is not None and wavelengths_nm is not None:
        return resampling_matrix(cube.name, have, bad_bands, wavelengths_nm)
    if cube.bands != sensor_bands:
        lacking = "it states" if have is None else "the model has"
        raise SlickwatchError(
            f"{cube.name} has {cube.bands} bands where the model expects {sensor_bands}, "
            f"and {lacking} no wavelengths to resample by"
        )
    return resampling_matrix(cube.name, np.arange(1.0, cube.bands + 1), bad_bands, bands + 1.0, "(band numbers)")
