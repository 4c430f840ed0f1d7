"""From a pass over one section to its regions of oil and of possible oil, and its part of the map."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ...core.class_map import map_names
from ...core.messages import COARSE_SIDE, JOIN_M, MIN_OIL_SHARE, Run, Summary
from ...core.pose import pose_error_m
from ..store.archive import Stored
from .detection import NOWHERE, Detection, Extent, Kind, Support, Survey
from .grid import Section, Sums
from .legend import FIRM, Code
from .looks import CODE_MASK, Laid
from .plane import Window, area_m2, mapped
from .reflections import Motion, motion_of
from .shapes import solid, union
from .state import Look, State, frame_states, oil_pixels, state_of

MIN_AREA_M2: dict[Kind, float] = {"oil": 0.5, "possible": 1.5}
"""Half of the least slick that alerts, and a little under the least patch that the operator must hear of."""
MAX_REGIONS = 64
"""Of a kind in a section. The smallest are left out of the incidents, and stay on the map."""
_SPECK_M2: dict[Kind, float] = {"oil": 0.1, "possible": 0.5}
"""A smaller piece may be noise, so it is joined to no other."""
_SEAM_M = 1.5
"""A narrower strip that was not judged, such as the doubtful rim of a slick or a plank, hides nothing."""
_BRIDGE_M = 12.0
"""Oil on both sides of so much possible oil is one slick with a faint part."""
_RIM_M = 0.4
"""Possible oil that is no wider than twice this is the blurred edge of something else."""
_MIN_HOLE_M2 = 4.0
_OUTLINE_CELLS, _VIEW_CELLS = 0.8, 1.5
"""How closely the outline of a region, and that of the water judged, follow their cells."""
_LASTING_SHARE = 0.6
_COUNTED_SHARE = 0.1
"""A frame is a look at a region if it shows this much of the least area in it."""


@dataclass(frozen=True, eq=False)
class _Region:
    kind: Kind
    cells: np.ndarray
    """The mask of its oil, within its box."""
    hull: np.ndarray
    """The same, with the gaps between near pieces closed."""
    box: Window
    in_doubt: bool = False


def surveyed(run: Run, section: Section, sums: Sums) -> tuple[Survey, np.ndarray]:
    """And the section's codes for the map. It speaks only for the cells that its own frames cover."""
    window, tally = section.window, sums.tally
    frames = [section.frames[number] for number in sorted(section.frames)]
    covered, cell_m = np.zeros(window.shape, bool), math.sqrt(window.cell_area_m2)
    for frame in frames:
        covered[_within(window, frame.window)] |= frame.keys > 0
    state = state_of(tally) * covered
    is_oil, is_possible, is_clean = (state == kind.value for kind in (State.OIL, State.POSSIBLE_OIL, State.CLEAN))
    is_untrusted = covered & (state == State.NOT_OBSERVED.value) & (tally.looks > 0)
    judged = _closed(is_oil | is_clean | is_untrusted, _SEAM_M / 2 / cell_m) & covered
    view = _traced(judged, window, _VIEW_CELLS)
    error_m = max(pose_error_m(pose) for frame in frames if (pose := frame.stored.summary.pose))
    regions = []
    for region in _regions("oil", is_oil, sums, is_possible):
        motion = motion_of(region.cells, region.box, sums.frames)
        if motion is Motion.WITH_CAMERA and not _lasts(region, sums):
            # A reflection, most likely. It counts only as possible oil.
            at = _within(window, region.box)
            is_possible[at] |= is_oil[at] & region.hull
            is_oil[at] &= ~region.hull
        else:
            regions.append(replace(region, in_doubt=motion in (Motion.WITH_CAMERA, Motion.UNDECIDED)))
    if is_possible.any():
        wide = cv2.morphologyEx(is_possible.view(np.uint8), cv2.MORPH_OPEN, _disc(_RIM_M / cell_m))
        regions += _regions("possible", wide.view(bool), sums)
    suspect, detections = np.zeros(window.shape, bool), []
    for region in regions:
        suspect[_within(window, region.box)] |= region.hull
        detections += _detected(run, region, frames, view, error_m)

    codes = np.where(is_oil, sums.oil_keys, sums.other_keys).astype(np.uint8) & CODE_MASK
    codes[is_possible], codes[is_untrusted], codes[~covered] = len(run.classes) + 1, Code.UNTRUSTED, Code.NOT_FLOWN
    if regions:
        codes[is_clean & (_distance_to(suspect) <= error_m / cell_m)] = Code.NEAR_OIL
    codes[is_clean & (_distance_to(~judged) > error_m / cell_m)] += FIRM
    clean = _traced(judged & ~suspect, window, _VIEW_CELLS) if regions else view
    first, is_trusted = frames[0].stored, is_clean.sum() > is_untrusted.sum()
    return Survey(first.summary.elapsed_s, first.time_s, detections, clean if is_trusted else NOWHERE, error_m), codes


