"""Serve the page and the API."""

import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse
from nicegui import app, ui

from ...core import SlickwatchError
from ...core.link import is_loopback
from ..settings import GroundSettings
from ..station import Station
from .api import routes
from .backdrop import Backdrop
from .guard import Guard, token_in
from .page import Page


def listen(settings: GroundSettings) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        return socket.create_server((settings.host, settings.port))
    except OSError as error:
        raise SlickwatchError(
            f"cannot serve the page on {settings.host}, port {settings.port}: {error.strerror}; choose another --port"
        ) from None


def serve(
    station: Station, listener: socket.socket, on_ready: Callable[[str], None], until: Callable[[], bool] = bool
) -> None:
    """Until SIGINT, SIGTERM, a part of the station dies, or `until` holds. `on_ready` gets the page's address."""
    settings, (host, port) = station.settings, listener.getsockname()
    token, backdrop = None if is_loopback(host) else token_in(settings.data), Backdrop(settings)
    url = f"http://{socket.gethostname() if host == '0.0.0.0' else host}:{port}" + (f"/?token={token}" if token else "")
    outer = FastAPI(openapi_url=None)
    outer.add_middleware(Guard, token=token)
    outer.include_router(routes(station, backdrop))
    outer.add_exception_handler(SlickwatchError, lambda _, error: PlainTextResponse(str(error), 404))

    @ui.page("/")
    def index(request: Request) -> None:
        Page(
            station, backdrop, f"the operator at {request.client.host}" if token and request.client else "the operator"
        )

    app.on_startup(lambda: on_ready(url))
    ui.run_with(outer, title="Slickwatch", favicon="\N{WATER WAVE}", show_welcome_message=False, tailwind=False)
    config = uvicorn.Config(outer, log_level="warning", timeout_graceful_shutdown=2, ws_per_message_deflate=False)
    server = uvicorn.Server(config)

    faults: list[Exception] = []

    def stop_when_due() -> None:
        try:
            station.check()
            server.should_exit |= until()
        except (SlickwatchError, OSError) as error:
            faults.append(error)
            server.should_exit = True

    app.timer(0.1, stop_when_due)
    server.run([listener])
    if faults:
        raise faults[0]
