"""A flight as a file for someone else's software."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ...core import SlickwatchError
from ..flights import Flight
from ..incidents.incident import Incident
from ..records import Records
from .features import as_csv, as_geojson, as_kml, features

_VECTORS = {".geojson": as_geojson, ".json": as_geojson, ".kml": as_kml, ".csv": as_csv}
FILES = {"incidents.geojson": "GeoJSON", "incidents.kml": "KML", "incidents.csv": "CSV", "map.tif": "GeoTIFF"}


def oil_incidents(records: Records, flight: Flight | None) -> list[Incident]:
    """With any unknown patch that the operator has confirmed."""
    return [i for i in records.register.shown(flight) if i.seen.oil_class or i.state == "confirmed"]


def exported(records: Records, flight: Flight, suffix: str) -> bytes:
    if write := _VECTORS.get(suffix.lower()):
        return write(features(records, oil_incidents(records, flight)))
    if suffix.lower() not in (".tif", ".tiff"):
        raise SlickwatchError(f"there is no export to '{suffix}'; choose .geojson, .kml, .csv, .tif or a folder")
    from .raster import write_mosaic

    with TemporaryDirectory() as folder:
        write_mosaic(path := Path(folder, "map.tif"), records.mosaic, flight)
        return path.read_bytes()
