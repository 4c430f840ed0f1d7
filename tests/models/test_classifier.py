import zipfile
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slickwatch.calibration.projector import Projection
from slickwatch.core import Cube, SlickwatchError, read_cube
from slickwatch.models import Classifier
from slickwatch.models.decision import Decision
from slickwatch.models.manifest import Thresholds, Window
from slickwatch.models.model_file import DEMO, load_model, save_model
from slickwatch.models.tiles import tiles
from slickwatch.models.training.dataset import Capture
from slickwatch.models.training.scores import score
from slickwatch.models.training.water_tanks import water_tanks
from slickwatch.simulation.canvas import SHAPE
from slickwatch.simulation.captures import references_of, simulated_cube
from slickwatch.simulation.sensor import FULL_SCALE, Sensor
from slickwatch.simulation.world import World
from tests import reference
from tests.models import every_network

RELEASED = Path(__file__).parents[1] / "stored/2/model.slick"


@pytest.fixture(scope="module")
def capture(flight):
    return [read_cube(flight / name) for name in ("cubes/frame_00005.hdr", "white.hdr", "dark.hdr")]


@pytest.fixture(scope="module")
def classifier(capture):
    with Classifier("demo", white=capture[1], dark=capture[2]) as opened:
        yield opened


def test_the_demo_model_is_small_and_says_what_it_is(classifier):
    assert DEMO.stat().st_size < 800_000
    assert classifier.names == ("unseen", "water", "gasoil", "c10", "fuel_oil", "other", "unknown")
    assert classifier.model.manifest.trained_on.simulated


def test_the_fast_path_agrees_with_float64(classifier, capture, monkeypatch):
    monkeypatch.setattr("slickwatch.models.classifier.show_bright_patches", lambda *_: None)
    class_map = classifier.classify(capture[0])
    labels, confidence = reference.dense_labels(
        classifier.model, *(cube.data for cube in capture), class_map.background
    )
    assert len(np.unique(labels)) >= 4
    assert (class_map.labels == labels).mean() >= 0.9999
    assert (np.abs(class_map.confidence - confidence) < 1e-3).mean() >= 0.9999


def test_what_cannot_be_measured_is_unseen_and_what_is_strange_is_unknown(classifier, capture):
    raw, white, dark = capture
    data = raw.data.copy()
    data[10:20, 10:20, 80] = 4095
    data[30:40, 10:20] = dark.data[30:40, 10:20]
    data[50:60, 10:20] = 0
    data[70:80, 10:20, ::2] = white.data[70:80, 10:20, ::2]
    class_map = classifier.classify(replace(raw, data=data))
    found = [
        {class_map.names[label] for label in class_map.labels[row : row + 10, 10:20].ravel()}
        for row in (10, 30, 50, 70)
    ]
    assert found == [{"unseen"}, {"unseen"}, {"unseen"}, {"unknown"}]
    assert not class_map.confidence[70:80, 10:20].any()


@pytest.mark.parametrize("band", [0, 80, 163])
def test_one_dead_band_blanks_nothing(classifier, capture, band):
    raw, white, dark = capture
    weak = white.data.copy()
    weak[:, :, band] = dark.data[:, :, band]
    with Classifier("demo", white=replace(white, data=weak), dark=dark) as other:
        assert (other.classify(raw).is_oil == classifier.classify(raw).is_oil).mean() > 0.995
        assert ((other.classify(raw).labels == 0) != (classifier.classify(raw).labels == 0)).mean() < 0.001


def test_other_wavelengths_are_resampled_or_refused(classifier, capture):
    spectra, nm = reference.reflectance(*(cube.data for cube in capture)), capture[0].wavelengths_nm
    spectra[~np.isfinite(spectra)] = np.nan
    coarser = Cube((spectra[:, :, ::2] + spectra[:, :, 1::2]) / 2, nm[::2] + 2)
    with Classifier("demo") as plain:
        # This faint slick lies near the threshold. A pixel may move into the band of doubt, but not across it.
        first, second = plain.classify(coarser), plain.classify(Cube(spectra, nm))
        assert (first.is_oil == second.is_oil).mean() > 0.98
        assert (first.is_oil & (second.labels == 1) | second.is_oil & (first.labels == 1)).mean() < 0.001
        with pytest.raises(SlickwatchError, match="cover 450 to 850 nm"), Classifier(RELEASED) as released:
            released.classify(Cube(spectra[:9, :9, 25:126], nm[25:126]))
        with pytest.raises(SlickwatchError, match="101 bands where the model expects 164"):
            plain.classify(Cube(spectra[:9, :9, 25:126]))


@pytest.mark.parametrize("shape", [(1, 1), (3, 409), (45, 7)])
def test_any_size_is_classified(capture, shape):
    raw, white, dark = (Cube(cube.data[: shape[0], : shape[1]], cube.wavelengths_nm) for cube in capture)
    with Classifier("demo", white=white, dark=dark) as small:
        labels = small.classify(raw).labels
    assert labels.shape == shape
    assert (labels[raw.data.max(axis=2) < FULL_SCALE] > 0).mean() > 0.99


