"""Who may reach the viewer: this machine's own browser, or whoever has the token. Never another web site."""

import secrets
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...core.link import is_loopback
from ...core.outputs import written_whole

COOKIE = "slickwatch"
# NiceGUI needs inline and evaluated scripts. Nothing may be fetched from elsewhere, and no site may frame the page.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def token_in(folder: Path) -> str:
    """Made once for a station, so that a tablet's bookmark lasts. Deleting the file ends it."""
    path = folder / "viewer.token"
    if not (path.exists() and len(path.read_text("utf-8").strip()) >= 16):
        with written_whole(path) as partial:
            partial.touch(0o600)
            partial.write_text(secrets.token_urlsafe(18), "utf-8")
    return path.read_text("utf-8").strip()


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({"content-security-policy": _POLICY, "cross-origin-resource-policy": "same-origin"})
                headers.update({"referrer-policy": "same-origin", "x-content-type-options": "nosniff"})
            await send(message)

        instead = None if scope["type"] == "lifespan" else self._instead(HTTPConnection(scope))
        if instead and scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await (instead or self._app)(scope, receive, marked)

    def _instead(self, request: HTTPConnection) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        followed_a_link = headers.get("sec-fetch-dest") == "document" and request.scope["path"] == "/"
        from_elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not followed_a_link
        if from_elsewhere or headers.get("origin", f"//{host}").partition("//")[2] != host:
            return PlainTextResponse("Another site may not use the ground station.", 403)
        if self._token is None:
            # A web site that points its own name at this machine is refused by that name.
            return None if _names_loopback(host) else PlainTextResponse("The ground station is not at this name.", 400)
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(request.query_params.get("token", "")) and request.scope["path"] == "/":
            response = RedirectResponse("/")
            response.set_cookie(COOKIE, self._token, 365 * 86_400, httponly=True, samesite="lax")
            return response
        if self._is_token(bearer) or self._is_token(request.cookies.get(COOKIE, "")):
            return None
        return PlainTextResponse("Open the address, with its token, that the ground station printed.", 401)

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), (self._token or "").encode())


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False
