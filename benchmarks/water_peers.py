"""Other detectors on the frames of measured water. Set-ups and thresholds are chosen without the test split."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from slickwatch.core import ClassMap
from slickwatch.core.class_map import map_names

from . import peer_arc2, peer_spectral
from .measured import DATA
from .peer_spectral import Image, Scorer
from .real_water import ABSENT, TEST_FRAMES, caption
from .water_camera import PIXEL_M, Camera
from .water_frames import Frame, frames
from .water_scores import FALSE_ALARM_M2, FOUND_SHARE, HEADLINE, STRAY_SHARE, headline, score_frame, table

TUNING_FRAMES = {"training": 10, "validation": 20}
"""Of each kind."""
AIMS = {"best balance": 1.0, "few false alarms": 0.04}
"""The share of the clean tuning frames that may have a false alarm. Within it, finds less false alarms is greatest."""
_NAMES = map_names(("water", "oil"))

Setups = dict[str, dict[str, Scorer]]
"""By detector, then by description."""


@dataclass(frozen=True)
class Choice:
    detector: str
    aim: str
    setup: str
    threshold: float
    merit: float
    """On the tuning frames: the share of slicks found, less the share of clean frames with a false alarm."""


def flagging_range(score: np.ndarray, is_oil: np.ndarray) -> tuple[float, float]:
    """The thresholds between which `is_flagged` holds, so that all thresholds can be tried at once."""
    if not is_oil.any():
        return -np.inf, float(np.quantile(score, 1 - FALSE_ALARM_M2 / PIXEL_M**2 / score.size))
    return float(np.quantile(score[~is_oil], 1 - STRAY_SHARE)), float(np.quantile(score[is_oil], 1 - FOUND_SHARE))


def best_threshold(ranges: np.ndarray, oiled: np.ndarray, most_false: float) -> tuple[float, float]:
    """From each frame's `flagging_range`: the threshold and its merit."""
    edges = np.unique(ranges[np.isfinite(ranges)])
    thresholds = np.append((edges[:-1] + edges[1:]) / 2, np.inf)
    flagged = (ranges[:, :1] < thresholds) & (thresholds < ranges[:, 1:])
    found, false = flagged[oiled].mean(axis=0), flagged[~oiled].mean(axis=0)
    merit = np.where(false <= most_false, found - false, -1)
    return float(thresholds[merit.argmax()]), float(merit.max())


def tune(setups: Setups, camera: Camera) -> Iterator[Choice]:
    ranges = {detector: {setup: [] for setup in own} for detector, own in setups.items()}
    oiled = []
    for frame in chain.from_iterable(frames(camera, split, count) for split, count in TUNING_FRAMES.items()):
        image = Image(camera.reflectance(frame.cube))
        oiled.append(frame.is_oil.any())
        for detector, own in setups.items():
            for setup, scorer in own.items():
                ranges[detector][setup].append(flagging_range(scorer(image), frame.is_oil))
    for detector, own in ranges.items():
        for aim, most_false in AIMS.items():
            choices = (
                Choice(detector, aim, setup, *best_threshold(np.array(found), np.array(oiled), most_false))
                for setup, found in own.items()
            )
            yield max(choices, key=lambda choice: choice.merit)


def _class_map(is_oil: np.ndarray) -> ClassMap:
    """These detectors have no other class, so whatever is not oil counts as water."""
    labels = np.where(is_oil, _NAMES.index("oil"), _NAMES.index("water")).astype(np.uint8)
    return ClassMap(labels, _NAMES, ("oil",), np.ones(labels.shape, np.float32))


def rows(setups: Setups, camera: Camera, scored: Iterable[Frame]) -> Iterator[list[str]]:
    scores = {choice: [] for choice in tune(setups, camera)}
    scorers = {choice: setups[choice.detector][choice.setup] for choice in scores}
    for frame in scored:
        image = Image(camera.reflectance(frame.cube))
        maps = {scorer: scorer(image) for scorer in dict.fromkeys(scorers.values())}
        for choice, own in scores.items():
            own.append(score_frame(frame, _class_map(maps[scorers[choice]] > choice.threshold)))
    for choice, own in scores.items():
        yield [f"{choice.detector}, {choice.aim}", *headline(own), f"{choice.setup}; over {choice.threshold:.3g}"]


def measure() -> Iterator[str]:
    if not DATA.is_dir():
        yield ABSENT
        return
    camera = Camera()
    setups = peer_spectral.setups() | peer_arc2.setups(camera)
    yield from (caption("test", TEST_FRAMES), "")
    yield from table(["", *HEADLINE, "Set-up"], rows(setups, camera, frames(camera, "test", TEST_FRAMES)))
