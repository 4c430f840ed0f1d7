"""The patches of oil, and of what is unknown, in one frame."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ...core.class_map import UNKNOWN, map_names
from ...core.map_coding import unpack_coarse
from ...core.messages import COARSE_SIDE, MIN_OIL_SHARE, Run, Summary
from ..archive import Stored
from ..plane import Placement, area_m2, scale_at
from .sighting import Kind, Moment, Sighting, lies_within, pose_error_m

APART_M = 1.5
"""Patches closer than this are one."""
MIN_LOOK_M2: dict[Kind, float] = {"oil": 0.5, "unknown": 4.0}
MAX_PATCHES = 32
"""Of a kind in a frame. The smallest go, which loses no alert: the rest are in view."""
_SPECK_PIXELS = 12
_NOWHERE = shapely.Polygon()

_Outline = tuple[BaseGeometry, dict[str, float]]
"""In the image, with its pixels by class."""


def _least_pixels(summary: Summary, kind: Kind) -> float:
    by_area = MIN_LOOK_M2[kind] / (summary.pixel_area_m2 or math.inf)
    return max(_SPECK_PIXELS, min(by_area, MIN_LOOK_M2[kind] * MIN_OIL_SHARE * summary.rows * summary.columns * 16))


def worth_a_look(summary: Summary) -> list[Kind]:
    sizes: dict[Kind, int] = {"oil": summary.largest_oil_pixels, "unknown": summary.pixels[-1]}
    return [kind for kind, pixels in sizes.items() if pixels >= _least_pixels(summary, kind)]


def oil_pixels(run: Run, summary: Summary) -> dict[str, int]:
    return {name: count for name, count in zip(map_names(run.classes), summary.pixels) if name in run.oil}


def patches_in(run: Run, stored: Stored, placement: Placement | None, labels: np.ndarray | None) -> list[Sighting]:
    """From the full map if it has come, else from the summary. With no position, all of a frame's oil is one patch."""
    summary, moment = stored.summary, Moment(stored.time_s, stored.run, stored.summary.frame)
    size = summary.rows * summary.columns

    def sighting(kind: Kind, pixels: dict[str, float], outline: BaseGeometry, view: BaseGeometry) -> Sighting:
        share, whole, error_m = sum(pixels.values()) / size, False, 0.0
        if placement and summary.pose:
            metres, pose = scale_at(outline.bounds[1])[0], summary.pose
            whole = lies_within(outline, view, 2 * math.sqrt(view.area / size))
            slant = math.cos(math.radians(pose.pitch_deg)) * math.cos(math.radians(pose.roll_deg))
            error_m = pose_error_m(pose.height_m / slant**2)
            off_centre = outline.centroid.distance(view.centroid) * metres / pose.height_m
        else:
            off_centre = 0
        realm = f"replay {run.id}" if run.is_replay else "simulated" if run.simulated_source else "real"
        return Sighting(
            kind, realm, outline, view, whole, labels is None, error_m, moment, moment, moment, moment,
            share * (1 + whole) * (1 - min(off_centre, 0.9)), pixels, summary.oil_confidence if kind == "oil" else None,
            area_m2(outline), share, runs=(stored.run,),
        )  # fmt: skip

    if placement is None:
        by_class = {name: float(count) for name, count in oil_pixels(run, summary).items() if count}
        return [sighting("oil", by_class, _NOWHERE, _NOWHERE)] if summary.shows_oil else []
    found: list[tuple[Kind, BaseGeometry, dict[str, float]]] = [
        (kind, *patch)
        for kind in worth_a_look(summary)
        for patch in (_coarse(run, summary, kind) if labels is None else _fine(run, summary, kind, labels))
    ]
    view = placement.of_image(_judged(summary)) if found else _NOWHERE
    return [
        sighting(kind, pixels, outline := placement.of_image(shape).buffer(0), view.union(outline))
        for kind, shape, pixels in found
    ]


def _traced(mask: np.ndarray, offset: tuple[int, int] = (0, 0)) -> BaseGeometry:
    """Through the centres of the outermost pixels, so it may have no area."""
    contours, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=offset)
    rings = [np.concatenate([ring, ring[-1:], ring[:1], ring[:1]])[:, 0] for ring in contours]
    parents = family[0, :, 3].tolist() if contours else []
    holes = [(ring, parent) for ring, parent in zip(rings, parents) if parent >= 0 and cv2.contourArea(ring) > 16]
    shapes = [
        shapely.Polygon(ring, [hole for hole, owner in holes if owner == at])
        for at, ring in enumerate(rings)
        if parents[at] < 0
    ]
    return shapely.GeometryCollection(list(shapely.make_valid(shapes)))


