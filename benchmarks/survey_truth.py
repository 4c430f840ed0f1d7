"""What a simulated flight truly passed over. Places are metres east and north of its first pose."""

import math
from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from slickwatch.core.messages import JOIN_M
from slickwatch.core.pose import ULTRIS_FIELD_OF_VIEW_DEG, image_to_water, offset_m

from .survey_flights import AREA_CELL_M, SIDE, Flown

CELL_M = 0.25
LEAST_M2 = 2.0
_HALF_SIDE_M = 220
_PIXEL_M = 26.75 / SIDE
_OUTSIDE = 255


@dataclass(frozen=True)
class TrueSlick:
    area_m2: float
    seen_m2: float
    """Of that, what came into view."""
    counts: bool
    """Whether LEAST_M2 of it was in view in two frames or more."""
    cells: np.ndarray
    """Rows of east and north: the places where it lay when they were last looked at."""


class Truth:
    """Slicks that come within JOIN_M of each other are one, as they are for the ground station."""

    def __init__(self, flight: Flown) -> None:
        self._flight = flight
        keys, ids = DisjointSet(flight.cells), [frame.slick_ids() for frame in flight.truth]
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(JOIN_M / _PIXEL_M) + 1,) * 2)
        for frame, image in zip(flight.truth, ids):
            for key in frame.slicks[:-1]:
                for other in set(np.unique(image[cv2.dilate((image == key).view(np.uint8), disc) > 0])) - {0}:
                    keys.merge(key, other)
        groups = sorted(keys.subsets(), key=min)
        self.images = [np.zeros((SIDE, SIDE), np.uint8) for _ in ids]
        """For each frame and pixel, a slick's number from 1, or 0."""
        for number, group in enumerate(groups, 1):
            for numbered, image in zip(self.images, ids):
                numbered[np.isin(image, list(group))] = number
        latest, ever = self._on_the_water(drifting=False), self._on_the_water(drifting=True)
        in_view = np.array([np.bincount(image.ravel(), minlength=len(groups) + 1) for image in self.images])
        self.slicks = {
            number: TrueSlick(
                area_m2=len(np.unique(np.concatenate([flight.cells[key] for key in group]))) * AREA_CELL_M**2,
                seen_m2=float((ever == number).sum()) * CELL_M**2,
                counts=(in_view[:, number] * _PIXEL_M**2 >= LEAST_M2).sum() >= 2,
                cells=np.argwhere(latest == number)[:, ::-1] * CELL_M - _HALF_SIDE_M,
            )
            for number, group in enumerate(groups, 1)
        }

    def _on_the_water(self, drifting: bool) -> np.ndarray:
        """What each place's latest frame had under it. On a plane that is `drifting`, slicks lie still."""
        flight, side, reach = self._flight, round(2 * _HALF_SIDE_M / CELL_M), math.ceil(22 / CELL_M)
        plane = np.zeros((side, side), np.uint8)
        for frame, image in zip(flight.truth, self.images):
            below_m = offset_m(flight.truth[0].pose, frame.pose) - np.multiply(
                flight.drift_m_s, frame.elapsed_s * drifting
            )
            centre = (below_m + _HALF_SIDE_M) / CELL_M
            left, top = corner = centre.astype(int) - reach
            to_cells = np.vstack([np.column_stack([np.eye(2) / CELL_M, centre - corner]), (0, 0, 1)])
            matrix = to_cells @ image_to_water(frame.pose, image.shape, ULTRIS_FIELD_OF_VIEW_DEG)
            drawn = cv2.warpPerspective(image, matrix, (2 * reach,) * 2, flags=cv2.INTER_NEAREST, borderValue=_OUTSIDE)
            np.copyto(plane[top : top + 2 * reach, left : left + 2 * reach], drawn, where=drawn != _OUTSIDE)
        return plane

    def under(self, masks: dict[int, np.ndarray]) -> int | None:
        """The slick with the most pixels under some frames' masks."""
        counts = Counter[int]()
        for frame, mask in masks.items():
            counts.update(dict(enumerate(np.bincount(self.images[frame][mask]).tolist())))
        del counts[0]
        return max(counts, key=counts.__getitem__) if any(counts.values()) else None
