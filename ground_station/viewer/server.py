"""Serve the page and the API on this machine only."""

import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI
from nicegui import app, ui
from starlette.middleware.trustedhost import TrustedHostMiddleware

from ...core import SlickwatchError
from ..station import Station
from .api import routes
from .page import Page

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise SlickwatchError(
            f"cannot serve the page on port {port}: {error.strerror}; choose another --port"
        ) from None


def serve(
    station: Station,
    listener: socket.socket,
    on_ready: Callable[[str], None],
    until: Callable[[], bool] = bool,
) -> None:
    """Until SIGINT, SIGTERM or `until` holds. `on_ready` gets the page's address."""
    outer = FastAPI(openapi_url=None)
    # A web site that points its own name at this machine is refused by that name.
    outer.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    outer.include_router(routes(station))

    @ui.page("/")
    def index() -> None:
        Page(station)

    app.on_startup(lambda: on_ready(f"http://{HOST}:{listener.getsockname()[1]}"))
    ui.run_with(outer, title="Slickwatch", favicon="\N{WATER WAVE}", show_welcome_message=False)
    server = uvicorn.Server(uvicorn.Config(outer, log_level="warning", timeout_graceful_shutdown=2))
    app.timer(0.1, lambda: until() and setattr(server, "should_exit", True))
    server.run([listener])
