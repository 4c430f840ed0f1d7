"""What one run knows of one slick, and how a later region adds to it."""

import shapely
from msgspec import Struct
from msgspec.structs import replace
from shapely.geometry.base import BaseGeometry

from ..evidence.detection import NOWHERE, Detection, Extent, Kind, Support
from ..evidence.shapes import SNAP, difference, solid, union

MAX_POINTS = 600
"""In an outline, so that a spill costs no more to follow as it grows."""
_DETAIL_M = 0.05
_OVERLAP_M = 0.4
"""An older outline is kept this far into a later view, so that no crack opens between the two."""
_REPLACES = 1.5
"""A slick seen whole replaces an older outline, unless over this many times its area of that lay out of view."""
_GRAZED = 1.2
"""A part of a slick changes its whole outline only if it is this many times as large."""

Anchor = tuple[int, float, float, float, float]
"""Where a track was in one block: the block's number, then west, south, east and north."""


class Track(Struct, frozen=True, eq=False):
    kind: Kind
    now: Extent
    """By its latest pass alone."""
    before: Extent | None
    """By the passes before that."""
    extent: Extent
    """By all of them."""
    box: tuple[float, float, float, float]
    support: Support
    began_s: float
    """When its latest pass first saw it."""
    largest_m2: float
    in_doubt: bool
    """Whether every region of it may be a reflection."""
    trail: tuple[Anchor, ...]
    """It ties the track to its incident when late frames make it anew."""
    unseen: BaseGeometry | None = None
    """The part of its place that has not been seen clean since."""
    vacated: bool = False
    """Whether most of its outline has been seen clean since."""
    gone: tuple[float, float] | None = None
    """When all of its place was seen clean, on the run's clock and in UTC."""

    @property
    def is_placed(self) -> bool:
        return not self.now.outline.is_empty


def begun(detection: Detection, block: int) -> Track:
    extent, support = detection.extent, detection.support
    # With no position, a track is anchored in time alone.
    box = (support.first_s, 0.0, support.last_s + 1, 1.0) if extent.outline.is_empty else extent.outline.bounds
    trail, in_doubt = ((block, *box),), detection.in_doubt
    return Track(detection.kind, extent, None, extent, box, support, support.first_s, extent.area_m2, in_doubt, trail)


def joined(first: Track, second: Track) -> Track:
    """Two parts of one slick, in one pass."""
    return _made(first, second, _united(first.now, second.now), _either(first.before, second.before))


def continued(earlier: Track, later: Track) -> Track:
    """The next section of the same pass."""
    return _made(earlier, later, overlaid(earlier.now, later.now), earlier.before)


def succeeded(old: Track, young: Track) -> Track:
    """The same slick in a later pass."""
    if young.began_s <= old.support.last_s:
        return joined(old, young)
    return replace(_made(old, young, young.now, _either(old.extent, young.before)), began_s=young.began_s)


def _made(first: Track, second: Track, now: Extent, before: Extent | None) -> Track:
    extent = overlaid(before, now) if before else now
    box = first.box if now.outline.is_empty else shapely.total_bounds([extent.outline, now.outline]).tolist()
    return Track(
        kind=first.kind,
        now=now,
        before=before,
        extent=extent,
        box=(box[0], box[1], box[2], box[3]),
        support=first.support.plus(second.support),
        began_s=min(first.began_s, second.began_s),
        largest_m2=max(first.largest_m2, second.largest_m2, extent.area_m2),
        in_doubt=first.in_doubt and second.in_doubt,
        trail=first.trail + second.trail,
    )


def _either(first: Extent | None, second: Extent | None) -> Extent | None:
    return _united(first, second) if first and second else first or second


def overlaid(old: Extent, new: Extent) -> Extent:
    """The later look says how the slick lies, and the earlier one only what the later did not see."""
    if new.outline.is_empty:
        return new
    old = old.beside(new)
    rest = difference(old.outline, new.view.buffer(-_OVERLAP_M / new.metres, quad_segs=1))
    if new.whole and rest.area <= _REPLACES * new.outline.area * (1 if old.whole else 0.5):
        return new
    if old.whole and new.area_m2 <= _GRAZED * old.area_m2:
        return old
    return _united(replace(old, outline=rest), new)


def _united(first: Extent, second: Extent) -> Extent:
    if second.outline.is_empty:
        return second
    first = first.beside(second)
    parts, detail = (first, second), _DETAIL_M / second.metres
    exact = union(first.outline, second.outline)
    outline, tolerance = bounded(exact, detail, max(first.blur_m, second.blur_m) / second.metres)
    areas = [part.outline.area for part in parts]
    told = [(part.thick_share, area) for part, area in zip(parts, areas) if part.thick_share is not None and area]
    united = Extent(
        outline=outline,
        view=bounded(union(first.view, second.view), 3 * detail, tolerance / 2)[0],
        whole=False,
        fill=sum(part.fill * area for part, area in zip(parts, areas)) / sum(areas) * exact.area / outline.area,
        thick_share=sum(share * area for share, area in told) / sum(area for _, area in told) if told else None,
        error_m=max(first.error_m, second.error_m),
        placed_s=min(part.placed_s for part, area in zip(parts, areas) if area > 0.1 * sum(areas)),
        blur_m=max(first.blur_m, second.blur_m, (tolerance - detail) * second.metres),
    )
    return united.with_wholeness()


def bounded(shape: BaseGeometry, detail: float, tried: float = 0) -> tuple[BaseGeometry, float]:
    """With no more than MAX_POINTS, and the tolerance that this took. `tried` is one that it needed before.

    An outline that has too many is cut to half, so that it has room to grow.
    """
    simple = solid(shape.simplify(detail))
    if shapely.get_num_coordinates(simple) <= MAX_POINTS:
        return simple, detail
    tolerance = max(tried, 2 * detail)
    while shapely.get_num_coordinates(simple := _coarser(shape, tolerance)) > MAX_POINTS // 2:
        tolerance *= 1.5
    return simple, tolerance


def _coarser(shape: BaseGeometry, tolerance: float) -> BaseGeometry:
    """Ring by ring, because GEOS may drop half of a polygon that simplifying has made cross itself."""
    polygons = []
    for polygon in shapely.get_parts(shape):
        outer, *holes = shapely.simplify(
            [shapely.LineString(ring) for ring in shapely.get_rings(polygon)], tolerance, preserve_topology=False
        )
        if len(outer.coords) > 3:
            polygons.append(solid(shapely.Polygon(outer, [hole for hole in holes if len(hole.coords) > 3])))
    coarser = solid(shapely.union_all([NOWHERE, *polygons], grid_size=SNAP))
    return shape.envelope if coarser.is_empty else coarser
