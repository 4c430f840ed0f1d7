"""Decide which new sightings are of slicks already known. It serves frames within a block, and blocks within a day."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
import shapely
from msgspec.structs import replace

from .patches import APART_M
from .sighting import DRIFT_M_S, PASS_S, Sighting, beside, followed_by

MAX_DRIFT_S = 1200.0
"""After this long, only oil in the same place is the same slick."""
NEXT_LOOK_S = 2.0
_SIMILAR_RATIO = 2.5
_TWIN_OVERLAP = 0.85
_LIKELY_ERROR = 0.65
"""Of the greatest error of two poses."""


def absorbed(known: Sequence[Sighting], new: Sequence[Sighting], jitter_m: float = 0) -> list[Sighting]:
    """`new` were seen together, after all of `known`. What they do not touch comes back as the same object.

    `jitter_m` is how far the poses jump about from one look to the next.
    """
    if not new:
        return list(known)
    pool, touched = dict(enumerate(known)), []
    for at, (olds, news) in enumerate(_overlapping(known, new), len(known)):
        later = reduce(beside, news)
        pool[at] = followed_by(reduce(beside, map(pool.pop, olds)), later) if olds else later
        touched.append(at)
    while True:
        links = [link for young in touched if young in pool for link in _drifts(pool, young, jitter_m)]
        if not (best := min((link for link in links if link[1]), default=None)):
            break
        pool[best[2]] = followed_by(pool.pop(best[3]), pool[best[2]])
    unsure = {link[2] for link in links}
    return [replace(s, may_follow=True) if at in unsure and not s.whole else s for at, s in pool.items()]


def _near(known: Sequence[Sighting], other: Sighting, reach_m: np.ndarray | float) -> Iterator[tuple[int, float]]:
    """The places in `known` of its kind that lie within reach of it, each with the gap in metres."""
    if not known or other.outline.is_empty:
        return
    boxes, box, metres = shapely.bounds([s.outline for s in known]), np.array(other.outline.bounds), other.metres
    apart = np.maximum(boxes[:, :2] - box[2:], box[:2] - boxes[:, 2:]).max(axis=1) * metres
    reach_m = np.broadcast_to(reach_m, apart.shape)
    for at in np.flatnonzero(apart <= reach_m).tolist():
        old = known[at]
        alike = (old.kind, old.realm) == (other.kind, other.realm)
        if alike and (gap_m := old.outline.distance(other.outline) * metres) <= reach_m[at]:
            yield at, gap_m


def _overlapping(known: Sequence[Sighting], new: Sequence[Sighting]) -> list[tuple[list[int], list[Sighting]]]:
    """Groups of old and new that are one slick by their place."""
    groups: list[tuple[set[int], list[Sighting]]] = []
    for sighting in new:
        olds, news = _under(known, sighting), [sighting]
        for group in [group for group in groups if group[0] & olds]:
            groups.remove(group)
            olds, news = olds | group[0], group[1] + news
        groups.append((olds, news))
    return [(sorted(olds), news) for olds, news in groups]


def _under(known: Sequence[Sighting], new: Sighting) -> set[int]:
    if new.outline.is_empty:
        # With no position, oil that stays in view is one slick.
        unplaced = ((at, old) for at, old in enumerate(known) if old.outline.is_empty and old.last.run == new.first.run)
        return {at for at, old in unplaced if abs(new.first.frame - old.last.frame) <= 8}
    near = [at for at, _ in _near(known, new, APART_M / 2)]
    # Slicks that were each seen whole have joined only if this is as large as both.
    wholes = [at for at in near if known[at].whole]
    if len(wholes) > 1 and new.outline.area < 0.8 * sum(known[at].outline.area for at in wholes):
        main = max(wholes, key=lambda at: known[at].outline.intersection(new.outline).area)
        covered = {at for at in wholes if known[at].outline.difference(new.outline).area < 0.3 * known[at].outline.area}
        return {main, *covered, *(at for at in near if at not in wholes)}
    return set(near)


def _drifts(pool: dict[int, Sighting], at: int, jitter_m: float) -> Iterator[tuple[float, bool, int, int]]:
    """Slicks last seen before one was first, and near enough to have become it: (cost, proved, at, which)."""
    young = pool[at]
    earlier = {n: old for n, old in pool.items() if 0 < young.first.since(old.last) <= MAX_DRIFT_S}
    olds, numbers = list(earlier.values()), list(earlier)
    drifted_s = np.minimum([young.last.since(old.placed) for old in olds], MAX_DRIFT_S)
    errors_m = np.array([old.pose_error_m for old in olds]) + young.pose_error_m
    reach_m = errors_m + DRIFT_M_S * drifted_s
    for place, gap_m in _near(olds, young, reach_m):
        old = olds[place]
        small, large = sorted((old, young), key=lambda s: s.outline.area)
        ratio = large.outline.area / max(small.outline.area, 1e-9)
        if large.stitched and jitter_m > APART_M:
            ratio = min(ratio, large.largest_share / small.largest_share)
        next_look = young.first.since(old.last) <= NEXT_LOOK_S
        # From one look to the next, a faint slick may show only in part.
        flickers = next_look and young.first.since(old.placed) <= PASS_S and gap_m <= APART_M + jitter_m
        if small.whole and ratio > _SIMILAR_RATIO and not flickers:
            continue
        # Two slicks that lie still never show that one has left its place, or that the other has only just come.
        moved = any(a.view.intersection(b.outline).area > b.outline.area / 2 for a, b in ((old, young), (young, old)))
        # Timed to its first pass, or two slicks that lie still would come within reach as the day went on.
        likely_m = _LIKELY_ERROR * errors_m[place] + DRIFT_M_S * (young.first.since(old.placed) + PASS_S)
        proved = moved or (next_look and gap_m <= min(APART_M + jitter_m, likely_m)) or _twins(old, young, likely_m)
        yield gap_m / reach_m[place] + small.whole * (1 - 1 / max(ratio, 1)), proved, at, numbers[place]


def _twins(old: Sighting, young: Sighting, within_m: float) -> bool:
    """Of one shape and size. To take two slicks for one would hide a slick, so the likeness must be close."""
    if not (old.whole and young.whole):
        return False
    shift = np.subtract(young.outline.centroid.coords[0], old.outline.centroid.coords[0])
    if np.hypot(*shift) * young.metres > within_m:
        return False
    moved = shapely.transform(old.outline, lambda points: points + shift).buffer(0)
    return moved.intersection(young.outline).area >= _TWIN_OVERLAP * moved.union(young.outline).area
