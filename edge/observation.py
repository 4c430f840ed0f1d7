"""A frame's result, in the forms that go down the link."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..core import ClassMap
from ..core.background import Background
from ..core.map_coding import block_side, layers_of, meanings_of, pack_coarse, pack_layers
from ..core.messages import JOIN_M, Summary
from ..core.pose import ULTRIS_FIELD_OF_VIEW_DEG, Pose, footprint_area_m2
from ..core.true_colour import true_colour

_PICTURE_SIDE = 205
_SPECK_PIXELS = 12
"""A smaller patch may be noise, so it is joined to no other."""
_WIDEST_JOIN = 1 / 8
"""Of the frame's side. It is JOIN_M from about 55 m up, and serves when the height is lower or not known."""


@dataclass(frozen=True, eq=False)
class Observation:
    summary: Summary
    packed_map: bytes
    """Its layers."""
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
    pixel_area_m2 = area_m2 / labels.size if area_m2 and area_m2 < 1e12 else None
    layers, largest = layers_of(class_map), _largest_slick(is_oil, pixel_area_m2)
    summary = Summary(
        frame=stamp.frame,
        elapsed_s=stamp.elapsed_s,
        time_s=stamp.time_s,
        pose=stamp.pose,
        rows=rows,
        columns=columns,
        pixels=tuple(np.bincount(labels.ravel(), minlength=len(class_map.names)).tolist()),
        largest_oil_pixels=largest,
        pixel_area_m2=pixel_area_m2,
        coarse=pack_coarse(layers, meanings_of(class_map.names, class_map.oil)),
        oil_confidence=min(1.0, round(float(class_map.confidence[is_oil].mean()), 3)) if largest else None,
        references=references,
    )
    picture = None if class_map.colour is None else _picture(class_map.colour)
    return Observation(summary, pack_layers(layers), picture, class_map.background)


def _largest_slick(is_oil: np.ndarray, pixel_area_m2: float | None) -> int:
    """In pixels. Broken oil counts as one slick where its pieces lie close together."""
    left, top, width, height = cv2.boundingRect(is_oil.view(np.uint8))
    if not width:
        return 0
    around = is_oil[top : top + height, left : left + width]
    pieces = np.asarray(cv2.connectedComponents(around.view(np.uint8))[1], np.int32)
    sizes = np.bincount(pieces[around])
    is_solid = sizes >= _SPECK_PIXELS
    if is_solid.sum() < 2:
        return int(sizes.max())
    step = block_side(*is_oil.shape)
    gap = min(_WIDEST_JOIN * min(is_oil.shape), JOIN_M / math.sqrt(pixel_area_m2) if pixel_area_m2 else math.inf)
    sampled = pieces[::step, ::step]
    grown = cv2.dilate(is_solid.take(sampled).view(np.uint8), np.ones((int(gap / step) + 1,) * 2, np.uint8))
    slick_of_piece = np.zeros(len(sizes), int)
    slick_of_piece[sampled] = cv2.connectedComponents(grown)[1]
    return int(max(sizes.max(), np.bincount(slick_of_piece, sizes * is_solid)[1:].max(initial=0)))


def _picture(colour: np.ndarray) -> bytes:
    shrink = max(1, round(min(colour.shape[:2]) / _PICTURE_SIDE), -(-max(colour.shape[:2]) // 4096))
    size = (max(1, colour.shape[1] // shrink), max(1, colour.shape[0] // shrink))
    toned = true_colour(cv2.resize(colour, size, interpolation=cv2.INTER_AREA))
    return cv2.imencode(".jpg", cv2.cvtColor(toned, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
