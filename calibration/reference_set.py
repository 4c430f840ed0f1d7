"""The references that a frame is calibrated with, and their identity."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core import Cube
from ..core.cube_files import release
from .radiometry import Radiometry
from .references import Panel, panel_reflectance


@dataclass(frozen=True, eq=False)
class ReferenceSet:
    white: Cube
    dark: Cube
    white_dark: Cube | None = None
    panel: Panel = 1.0

    @property
    def cubes(self) -> dict[str, Cube]:
        roles = {"white": self.white, "dark": self.dark, "white_dark": self.white_dark}
        return {role: cube for role, cube in roles.items() if cube}

    @cached_property
    def panel_by_band(self) -> tuple[float, ...]:
        wavelengths_nm = self.dark.wavelengths_nm if self.white.wavelengths_nm is None else self.white.wavelengths_nm
        return tuple(panel_reflectance(self.panel, wavelengths_nm, self.white.bands).tolist())

    @cached_property
    def radiometry(self) -> Radiometry:
        radiometry = Radiometry.of(self.white, self.dark, white_dark=self.white_dark, panel=self.panel_by_band)
        release(self.white)
        return radiometry

    @cached_property
    def digests(self) -> dict[str, str]:
        """SHA-256 of each cube's exposure and values."""
        digests = {role: hashlib.sha256(str(cube.exposure_ms).encode()) for role, cube in self.cubes.items()}
        for role, digest in digests.items():
            digest.update(np.ascontiguousarray(self.cubes[role].data).data)
            release(self.cubes[role])
        return {role: digest.hexdigest() for role, digest in digests.items()}

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(repr((self.digests, self.panel_by_band)).encode()).hexdigest()[:12]
