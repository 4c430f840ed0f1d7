"""Commands that run the aircraft's end, the ground's, or both."""

from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from .options import AsJson, Dark, Model, Port, Scale, Scene, SceneName, Seed, White, optional_cube, report

LINK = "tcp://127.0.0.1:5555"
Frames = Annotated[int | None, Option("--frames", min=1, help="Stop classifying after this many.")]


def edge(
    source: Annotated[str, Option(help="A cube, a folder of cubes, or 'simulator'.")],
    model: Model,
    white: White = None,
    dark: Dark = None,
    scale: Scale = None,
    fps: Annotated[float | None, Option(min=0.01, help="By default 4 for the simulator; files go flat out.")] = None,
    bind: Annotated[str, Option(help="Where ground stations connect.")] = LINK,
    frames: Frames = None,
    scene: Scene = SceneName.harbour,
    seed: Seed = 0,
) -> None:
    """Classify a source's cubes and serve the results to ground stations, until stopped."""
    import time

    from ..core.link import checked_address
    from ..edge.pipeline import Pipeline
    from ..edge.sources.choice import open_source
    from ..models import Classifier

    checked_address(bind)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        cubes = open_source(source, fps, scene.value, seed, [path for path in (white, dark) if path])
        references = optional_cube(white), optional_cube(dark)
        if white is None and dark is None and scale is None:
            references = cubes.references() or references
        classifier = stack.enter_context(Classifier(model, white=references[0], dark=references[1], scale=scale))
        del references
        pipeline = stack.enter_context(closing(Pipeline(cubes, classifier, bind)))
        echo(f"Serving on {pipeline.downlink.address}")
        pipeline.run(frames)
        health = pipeline.health()
        echo(f"Classified {health.frames} frames and dropped {health.dropped_frames}; serving until stopped")
        while True:
            pipeline.downlink.check()
            time.sleep(0.5)


def ground(
    edge: Annotated[str, Option(help="The aircraft's address.")] = LINK,
    data: Annotated[Path, Option(help="The folder that keeps what is received.")] = Path("ground-data"),
    port: Port = 8080,
) -> None:
    """Receive an aircraft's results, keep them, and show them on a page, until stopped."""
    from ..core.link import checked_address
    from ..ground_station.receiver import Receiver
    from ..ground_station.station import Station
    from ..ground_station.store import Store
    from ..ground_station.viewer.server import listen, serve

    checked_address(edge)
    with suppress(KeyboardInterrupt), listen(port) as listener, closing(Store(data)) as store:
        station = Station(store)
        with closing(Receiver(edge, station)):
            serve(station, listener, lambda url: echo(f"The ground station is at {url}"))


def demo(
    headless: Annotated[bool, Option("--headless", help="No page: fly, count and exit.")] = False,
    frames: Annotated[int | None, Option(min=1, help="End after this many; 40 by default when headless.")] = None,
    port: Port = 8080,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    seed: Seed = 8,
    as_json: AsJson = False,
) -> None:
    """Fly a simulated harbour, from raw cubes to alerts in the browser."""
    from .demo import fly

    report(fly(frames or (40 if headless else None), seed, None if headless else port, browser), as_json)
