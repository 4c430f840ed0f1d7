"""The mineral recipes on simulated scenes, their networks on Indian Pines, and their speed."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import spectral

from slickwatch.calibration.radiometry import Radiometry
from slickwatch.core import Cube, read_cube
from slickwatch.core.label_files import read_labels
from slickwatch.core.spectral_library import read_library
from slickwatch.models import Classifier
from slickwatch.models.matching import nearest_in, resampled
from slickwatch.models.model_file import load_model
from slickwatch.models.training.baseline import sam_scores
from slickwatch.models.training.dataset import Capture, Dataset
from slickwatch.models.training.splits import Split

from . import indian_pines, scenes
from .commands import run_measured
from .measured import DATA
from .paper import PlainClay
from .speed import median_ms

CLAY_EPOCHS = 25


def _corrected(folder: Path, sensor: str, shape: tuple[int, int]) -> str:
    errors = []
    for name, held_out in ((sensor, False), (f"{sensor}-new", True)):
        truth = getattr(scenes, f"{sensor}_scene")(DATA, folder / name, shape, held_out)
        run_measured(folder, f"correct {name} --sensor {sensor} -o {name}.hdr")
        errors.append(scenes.correction_error(read_cube(folder / f"{name}.hdr").data, truth))
    return f"{np.mean(errors):.1%} on average, {np.max(errors):.1%} in the worst band"


def recipes(folder: Path) -> Iterator[str]:
    yield from (
        "| Simulated scenes | Error of the reflectance | Held-out part of the scene | Samples not trained on |",
        "|---" * 4 + "|",
    )
    clay_error, skarn_error = _corrected(folder, "hyperion", (300, 256)), _corrected(folder, "aster", (300, 300))
    scenes.clay_library(DATA, folder / "clays.csv")
    run_measured(folder, "match hyperion.hdr --library clays.csv -o matched.tif")
    (matched, names), (truth, _) = read_labels(folder / "matched.tif"), read_labels(folder / "hyperion-truth.tif")
    given = (matched > 0) & (matched < len(names) - 1)
    lines = {
        "clay3d2d": f"hyperion.hdr --labels matched.tif --epochs {CLAY_EPOCHS}",
        "skarn3d": "aster.hdr --labels aster-points.csv",
    }
    for (name, line), sensor, error in zip(lines.items(), ("hyperion", "aster"), (clay_error, skarn_error)):
        own = run_measured(folder, f"train {line} --arch {name} -o {name}")[0]["test"]["overall_accuracy"]
        new = run_measured(folder, f"evaluate {name} {sensor}-new.hdr --labels {sensor}-new-truth.tif")[0]
        fresh = f"{new['overall_accuracy']:.3f}, with {1 - new['judged_share']:.0%} unknown"
        yield f"| {sensor}, {name} | {error} | {own:.3f} | {fresh} |"
    share, right = given[truth > 0].mean(), (matched == truth)[given].mean()
    yield f"\n`match` labelled {share:.0%} of the clay, and {right:.0%} of its labels are right."


def _speed(folder: Path) -> Iterator[str]:
    cube, model = read_cube(folder / "hyperion.hdr"), load_model(folder / "clay3d2d")
    cube = Cube(np.array(cube.data[8:]), cube.wavelengths_nm)
    plain, places = PlainClay(model.weights), np.random.default_rng(0).integers(256, size=(256, 2))
    contenders = {"patches": lambda _: plain.classes(cube.data, places)}
    libraries = {
        len(found): resampled(found, cube)[1:] for found in map(read_library, (folder / "clays.csv", DATA / "usgs"))
    }
    with Classifier(model) as classifier:
        contenders["dense"] = lambda _: classifier.classify(cube)
        for count, (spectra, bands) in libraries.items():
            data, members = np.ascontiguousarray(cube.data[:, :, bands]), spectra.astype(np.float32)
            contenders[f"ours {count}"] = lambda _, s=spectra, b=bands: nearest_in(cube, s, b, "sam")
            contenders[f"theirs {count}"] = lambda _, d=data, m=members: spectral.spectral_angles(d, m).argmin(axis=2)
        ms = median_ms(contenders, rounds=3)
        labels = classifier.classify(cube).labels
    # We fill an unseen pixel before the network reads it, and the paper does not.
    beside_unseen = cv2.dilate((labels == 0).view(np.uint8), np.ones((25, 25), np.uint8))
    labels, beside_unseen = (image[places[:, 0], places[:, 1]] for image in (labels, beside_unseen))
    named = (labels < 4) & (beside_unseen == 0)
    same = (labels[named] == plain.classes(cube.data, places)[named] + 1).sum()
    ratio = ms["patches"] / len(places) / (ms["dense"] / (cube.rows * cube.columns))
    yield f"Dense clay3d2d: {ratio:.0f}x faster a pixel than by patches; the same class at {same} of {named.sum()}."
    for count, (spectra, bands) in libraries.items():
        theirs = spectral.spectral_angles(cube.data[:, :, bands].astype(float), spectra).min(axis=2)
        ratio, gap = ms[f"theirs {count}"] / ms[f"ours {count}"], nearest_in(cube, spectra, bands, "sam")[1] - theirs
        yield f"Angles to {len(spectra)} spectra: {ratio:.1f}x Spectral Python, within {abs(gap).max():.0e} radians."
    scenes.hyperion_scene(DATA, folder / "full", (3400, 256))
    yield from ("", "| A full Hyperion scene, 256 x 3,400 x 242 | Time and memory |", "|---|---|")
    for line in (
        "correct full --sensor hyperion -o full.hdr",
        "match full.hdr --library clays.csv -o full-matched.tif",
        "classify full.hdr --model clay3d2d -o full-map.tif",
    ):
        yield f"| `{line.split()[0]}` | {run_measured(folder, line)[1]} |"


def pines() -> Iterator[str]:
    yield from ("| Indian Pines, training on | Spectral angles | RBF SVM | clay3d2d | skarn3d |", "|---" * 5 + "|")
    cube, labels = read_cube(indian_pines.CUBE), np.load(indian_pines.LABELS)
    for name, masks in indian_pines.splits(labels).items():
        training, test = ([Capture(cube, labels * mask, Radiometry(scale=indian_pines.SCALE))] for mask in masks)
        dataset = Dataset("", tuple(map(str, range(1, 17))), training)
        angles = sam_scores(dataset, Split(training, [], test, ""), np.random.default_rng(0)).overall_accuracy
        networks = (
            indian_pines.network_accuracy(*masks, name=n, epochs=e)
            for n, e in (("clay3d2d", CLAY_EPOCHS), ("skarn3d", None))
        )
        scores = angles, indian_pines.svm_accuracy(*masks), *networks
        yield f"| {name} | {' | '.join(f'{accuracy:.3f}' for accuracy in scores)} |"


def measure() -> Iterator[str]:
    if not DATA.is_dir():
        yield "Minerals: the public data sets are absent."
        return
    with TemporaryDirectory() as folder:
        yield from chain(recipes(Path(folder)), [""], _speed(Path(folder)), [""], pines())
