"""Commands for the aircraft's end."""

from contextlib import closing, suppress
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, echo

from .options import AsJson, Backend, Config, Dark, EdgeAddress, Keys, Panel, Scale, SceneName, White, WhiteDark, report

if TYPE_CHECKING:
    from ..core.actions import Action
    from ..edge.settings import EdgeSettings

INSTALLED_CONFIG = Path("/etc/slickwatch/edge.toml")

Source = Annotated[str | None, Option(help="'cuvis', 'simulator', a .cu3s file, a cube or a folder of cubes.")]
Model = Annotated[str | None, Option(help="A model file, or 'demo'.")]
Fps = Annotated[float | None, Option(help="By default 4 for a live source; files go flat out.")]
FactoryFile = Annotated[Path | None, Option(help="The camera's SERIAL.cu3c.")]
Telemetry = Annotated[str | None, Option(help="A MAVLink address, a .tlog or a pose CSV.")]
Record = Annotated[Path | None, Option(help="The folder for recordings. By default ./recordings.")]
Bind = Annotated[str | None, Option(help="Where ground stations connect. By default tcp://127.0.0.1:5555.")]


class Kind(str, Enum):
    white = "white"
    dark = "dark"


def _settings(given: dict[str, Any]) -> "EdgeSettings":
    from ..core.config import read_config
    from ..edge.settings import EdgeSettings

    options = {key: getattr(value, "value", value) for key, value in given.items()}
    overrides = {key: value for key, value in options.items() if key in EdgeSettings.__struct_fields__}
    return read_config(EdgeSettings, given["config"], overrides)


def edge(
    config: Config = None,
    source: Source = None,
    model: Model = None,
    white: White = None,
    dark: Dark = None,
    white_dark: WhiteDark = None,
    panel: Panel = None,
    scale: Scale = None,
    backend: Backend = None,
    fps: Fps = None,
    factory_file: FactoryFile = None,
    exposure_ms: Annotated[float | None, Option(help="The camera's.")] = None,
    telemetry: Telemetry = None,
    takeoff_height_m: Annotated[float | None, Option(help="Of the take-off point, above the water.")] = None,
    record: Record = None,
    recording: Annotated[bool | None, Option(help="On by default.")] = None,
    cubes: Annotated[bool | None, Option(help="Record raw cubes too. On by default.")] = None,
    bind: Bind = None,
    keys: Keys = None,
    scene: Annotated[SceneName | None, Option(help="What the simulator flies over.")] = None,
    seed: Annotated[int | None, Option(help="The simulator's.")] = None,
    frames: Annotated[int | None, Option(min=1, help="Stop classifying after this many.")] = None,
) -> None:
    """Classify a source's cubes, record them, and serve the results to ground stations, until stopped."""
    settings = _settings(locals())

    from ..edge.pipeline import Pipeline

    with suppress(KeyboardInterrupt), closing(Pipeline(settings)) as pipeline:
        recorded = f" and recording to {pipeline.recorder.folder}" if pipeline.recorder else ""
        echo(f"Serving on {pipeline.downlink.address}{recorded}")
        pipeline.run(frames)
        health = pipeline.health()
        echo(f"Classified {health.frames} frames and dropped {health.dropped_frames}; serving until stopped")
        pipeline.serve()


def _installed(config: Path | None) -> Path | None:
    return config or (INSTALLED_CONFIG if INSTALLED_CONFIG.exists() else None)


def _own_address(bind: str) -> str:
    return bind.replace("//0.0.0.0:", "//127.0.0.1:").replace("//*:", "//127.0.0.1:")


def doctor(
    config: Config = None,
    source: Source = None,
    model: Model = None,
    white: White = None,
    dark: Dark = None,
    scale: Scale = None,
    backend: Backend = None,
    factory_file: FactoryFile = None,
    telemetry: Telemetry = None,
    record: Record = None,
    edge: EdgeAddress = None,
    keys: Keys = None,
    as_json: AsJson = False,
) -> None:
    """Say go, caution or no-go. It asks the running aircraft, or else tries the whole chain itself."""
    given = dict(locals(), config=config if source or edge else _installed(config))
    asks = bool(edge) or not source

    from dataclasses import asdict

    from ..core.keys import read_keys
    from ..core.readiness import LEVELS, Check, checks
    from ..ground_station.link.call import called

    settings = _settings(given) if given["config"] or source else None
    found = []
    if asks:
        from ..core.link import DEFAULT_ADDRESS

        address = edge or _own_address(settings.bind if settings else DEFAULT_ADDRESS)
        with called(address, read_keys(settings.keys if settings else keys), 5 if edge else 1.5) as aircraft:
            live = aircraft.live
        if live.run and live.health:
            found = checks(live.run, live.health)
        elif edge or not settings:
            remedy = "start the edge and check its address and keys, or give --config, or --source and --model"
            found = [Check("aircraft", "no-go", live.fault or f"nothing answers at {address}", remedy)]
    if settings and not found:
        from ..edge.doctor import examine

        found = examine(settings)
    verdict = max((check.level for check in found), key=LEVELS.index)
    if as_json:
        report({"verdict": verdict, "checks": [asdict(check) for check in found]}, as_json)
    else:
        for check in found:
            echo(f"{check.level:8}{check.name:13}{check.finding}" + (f" -> {check.remedy}" if check.remedy else ""))
        echo(f"\n{verdict.upper()}")
    raise Exit(int(verdict == "no-go"))


def _order(action: "Action", config: Path | None, edge: str | None, keys: Path | None) -> None:
    from ..core import SlickwatchError
    from ..core.keys import read_keys
    from ..core.link import DEFAULT_ADDRESS
    from ..ground_station.link.call import called

    if not edge and (config := _installed(config)):
        settings = _settings({"config": config, "keys": keys})
        edge, keys = _own_address(settings.bind), settings.keys
    with called(edge := edge or DEFAULT_ADDRESS, read_keys(keys), 5) as aircraft:
        if not aircraft.linked:
            raise SlickwatchError(aircraft.live.fault or f"no aircraft answers at {edge}; is its edge running?")
        answer = aircraft.ask(action).result()
    if not answer.done:
        raise SlickwatchError(answer.text)
    echo(answer.text)


def reference(
    kind: Annotated[Kind, Argument(help="white (over the panel) or dark (cap on). Take the dark first.")],
    exposure_ms: Annotated[float | None, Option(min=0.01, max=1000, help="By default that of the frames.")] = None,
    config: Config = None,
    edge: EdgeAddress = None,
    keys: Keys = None,
) -> None:
    """Have the running aircraft take a reference. The old one stays unless the new one passes its checks."""
    from ..core.actions import TakeReference

    _order(TakeReference(kind.value, exposure_ms), config, edge, keys)


def exposure(
    milliseconds: Annotated[float, Argument(min=0.01, max=1000)],
    config: Config = None,
    edge: EdgeAddress = None,
    keys: Keys = None,
) -> None:
    """Set the running camera's exposure. Frames are unseen until there is a dark of that exposure."""
    from ..core.actions import SetExposure

    _order(SetExposure(milliseconds), config, edge, keys)


def keys(
    folder: Annotated[Path, Argument(help="Where the keys are kept.")] = Path("keys"),
    ground: Annotated[
        str, Option(help="The ground station's name. Run again with another to admit a second.")
    ] = "ground",
) -> None:
    """Make the keys that a link beyond this machine needs."""
    from ..core.keys import make_keys

    aircraft_path, ground_path = make_keys(folder, ground)
    echo(f"Give {aircraft_path} to the aircraft and {ground_path} to the ground station, each as --keys")
