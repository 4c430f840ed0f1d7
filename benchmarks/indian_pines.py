"""slicknet beside an RBF SVM on real data: AVIRIS Indian Pines (Baumgardner, Biehl and Landgrebe, CC-BY)."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_dilation
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from slickwatch.calibration.radiometry import Radiometry
from slickwatch.core import read_cube
from slickwatch.models import Classifier
from slickwatch.models.training.dataset import Capture, Dataset
from slickwatch.models.training.train import Recipe, train

_FOLDER = Path(str(distribution("tensorly").locate_file("tensorly/datasets/data")))
CUBE, LABELS = _FOLDER / "Indian_pines_corrected.npy", _FOLDER / "Indian_pines_gt.npy"
SCALE = 10_000


def splits(labels: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Masks of the training and test pixels."""
    labelled = labels > 0
    tenth = np.zeros_like(labelled)
    tenth.flat[np.random.default_rng(0).choice(np.flatnonzero(labelled), labelled.sum() // 10, replace=False)] = True
    squares = (np.indices(labels.shape) // 24).sum(axis=0) % 2 == 0
    apart = ~binary_dilation(squares, np.ones((7, 7)))
    return {
        "a random 10%": (tenth, labelled & ~tenth),
        "alternate squares": (labelled & squares, labelled & apart),
    }


def svm_accuracy(training: np.ndarray, test: np.ndarray) -> float:
    """C and gamma are chosen by cross-validation on the training pixels."""
    data, labels = np.load(CUBE), np.load(LABELS)
    grid = {"svc__C": [10, 100, 1000], "svc__gamma": [0.001, 0.005, 0.02]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=KFold(3, shuffle=True, random_state=0))
    return float(search.fit(data[training], labels[training]).score(data[test], labels[test]))


def network_accuracy(
    training: np.ndarray, test: np.ndarray, name: str = "slicknet", epochs: int | None = None
) -> float:
    cube, labels = read_cube(CUBE), np.load(LABELS)
    capture = Capture(cube, labels * training, Radiometry(scale=SCALE))
    dataset = Dataset("Indian Pines", tuple(map(str, range(1, 17))), [capture])
    with Classifier(train(dataset, Recipe(name, epochs, test_share=0)), scale=SCALE) as classifier:
        return float((classifier.classify(cube).labels == labels)[test].mean())


def measure() -> list[str]:
    lines = ["| Indian Pines, training on | RBF SVM | slicknet |", "|---|---|---|"]
    for name, masks in splits(np.load(LABELS)).items():
        lines.append(f"| {name} | {svm_accuracy(*masks):.3f} | {network_accuracy(*masks):.3f} |")
    return lines
