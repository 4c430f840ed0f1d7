import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slickwatch.core.pose import Pose, footprint_area_m2, image_to_water

SHAPE = (410, 410)


def on_water(pose, column, row):
    east, north, down = image_to_water(pose, SHAPE, 35) @ (column, row, 1)
    return np.array([east, north]) / down


def test_the_field_of_view_is_the_diagonal():
    assert footprint_area_m2(Pose(0, 0, 60, 0), SHAPE, 35) ** 0.5 == pytest.approx(26.75, abs=0.01)


def test_top_is_forward_and_right_is_starboard():
    heading_east = Pose(0, 0, 60, 90)
    assert on_water(heading_east, 204.5, -0.5) == pytest.approx([13.377, 0], abs=0.01)
    assert on_water(heading_east, 409.5, 204.5) == pytest.approx([0, -13.377], abs=0.01)


def test_nose_up_looks_ahead_and_right_wing_down_looks_to_port():
    assert on_water(Pose(0, 0, 60, 0, pitch_deg=45), 204.5, 204.5) == pytest.approx([0, 60])
    assert on_water(Pose(0, 0, 60, 0, roll_deg=45), 204.5, 204.5) == pytest.approx([-60, 0])


@given(st.floats(1, 500), st.floats(0, 360), st.floats(-30, 30), st.floats(-30, 30))
def test_area_ignores_yaw_grows_with_height_squared_and_is_least_straight_down(height, yaw, pitch, roll):
    area = footprint_area_m2(Pose(0, 0, height, yaw, pitch, roll), SHAPE, 35)
    assert area == pytest.approx(height**2 * footprint_area_m2(Pose(0, 0, 1, 0, pitch, roll), SHAPE, 35))
    assert area >= footprint_area_m2(Pose(0, 0, height, 0), SHAPE, 35) * (1 - 1e-9)


def test_a_view_of_the_horizon_has_no_area():
    assert footprint_area_m2(Pose(0, 0, 60, 0, pitch_deg=85), SHAPE, 35) is None
