"""The flown camera's faults and exposures, live and on disk."""

from dataclasses import replace

import numpy as np
import pytest

from slickwatch.calibration.radiometry import Radiometry
from slickwatch.calibration.reflectance import reflectance_rows
from slickwatch.core import read_cube
from slickwatch.edge.sources.simulated import SimulatedSource
from slickwatch.simulation import measured
from slickwatch.simulation.captures import FlightCamera
from slickwatch.simulation.constants import WAVELENGTHS_NM as NM
from slickwatch.simulation.sensor import FULL_SCALE, NO_FAULTS, Faults, View

SHAPE = (48, 48)


def uniform(spectrum):
    return replace(View.of_panel(SHAPE, 1), covers=np.broadcast_to(spectrum, (1, len(NM))))


def to_reflectance(cube, radiometry):
    return reflectance_rows(cube, radiometry.calibration_for(cube), 0, cube.rows)


def reflectance(view, faults):
    camera = FlightCamera(0, SHAPE, faults)
    return to_reflectance(camera.capture(view), camera.references.radiometry)


def test_two_exposures_with_their_own_darks_give_the_true_reflectance():
    assert np.nanmean(reflectance(uniform(0.02), NO_FAULTS), axis=(0, 1)) == pytest.approx(0.02, abs=3e-4)


def test_the_dark_level_drifts_up_by_a_few_counts():
    camera = FlightCamera(0, SHAPE)
    frames = [camera.capture(replace(uniform(0), time_s=time_s)) for time_s in (0, 60, 1200)]
    start, warming, warm = (frame.data.mean() - camera.references.dark.data.mean() for frame in frames)
    assert start == pytest.approx(0, abs=0.1)
    assert 0.5 < warming < warm - 0.5
    assert 2 < warm < 6


def test_stray_light_from_a_bright_half_of_the_frame_lights_the_black_half():
    texture = np.ones(SHAPE)
    texture[24:] = 0
    seen = reflectance(replace(uniform(0.2), texture=texture), Faults(spatial_stray_light=0.02))
    assert np.nanmean(seen[24:]) == pytest.approx(0.02 * 0.1, rel=0.05)


def test_stray_light_from_bright_bands_lights_the_black_bands():
    camera = FlightCamera(0, SHAPE, Faults(spectral_stray_light=0.02))
    frame = camera.capture(uniform(0.2 * (NM < 700)))
    signal = frame.data.mean(axis=(0, 1)) - camera.references.dark.data.mean(axis=(0, 1))
    assert signal[NM > 710] == pytest.approx(0.02 * signal.mean(), rel=0.05)


@pytest.mark.parametrize("shift_nm", [-2, 1])
def test_a_wavelength_shift_moves_the_spectrum(shift_nm):
    def peak_nm(faults):
        camera = FlightCamera(0, SHAPE, faults)
        frame = camera.capture(uniform(0.2 * np.exp(-0.5 * ((NM - 550) / 10) ** 2)))
        signal = frame.data.mean(axis=(0, 1)) - camera.references.dark.data.mean()
        return np.average(NM[40:61], weights=signal[40:61])

    assert peak_nm(Faults(shift_nm=shift_nm)) == pytest.approx(peak_nm(NO_FAULTS) - shift_nm, abs=0.05)


def test_faults_do_not_reach_the_references():
    assert FlightCamera(0, SHAPE).references.id == FlightCamera(0, SHAPE, NO_FAULTS).references.id


def test_about_a_quarter_of_the_measured_emulsions_clip_and_no_measured_water_does():
    camera = FlightCamera(0, SHAPE)

    def clips(spectrum):
        return (camera.capture(uniform(spectrum)).data == FULL_SCALE).any(axis=2).mean() > 0.5

    assert 0.2 < np.mean([clips(spectrum) for spectrum in measured.EMULSIONS.values()]) < 0.35
    assert not any(clips(water) for water in measured.WATERS.values())


def test_a_flight_on_disk_has_the_live_sources_reflectance_and_clipping_with_one_dark(flight):
    source = SimulatedSource("harbour", 8)
    live, references = next(source.frames()).cube, source.references()
    exposures_ms = [cube.exposure_ms for cube in (live, references.dark, references.white, references.white_dark)]
    assert exposures_ms == [10, 10, 2, 2]
    stored = read_cube(flight / "cubes/frame_00000.hdr")
    from_disk = to_reflectance(stored, Radiometry.from_files(flight / "white.hdr", flight / "dark.hdr", None))[::3, ::3]
    from_camera = to_reflectance(live, references.radiometry)[::3, ::3]
    clipped = live.data[::3, ::3] == FULL_SCALE
    assert clipped.any(axis=2).sum() > 100
    assert np.isnan(from_disk[clipped]).all()
    assert np.array_equal(np.isnan(from_disk), np.isnan(from_camera))
    assert np.abs(np.nanmean(from_disk - from_camera, axis=(0, 1))).max() < 1e-4
    assert np.nanstd(from_disk - from_camera) < 5e-4
