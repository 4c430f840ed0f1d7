from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from sklearn import metrics

from benchmarks import indian_pines
from benchmarks.paper import NumpyCalibration, PlainArc, patch_classes
from slickwatch.calibration.radiometry import Radiometry
from slickwatch.core import Cube, SlickwatchError
from slickwatch.core.class_names import oil_among
from slickwatch.models import Classifier
from slickwatch.models.model_file import load_model
from slickwatch.models.training.dataset import Capture, Dataset, load_dataset
from slickwatch.models.training.scores import from_confusion
from slickwatch.models.training.splits import honest_split
from slickwatch.models.training.targets import Targets
from slickwatch.models.training.train import Recipe, train
from slickwatch.models.training.water_tanks import water_tanks
from slickwatch.simulation.captures import simulated_cube
from slickwatch.simulation.sensor import Sensor, View
from tests.models import every_network, scenes

RELEASED = Path(__file__).parents[1] / "stored/2/model.slick"


@pytest.fixture(scope="module")
def tanks():
    return every_network.tanks()


@pytest.fixture(scope="module")
def arc2(tanks):
    return train(tanks[0], Recipe("arc2", epochs=3))


@pytest.fixture(scope="module")
def of_tanks(tanks):
    return train(tanks[0], Recipe(epochs=2))


def test_slicknet_learns_tanks(of_tanks):
    assert of_tanks.manifest.trained_on.split == "by capture"
    assert of_tanks.manifest.oil == ("gasoil", "c10", "fuel_oil")
    assert of_tanks.manifest.test.overall_accuracy > 0.95


@pytest.mark.parametrize("site", ["Bilbao", "Solent", "Newport"])
def test_a_model_of_tanks_finds_oil_by_contrast_on_other_water(of_tanks, site):
    with Classifier(of_tanks) as classifier:
        assert (classifier.classify(scenes.frame(site=site)).labels == 1).mean() > 0.98
        for layer in (scenes.FILM, scenes.EMULSION):
            assert classifier.classify(scenes.frame(scenes.DISC, layer, site)).is_oil[scenes.DISC].mean() > 0.5


def test_every_oil_model_has_a_band_of_doubt(of_tanks, arc2):
    for limits in (of_tanks.manifest.thresholds, arc2.manifest.thresholds):
        assert 0 < limits.doubt < limits.oil


@pytest.mark.parametrize(
    ("wavelengths", "base"),
    [(np.linspace(450, 830, 30), "demo"), (np.linspace(450, 830, 30), RELEASED), (np.linspace(420, 700, 12), None)],
    ids=["from demo", "from format 2", "no infrared"],
)
def test_any_camera_trains_an_oil_model_that_reads_contrast(wavelengths, base):
    def capture(seed):
        cube = scenes.in_bands(scenes.frame(np.roll(scenes.DISC, 9 * seed, 1), seed=seed), wavelengths)
        return Capture(cube, 1 + np.roll(scenes.DISC, 9 * seed, 1).view(np.uint8), Radiometry())

    dataset = Dataset("site", ("water", "gasoil"), [capture(seed) for seed in range(5)])
    model = train(dataset, Recipe(epochs=1), base=base and load_model(base))
    assert model.manifest.window.by_contrast
    assert len(model.manifest.classes) == (5 if base else 2)
    assert model.manifest.test.oil.f1 > 0.9


def test_oil_with_no_water_to_compare_it_with_or_a_dead_band_is_refused():
    film = Capture(scenes.frame(scenes.EVERYWHERE), np.ones((128, 128), np.uint8), Radiometry())
    with pytest.raises(SlickwatchError, match="no capture shows clean water"):
        train(Dataset("", ("gasoil",), [film]), Recipe(test_share=0), base=load_model("demo"))
    film.cube.data[:, :, 13] = np.nan
    with pytest.raises(SlickwatchError, match=r"band 14 \(402 nm\)"):
        train(Dataset("", ("gasoil",), [film]), Recipe(test_share=0), base=load_model("demo"))


def test_each_tank_is_compared_with_the_water_of_its_own_day():
    names, radiometry = [f"{tank}/day{day}" for tank in ("oil", "water") for day in range(3)], Radiometry()
    captures = [
        Capture(Cube(np.ones((1, 1, 1)), name=name), np.full((1, 1), 1 + ("water" in name)), radiometry)
        for name in names
    ]
    tanks = water_tanks(captures, ("oil", "water"))
    assert [tanks[capture.cube].cube.name for capture in captures[:3]] == names[3:]


