"""The evidence grid. Each block of a run's frames is summed on its own, and a pass is a block with its two neighbours.

Sums and maxima do not depend on the order of their terms, so neither does anything that is made from the grid.
"""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..store.archive import Archive, Stored
from ..store.damage import Damage
from .looks import Laid, laid
from .plane import Window, placement_of
from .state import TALLY_FIELDS, Look, Tally, counts_of

_DISTRICT_CELLS = 1024
"""The frames of a block that fall in one square of this side form a section. So one wild fix makes no array large."""
_STEP_CELLS = 32
"""A section's arrays grow by this much at a time."""
BLOCKS_AN_AIRCRAFT = 8
"""Kept in memory: three at the aircraft, and five where gaps are being filled."""


class Sums:
    """Of some looks, over a window."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self.frames: list[Laid] = []
        """Of a pass: the frames of its blocks, in order."""
        self.counts = np.zeros((TALLY_FIELDS, *window.shape), np.int16)
        self.oil_keys, self.other_keys = np.zeros((2, *window.shape), np.uint16)

    @property
    def tally(self) -> Tally:
        return Tally(*self.counts)

    def add_frame(self, frame: Laid) -> None:
        if overlap := self.window.overlap(frame.window):
            mine, its = overlap
            looks, keys = np.ascontiguousarray(frame.looks[its]), frame.keys[its]
            is_oil = looks >= Look.LIKELY_OIL.value
            self._add(mine, counts_of(looks), keys * is_oil, keys * ~is_oil)

    def add(self, other: "Sums") -> None:
        if overlap := self.window.overlap(other.window):
            mine, its = overlap
            self._add(mine, (count[its] for count in other.counts), other.oil_keys[its], other.other_keys[its])

    def _add(self, at: tuple[slice, slice], counts: Iterable[np.ndarray], *keys: np.ndarray) -> None:
        for total, count in zip(self.counts, counts):
            total[at] += count
        for best, key in zip((self.oil_keys, self.other_keys), keys):
            np.maximum(best[at], key, out=best[at])


class Section:
    """The frames of one block in one district."""

    def __init__(self, first: Laid) -> None:
        self.frames: dict[int, Laid] = {}
        self._full = Sums(_rounded_out(first.window))

    @property
    def window(self) -> Window:
        return self._full.window

    def take(self, frame: Laid) -> None:
        """A coarse frame is kept out of the sums, since its layers will replace it."""
        self.frames[frame.stored.summary.frame] = frame
        if (window := self.window.joined(_rounded_out(frame.window))) != self.window:
            smaller, self._full = self._full, Sums(window)
            self._full.add(smaller)
        if not frame.is_coarse:
            self._full.add_frame(frame)

    def add_to(self, sums: Sums) -> None:
        sums.add(self._full)
        for frame in self.frames.values():
            if frame.is_coarse:
                sums.add_frame(frame)


@dataclass(eq=False)
class Block:
    sections: dict[tuple[int, int, int], Section] = field(default_factory=dict)
    """By level and district."""
    unplaced: dict[int, Stored] = field(default_factory=dict)
    taken: dict[int, bool] = field(default_factory=dict)
    """Each frame's number, and whether it had its map."""
    elapsed_s: float = 0.0
    """Of its last frame."""


class Grid:
    """The stored frames are the only truth. Blocks are summed from them when needed, and the latest are kept."""

    def __init__(self, archive: Archive, damage: Damage, aircraft_count: int) -> None:
        self._archive, self._damage, self._kept = archive, damage, BLOCKS_AN_AIRCRAFT * aircraft_count
        self._blocks = OrderedDict[tuple[int, int], Block]()

    def block(self, run: int, number: int) -> Block:
        """With every frame that is stored now."""
        block = self._blocks.setdefault((run, number), Block())
        self._blocks.move_to_end((run, number))
        while len(self._blocks) > self._kept:
            self._blocks.popitem(last=False)
        for frame, has_map in self._archive.frames_of_block(run, number).items():
            if block.taken.get(frame, -1) < has_map and (stored := self._archive.frame(run, frame)):
                with self._damage.set_aside(f"frame {frame}", run):
                    self._take(block, stored)
                block.taken[frame] = stored.has_map
        return block

    def _take(self, block: Block, stored: Stored) -> None:
        run, summary = self._archive.run(stored.run), stored.summary
        block.elapsed_s = max(block.elapsed_s, summary.elapsed_s)
        if (placement := placement_of(summary, run.field_of_view_deg)) is None:
            block.unplaced[summary.frame] = stored
            return
        frame = laid(run, stored, placement, self._archive.layers(stored))
        district = frame.window.level, frame.window.left // _DISTRICT_CELLS, frame.window.top // _DISTRICT_CELLS
        if district not in block.sections:
            block.sections[district] = Section(frame)
        block.sections[district].take(frame)


def pass_over(section: Section, blocks: Iterable[Block]) -> Sums:
    """Every look that these blocks had of a section's window."""
    sums = Sums(section.window)
    for block in blocks:
        for other in block.sections.values():
            other.add_to(sums)
            sums.frames += other.frames.values()
    sums.frames.sort(key=lambda frame: frame.stored.summary.frame)
    return sums


def _rounded_out(window: Window) -> Window:
    """With a border of cells that no frame covers."""
    left, top = ((edge - 1) // _STEP_CELLS * _STEP_CELLS for edge in (window.left, window.top))
    right, bottom = (
        (edge // _STEP_CELLS + 1) * _STEP_CELLS for edge in (window.left + window.columns, window.top + window.rows)
    )
    return Window(window.level, left, top, right - left, bottom - top)