def test_oil_split_between_types_beats_water(classifier):
    logits = np.log(np.array([0.4, 0.2, 0.21, 0.19, 0.001, 1e-9, 1], np.float32))[:, None, None]
    ones = np.ones((1, 1), np.float32)
    manifest = msgspec.structs.replace(classifier.model.manifest, thresholds=Thresholds(1, 1, oil=0.5))
    decide = Decision(manifest, classifier.model.stem)
    seen = Projection(ones, ones, ones * 0, np.zeros((1, 1, 4), np.float32))
    labels, confidence, oil, *_ = decide(logits, seen)
    assert classifier.names[labels[0, 0]] == "c10"
    assert confidence[0, 0] == pytest.approx(0.21 / 1.001)
    assert oil[0, 0] == pytest.approx(0.6 / 1.001)
    assert decide(logits * np.nan, seen)[0] == 0


@pytest.mark.parametrize(("oil", "answer"), [(0.05, "water"), (0.3, "unknown"), (0.6, "unknown"), (0.99, "gasoil")])
def test_what_may_well_be_oil_is_never_called_water(classifier, oil, answer):
    logits = np.log(np.array([1 - oil, oil, 1e-9, 1e-9, 1e-9, 1e-9, 1], np.float32))[:, None, None]
    ones = np.ones((1, 1), np.float32)
    decide = Decision(classifier.model.manifest, classifier.model.stem)
    labels, *_ = decide(logits, Projection(ones, ones, ones * 0, np.zeros((1, 1, 4), np.float32)))
    assert classifier.names[labels[0, 0]] == answer


@given(
    st.integers(45, 1500),
    st.integers(45, 1500),
    st.sampled_from([Window(45), Window(1, 6, 2), Window(1, 224, 32, contrast=True)]),
    st.integers(1, 16),
)
def test_tiles_write_each_pixel_once_and_read_its_halo(rows, columns, window, threads):
    written = np.zeros((rows, columns), np.uint8)
    for down, across in tiles((rows, columns), window, threads):
        written[down.outer, across.outer] += 1
        for span, length in ((down, rows), (across, columns)):
            assert span.read.start % window.multiple == 0
            assert span.read.start <= max(0, span.write.start - window.halo)
            assert length >= span.read.stop >= min(length, span.write.stop + window.halo)
    assert (written == 1).all()


def test_oil_is_found_in_worlds_never_trained_on():
    sensor = Sensor(500, SHAPE)
    white, dark = references_of(sensor)
    with Classifier("demo", white=white, dark=dark) as demo:
        truths = (World("harbour", seed).frame(8) for seed in range(500, 530))
        captures = (Capture(simulated_cube(sensor.expose(t.view), ""), t.labels, demo.radiometry) for t in truths)
        oil = score(demo, captures, demo.names[1:-1]).oil
    # The middles of large films are often `unknown` in a single cube, as the model card says.
    assert oil.precision >= 0.98
    assert oil.f1 >= 0.6


def test_a_clear_film_that_fills_a_tank_is_not_called_water():
    dataset, white, dark = every_network.tanks()
    tanks = water_tanks(dataset.captures, dataset.classes)
    with Classifier("demo", white=white, dark=dark) as demo:
        maps = (demo.classify(c.cube, demo.background_of(tanks[c.cube].cube)) for c in dataset.captures)
        water = [(class_map.labels == 1).mean() for class_map in maps]
    assert min(water[::4]) > 0.95
    assert max(share for at, share in enumerate(water) if at % 4) < 0.1


def test_a_model_is_saved_as_it_was_loaded(tmp_path):
    save_model(tmp_path / "again.slick", load_model("demo"))
    with zipfile.ZipFile(DEMO) as first, zipfile.ZipFile(tmp_path / "again.slick") as second:
        assert {name: first.read(name) for name in first.namelist()} == {
            name: second.read(name) for name in second.namelist()
        }


def test_a_model_that_gives_other_answers_is_refused():
    model, released = load_model("demo"), load_model(RELEASED)
    with pytest.raises(SlickwatchError, match="known-answer"):
        Classifier(replace(model, sample=replace(model.sample, reflectance=model.sample.reflectance[:, :, ::-1])))
    with pytest.raises(SlickwatchError, match="known-answer"):
        Classifier(replace(released, stem=replace(released.stem, basis=released.stem.basis[:, ::-1])))


def test_a_newer_model_is_refused_clearly(tmp_path):
    with zipfile.ZipFile(tmp_path / "new.slick", "w") as archive:
        archive.writestr("manifest.json", '{"format_version": 4, "classes": {}}')
    with pytest.raises(SlickwatchError, match=r"format 4 .* upgrade"):
        load_model(tmp_path / "new.slick")


@given(st.floats(0, 1), st.binary(min_size=1, max_size=4), st.booleans())
def test_a_damaged_model_is_refused_or_unharmed(tmp_path, place, damage, cut):
    whole = DEMO.read_bytes()
    at = int(place * len(whole))
    (tmp_path / "damaged").write_bytes(whole[:at] + damage + (b"" if cut else whole[at + len(damage) :]))
    try:
        model = load_model(tmp_path / "damaged")
    except SlickwatchError as error:
        assert "not a whole Slickwatch model" in str(error)
    else:
        assert model.graph == load_model("demo").graph