def test_arc2_flies_with_the_classes_of_the_plain_network(tanks, arc2):
    dataset, white, dark = tanks
    # After three of its twelve epochs it tells oil from water, but not yet one oil from another.
    assert arc2.manifest.test.oil.f1 > 0.9
    plain = PlainArc(arc2.weights)
    calibrate = NumpyCalibration(white.data, dark.data, plain.centre, plain.spread)
    nearest_patch = np.minimum(np.arange(140) // 45, 2)
    # Quarters of four tanks, so that patches differ.
    data = np.concatenate([capture.cube.data[35 * n : 35 * n + 35] for n, capture in enumerate(dataset.captures[-4:])])
    with Classifier(arc2, white=white, dark=dark) as classifier:
        labels = classifier.classify(replace(white, data=data)).labels
    expected = patch_classes(plain, calibrate(data))[np.ix_(nearest_patch, nearest_patch)] + 1
    named = (labels > 0) & (labels < 5)
    assert len(np.unique(expected[named])) > 1
    assert np.array_equal(labels[named], expected[named])


def test_a_patch_is_void_once_a_quarter_of_it_is_masked(tanks, arc2):
    dataset, white, dark = tanks
    data = dataset.captures[-1].cube.data.copy()
    data[:3, :45] = data[:12, 45:90] = 4095
    with Classifier(arc2, white=white, dark=dark) as classifier:
        labels = classifier.classify(replace(white, data=data)).labels
    assert not labels[:3, :45].any()
    assert (labels[3:45, :45] > 0).mean() > 0.99
    assert not labels[:45, 45:90].any()


def test_slicknet_beats_an_svm_on_a_tenth_of_indian_pines():
    masks = indian_pines.splits(np.load(indian_pines.LABELS))["a random 10%"]
    assert indian_pines.network_accuracy(*masks, epochs=3) >= indian_pines.svm_accuracy(*masks)


def test_one_scene_is_split_in_squares_with_a_gap_and_keeps_every_class():
    labels = np.load(indian_pines.LABELS)
    captures = [Capture(Cube(np.zeros((145, 145, 1))), labels, Radiometry())]
    parts = honest_split(captures, 16, 0.2, 1, np.random.default_rng(0))
    training, test = parts.train[0].labels, parts.test[0].labels
    assert len(np.unique(training)) == 17
    assert 0.1 < (test > 0).sum() / (labels > 0).sum() < 0.3
    assert cv2.distanceTransform((training == 0).astype(np.uint8), cv2.DIST_C, 3)[test > 0].min() >= 4


def test_scores_match_scikit_learn_and_count_unjudged_oil_as_missed():
    truth, answer = np.random.default_rng(0).integers(1, 4, 900), np.random.default_rng(1).integers(0, 5, 900)
    answer[::2] = truth[::2]
    confusion = metrics.confusion_matrix(truth, answer, labels=range(5))
    scores = from_confusion(confusion, ("unseen", "water", "a", "b", "unknown"), ("a", "b"))
    assert scores.overall_accuracy == pytest.approx(metrics.accuracy_score(truth, answer))
    assert scores.kappa == pytest.approx(metrics.cohen_kappa_score(truth, answer))
    assert scores.oil.f1 == pytest.approx(metrics.f1_score(truth > 1, np.isin(answer, (2, 3))))
    assert scores.water_judged_share == pytest.approx(np.isin(answer[truth == 1], (1, 2, 3)).mean())


@pytest.mark.parametrize(
    ("classes", "oil"),
    [
        (("water", "gasoil", "c10", "fuel_oil", "other"), ("gasoil", "c10", "fuel_oil")),
        (("Sea Water", "JP-8", "hulls", "oil on water", "no oil"), ("JP-8", "oil on water")),
        (("soil", "corn", "woods"), ()),
        (("1", "2"), ()),
    ],
)
def test_oil_classes_are_known_by_name(classes, oil):
    assert oil_among(classes) == oil


def test_each_kind_of_oil_goes_to_the_one_class_that_is_named_like_it():
    classes = ("water", "Diesel fuel", "fuel_oil", "JP-8")
    targets = Targets(classes, classes[1:])
    assert targets.oils == [1, targets.oil, 2]
    assert Targets(("water", "gas oil", "MGO"), ("gas oil", "MGO")).oils == [4, 4, 4]


def test_both_layouts_of_data(tmp_path):
    for name in ("water/a", "fuel oil é/b", "fuel oil é/c", "scene/cubes/a"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / f"{name}.npy", np.ones((2, 3, 4), np.float32))
    by_folder = load_dataset(tmp_path, None, Radiometry())
    assert by_folder.classes == ("fuel oil é", "water")
    assert [capture.labels[1, 2] for capture in by_folder.captures] == [1, 1, 2]
    (tmp_path / "scene/labels").mkdir()
    with pytest.raises(SlickwatchError, match="no label image named a"):
        load_dataset(tmp_path / "scene", None, Radiometry())
    cv2.imwrite(str(tmp_path / "scene/labels/a.png"), np.array([[0, 10, 2], [2, 2, 0]], np.uint8))
    by_image = load_dataset(tmp_path / "scene", None, Radiometry())
    assert by_image.classes == ("2", "10")
    assert by_image.captures[0].labels.tolist() == [[0, 2, 1], [1, 1, 0]]


def test_cubes_with_random_labels_and_a_signature_each_score_near_chance_unless_split_at_random():
    rng = np.random.default_rng(0)
    cubes = [
        Cube((rng.uniform(0.2, 0.4, 20) + rng.normal(0, 0.005, (90, 90, 20))).astype(np.float32)) for _ in range(60)
    ]
    captures = [Capture(cube, np.full((90, 90), 1 + n % 2, np.uint8), Radiometry()) for n, cube in enumerate(cubes)]
    honest, random = (
        train(Dataset("", ("a", "b"), captures), Recipe(epochs=3, split=split, test_share=0.3, vary=0)).manifest
        for split in ("honest", "random")
    )
    assert (honest.test.overall_accuracy < 0.75, random.test.overall_accuracy > 0.8) == (True, True)
    assert (honest.trained_on.optimistic, random.trained_on.optimistic) == (False, True)


def test_folds_hold_each_capture_out_once(tanks):
    captures = tanks[0].captures
    folds = [honest_split(captures, 4, 0.2, 1, np.random.default_rng(0), fold=(n, 4)).test for n in range(4)]
    assert sorted(captures.index(capture) for fold in folds for capture in fold) == list(range(16))
    assert all(sorted(capture.labels[0, 0] for capture in fold) == [1, 2, 3, 4] for fold in folds)


def test_a_stopped_training_resumes_to_the_same_model(tmp_path):
    def stopping(steps):
        yield from steps[:120]
        raise KeyboardInterrupt

    dataset, recipe, checkpoint = every_network.tanks(50, 8)[0], Recipe(epochs=2), tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        train(dataset, recipe, stopping, checkpoint=checkpoint)
    with pytest.raises(SlickwatchError, match="other data or options"):
        train(dataset, replace(recipe, seed=1), checkpoint=checkpoint)
    left = []
    resumed = train(dataset, recipe, lambda steps: left.append(len(steps)) or steps, checkpoint=checkpoint)
    assert (left, resumed.graph) == ([100], train(dataset, recipe).graph)


def test_adapting_learns_a_new_class_from_a_few_captures_and_keeps_the_old(tanks):
    dataset, white, dark = tanks
    sensor, pollen = (
        Sensor(7, (140, 140)),
        np.interp(white.wavelengths_nm, [350, 500, 560, 1002], [0.02, 0.04, 0.3, 0.35]),
    )
    view = replace(View.of_panel((140, 140), 1), covers=pollen[None])
    new = [
        replace(
            dataset.captures[0], cube=simulated_cube(sensor.expose(view), ""), labels=np.full((140, 140), 2, np.uint8)
        )
        for _ in range(2)
    ]
    model = train(
        Dataset("site", ("water", "pollen foam"), [dataset.captures[0], *new]),
        Recipe(epochs=2, test_share=0),
        base=load_model("demo"),
    )
    with Classifier(model, white=white, dark=dark) as adapted:
        assert (adapted.classify(simulated_cube(sensor.expose(view), "")).labels == 6).mean() > 0.95
        water = adapted.background_of(dataset.captures[4].cube)
        assert min(adapted.classify(dataset.captures[n].cube, water).is_oil.mean() for n in (1, 3, 5, 7)) > 0.95
        assert (adapted.classify(dataset.captures[2].cube, water).labels == 1).mean() < 0.1
        assert adapted.classify(dataset.captures[4].cube).is_oil.mean() < 0.01
    assert (model.manifest.oil, model.manifest.trained_on.simulated) == (("gasoil", "c10", "fuel_oil"), True)
