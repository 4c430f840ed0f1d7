"""Commands for the ground station and what it hands over."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from .options import Config

Data = Annotated[Path | None, Argument(help="The ground station's folder. By default ./ground-data.")]
DataOption = Annotated[Path | None, Option("--data", help="The same as DATA.")]
FlightNumber = Annotated[int | None, Option("--flight", help="As the page numbers it. By default the latest.")]
Said = Annotated[str, Option(help="For the report.")]
Edges = Annotated[
    list[str] | None,
    Option("--edge", help="An aircraft's address, or NAME=ADDRESS; once for each. By default tcp://127.0.0.1:5555."),
]
KeyFiles = Annotated[
    list[Path] | None,
    Option("--keys", help="This end's key file, for a link beyond this machine; or one for each --edge."),
]
DEFAULT_DATA = Path("ground-data")


def ground(
    config: Config = None,
    edge: Edges = None,
    keys: KeyFiles = None,
    data: Annotated[Path | None, Option(help="The folder that keeps everything. By default ./ground-data.")] = None,
    port: Annotated[int | None, Option(help="The page's, by default 8080; 0 takes any free one.")] = None,
    host: Annotated[str | None, Option(help="0.0.0.0 lets other devices in, with a token.")] = None,
    basemap: Annotated[Path | None, Option(help="Raster MBTiles to draw under the map.")] = None,
    outline: Annotated[Path | None, Option(help="GeoJSON to draw on the map.")] = None,
) -> None:
    """Receive the results of one aircraft or several, keep them, map them and alert on oil, until stopped."""
    overrides = {key: value for key, value in locals().items() if key not in ("config", "edge", "keys")}

    from msgspec.structs import replace

    from ..core.config import read_config
    from ..ground_station.settings import GroundSettings, aircraft_at
    from ..ground_station.station import Station
    from ..ground_station.viewer.server import listen, serve

    shared_keys, own_keys = (keys[0], []) if keys and len(keys) == 1 else (None, keys or [])
    settings = read_config(GroundSettings, config, overrides | {"keys": shared_keys})
    if edge or own_keys:
        settings = replace(settings, edge=(), aircraft=tuple(aircraft_at(edge or [], own_keys)))
    with suppress(KeyboardInterrupt), listen(settings) as listener, closing(Station(settings)) as station:
        serve(station, listener, lambda url: echo(f"The ground station is at {url}"))


def export(
    output: Annotated[Path, Option("--output", "-o", help="A .geojson, .kml, .csv or .tif file, or a folder for all.")],
    data: Data = None,
    data_option: DataOption = None,
    flight: FlightNumber = None,
) -> None:
    """Write a flight's incidents, or its map, for other software."""
    from ..core.outputs import written_whole
    from ..ground_station.handover.exports import FILES, exported
    from ..ground_station.records import Records

    with closing(Records(data or data_option or DEFAULT_DATA)) as records:
        found, paths = records.flights.numbered(flight), [output]
        if output.is_dir() or not output.suffix:
            placed = bool(records.mosaic(found).patches())
            paths = [output / name for name in FILES if placed or not name.endswith(".tif")]
        for path in paths:
            content = exported(records, found, path.suffix)
            with written_whole(path) as partial:
                partial.write_bytes(content)
            echo(f"Wrote {path}, of flight {found.number}")


def report(
    output: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")],
    data: Data = None,
    data_option: DataOption = None,
    flight: FlightNumber = None,
    observer: Said = "",
    wind: Said = "",
    tide: Said = "",
    sea: Said = "",
    source: Said = "",
) -> None:
    """Write a flight's pollution report, as one printable file."""
    from ..core import SlickwatchError
    from ..core.outputs import written_whole
    from ..ground_station.handover.report import Circumstances, issue_report
    from ..ground_station.records import Records

    if output.suffix.lower() not in (".html", ".htm"):
        raise SlickwatchError(f"{output} must end in .html")
    with closing(Records(data or data_option or DEFAULT_DATA)) as records:
        found = records.flights.numbered(flight)
        page, problem = issue_report(records, found, Circumstances(observer, wind, tide, sea, source))
    with written_whole(output) as partial:
        partial.write_text(page, "utf-8")
    echo(f"Wrote {output}, of flight {found.number}")
    if problem:
        echo(f"slickwatch: {problem}", err=True)
