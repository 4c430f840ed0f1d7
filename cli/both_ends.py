"""Both ends at once: the aircraft as a child process, the ground in this one."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from typer import echo

from ..core import SlickwatchError

Tell = Callable[[str | dict[str, Any]], None]
Aircraft = Callable[[Path, Tell], None]
"""Given a scratch folder, it tells its address, flies, and tells some facts, among them how many `frames`."""

_ANY_PORT = "tcp://127.0.0.1:*"


def simulated(frames: int | None, seed: int, scratch: Path, tell: Tell) -> None:
    from ..edge.pipeline import Pipeline
    from ..edge.settings import EdgeSettings

    pipeline = Pipeline(EdgeSettings("simulator", "demo", record=scratch, cubes=False, bind=_ANY_PORT, seed=seed))
    tell(pipeline.downlink.address)
    pipeline.run(frames)
    tell({"frames": pipeline.health().frames, "frames_dropped": pipeline.health().dropped_frames})


def replayed(folder: Path, changes: dict[str, Any], speed: float, rewindable: bool, _: Path, tell: Tell) -> None:
    from ..edge.recording.replay import Replay

    replay = Replay(folder, changes | {"bind": _ANY_PORT}, speed, rewindable)
    replay.on_end = lambda: tell(replay.report())
    tell(replay.pipeline.downlink.address)
    replay.pipeline.run()
    replay.on_end()


def _child(parent: Connection, aircraft: Aircraft, scratch: Path) -> None:
    def leave_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    watch = threading.Thread(target=leave_with_parent, daemon=True)
    watch.start()
    try:
        aircraft(scratch, parent.send)
    except (SlickwatchError, OSError) as error:
        parent.send(error)
    watch.join()


def fly(
    name: str, aircraft: Aircraft, port: int | None, browser: bool, stays: bool, data: Path | None = None
) -> dict[str, Any]:
    """Until the ground has taken in every frame or, if it `stays`, an interrupt. With no port there is no page."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="slickwatch-")))
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        child = context.Process(target=_child, args=(theirs, aircraft, scratch / "recordings"), daemon=True)
        child.start()
        theirs.close()
        stack.callback(child.join)
        stack.enter_context(ours)

        from ..ground_station.settings import GroundSettings
        from ..ground_station.station import Station

        settings = GroundSettings(f"{name}={_heard(ours)}", data=data or scratch, port=port or 0)
        station, facts = stack.enter_context(closing(Station(settings))), {}
        archive, before = station.records.archive, station.records.log.oil_alerts

        def received() -> tuple[int, int]:
            """Summaries, and maps."""
            held = archive.holding(run.id if (run := station.aircraft.live.run) else "")
            return sum(stop - first for first, stop in held.summaries), sum(stop - first for first, stop in held.maps)

        def over() -> bool:
            while ours.poll():
                facts.update(_heard(ours))
            return not stays and bool(facts) and received()[1] >= facts["frames"] and station.caught_up

        with suppress(KeyboardInterrupt):
            if port is None:
                while not over():
                    station.check()
                    time.sleep(0.02)
            else:
                from ..ground_station.viewer.server import listen, serve

                serve(station, stack.enter_context(listen(settings)), lambda url: _announce(url, browser), over)
        run, alerts = station.aircraft.live.run, station.records.log.oil_alerts - before
        return {"frames_received": received()[0], "alerts": alerts, **facts, "simulated": run and run.simulated}


def _heard(child: Connection) -> Any:
    try:
        news = child.recv()
    except EOFError:
        raise SlickwatchError("the aircraft's process stopped unexpectedly") from None
    if isinstance(news, Exception):
        raise news
    return news


def _announce(url: str, browser: bool) -> None:
    echo(f"The ground station is at {url} (Ctrl-C ends it)", err=True)
    # With no display, Python would start a text browser in this terminal.
    if browser and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
