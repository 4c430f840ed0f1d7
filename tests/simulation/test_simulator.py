import csv
import math

import cv2
import numpy as np
import pytest
from pyproj import Geod
from scipy.optimize import least_squares

from slickwatch.core import read_cube
from slickwatch.core.label_files import read_labels
from slickwatch.core.pose import image_to_water
from slickwatch.simulation import constants, materials, optics
from slickwatch.simulation.constants import WAVELENGTHS_NM as NM
from slickwatch.simulation.layout import OIL_CLASSES
from slickwatch.simulation.sensor import Sensor, View
from slickwatch.simulation.world import World


def measured(public_data, pattern):
    """A USGS spectrum at the camera's bands."""
    (path,) = (public_data / "usgs").glob(f"*/*{pattern}*")
    values = np.loadtxt(path, skiprows=1)
    (grid,) = (public_data / "usgs").glob("*Wavelengths_BECK*" if "BECK" in path.name else "*Wavelengths_ASD*")
    return np.interp(NM, 1000 * np.loadtxt(grid, skiprows=1)[values > -1], values[values > -1])


def rms(difference):
    return float(np.sqrt(np.mean(difference**2)))


def test_a_flight_on_disk(flight):
    cube, (labels, names) = (
        read_cube(flight / "cubes/frame_00005.hdr"),
        read_labels(flight / "labels/frame_00005.tif"),
    )
    assert (cube.data.shape, cube.data.dtype, cube.simulated) == ((410, 410, 164), np.uint16, True)
    assert cube.wavelengths_nm[[0, -1]].tolist() == [350, 1002]
    assert {names[value] for value in np.unique(labels)} >= {"water", "other"}
    assert np.isin(labels, [value for value, name in names.items() if name in OIL_CLASSES]).sum() > 5000
    with (flight / "poses.csv").open() as stream:
        assert [row["frame"] for row in csv.DictReader(stream)] == list("012345")


def test_a_seed_repeats_and_another_differs():
    first, again, other = (Sensor(seed, (40, 40)).expose(World("harbour", seed).frame(3).view) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("seed", "start"), [(8, 4), (4, 126)])
def test_frames_overlap_as_their_poses_say_on_the_straight_and_in_a_turn(seed, start):
    first, second = (World("harbour", seed).frame(number) for number in (start, start + 4))
    bearing, _, distance = Geod(ellps="WGS84").inv(first.pose.lon, first.pose.lat, second.pose.lon, second.pose.lat)
    moved = np.eye(3)
    moved[:2, 2] = distance * math.sin(math.radians(bearing)), distance * math.cos(math.radians(bearing))
    to_first = (
        np.linalg.inv(image_to_water(first.pose, (410, 410), 35)) @ moved @ image_to_water(second.pose, (410, 410), 35)
    )
    warped = cv2.warpPerspective(second.labels, to_first, (410, 410), flags=cv2.INTER_NEAREST)
    marked = (warped > 0) & ((warped > 1) | (first.labels > 1))
    assert marked.sum() > 100
    assert (warped == first.labels)[marked].mean() > 0.85


def test_the_scenes():
    assert not any(World("clean", 3).frame(number).thickness_um.any() for number in range(0, 400, 40))
    assert [np.unique(World("tanks", 3).frame(number).labels).tolist() for number in range(5)] == [
        [1],
        [2],
        [3],
        [4],
        [1],
    ]


def test_the_sensor_has_shot_noise_and_clips_at_12_bits():
    sensor = Sensor(0, (60, 60))
    for reflectance in (0.05, 0.8):
        first, second = (sensor.expose(View.of_panel((60, 60), reflectance))[:, :, 50].astype(float) for _ in range(2))
        assert np.var(first - second) / 2 == pytest.approx((first.mean() - 100) / 4 + 4, rel=0.1)
    assert sensor.expose(View.of_panel((60, 60), 3)).max() == 4095


