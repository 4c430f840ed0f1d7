import json

import numpy as np
import pytest
from pyproj import CRS, Transformer

from slickwatch.core import Cube, SlickwatchError
from slickwatch.core.cube import Georeference
from slickwatch.core.points import read_points

CUBE = Cube(np.zeros((5, 6, 1)), georeference=Georeference(CRS(32645).to_wkt(), (15, 0, 700_000, 0, -15, 4_800_000)))
ON_MAP = {"ore": (700_020, 4_799_980), "skarn é": (700_050, 4_799_950)}
IN_DEGREES = {name: Transformer.from_crs(32645, 4326, always_xy=True).transform(*xy) for name, xy in ON_MAP.items()}
GROWN = [[1, 1, 1, 0, 0, 0], [1, 1, 1, 0, 0, 0], [1, 1, 0, 2, 2, 0], [0, 0, 2, 2, 2, 0], [0, 0, 2, 2, 2, 0]]


def table(heading, points):
    return heading + "".join(f"\n{x},{y},{name}" for name, (x, y) in points.items())


def geojson(points, **more):
    shapes = [
        {"properties": {"Class": n}, "geometry": {"type": "Point", "coordinates": xy}} for n, xy in points.items()
    ]
    return json.dumps({"type": "FeatureCollection", "features": shapes, **more})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", table("x,y,class", ON_MAP)),
        ("a.csv", "\ufeff" + table("Longitude,Latitude,Class", IN_DEGREES).replace(",", ";").replace(".", ",")),
        ("a.csv", table("column,row,class", {"ore": (1, 1), "skarn é": (3, 3)})),
        ("a.csv", table("x,y,class", {"ore": ("700 020", "4\xa0799\xa0980"), "skarn\xa0 e\u0301": ON_MAP["skarn é"]})),
        ("a.geojson", "\ufeff" + geojson(IN_DEGREES)),
        ("a.geojson", geojson(ON_MAP, crs={"properties": {"name": "urn:ogc:def:crs:EPSG::32645"}})),
    ],
)
def test_points_grow_to_three_by_three_but_not_into_each_other(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    labels, names = read_points(tmp_path / name, CUBE)
    assert (labels.tolist(), names) == (GROWN, {1: "ore", 2: "skarn é"})


def test_a_point_outside_is_named(tmp_path):
    (tmp_path / "a.csv").write_text(table("lat,lon,class", IN_DEGREES))
    with pytest.raises(SlickwatchError, match="line 2: the point lies outside"):
        read_points(tmp_path / "a.csv", CUBE)