def surveyed_without_place(run: Run, stored: Stored) -> Survey:
    """All the oil of such a frame is one detection."""
    summary, pose = stored.summary, stored.summary.pose
    if summary.shows_oil:
        kind, pixels = "oil", {name: float(count) for name, count in oil_pixels(run, summary).items() if count}
        share = sum(pixels.values()) / sum(summary.pixels)
    else:
        kind, pixels, share = "possible", {}, possible_share(run, summary)
    extent = Extent(NOWHERE, NOWHERE, False, 1.0, None, 0.0, summary.elapsed_s)
    support = _one_look(stored, pixels, share, share, pose and (pose.lat, pose.lon, pose.height_m))
    return Survey(summary.elapsed_s, stored.time_s, [Detection(kind, extent, support)] if share else [], NOWHERE)


def possible_share(run: Run, summary: Summary) -> float:
    """The share of a frame that its largest patch of possible oil takes, or zero if that is too small to tell of."""
    possible = frame_states(run, summary) == State.POSSIBLE_OIL.value
    share = cv2.connectedComponentsWithStats(possible.view(np.uint8))[2][1:, cv2.CC_STAT_AREA].max(initial=0)
    share = float(share) / COARSE_SIDE**2
    # A patch shows in every coarse cell that it touches, which about doubles a small one.
    return share if share >= 2 * MIN_AREA_M2["possible"] * MIN_OIL_SHARE else 0.0


def _one_look(
    stored: Stored,
    pixels: dict[str, float],
    share: float,
    worth: float,
    below: tuple[float, float, float] | None = None,
) -> Support:
    summary, elapsed_s = stored.summary, stored.summary.elapsed_s
    confidence = summary.oil_confidence if pixels else None
    return Support(1, elapsed_s, elapsed_s, stored.time_s, (worth, summary.frame), pixels, confidence, share, below)


def _within(outer: Window, inner: Window) -> tuple[slice, slice]:
    top, left = inner.top - outer.top, inner.left - outer.left
    return slice(top, top + inner.rows), slice(left, left + inner.columns)


def _disc(radius: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2)


