"""The short tables in `simulation/measured.py` against the files that they were read from."""

import re

import numpy as np
import pytest

from slickwatch.simulation import measured
from slickwatch.simulation.constants import WAVELENGTHS_NM as NM
from slickwatch.simulation.public_data import TRAINING_FILES, read_scans, usgs_spectra


def test_each_water_and_sky_is_the_median_of_its_site(public_data):
    scans = [scan for name in TRAINING_FILES for scan in read_scans(public_data / "real_water" / f"{name}.csv")]
    tabled = NM <= 900
    assert len(measured.WATERS) == len({scan.site for scan in scans})
    for site, water in measured.WATERS.items():
        here = [scan for scan in scans if site.lower().removesuffix(" sea").replace(" ", "_") in scan.site]
        total, sky = (
            np.median([scan.values for scan in here if scan.quantity == quantity], axis=0)
            for quantity in ("rho_total", "sky_ratio")
        )
        assert measured.SKIES[site][tabled] == pytest.approx(sky[tabled], rel=0.1), site
        error = (water - measured.without_sky(total, sky))[tabled]
        assert np.abs(error).max() < 0.003, site
        assert np.sqrt(np.mean(error**2)) < 0.001, site


def test_each_emulsion_follows_its_usgs_spectrum(public_data):
    sources = {}
    for name, spectrum in usgs_spectra(public_data / "usgs"):
        if match := re.match(r"Oil(\d\d)_Water\d\d_DWH10-3_([\d.]+)_?mm", name):
            sources[int(match[1]), round(1000 * float(match[2]))] = spectrum
    assert sources.keys() == measured.EMULSIONS.keys()
    for key, spectrum in sources.items():
        assert np.sqrt(np.mean((measured.EMULSIONS[key] - spectrum) ** 2)) < 0.006, key


@pytest.mark.parametrize("name", measured.PORT_OIL_ABSORPTION_PER_M)
def test_each_port_oil_follows_its_measured_absorption(public_data, name):
    source = np.genfromtxt(public_data / "port_oils/absorption_per_m.csv", delimiter=",", names=True)
    tabled = (NM >= 405) & (NM <= 704)
    absorption = np.interp(NM[tabled], source["wavelength_nm"], source[name])
    error = np.abs(measured.PORT_OIL_ABSORPTION_PER_M[name][tabled] / absorption - 1)
    assert np.median(error) < 0.04
    assert error.max() < 0.25
