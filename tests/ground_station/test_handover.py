import csv
import json
import re
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod, Transformer

from benchmarks.flights import Aloft, Slick, deliver, lanes, lat_lon, observations
from slickwatch.ground_station.handover.phrases import position
from slickwatch.ground_station.settings import GroundSettings
from slickwatch.ground_station.station import Station
from tests.edge.observations import observation
from tests.processes import refusal, run

NOTE = '=HYPERLINK("x")<script>alert(1)</script>{{7*7}} é'
SLICK = Slick(5, 30, 50, label=3)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ground é")
    with closing(Aloft()) as aircraft, closing(Station(GroundSettings(aircraft.address, data=folder))) as station:
        seen = list(observations(lanes(1, 80), [SLICK], tilt_deg=10))
        deliver(aircraft, station, seen[:50] + seen[55:])
        station.decisions.note(1, NOTE, "tester")
        station.decisions.set_bonn_code(1, 3, "tester")
        station.decisions.confirm(1, "tester")
        assert run("export", folder, "-o", folder / "out").returncode == 0
    return folder


def area_m2(shape):
    return Geod(ellps="WGS84").geometry_area_perimeter(shape)[0]


def test_geojson_and_kml_are_anticlockwise_and_in_place(data):
    (feature,) = json.loads((data / "out/incidents.geojson").read_bytes())["features"]
    kml = ElementTree.parse(data / "out/incidents.kml")
    ring = [tuple(map(float, point.split(","))) for point in kml.find(".//{*}coordinates").text.split()]
    for shape in (shapely.geometry.shape(feature["geometry"]), shapely.Polygon(ring)):
        assert area_m2(shape) == pytest.approx(50, rel=0.03)
        assert shape.centroid.coords[0][::-1] == pytest.approx(lat_lon(5, 30), abs=2e-6)
    facts = feature["properties"]
    assert (facts["state"], facts["oil_class"], facts["notes"]) == ("confirmed", "crude", NOTE)
    assert (facts["least_volume_l"], facts["most_volume_l"]) == pytest.approx((0.25, 2.5), rel=0.03)
    assert not any("<script" in (value.text or "") for value in kml.iter())


def test_a_formula_in_a_note_is_text_in_a_spreadsheet(data):
    with (data / "out/incidents.csv").open(encoding="utf-8-sig", newline="") as stream:
        (row,) = csv.DictReader(stream)
    assert (row["notes"], float(row["lon"])) == ("'" + NOTE, pytest.approx(4.30007, abs=1e-5))


def test_the_geotiff_is_north_up_with_the_slick_in_place(data):
    with rasterio.open(data / "out/map.tif") as dataset:
        labels, names = dataset.read(1), json.loads(dataset.tags()["CLASS_NAMES"])
        assert (dataset.crs.to_epsg(), dataset.transform.b, dataset.nodata, names["3"]) == (32631, 0, 255, "crude")
        centre = dataset.xy(*np.argwhere(labels == 3).mean(axis=0))
    assert centre == pytest.approx(Transformer.from_crs(4326, 32631).transform(*lat_lon(5, 30)), abs=0.15)
    assert (labels == 3).sum() * 0.04 == pytest.approx(50, rel=0.03)


def test_the_report_stands_alone_and_names_its_gaps(data, tmp_path):
    assert run("report", data, "-o", tmp_path / "r.html", "--wind", "<b>NW 4").returncode == 0
    page = (tmp_path / "r.html").read_text()
    for words in (
        "POLREP",
        "confirmed",
        "3, metallic",
        "0.25 to 2.5 litres",
        "have not come down (5 frames)",
        "{{7*7}}",
    ):
        assert words in page
    assert not re.search(r"<script|<b>|(src|href)=\"(?!data:)", page)


def test_a_flight_that_found_nothing_reports_what_it_covered(aircraft, station, tmp_path):
    deliver(aircraft, station, [observation(frame) for frame in range(3)])
    assert run("report", "--data", tmp_path, "-o", tmp_path / "r.html").returncode == 0
    assert re.search(r"No oil to report on the 69\d m² that were judged", (tmp_path / "r.html").read_text())
    assert "no flight 7" in refusal("export", tmp_path, "--flight", 7, "-o", "a.csv")
    assert ".geojson" in refusal("export", tmp_path, "-o", "a.shp")


@given(st.floats(-90, 90), st.floats(-180, 180))
def test_degrees_and_minutes_read_back(lat, lon):
    parts = re.findall(r"(\d+)°([0-5]\d\.\d{3})'([NSEW])", position(lat, lon))
    found = [(int(d) + float(m) / 60) * (-1 if sign in "SW" else 1) for d, m, sign in parts]
    assert found == pytest.approx([lat, lon], abs=1e-5)
