"""Models on frames of measured water with implanted oil. `python -m benchmarks.real_water MODEL` scores one."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from slickwatch.core import SlickwatchError
from slickwatch.models import Classifier
from slickwatch.models.model_file import Model

from .measured import DATA
from .water_camera import Bands, Camera, Light
from .water_frames import KINDS, frames
from .water_scores import HEADLINE, FrameScore, breakdown, headline, score_frames, table
from .water_sources import SPLITS

TEST_FRAMES = 100
"""Of each kind."""
RELEASED_MODEL = Path(__file__).parents[1] / "tests/stored/2/model.slick"
ABSENT = "Measured water: the public data sets are absent."
_OTHER_CONDITIONS = {
    "450 to 830 nm in 30 bands": (Bands(450, 830, 30), Light()),
    "0.3 times the light": (Bands(), Light(0.3)),
    "3 times the light": (Bands(), Light(3)),
}


def score_model(
    model: str | Path | Model, camera: Camera, split: str, count: int, kinds: Sequence[str] = KINDS
) -> list[FrameScore]:
    with Classifier(model, white=camera.white, dark=camera.dark) as classifier:
        return score_frames(classifier.classify, frames(camera, split, count, kinds))


def caption(split: str, count: int) -> str:
    return (
        f"Measured water, {split} split ({', '.join(SPLITS[split])}), {count} frames of each kind. "
        "The oil is implanted. The emulsions (USGS) and the debris (USGS, earthlib) are not held out from training; "
        "the seaweed is."
    )


def measure() -> Iterator[str]:
    if not DATA.is_dir():
        yield ABSENT
        return
    demo = score_model("demo", Camera(), "test", TEST_FRAMES)
    rows = [["`demo`", *headline(demo)]]
    for name, (bands, light) in _OTHER_CONDITIONS.items():
        rows.append([f"`demo`, {name}", *headline(score_model("demo", Camera(bands, light), "test", TEST_FRAMES))])
    rows.append(["The model of release 0.1", *headline(score_model(RELEASED_MODEL, Camera(), "test", TEST_FRAMES))])
    yield from (caption("test", TEST_FRAMES), "", *table(["", *HEADLINE], rows), "", *breakdown(demo))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.real_water", description="Score a model on measured water.")
    parser.add_argument("model")
    parser.add_argument("--split", choices=SPLITS, default="validation")
    parser.add_argument("--frames", type=int, default=40, help="of each kind")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--camera", nargs=3, type=int, default=(), metavar=("FIRST_NM", "LAST_NM", "BANDS"))
    parser.add_argument("--light", type=float, default=1, help="the light, as a multiple of that on the white")
    parser.add_argument("--tilt", type=float, default=0, help="its colour: a factor of (wavelength / 600 nm) ^ TILT")
    parser.add_argument("--failures", action="store_true", help="name the frames that fail")
    given = parser.parse_args()
    if not DATA.is_dir():
        parser.exit(1, f"{ABSENT}\n")
    camera = Camera(Bands(*given.camera), Light(given.light, given.tilt))
    try:
        scores = score_model(given.model, camera, given.split, given.frames, given.kinds)
    except SlickwatchError as error:
        parser.exit(1, f"{error}\n")
    summary = table(["", *HEADLINE], [[given.model, *headline(scores)]])
    print(caption(given.split, given.frames), "", *summary, "", *breakdown(scores), sep="\n")
    if given.failures:
        print("", *(f"{score.name} ({score.file})" for score in scores if score.failed), sep="\n")


if __name__ == "__main__":
    main()
