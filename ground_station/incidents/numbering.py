"""Keep each track of a run with its finding, and so with its number, as late frames make the tracks anew."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..evidence.plane import WORLD
from .register import Finding
from .track import Anchor, Track

REVIEW_LOOKS = 4
"""A patch of possible oil is offered for review after this many."""
_WITHDRAWN_KEPT = 8
"""A patch that flickers gets its number back."""

Match = tuple[Track | None, list[int]]
"""A track, and the ids of the findings that it continues. With no track, the finding's evidence has gone."""


def anchors_of(track: Track) -> tuple[Anchor, ...]:
    """A few are enough, so long as one outlives any change."""
    trail = track.trail
    return tuple(dict.fromkeys([trail[0], trail[len(trail) // 2], trail[-1]]))


class Numbering:
    def __init__(self, findings: Sequence[Finding]) -> None:
        """From the run's findings as they are stored."""
        live = [f for f in findings if f.anchors and f.incident.state != "merged"]
        self._anchors = {f.id or 0: (f.incident.seen.oil_class is not None, f.anchors) for f in live}
        self._lost = [f.id or 0 for f in live if f.incident.state == "withdrawn"]
        self._keys: dict[Track, int] = {}
        self._stored = {f.anchors: f for f in live if f.id not in self._lost}

    def changes(self, tracks: Sequence[Track]) -> Iterator[Match]:
        """The caller must `tie` each track that it is given."""
        tracks = [track for track in tracks if track.kind == "oil" or track.support.looks >= REVIEW_LOOKS]
        for track in tracks if self._stored else ():
            # After a restart, most tracks are just as their findings were stored.
            finding = self._stored.pop(anchors_of(track), None)
            if finding and _is_up_to_date(finding, track):
                self._keys[track] = finding.id or 0
        self._stored = {}
        self._keys = {track: self._keys[track] for track in tracks if track in self._keys}
        changed = sorted((track for track in tracks if track not in self._keys), key=lambda t: t.support.first_s)
        continued: list[list[int]] = [[] for _ in changed]
        trails = [np.array(track.trail) for track in changed]
        for key in sorted(self._anchors.keys() - self._keys.values()):
            is_oil, anchors = self._anchors[key]
            fits = [_fit(anchors, trail) * ((t.kind == "oil") == is_oil) for t, trail in zip(changed, trails)]
            if any(fits):
                continued[int(np.argmax(fits))].append(key)
            elif key not in self._lost:
                self._lost.append(key)
                yield None, [key]
        yield from zip(changed, continued)
        while len(self._lost) > _WITHDRAWN_KEPT:
            self._anchors.pop(self._lost.pop(0), None)

    def tie(self, track: Track, key: int, replaced: Sequence[int]) -> None:
        for old in replaced:
            del self._anchors[old]
        self._lost = [lost for lost in self._lost if lost not in replaced]
        self._keys[track], self._anchors[key] = key, (track.kind == "oil", anchors_of(track))


def _is_up_to_date(finding: Finding, track: Track) -> bool:
    seen, extent = finding.incident.seen, track.extent
    now = track.support.looks, track.gone and track.gone[1], extent.whole, round(extent.area_m2, 2)
    return (seen.looks, seen.no_longer_seen_s, seen.whole, seen.area_m2 or 0) == now


def _fit(anchors: Sequence[Anchor], trail: np.ndarray) -> float:
    """The best intersection over union of an anchor's box with one of the trail's, in the same block or the next."""
    best = 0.0
    for block, *box in anchors:
        boxes = trail[np.abs(trail[:, 0] - block) <= 1, 1:]
        boxes[:, ::2] += WORLD * np.round((box[0] - boxes[:, :1]) / WORLD)
        shared = np.maximum(np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2]), 0).prod(axis=1)
        both = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + (box[2] - box[0]) * (box[3] - box[1])
        best = max(best, float((shared / (both - shared)).max(initial=0)))
    return best