def test_a_film_follows_thin_film_optics():
    oil = optics.Oil(np.full(len(NM), 1.5), np.zeros(len(NM)))
    water = constants.WATER_INDEX[50]
    none, quarter_wave, thick = oil.layer(np.array([0, 0.55 / 4 / 1.5, 500]))[:, 2, 50]
    assert none == pytest.approx(((water - 1) / (water + 1)) ** 2)
    assert quarter_wave == pytest.approx(((1.5**2 - water) / (1.5**2 + water)) ** 2, rel=0.01)
    assert thick == pytest.approx(0.04 + ((1.5 - water) / (1.5 + water)) ** 2, rel=0.01)


def test_the_short_tables_follow_their_sources(public_data):
    water = np.loadtxt(public_data / "optics/wasi/a_w.txt", skiprows=15, encoding="latin1")
    assert pytest.approx(np.interp(NM, *water.T), rel=0.15) == constants.WATER_ABSORPTION_PER_M
    crude = np.loadtxt(public_data / "optics/crude/Romashkino/MAC_0.05.dat", skiprows=1, delimiter=",")
    assert constants.DARK_CRUDE_ABSORPTION_PER_M[:113] == pytest.approx(850e3 * np.interp(NM[:113], *crude.T), rel=0.05)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("Seawater_Coast", 0.001),
        ("Seawater_Open", 0.001),
        ("Marsh_water_CRMS322v84a", 0.004),
        ("Montmor_SWy-2+0.50", 0.011),
        ("Montmor_SWy-2+5.01", 0.03),
    ],
)
def test_the_water_model_fits_measured_water(public_data, name, tolerance):
    spectrum = measured(public_data, name)

    def misfit(p):
        return optics.water_reflectance(*np.exp(p[:3]), silt_absorption=p[3], silt_exponent=p[5]) + p[4] - spectrum

    assert (
        rms(
            least_squares(
                misfit, [0, -1, 1, 0.02, 0.01, 0.6], bounds=([-5, -5, -3, 0, 0, 0], [5, 3, 6, 0.1, 0.05, 1.5])
            ).fun
        )
        < tolerance
    )


@pytest.mark.parametrize(
    ("name", "thickness_um", "tolerance"),
    [
        ("23_Water77_DWH10-3_0.1", 100, 0.007),
        ("23_Water77_DWH10-3_4", 4000, 0.033),
        ("60_Water40_DWH10-3_0.1", 100, 0.005),
        ("60_Water40_DWH10-3_1.85", 1850, 0.018),
    ],
)
def test_the_emulsion_model_fits_measured_emulsions(public_data, name, thickness_um, tolerance):
    """The four parameters are kept within the ranges that `oils.emulsion` draws from."""
    spectrum = measured(public_data, name)

    def misfit(parameters):
        log_absorption, decay_nm, water_share, droplet_um = parameters
        absorption = np.exp(log_absorption - (NM - 450) / decay_nm)
        oil = optics.Oil(constants.DIESEL_INDEX + 0.04, absorption, water_share, droplet_um)
        return oil.layer(np.array([thickness_um]))[0, 1] - spectrum

    bounds = [math.log(8e4), 80, 0.1, 1], [math.log(6e5), 140, 0.85, 10]
    assert rms(least_squares(misfit, [12, 110, 0.5, 3], bounds=bounds).fun) < tolerance


@pytest.mark.parametrize(
    ("name", "material", "share_of_bands"),
    [
        ("Marsh_PHAU", materials.algae, 0.95),
        ("wrack_DWV3", materials.wood, 0.95),
        ("Asphalt_GDS376", materials.stone, 0.95),
        ("Tarp_GDS340", materials.paint, 0.7),
    ],
)
def test_a_measured_material_is_in_the_range_of_its_own_family_and_not_of_foam(
    public_data, name, material, share_of_bands
):
    spectrum, rng = measured(public_data, name), np.random.default_rng(0)
    family, foams = (np.array([draw(rng) for _ in range(500)]) for draw in (material, materials.foam))

    def share_in_range(drawn):
        low, high = np.percentile(drawn / drawn.mean(axis=1, keepdims=True), [1, 99], axis=0)
        shape = spectrum / spectrum.mean()
        return np.mean((low <= shape) & (shape <= high))

    darkest, brightest = np.percentile(family.mean(axis=1), [1, 99])
    assert darkest < spectrum.mean() < brightest
    assert share_in_range(family) > share_of_bands
    assert share_in_range(foams) < 0.2
