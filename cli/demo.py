"""Both ends at once: the aircraft as a child process, the ground in this one."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import webbrowser
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from typer import echo

from ..core import SlickwatchError
from ..ground_station.receiver import Receiver
from ..ground_station.station import Station
from ..ground_station.store import Store


def _aircraft(parent: Connection, frames: int | None, seed: int) -> None:
    from ..edge.pipeline import Pipeline
    from ..edge.sources.simulated import SimulatedSource
    from ..models import Classifier

    def leave_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    watch = threading.Thread(target=leave_with_parent, daemon=True)
    watch.start()
    source = SimulatedSource("harbour", seed)
    white, dark = source.references()
    pipeline = Pipeline(source, Classifier("demo", white=white, dark=dark), "tcp://127.0.0.1:*")
    parent.send(pipeline.downlink.address)
    pipeline.run(frames)
    watch.join()


def fly(frames: int | None, seed: int, port: int | None, browser: bool) -> dict[str, Any]:
    """Until `frames` have arrived, or an interrupt. With no port there is no page."""
    with ExitStack() as stack:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        aircraft = context.Process(target=_aircraft, args=(theirs, frames, seed), daemon=True)
        aircraft.start()
        theirs.close()
        stack.callback(aircraft.join)
        stack.enter_context(ours)
        folder = stack.enter_context(TemporaryDirectory(prefix="slickwatch-demo-"))
        station = Station(stack.enter_context(closing(Store(Path(folder)))))

        def over() -> bool:
            return not aircraft.is_alive() or station.store.frames_received >= (frames or float("inf"))

        def connect() -> None:
            with suppress(EOFError):
                stack.enter_context(closing(Receiver(ours.recv(), station)))

        with suppress(KeyboardInterrupt):
            if port is None:
                connect()
                while not over():
                    time.sleep(0.02)
            else:
                from ..ground_station.viewer.server import listen, serve

                listener = stack.enter_context(listen(port))
                connect()
                serve(station, listener, lambda url: _announce(url, browser), over)
        if not aircraft.is_alive() and aircraft.exitcode != -signal.SIGTERM:
            raise SlickwatchError("the simulated aircraft stopped unexpectedly")
        health = station.live.health
        return {
            "frames_received": station.store.frames_received,
            "alerts": station.store.alert_counts()[0],
            "frames_dropped": health and health.dropped_frames,
            "simulated": True,
        }


def _announce(url: str, browser: bool) -> None:
    echo(f"The ground station is at {url} (Ctrl-C ends the flight)", err=True)
    # With no display, Python would start a text browser in this terminal.
    if browser and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
