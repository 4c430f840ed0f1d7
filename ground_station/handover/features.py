"""Incidents as GeoJSON, KML and CSV."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import msgspec
import shapely
from shapely.geometry import mapping
from shapely.geometry.polygon import orient

from ..evidence.plane import beside
from ..incidents.incident import Incident
from ..records import Records
from .phrases import iso, radio_line

Feature = dict[str, Any]

COLUMNS = (
    "id", "state", "oil_class", "confidence", "area_m2", "whole", "lat", "lon", "error_radius_m", "looks",
    "first_seen", "last_seen", "no_longer_seen", "bonn_code", "least_volume_l", "most_volume_l", "simulated", "replay",
    "notes", "radio", "thick_m2",
)  # fmt: skip
_MAP = shapely.box(-180, -90, 180, 90)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def geometry_of(incident: Incident) -> dict[str, Any] | None:
    """Outer rings go anticlockwise, and are cut at the antimeridian."""
    if not (shape := incident.seen.shape):
        return None
    sides = [shape] if _MAP.contains(shape) else [beside(shape, lon, 360) & _MAP for lon in (-180, 180)]
    polygons = [orient(part) for part in shapely.get_parts(sides) if part.area]
    return mapping(polygons[0] if len(polygons) == 1 else shapely.MultiPolygon(polygons))


def features(records: Records, incidents: Sequence[Incident], runs: Collection[int]) -> list[Feature]:
    """With the notes that stand in these runs' records."""
    found = []
    for incident in incidents:
        seen, (least, most) = incident.seen, incident.volume_l or (None, None)
        said = records.log.about(records.register.family(incident.id, runs), runs)
        values = (
            incident.id, incident.state, seen.oil_class, seen.confidence, seen.area_m2, seen.whole, seen.lat, seen.lon,
            seen.error_radius_m, seen.looks, iso(seen.first_seen_s), iso(seen.last_seen_s),
            seen.no_longer_seen_s and iso(seen.no_longer_seen_s), incident.bonn_code, least and round(least, 6),
            most and round(most, 6), seen.simulated, seen.replay,
            "\n".join(entry.text for entry in said if entry.action in ("note", "dismiss")), radio_line(incident),
            seen.thick_m2,
        )  # fmt: skip
        properties = dict(zip(COLUMNS, values, strict=True))
        found.append(
            {"type": "Feature", "id": incident.id, "geometry": geometry_of(incident), "properties": properties}
        )
    return found


def as_geojson(found: Sequence[Feature]) -> bytes:
    return msgspec.json.encode({"type": "FeatureCollection", "features": found})


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


def as_csv(found: Sequence[Feature]) -> bytes:
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([COLUMNS, *([_cell(value) for value in feature["properties"].values()] for feature in found)])
    # Excel reads UTF-8 only after a byte order mark.
    return text.getvalue().encode("utf-8-sig")


def _under(parent: Element, path: str, text: object = None, **attributes: str) -> Element:
    for tag in path.split("/"):
        parent, attributes = SubElement(parent, tag, attributes), {}
    parent.text = None if text is None else _NOT_IN_XML.sub("", str(text))
    return parent


def _as_html(value: object) -> str:
    """Viewers of KML show its values as HTML."""
    return str(value).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_kml(found: Sequence[Feature]) -> bytes:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _under(root, "Document")
    _under(document, "name", "Slickwatch incidents")
    style = _under(document, "Style", id="oil")
    # Alpha, blue, green, red.
    _under(style, "LineStyle/color", "ff0f26b8")
    _under(style, "PolyStyle/color", "801496f5")
    for feature in found:
        facts, mark = feature["properties"], _under(document, "Placemark")
        _under(mark, "name", f"Incident {facts['id']}")
        _under(mark, "description", _as_html(facts["radio"]))
        _under(mark, "styleUrl", "#oil")
        data = _under(mark, "ExtendedData")
        for name, value in facts.items():
            if value is not None:
                _under(data, "Data/value", _as_html(value), name=name)
        if geometry := feature["geometry"]:
            parts, polygons = _under(mark, "MultiGeometry"), geometry["coordinates"]
            for rings in [polygons] if geometry["type"] == "Polygon" else polygons:
                polygon = _under(parts, "Polygon")
                for at, ring in enumerate(rings):
                    points = " ".join(f"{lon:.9f},{lat:.9f}" for lon, lat in ring)
                    _under(polygon, f"{'inner' if at else 'outer'}BoundaryIs/LinearRing/coordinates", points)
    return tostring(root, "utf-8", xml_declaration=True)
