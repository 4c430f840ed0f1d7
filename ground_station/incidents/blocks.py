"""A few seconds of a run, reduced to what they say about slicks. A late frame changes only its own block."""

import math
from collections.abc import Sequence
from functools import lru_cache

import msgspec
import numpy as np
import shapely
from msgspec.structs import replace

from ...core.map_coding import unpack_coarse
from ...core.messages import COARSE_SIDE
from ..archive import Archive, Stored
from ..database import Database
from ..plane import Placement, placement_of, scale_at
from .association import absorbed
from .patches import patches_in, worth_a_look
from .sighting import PASS_S, Moment, Sighting, as_stored, from_stored

FRAMES = 16
_SAME_SIGHTING_M = 10.0
# A small slick near the edge may be out of view only because the pose is wrong.
_EDGE_CELLS = 5


class _Look(msgspec.Struct, frozen=True, array_like=True):
    moment: Moment
    to_cells: tuple[float, ...]
    coarse: bytes


def jitter_m(looks: Sequence[_Look]) -> float:
    """The most that the middle of a view departs from a steady path. An aircraft cannot do that, but a pose can."""
    if len(looks) < 3:
        return math.inf
    middles = np.linalg.inv(np.reshape([look.to_cells for look in looks], (-1, 3, 3))) @ (*[COARSE_SIDE / 2] * 2, 1)
    places, frames = middles[:, :2] / middles[:, 2:], np.array([look.moment.frame for look in looks])
    steps = np.diff(places, axis=0) / np.diff(frames)[:, None]
    return float(np.linalg.norm(np.diff(steps, axis=0), axis=1).max()) * scale_at(places[0, 1])[0]


class Block(msgspec.Struct, frozen=True):
    sightings: list[Sighting]
    looks: list[_Look]
    bounds: tuple[float, float, float, float] | None
    keys_made: int

    def after(self, known: list[Sighting]) -> list[Sighting]:
        """What is known once this block is added."""
        return self._with_clean_looks(absorbed(known, self.sightings, jitter_m(self.looks) if self.sightings else 0))

    def _with_clean_looks(self, known: list[Sighting]) -> list[Sighting]:
        """Oil that this block saw clean water in place of is marked so."""
        if not known or self.bounds is None:
            return known
        near = shapely.intersects(shapely.box(*self.bounds), shapely.envelope([s.outline for s in known]))
        return [self._checked(s) if is_near and s.kind == "oil" else s for s, is_near in zip(known, near)]

    def _checked(self, sighting: Sighting) -> Sighting:
        point, later = (*sighting.outline.point_on_surface().coords[0], 1), []
        for look in self.looks:
            if look.moment.since(sighting.last) > 0:
                *cell, weight = np.reshape(look.to_cells, (3, 3)) @ point
                column, row = (value / weight for value in cell)
                central = weight > 0 and _EDGE_CELLS <= min(column, row) <= max(column, row) < COARSE_SIDE - _EDGE_CELLS
                if central and unpack_coarse(look.coarse)[int(row), int(column)] == 1:
                    later.append(look.moment)
        same_pass = sum(moment.since(sighting.last) <= PASS_S for moment in later)
        gone_s = sighting.gone_s or (later[-1].time_s if len(later) - same_pass >= 2 else None)
        if not same_pass and gone_s == sighting.gone_s:
            return sighting
        return replace(sighting, clean_looks=sighting.clean_looks + same_pass, gone_s=gone_s)


DECODER = msgspec.msgpack.Decoder(Block, dec_hook=from_stored)


class Blocks:
    def __init__(self, db: Database, archive: Archive) -> None:
        self._db, self._archive = db, archive
        self.placement = lru_cache(256)(self._placement)
        self._read = lru_cache(256)(self._read_frame)

    def _placement(self, stored: Stored) -> Placement | None:
        return placement_of(stored.summary, self._archive.run(stored.run).field_of_view_deg)

    def _read_frame(self, stored: Stored) -> tuple[list[Sighting], _Look | None]:
        summary, placement, look = stored.summary, self.placement(stored), None
        labels = self._archive.labels(stored) if placement and worth_a_look(summary) else None
        if placement:
            across, down = COARSE_SIDE / summary.columns, COARSE_SIDE / summary.rows
            to_cells = np.array([[across, 0, across / 2], [0, down, down / 2], [0, 0, 1]])
            matrix = tuple((to_cells @ np.linalg.inv(placement.matrix)).ravel().tolist())
            look = _Look(Moment(stored.time_s, stored.run, summary.frame), matrix, summary.coarse)
        return patches_in(self._archive.run(stored.run), stored, placement, labels), look

    def rebuilt(self, run: int, number: int) -> tuple[tuple[float, int, int, bytes] | None, list[str]]:
        """Its row, if that has changed, and the keys of sightings that it no longer bears out."""
        frames = self._archive.frames(run, number * FRAMES, (number + 1) * FRAMES)
        read, sightings = [self._read(stored) for stored in frames], []
        looks = [look for _, look in read if look]
        jumps_m = jitter_m(looks)
        for patches, _ in read:
            sightings = absorbed(sightings, patches, jumps_m)
        before = self._db.value("SELECT data FROM blocks WHERE run = ? AND number = ?", run, number)
        old = DECODER.decode(before) if before else Block([], [], None, 0)
        keys, lost = _inherited(old.sightings, sightings)
        made = old.keys_made
        for at, own in enumerate(keys):
            made += not own
            sightings[at] = replace(sightings[at], keys=own or (f"{run}.{number}.{made}",))
        corners = [placement.corners for stored in frames if (placement := self.placement(stored))]
        bounds = shapely.MultiPoint(np.concatenate(corners)).bounds if corners else None
        block = Block(sightings, looks, bounds, made)
        data = msgspec.msgpack.encode(block, enc_hook=as_stored)
        return None if data == before else (min(stored.time_s for stored in frames), run, number, data), lost


def _inherited(old: Sequence[Sighting], new: Sequence[Sighting]) -> tuple[list[tuple[str, ...]], list[str]]:
    """Each earlier sighting hands its keys to the nearest present one, which is how an incident keeps its number."""
    keys: list[tuple[str, ...]] = [() for _ in new]
    lost = []
    for was in old:
        costs = [(cost, at) for at, now in enumerate(new) if (cost := _unlikeness(was, now)) is not None]
        if costs:
            keys[min(costs)[1]] += was.keys
        else:
            lost += was.keys
    return keys, lost


def _unlikeness(was: Sighting, now: Sighting) -> tuple[float, float] | None:
    if was.kind != now.kind or was.outline.is_empty != now.outline.is_empty:
        return None
    if now.outline.is_empty:
        return abs(was.first.frame - now.first.frame), 0
    gap_m = was.outline.distance(now.outline) * now.metres
    same_looks = now.first.frame <= was.last.frame and was.first.frame <= now.last.frame and was.looks <= now.looks
    near = gap_m <= _SAME_SIGHTING_M * (1 + same_looks)
    return (gap_m, -was.outline.intersection(now.outline).area) if near else None
