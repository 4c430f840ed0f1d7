import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from slickwatch.core import SlickwatchError
from slickwatch.models.features import SKARN_CONTRASTS, Channels, Wishes, contrasting, features_for, numbers_in, picked
from slickwatch.models.manifest import Features
from slickwatch.models.ratios import SKARN_RATIOS, Ratio, ratios_in

# The skarn paper's Table 4, to two places: each component's loadings on ASTER's nine bands.
TABLE_4 = np.array([
    [55, 57, 58, 7, 6, 7, 7, 5, 5],
    [21, -14, 9, -54, -40, -39, -34, -33, -32],
    [-33, -31, 67, 34, -22, -11, -18, -22, -30],
    [34, -5, 39, 59, 16, 12, -16, -41, -39],
    [-4, -24, 20, 44, -60, -38, 18, 40, 1],
    [-60, -67, 7, 6, 9, 11, -35, -17, 12],
    [16, -13, 3, 3, -57, 63, -34, -4, 34],
    [-19, -17, 2, -21, -20, 50, 48, 5, -61],
    [-5, 4, 0, 2, -19, -10, 56, -69, 39],
]) / 100  # fmt: skip
SPECTRA = np.random.default_rng(0).uniform(0.1, 0.6, (300, 9)) @ np.triu(np.ones((9, 9))) / 4


def test_the_rule_chooses_the_papers_components_from_its_table():
    assert contrasting(TABLE_4, np.subtract(SKARN_CONTRASTS, 1).tolist()) == (3, 4, 5, 7)


def test_asters_bands_give_the_papers_19_channels():
    channels = Channels(features_for(Wishes(), np.arange(9), SPECTRA), np.arange(9), SPECTRA)
    values, b = channels(SPECTRA), [None, *SPECTRA.T]
    assert values.shape == (300, 19)
    assert values[:, :9] == pytest.approx(SPECTRA)
    assert abs(values[:, 9:13]) == pytest.approx(abs(PCA().fit_transform(SPECTRA)[:, [2, 3, 4, 6]]))
    assert values[:, channels.names.index("(b8/b7)/((b2+b4)/b8)")] == pytest.approx(
        (b[8] / b[7]) / ((b[2] + b[4]) / b[8])
    )
    assert len(ratios_in("all, skarn")) == len(set(SKARN_RATIOS)) == 15


def test_a_ratio_names_the_sensors_bands_whichever_are_kept():
    channels = Channels(Features(False, (), ("B5 ÷ b2",)), np.array([1, 4]), SPECTRA[:, [1, 4]])
    assert channels(SPECTRA[:, [1, 4]])[:, 0] == pytest.approx(SPECTRA[:, 4] / SPECTRA[:, 1])
    with pytest.raises(SlickwatchError, match="band 3 is not among"):
        Channels(Features(ratios=("b3/b2",)), np.array([1, 4]), SPECTRA[:, [1, 4]])


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "b1.real",
        "b1**9**9",
        "b1 if b2 else b3",
        "5/6",
        "b1/",
        "(" * 99 + "b1",
        "b1+" * 99,
        "b1+\0",
    ],
)
def test_anything_but_arithmetic_on_bands_is_refused(text):
    with pytest.raises(SlickwatchError, match="cannot be used"):
        Ratio(text)


@given(st.text("b0123456789+-*/(). e", max_size=14))
def test_any_text_is_a_ratio_that_computes_or_one_line(text):
    try:
        assert np.isfinite(Ratio(text)(lambda number: 0.1 + number % 7))
    except SlickwatchError as error:
        assert "\n" not in str(error)


def test_picked_bands_avoid_copies_and_lists_of_numbers_are_read():
    assert np.unique(picked(np.repeat(SPECTRA[:, :3], 4, axis=1), 3) // 4).tolist() == [0, 1, 2]
    assert numbers_in("8-10, 3;9") == (8, 9, 10, 3)
    with pytest.raises(SlickwatchError, match="not a list"):
        numbers_in("0-3")
