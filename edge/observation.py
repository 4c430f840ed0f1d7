"""A frame's result, in the forms that go down the link."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..core import ClassMap
from ..core.background import Background
from ..core.map_coding import pack_coarse, pack_map
from ..core.messages import Summary
from ..core.pose import ULTRIS_FIELD_OF_VIEW_DEG, Pose, footprint_area_m2
from ..core.true_colour import true_colour

_PICTURE_SIDE = 205


@dataclass(frozen=True, eq=False)
class Observation:
    summary: Summary
    packed_map: bytes
    picture: bytes | None
    background: Background | None = None
    """It is recorded, and not sent."""


@dataclass(frozen=True)
class Stamp:
    """Which frame, when and where."""

    frame: int
    elapsed_s: float
    time_s: float | None = None
    pose: Pose | None = None


def observe(
    stamp: Stamp, class_map: ClassMap, references: str = "", field_of_view_deg: float = ULTRIS_FIELD_OF_VIEW_DEG
) -> Observation:
    labels, is_oil = class_map.labels, class_map.is_oil
    rows, columns = labels.shape
    area_m2 = stamp.pose and footprint_area_m2(stamp.pose, (rows, columns), field_of_view_deg)
    largest = _largest_patch(is_oil)
    summary = Summary(
        frame=stamp.frame,
        elapsed_s=stamp.elapsed_s,
        time_s=stamp.time_s,
        pose=stamp.pose,
        rows=rows,
        columns=columns,
        pixels=tuple(np.bincount(labels.ravel(), minlength=len(class_map.names)).tolist()),
        largest_oil_pixels=largest,
        pixel_area_m2=area_m2 / labels.size if area_m2 and area_m2 < 1e12 else None,
        coarse=pack_coarse(labels, is_oil, len(class_map.names) - 1),
        oil_confidence=min(1.0, round(float(class_map.confidence[is_oil].mean()), 3)) if largest else None,
        references=references,
    )
    picture = None if class_map.colour is None else _picture(class_map.colour)
    return Observation(summary, pack_map(labels), picture, class_map.background)


def _largest_patch(mask: np.ndarray) -> int:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return 0
    around = mask[top : top + height, left : left + width]
    return int(np.bincount(cv2.connectedComponents(around.view(np.uint8))[1][around]).max())


def _picture(colour: np.ndarray) -> bytes:
    shrink = max(1, round(min(colour.shape[:2]) / _PICTURE_SIDE), -(-max(colour.shape[:2]) // 4096))
    size = (max(1, colour.shape[1] // shrink), max(1, colour.shape[0] // shrink))
    toned = true_colour(cv2.resize(colour, size, interpolation=cv2.INTER_AREA))
    return cv2.imencode(".jpg", cv2.cvtColor(toned, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