def _closed(mask: np.ndarray, radius: float) -> np.ndarray:
    """What lies beyond the array is empty, so nothing is closed against its edge."""
    disc, margin = _disc(radius), round(radius) + 1
    padded = cv2.copyMakeBorder(mask.view(np.uint8), margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    return cv2.morphologyEx(padded, cv2.MORPH_CLOSE, disc)[margin:-margin, margin:-margin] > 0


def _distance_to(mask: np.ndarray) -> np.ndarray:
    """In cells."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def _regions(kind: Kind, mask: np.ndarray, sums: Sums, bridges: np.ndarray | None = None) -> Iterator[_Region]:
    """Connected cells, with near pieces joined. Pieces are also joined by a short stretch of `bridges`."""
    window, tally, cell_m2 = sums.window, sums.tally, sums.window.cell_area_m2
    if mask.sum() * cell_m2 < MIN_AREA_M2[kind]:
        return
    pieces = np.asarray(cv2.connectedComponents(mask.view(np.uint8))[1], np.int32)
    kept = (np.bincount(pieces[mask]) * cell_m2 >= _SPECK_M2[kind]).take(pieces)
    reach = JOIN_M / 2 / math.sqrt(cell_m2)
    distances = _distance_to(kept)
    grown = distances <= reach
    if bridges is not None:
        grown |= bridges & (distances <= reach * _BRIDGE_M / JOIN_M)
    _, groups, boxes, _ = cv2.connectedComponentsWithStats(grown.view(np.uint8))
    sizes = np.bincount(np.asarray(groups, np.int32)[kept])
    for group in np.argsort(-sizes, kind="stable")[:MAX_REGIONS].tolist():
        if sizes[group] * cell_m2 < MIN_AREA_M2[kind]:
            return
        left, top, columns, rows = boxes[group, :4].tolist()
        box = Window(window.level, window.left + left, window.top + top, columns, rows)
        at = _within(window, box)
        cells = kept[at] & (groups[at] == group)
        if kind == "oil":
            # An edge that the looks disagree on lies where half of them put it, whatever their log-odds.
            share = tally.oil[at] / np.maximum(tally.looks[at], 1)
            cells &= share >= np.percentile(share[cells], 75) / 2
        yield _Region(kind, cells, _closed(cells, reach), box)


def _lasts(region: _Region, sums: Sums) -> bool:
    """Whether some of it was oil through most of a pass, as a slick under a reflection is."""
    tally = sums.tally
    lasting = region.cells & (tally.oil[_within(sums.window, region.box)] >= _LASTING_SHARE * tally.looks.max())
    return bool(lasting.sum() * region.box.cell_area_m2 >= MIN_AREA_M2["oil"])


def _detected(run: Run, region: _Region, frames: Sequence[Laid], view: BaseGeometry, error_m: float) -> list[Detection]:
    """None where only the neighbouring blocks saw it. They report it."""
    names, cell_m2, looks = map_names(run.classes), region.box.cell_area_m2, list[Support]()
    least = Look.LIKELY_OIL if region.kind == "oil" else Look.DOUBT
    oil_cells = thick_cells = 0
    for frame in frames:
        if (overlap := region.box.overlap(frame.window)) is None:
            continue
        mine, its = overlap
        seen = frame.looks[its]
        shows = region.cells[mine] & ((seen >= Look.LIKELY_OIL.value) | (seen == least.value))
        if (count := int(np.count_nonzero(shows))) * cell_m2 < _COUNTED_SHARE * MIN_AREA_M2[region.kind]:
            continue
        keys, summary, pixels = frame.keys[its][shows], frame.stored.summary, {}
        if region.kind == "oil":
            counts = summary.pixels if frame.is_coarse else np.bincount(keys & CODE_MASK).tolist()
            by_class = {name: number for name, number in zip(names, counts) if number and name in run.oil}
            pixels = {name: count * number / sum(by_class.values()) for name, number in by_class.items()}
        if frame.thick is not None:
            oil_cells, thick_cells = oil_cells + count, thick_cells + int(frame.thick[its][shows].sum())
        share = min(count * cell_m2 / ((summary.pixel_area_m2 or math.inf) * sum(summary.pixels)), 1)
        # The keys rank a look by its layers and by how central it is.
        looks.append(_one_look(frame.stored, pixels, share, float(keys.sum(dtype=np.int64)) * cell_m2))
    outline = _traced(region.hull, region.box, _OUTLINE_CELLS)
    if not looks or outline.is_empty:
        return []
    support, fill = reduce(Support.plus, looks), float(region.cells.sum()) * cell_m2 / area_m2(outline)
    view = view if region.kind == "oil" else union(view, outline)
    extent = Extent(outline, view, False, fill, thick_cells / oil_cells if oil_cells else None, error_m, support.last_s)
    return [Detection(region.kind, extent.with_wholeness(), support, region.in_doubt)]


def _traced(mask: np.ndarray, window: Window, tolerance_cells: float) -> BaseGeometry:
    """A mask's outline on the plane, without its small holes."""
    # A contour runs through pixels' centres. Those of this image are the corners of the cells' quarters.
    doubled = cv2.resize(mask.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    corners = cv2.dilate(cv2.copyMakeBorder(doubled, 0, 1, 0, 1, cv2.BORDER_CONSTANT), np.ones((2, 2), np.uint8))
    contours, family = cv2.findContours(corners, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)

    def ring(contour: np.ndarray) -> np.ndarray:
        points = cv2.approxPolyDP(contour, 2 * tolerance_cells, closed=True)
        return mapped(window.matrix, (points if len(points) > 3 else contour)[:, 0] / 2 - 0.5)

    parents, least_hole = family[0, :, 3].tolist() if contours else [], 4 * _MIN_HOLE_M2 / window.cell_area_m2
    holes: dict[int, list[np.ndarray]] = {at: [] for at, parent in enumerate(parents) if parent < 0}
    for contour, parent in zip(contours, parents):
        if parent >= 0 and cv2.contourArea(contour) > least_hole:
            holes[parent].append(ring(contour))
    return solid(shapely.MultiPolygon([shapely.Polygon(ring(contours[at]), inner) for at, inner in holes.items()]))
