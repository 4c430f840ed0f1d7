import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from slickwatch.calibration.bands import resampling_matrix


@given(st.lists(st.integers(350, 2500), min_size=1, max_size=30, unique=True))
@example([560, 660, 820, 1655, 2165, 2205, 2260, 2330, 2395])
def test_a_models_own_bands_are_taken_as_they_are_however_they_are_spaced(centres):
    nm = np.array(centres, float)
    assert np.array_equal(resampling_matrix("cube", nm, (), nm), np.eye(len(nm)))
