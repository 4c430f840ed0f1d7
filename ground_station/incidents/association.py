"""Follow slicks through a run's surveys. Within a pass, regions that touch are one. One gate joins passes."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from msgspec.structs import replace

from ...core.messages import JOIN_M, MIN_OIL_M2
from ..evidence.detection import Detection, Extent, Survey
from ..evidence.plane import WORLD, beside
from ..evidence.shapes import difference, share_within, solid
from .track import Track, begun, continued, joined, succeeded

PASS_S = 6.0
"""A slick that has been out of view for longer is next seen in another pass."""
UNPLACED_GAP_S = 3.0
"""With no position, oil that stays in view but for so short a time is one slick."""
DRIFT_M_S = 0.3
MAX_DRIFT_S = 600.0
"""The gate stops growing after this long, or it would come to hold a whole harbour."""
MEMORY_S = 3600.0
"""Oil where none has been seen for this long is a new slick."""
FOUND_AGAIN_S = 120.0
"""A slick that has left its place is looked for nearby for this long. Oil that comes later is new."""
LOBES_M = 2 * JOIN_M
"""Two regions this near, that both run out of the water judged, are taken to meet beyond it."""
CLEARED_SHARE = 0.9
_SIMILAR_AREA, _SAME_AREA = 2.0, 1.3
"""Ratios of area between two passes: what a slick that is known to have moved may show, and what one in doubt may."""
_RECENT_S = 20.0
"""For so long after a slick is seen, its pass may still come upon the place that it drifted from."""


def gate_m(error_m: float, seconds: float) -> float:
    """How far a slick may seem to have moved: the error of two poses, and drift."""
    return 1.5 * error_m + DRIFT_M_S * min(abs(seconds), MAX_DRIFT_S)


def link_cost(old: Extent, new: Extent, seconds: float, vacated: bool) -> float | None:
    """None unless they may be one slick in two passes. Under 1 where they overlap. The least is the likeliest.

    `vacated` says that the old place has since been seen clean. Without that, only an error of pose can explain a gap.
    """
    gap_m, error_m = old.gap_m(new), max(old.error_m, new.error_m)
    small, large = sorted((old, new), key=lambda extent: extent.area_m2)
    ratio = large.area_m2 / max(small.area_m2, 1e-6) if small.whole else 1.0
    if gap_m == 0:
        return (1 - 1 / ratio) / 2
    reach_m, most = (gate_m(error_m, seconds), _SIMILAR_AREA) if vacated else (error_m, _SAME_AREA)
    return ratio + gap_m / reach_m if gap_m <= reach_m and (ratio <= most or gap_m <= JOIN_M) else None


def has_room(whole: Extent, pieces_m2: float) -> bool:
    """Whether pieces of this area can all be of one slick that was seen before or after them."""
    return not whole.whole or pieces_m2 <= _SAME_AREA * whole.area_m2


def associate(known: Sequence[Track], survey: Survey, block: int) -> list[Track]:
    """The tracks after a survey. Those that it does not change come back as the same objects.

    A link across a gap is made only when the later pass is over, because the first glimpse of a slick may mislead.
    """
    tracks = linked(known, over_by_s=survey.first_s - PASS_S)
    for olds, news in _groups(tracks, survey.detections):
        new = reduce(joined, (begun(detection, block) for detection in news))
        tracks = [track for track in tracks if track not in olds]
        tracks.append(continued(reduce(joined, olds), new) if olds else new)
    if not survey.clean.is_empty:
        water = survey.clean.bounds
        tracks = [_after_clean_look(track, survey) if _near(track.box, water, 0) else track for track in tracks]
    return _without_rims(linked(tracks, over_by_s=-math.inf), survey) if survey.detections else tracks


def _groups(tracks: Sequence[Track], detections: Sequence[Detection]) -> list[tuple[list[Track], list[Detection]]]:
    """Tracks of this pass, and the detections that continue them. Each group is one slick."""
    groups: list[tuple[list[Track], list[Detection]]] = []
    for detection in detections:
        olds, news = [track for track in tracks if _same_pass(track, detection)], [detection]
        for at in reversed(range(len(groups))):
            if any(track in olds for track in groups[at][0]):
                known, earlier = groups.pop(at)
                olds, news = list(dict.fromkeys(known + olds)), earlier + news
        groups.append((olds, news))
    return groups


def linked(tracks: Sequence[Track], over_by_s: float = math.inf) -> list[Track]:
    """Each recent slick joined to the earlier one that it has become. One seen after `over_by_s` needs an overlap."""
    tracks = list(tracks)
    while link := _best_link(tracks, over_by_s):
        old, young = link
        tracks = [succeeded(old, young) if track is young else track for track in tracks if track is not old]
    return tracks


def _near(first: tuple[float, ...], second: tuple[float, ...], reach: float) -> bool:
    """Of two boxes. It saves asking for the distance between shapes that lie far apart."""
    if first[1] - reach > second[3] or second[1] - reach > first[3]:
        return False
    twice_apart = abs(math.remainder(first[0] + first[2] - second[0] - second[2], 2 * WORLD))
    return twice_apart <= first[2] - first[0] + second[2] - second[0] + 2 * reach


def _same_pass(track: Track, detection: Detection) -> bool:
    since_s, extent = detection.support.first_s - track.support.last_s, detection.extent
    if track.kind != detection.kind or since_s > PASS_S or track.is_placed == extent.outline.is_empty:
        return False
    if not track.is_placed:
        return since_s <= UNPLACED_GAP_S
    return track.now.gap_m(extent) <= JOIN_M


def _after_clean_look(track: Track, survey: Survey) -> Track:
    """A slick has gone only when its place, and all that an error of pose could make its place, has been seen clean."""
    if not (track.is_placed and track.gone is None and 0 < survey.first_s - track.support.last_s < MEMORY_S):
        return track
    extent = track.extent
    place = extent.outline.buffer(extent.error_m / extent.metres, quad_segs=2)
    unseen = difference(place if track.unseen is None else track.unseen, beside(survey.clean, track.box[0]))
    is_gone = unseen.area <= (1 - CLEARED_SHARE) * place.area
    vacated = track.vacated or share_within(extent.outline, unseen) < 0.5
    gone = (survey.first_s, survey.first_time_s) if is_gone else None
    return replace(track, unseen=solid(unseen.simplify(0.5)), vacated=vacated, gone=gone)


def _best_link(tracks: Sequence[Track], over_by_s: float) -> tuple[Track, Track] | None:
    best, least = None, math.inf
    newest_s = max((track.support.last_s for track in tracks), default=0)
    for young in tracks:
        if newest_s - young.support.last_s <= _RECENT_S and young.is_placed:
            is_over = young.support.last_s < over_by_s
            reach = gate_m(young.now.error_m, MAX_DRIFT_S) / young.now.metres if is_over else 0
            for old in tracks:
                if old is not young and old.kind == young.kind and _near(old.box, young.box, reach) and old.is_placed:
                    cost = _cost(old, young)
                    if cost is not None and cost < (least if is_over else min(least, 1)):
                        best, least = (old, young), cost
    return best


def _cost(old: Track, young: Track) -> float | None:
    seconds = young.began_s - old.support.last_s
    if seconds > MEMORY_S or (old.gone and young.began_s - old.gone[0] > FOUND_AGAIN_S):
        return None
    if seconds <= 0:
        return _cost_within_pass(old, young)
    if seconds <= PASS_S and not old.vacated and old.extent.gap_m(young.now) > 0:
        return None
    drifted_s = young.support.last_s - old.extent.placed_s
    if not _near(old.box, young.box, gate_m(young.now.error_m, drifted_s) / young.now.metres):
        return None
    cost = link_cost(old.extent, young.now, drifted_s, old.vacated or _drifts_toward(old, young))
    if young.before is None or cost is None:
        return cost
    # It already continues one slick. It takes in another only by covering both.
    covers = cost < 1 and (
        not old.extent.whole or _SAME_AREA * young.now.area_m2 >= old.extent.area_m2 + young.before.area_m2
    )
    return cost if covers else None


def _cost_within_pass(one: Track, other: Track) -> float | None:
    """Two regions of one pass are one slick as parts of what an earlier pass saw, or as lobes that leave the view."""
    before = one.before
    is_free = before and not other.before and has_room(before, one.now.area_m2 + other.now.area_m2)
    if before and is_free and before.gap_m(other.now) == 0:
        return 0.5
    are_open = not (one.extent.whole or other.extent.whole) and one.began_s <= other.support.last_s
    return 1.0 if are_open and one.now.gap_m(other.now) <= LOBES_M else None


def _drifts_toward(old: Track, young: Track) -> bool:
    """Whether it was seen to move between its last two passes, on a course that explains the other's place."""
    before, now = old.before, old.now
    if not (before and before.whole and now.whole and now.placed_s > before.placed_s):
        return False
    first, second, third = (
        np.array(e.beside(now).outline.centroid.coords[0]) * now.metres for e in (before, now, young.now)
    )
    expected = second + (second - first) * (young.now.placed_s - now.placed_s) / (now.placed_s - before.placed_s)
    return math.dist(first, second) > now.error_m / 2 and math.dist(third, expected) < math.dist(third, second)


def _without_rims(tracks: list[Track], survey: Survey) -> list[Track]:
    """Possible oil beside a slick is that slick's faint part, and needs no review of its own."""

    def is_rim(possible: Track) -> bool:
        return any(oil.kind == "oil" and oil.gone is None and _lies_beside(possible, oil, survey) for oil in tracks)

    return [track for track in tracks if not (track.kind == "possible" and is_rim(track))]


def _lies_beside(possible: Track, oil: Track, survey: Survey) -> bool:
    if max(possible.support.last_s, oil.support.last_s) < survey.first_s or possible.is_placed != oil.is_placed:
        return False
    apart_s = max(possible.support.first_s - oil.support.last_s, oil.support.first_s - possible.support.last_s)
    if not oil.is_placed:
        return apart_s <= UNPLACED_GAP_S
    extent = oil.extent
    # A speck that will never alert must not silence the patch around it.
    if apart_s > MEMORY_S or oil.largest_m2 < MIN_OIL_M2 or oil.support.looks < 2:
        return False
    reach_m = JOIN_M if apart_s <= PASS_S else extent.error_m
    return _near(possible.box, oil.box, reach_m / extent.metres) and extent.gap_m(possible.extent) <= reach_m
