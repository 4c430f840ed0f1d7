"""Score class maps against the benchmark frames' truth, as Markdown tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slickwatch.core import ClassMap, Cube
from slickwatch.core.class_map import Thickness
from slickwatch.core.class_names import is_water

from .water_camera import PIXEL_M
from .water_frames import CLEAN_KINDS, KINDS, OILED_KINDS, Frame

FALSE_ALARM_M2 = 1.0
"""A clean frame fails when this much is called oil, in one piece or many."""
FOUND_SHARE = 0.5
STRAY_SHARE = 0.1
"""A slick is found when over `FOUND_SHARE` of it, and under this share of the rest of the frame, is called oil."""
PROBABILITY_EDGES = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)
THICKNESS_EDGES_UM = (3, 5, 25, 50, 100, 200, np.inf)
"""The Bonn codes change at 5, 50 and 200 um. Thick is 50 um or more."""
HEADLINE = (
    "Rippled clean frames with 1 m2 called oil",
    "Mean of the five clean kinds",
    "Clean water called `water`",
    "Clear films found",
    "Dark films found",
    "Emulsions found",
)
_OIL_THICKNESSES = (Thickness.THIN, Thickness.CANNOT_TELL, Thickness.THICK)


@dataclass(frozen=True, eq=False)
class FrameScore:
    name: str
    kind: str
    file: str
    flagged: bool
    """A false alarm in a clean frame, or the slick found in an oiled one."""
    water_share: float
    """Of the frame's clean water: what was called water."""
    reliability: np.ndarray | None
    """(bins, 3): pixels, the sum of their probabilities, and how many are oil."""
    thickness: np.ndarray | None
    """(true thickness, thickness given): pixels of oil that were called oil."""

    @property
    def failed(self) -> bool:
        return self.flagged == (self.kind in CLEAN_KINDS)


def is_flagged(called_oil: np.ndarray, is_oil: np.ndarray) -> bool:
    if not is_oil.any():
        return bool(called_oil.sum() * PIXEL_M**2 >= FALSE_ALARM_M2)
    return bool(called_oil[is_oil].mean() > FOUND_SHARE and called_oil[~is_oil].mean() < STRAY_SHARE)


def called_water(found: ClassMap) -> np.ndarray:
    return np.array([is_water(name) for name in found.names])[found.labels]


def score_frame(frame: Frame, found: ClassMap) -> FrameScore:
    reliability = thickness = None
    if found.oil_probability is not None:
        seen = np.isfinite(found.oil_probability)
        probability = found.oil_probability[seen].astype(float).clip(0, 1)
        sums = (None, probability, frame.is_oil[seen].astype(float))
        reliability = np.column_stack([np.histogram(probability, PROBABILITY_EDGES, weights=w)[0] for w in sums])
    if found.thickness is not None:
        by_answer = (frame.thickness_um[found.thickness == answer] for answer in _OIL_THICKNESSES)
        thickness = np.column_stack([np.histogram(true_um, THICKNESS_EDGES_UM)[0] for true_um in by_answer])
    flagged, water_share = is_flagged(found.is_oil, frame.is_oil), float(called_water(found)[frame.is_water].mean())
    return FrameScore(frame.cube.name, frame.kind, frame.file, flagged, water_share, reliability, thickness)


def score_frames(classify: Callable[[Cube], ClassMap], frames: Iterable[Frame]) -> list[FrameScore]:
    return [score_frame(frame, classify(frame.cube)) for frame in frames]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield f"| {' | '.join(header)} |"
    yield "|---" * len(header) + "|"
    yield from (f"| {' | '.join(row)} |" for row in rows)


def _percent(values: Sequence[float]) -> str:
    return f"{np.mean(values):.1%}" if values else "-"


def _flagged(scores: Sequence[FrameScore], *kinds: str) -> str:
    return _percent([score.flagged for score in scores if score.kind in kinds])


def _water(scores: Sequence[FrameScore], *kinds: str) -> str:
    return _percent([score.water_share for score in scores if score.kind in kinds])


def headline(scores: Sequence[FrameScore]) -> list[str]:
    """The cells under `HEADLINE`."""
    clean = [_flagged(scores, "ripples"), _flagged(scores, *CLEAN_KINDS), _water(scores, *CLEAN_KINDS)]
    return [*clean, *(_flagged(scores, kind) for kind in OILED_KINDS)]


def _by_kind_and_file(scores: Sequence[FrameScore]) -> Iterator[str]:
    by_file = {score.file: [other for other in scores if other.file == score.file] for score in scores}
    rows = [
        [file, *(_flagged(own, kind) for kind in KINDS), _water(own, *CLEAN_KINDS)]
        for file, own in (by_file | {"All": scores}).items()
    ]
    rows.append(["Water called `water`", *(_water(scores, kind) for kind in KINDS), ""])
    return table(["False alarms, then slicks found", *KINDS, "Clean water called `water`"], rows)


def _calibration(bins: np.ndarray) -> Iterator[str]:
    pixels, probability, oil = bins.T
    error = np.abs(probability - oil).sum() / max(pixels.sum(), 1)
    rows = [
        [f"{low:g} to {high:g}", f"{count:,.0f}", f"{summed / count:.3f}", f"{oiled / count:.3f}"]
        for (low, high), (count, summed, oiled) in zip(pairwise(PROBABILITY_EDGES), bins)
        if count
    ]
    header = [f"`oil_probability`: expected calibration error {error:.4f}", "Pixels", "Mean", "Share that is oil"]
    return table(header, rows)


def _thickness(counts: np.ndarray) -> Iterator[str]:
    rows = [
        [f"{low:g} to {high:g}", f"{row.sum():,}", *(f"{share:.1%}" for share in row / row.sum())]
        for (low, high), row in zip(pairwise(THICKNESS_EDGES_UM), counts)
        if row.any()
    ]
    return table(["True thickness of the oil found, um", "Pixels", "Thin", "Cannot tell", "Thick"], rows)


def breakdown(scores: Sequence[FrameScore]) -> Iterator[str]:
    yield from _by_kind_and_file(scores)
    if bins := [score.reliability for score in scores if score.reliability is not None]:
        yield from ("", *_calibration(np.sum(bins, axis=0)))
    if counts := [score.thickness for score in scores if score.thickness is not None]:
        yield from ("", *_thickness(np.sum(counts, axis=0)))
