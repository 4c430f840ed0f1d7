"""The demo model on two airborne images with water and no oil. `python -m benchmarks.real_scenes FOLDER` draws them."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_erosion

from slickwatch.core import ClassMap, Cube, read_cube
from slickwatch.core.quicklook import write_quicklook
from slickwatch.models import Classifier

from .measured import DATA
from .water_scores import called_water, table

SCENES = {"jasper": "A reservoir at Jasper Ridge (AVIRIS)", "pavia_river": "A river and a bridge in Pavia (ROSIS)"}
GREEN_NM, INFRARED_NM = (540, 580), (780, 830)
BRIGHTEST_INFRARED = 0.05
"""A grey road can be a little greener than it is infrared, but it is much brighter than this."""
RULE = (
    f"Open water is brighter in green than in the near infrared (NDWI above 0), and under {BRIGHTEST_INFRARED} in the "
    "near infrared. The mask is eroded by a pixel. It leaves out most of the bridge's shadow, which is black in both."
)


def open_water(cube: Cube) -> np.ndarray:
    """By `RULE`, which owes nothing to any model."""
    nm = cube.wavelengths_nm
    assert nm is not None and cube.scale
    green, infrared = (
        cube.data[:, :, (low <= nm) & (nm <= high)].mean(axis=-1) / cube.scale for low, high in (GREEN_NM, INFRARED_NM)
    )
    return binary_erosion((green > infrared) & (infrared < BRIGHTEST_INFRARED), np.ones((3, 3)), border_value=1)


def classified(model: str = "demo") -> Iterator[tuple[str, Cube, ClassMap]]:
    with Classifier(model) as classifier:
        for name in SCENES:
            cube = read_cube(DATA / "real_scenes" / f"{name}.hdr")
            yield name, cube, classifier.classify(cube)


def shares(cube: Cube, found: ClassMap) -> tuple[float, float]:
    """Of the open water, what is called water. Of the scene, what is called oil."""
    return float(called_water(found)[open_water(cube)].mean()), float(found.is_oil.mean())


def save_picture(path: Path, found: ClassMap) -> None:
    """True colour, the class map and the probability of oil, as a PNG."""
    write_quicklook(path, replace(found, thickness=None))


def measure(model: str = "demo") -> Iterator[str]:
    if not DATA.is_dir():
        yield "Real scenes: the public data sets are absent."
        return
    rows = [
        [SCENES[name], f"{open_water(cube).mean():.0%}", *(f"{share:.2%}" for share in shares(cube, found))]
        for name, cube, found in classified(model)
    ]
    yield from table(["Real images with no oil", "Open water", "Of it, called `water`", "Scene called oil"], rows)
    yield from ("", RULE)


def main(folder: str, model: str = "demo") -> None:
    print(*measure(model), sep="\n")
    for name, _, found in classified(model):
        save_picture(Path(folder, f"{name}.png"), found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.real_scenes")
    parser.add_argument("folder", help="for the pictures")
    parser.add_argument("--model", default="demo")
    main(**vars(parser.parse_args()))
