"""Commands that need no aircraft: the demo, and recordings."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from .options import AsJson, Backend, Dark, Panel, Scale, Seed, White, WhiteDark, report

Headless = Annotated[bool, Option("--headless", help="No page: run, count and exit.")]
Port = Annotated[int, Option(min=0, max=65535, help="The page's port; 0 takes any free one.")]
Browser = Annotated[bool, Option(help="Open the page.")]
Kept = Annotated[Path | None, Option("--data", help="Keep the ground station's folder here, for export and report.")]
RecordingPath = Annotated[Path, Argument(help="A recording's folder.")]


def demo(
    headless: Headless = False,
    frames: Annotated[int | None, Option(min=1, help="End after this many; 40 by default when headless.")] = None,
    port: Port = 8080,
    browser: Browser = True,
    seed: Seed = 8,
    data: Kept = None,
    as_json: AsJson = False,
) -> None:
    """Fly a simulated harbour, from raw cubes to alerts in the browser."""
    from .both_ends import fly, simulated

    aircraft = partial(simulated, frames or (40 if headless else None), seed)
    report(fly("demo", aircraft, None if headless else port, browser, False, data), as_json)


def replay(
    recording: RecordingPath,
    model: Annotated[str | None, Option(help="Another model than the flight's.")] = None,
    white: White = None,
    dark: Dark = None,
    white_dark: WhiteDark = None,
    panel: Panel = None,
    scale: Scale = None,
    backend: Backend = None,
    speed: Annotated[float | None, Option(min=0, help="1 is real time and 0 flat out, as when headless.")] = None,
    headless: Headless = False,
    port: Port = 8080,
    browser: Browser = True,
    data: Kept = None,
    as_json: AsJson = False,
) -> None:
    """Put a recording through the pipeline and the viewer again, and say what changed. --json implies --headless."""
    from .both_ends import fly, replayed

    changes = {"model": model, "white": white, "dark": dark, "white_dark": white_dark, "panel": panel, "scale": scale}
    shown = not (headless or as_json)
    changes["backend"] = backend and backend.value
    aircraft = partial(replayed, recording, changes, float(shown) if speed is None else speed, shown)
    report(fly("replay", aircraft, port if shown else None, browser, shown, data), as_json)


def extract(
    recording: Annotated[Path, Argument(help="A recording or, with --incidents, a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", help="A new or empty folder.")],
    first: Annotated[int, Option(min=0, help="The first frame.")] = 0,
    last: Annotated[int | None, Option(min=0, help="The last frame.")] = None,
    incidents: Annotated[
        Path | None, Option(help="A ground station's folder: take its confirmed and dismissed incidents, with labels.")
    ] = None,
) -> None:
    """Write a recording's cubes as ENVI, with their references and poses, for other software or for training."""
    from ..core.recording import Recording, recordings_in
    from ..edge.recording.extract import Wanted, extract

    if incidents:
        from ..ground_station.handover.feedback_labels import feedback_labels
        from ..ground_station.records import Records

        by_run = {r.results.run.id: r for r in map(Recording, recordings_in(recording) or [recording]) if r.results.run}
        labelled: dict[Recording, dict] = {}
        with closing(Records(incidents)) as records:
            for run, frame, *labels in feedback_labels(
                records, lambda run, n: run in by_run and n in by_run[run].cubes
            ):
                labelled.setdefault(by_run[run], {})[frame] = tuple(labels)
        wanted: Wanted = labelled
    else:
        opened = Recording(recording)
        wanted = {opened: dict.fromkeys(n for n in sorted(opened.cubes) if first <= n <= (n if last is None else last))}
    echo(f"Wrote {extract(wanted, output)} cubes to {output}")
