"""A flight as a file for someone else's software."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ...core import SlickwatchError
from ..incidents.incident import Incident
from ..records import Records
from ..store.flights import Flight
from .features import as_csv, as_geojson, as_kml, features

_VECTORS = {".geojson": as_geojson, ".json": as_geojson, ".kml": as_kml, ".csv": as_csv}
FILES = {"incidents.geojson": "GeoJSON", "incidents.kml": "KML", "incidents.csv": "CSV", "map.tif": "GeoTIFF"}


def oil_among(incidents: Sequence[Incident]) -> list[Incident]:
    """With any patch of possible oil that the operator has confirmed."""
    return [incident for incident in incidents if incident.seen.oil_class or incident.state == "confirmed"]


def exported(records: Records, flight: Flight, suffix: str) -> bytes:
    if write := _VECTORS.get(suffix.lower()):
        return write(features(records, oil_among(records.register.shown(flight.runs)), flight.runs))
    if suffix.lower() not in (".tif", ".tiff"):
        raise SlickwatchError(f"there is no export to '{suffix}'; choose .geojson, .kml, .csv, .tif or a folder")
    from .raster import write_mosaic

    with TemporaryDirectory() as folder:
        write_mosaic(path := Path(folder, "map.tif"), records.mosaic(flight), flight)
        return path.read_bytes()