def _sized(shape: BaseGeometry, pixels: float) -> BaseGeometry:
    """Grown or shrunk to the area that was counted."""
    shape = shape.simplify(0.75).buffer(0.5, quad_segs=1, cap_style="square", join_style="mitre", mitre_limit=1.5)
    sized = shape.buffer((pixels - shape.area) / shape.length, join_style="mitre", mitre_limit=1.5).simplify(0.2)
    return shape if sized.is_empty else sized


def _in_pixels(cells: BaseGeometry, summary: Summary) -> BaseGeometry:
    cell = np.array([summary.columns, summary.rows]) / COARSE_SIDE
    grown = cells.buffer(0.5, cap_style="square", join_style="mitre", mitre_limit=1.5)
    return shapely.transform(grown, lambda points: (points + 0.5) * cell - 0.5)


def _judged(summary: Summary) -> BaseGeometry:
    """The frame, less any large part that is unseen."""
    frame = shapely.box(-0.5, -0.5, summary.columns - 0.5, summary.rows - 0.5)
    unseen = cv2.morphologyEx((unpack_coarse(summary.coarse) == 0).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    return frame.difference(_in_pixels(_traced(unseen), summary)) if unseen.any() else frame


def _gap_pixels(summary: Summary) -> int:
    return min(round(APART_M / math.sqrt(summary.pixel_area_m2 or math.inf)), min(summary.rows, summary.columns) // 8)


def _fine(run: Run, summary: Summary, kind: Kind, labels: np.ndarray) -> Iterator[_Outline]:
    names = map_names(run.classes)
    wanted = np.zeros(256, np.uint8)
    wanted[[names.index(name) for name in (run.oil if kind == "oil" else [UNKNOWN])]] = 1
    mask = cv2.LUT(labels, wanted)
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return
    window = slice(top, top + height), slice(left, left + width)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask[window])
    sizes = stats[:, cv2.CC_STAT_AREA] * (np.arange(len(stats)) > 0)
    solid = (sizes >= _SPECK_PIXELS).view(np.uint8).take(np.asarray(pieces, np.int32))
    reach = _gap_pixels(summary) // 2
    square, margin = np.ones((2 * reach + 1,) * 2, np.uint8), reach + 1
    grown = cv2.dilate(np.pad(solid, margin), square)
    inner = (slice(margin, -margin),) * 2
    groups, closed = cv2.connectedComponents(grown)[1][inner], cv2.erode(grown, square)[inner]
    cores = [n for n in np.argsort(-sizes)[:MAX_PATCHES].tolist() if sizes[n] >= _least_pixels(summary, kind)]
    # A piece's top row holds one of its pixels.
    for group in dict.fromkeys(int(groups[stats[n, 1]][pieces[stats[n, 1]] == n][0]) for n in cores):
        here = closed * (groups == group)
        counts = cv2.calcHist([np.ascontiguousarray(labels[window])], [0], here, [len(names)], [0, len(names)]).ravel()
        pixels = {name: float(count) for name, count, its in zip(names, counts, wanted) if its and count}
        # Glint within a slick is part of it.
        yield _sized(_traced(here, (left, top)), sum(pixels.values()) + float(counts[0])), pixels


def _coarse(run: Run, summary: Summary, kind: Kind) -> Iterator[_Outline]:
    """A cell with one speck counts as oil, so the summary's counts say how much there is. Unknown waits for its map."""
    if kind == "unknown":
        return
    by_class, mask = oil_pixels(run, summary), (unpack_coarse(summary.coarse) == 2).view(np.uint8)
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(mask)
    cells, total = stats[1:, cv2.CC_STAT_AREA], sum(by_class.values())
    for place, piece in enumerate(np.argsort(-cells)[:MAX_PATCHES].tolist() if count > 1 else []):
        rest = (total - summary.largest_oil_pixels) * cells[piece] / max(cells.sum() - cells.max(), 1)
        pixels = min(rest, summary.largest_oil_pixels) if place else summary.largest_oil_pixels
        if pixels >= _least_pixels(summary, kind):
            shape = _in_pixels(_traced((pieces == piece + 1).view(np.uint8)), summary)
            yield _sized(shape, pixels), {name: float(pixels * n / total) for name, n in by_class.items() if n}
