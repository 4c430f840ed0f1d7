"""Commands for the ground station and what it hands over."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from .options import Config, EdgeAddress, Keys

Data = Annotated[Path | None, Argument(help="The ground station's folder. By default ./ground-data.")]
DataOption = Annotated[Path | None, Option("--data", help="The same as DATA.")]
FlightNumber = Annotated[int | None, Option("--flight", help="As the page numbers it. By default the latest.")]
Said = Annotated[str, Option(help="For the report.")]
DEFAULT_DATA = Path("ground-data")


def ground(
    config: Config = None,
    edge: EdgeAddress = None,
    keys: Keys = None,
    data: Annotated[Path | None, Option(help="The folder that keeps everything. By default ./ground-data.")] = None,
    port: Annotated[int | None, Option(help="The page's, by default 8080; 0 takes any free one.")] = None,
    host: Annotated[str | None, Option(help="0.0.0.0 lets other devices in, with a token.")] = None,
    basemap: Annotated[Path | None, Option(help="Raster MBTiles to draw under the map.")] = None,
    outline: Annotated[Path | None, Option(help="GeoJSON to draw on the map.")] = None,
) -> None:
    """Receive an aircraft's results, keep them, map them and alert on oil, until stopped."""
    overrides = {key: value for key, value in locals().items() if key != "config"}

    from ..core.config import read_config
    from ..ground_station.settings import GroundSettings
    from ..ground_station.station import Station
    from ..ground_station.viewer.server import listen, serve

    settings = read_config(GroundSettings, config, overrides)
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
        found, paths = records.flight(flight), [output]
        if output.is_dir() or not output.suffix:
            placed = bool(records.mosaic.tiles(found.runs))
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
    from ..ground_station.handover.report import Circumstances, report_of
    from ..ground_station.records import Records

    if output.suffix.lower() not in (".html", ".htm"):
        raise SlickwatchError(f"{output} must end in .html")
    with closing(Records(data or data_option or DEFAULT_DATA)) as records:
        found = records.flight(flight)
        page = report_of(records, found, Circumstances(observer, wind, tide, sea, source))
    with written_whole(output) as partial:
        partial.write_text(page, "utf-8")
    echo(f"Wrote {output}, of flight {found.number}")
