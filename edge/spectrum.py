"""A pixel's spectrum beside that of clean water, for an operator who clicks on the picture."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from ..calibration.radiometry import Radiometry
from ..calibration.reflectance import reflectance_rows
from ..core import ClassMap, Cube, SlickwatchError
from ..core.actions import FetchSpectrum, Spectra
from ..core.pose import between_images
from .observation import Stamp
from .surroundings import water_mask


@dataclass(frozen=True, eq=False)
class _Held:
    stamp: Stamp
    cube: Cube
    class_map: ClassMap
    radiometry: Radiometry


class SpectrumDesk:
    """Only the newest cube is held. A pixel of an earlier frame is followed into it by the poses."""

    def __init__(self, field_of_view_deg: float) -> None:
        self._field_of_view_deg = field_of_view_deg
        self._stamps: deque[Stamp] = deque(maxlen=64)
        self._held: _Held | None = None

    def hold(self, stamp: Stamp, cube: Cube, class_map: ClassMap, radiometry: Radiometry) -> None:
        self._stamps.append(stamp)
        self._held = _Held(stamp, cube, class_map, radiometry)

    def fetch(self, order: FetchSpectrum) -> tuple[str, Spectra]:
        held, asked = self._held, next((s for s in list(self._stamps)[::-1] if s.frame == order.frame), None)
        if held is None or asked is None:
            raise SlickwatchError(f"the cube of frame {order.frame} is not at hand")
        cube, row, column = held.cube, order.row, order.column
        poses = asked.pose and held.stamp.pose and (asked.pose, held.stamp.pose)
        if poses and (moved := between_images(*poses, (cube.rows, cube.columns), self._field_of_view_deg)) is not None:
            x, y, weight = moved @ (column, row, 1)
            column, row = (round(x / weight), round(y / weight)) if weight > 0 else (-1, -1)
        if not (0 <= row < cube.rows and 0 <= column < cube.columns):
            raise SlickwatchError("that place is no longer in view")
        calibration, water = held.radiometry.calibration_for(cube), water_mask(held.class_map)
        wettest = int(water.sum(axis=1).argmax())
        pixel = reflectance_rows(cube, calibration, row, row + 1)[0, column]
        clean = reflectance_rows(cube, calibration, wettest, wettest + 1)[0][water[wettest]]
        nm = calibration.wavelengths_nm if cube.wavelengths_nm is None else cube.wavelengths_nm
        spectra = Spectra(_listed(nm), _listed(pixel), _listed(np.median(clean, axis=0) if len(clean) else None))
        name = held.class_map.names[held.class_map.labels[row, column]]
        return f"Frame {held.stamp.frame}, row {row}, column {column}: {name}", spectra


def _listed(values: np.ndarray | None) -> tuple[float | None, ...]:
    return () if values is None else tuple(round(float(v), 5) if np.isfinite(v) else None for v in values)
