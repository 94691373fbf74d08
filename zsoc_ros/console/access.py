"""Who may use the console: those who have its token, and call it by an address of its own."""

import ipaddress
import os
import re
import secrets
import socket
from contextlib import suppress
from pathlib import Path

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from zsoc_ros.console.pages import page
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.settings import Settings
from zsoc_ros.support import folders
from zsoc_ros.support.files import read_text, scratch_folder

_HEADERS = {
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


def token_path(settings: Settings) -> Path:
    return folders.cache_dir(settings) / "console-token"


def read_token(path: Path) -> str:
    """It is made at first use and then stays, so that a restart locks no phone or agent out."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with scratch_folder(path.parent) as folder, suppress(FileExistsError):
                (draft := folder / "token").touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(24) + "\n")
                # Unlike a rename, it leaves the token of a process that was first.
                os.link(draft, path)
        status = path.stat()
    except OSError as error:
        raise ZsocError(
            f"cannot keep the token in {path}: {error.strerror}; set cache_dir"
        ) from error
    if status.st_mode & 0o077 or status.st_uid != os.geteuid():
        raise ZsocError(f"others can read the token in {path}; delete it, and a new one is made")
    if not re.fullmatch(r"[\w-]{20,200}", token := read_text(path).strip(), re.ASCII):
        raise ZsocError(f"{path} holds no token of 20 to 200 letters and digits; delete it")
    return token


class Gate:
    """Stands before everything that is served."""

    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self._app, self._token = app, token.encode()
        machine = socket.gethostname().lower()
        self._names = {"localhost", host.lower(), machine, f"{machine}.local"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *Headers(_HEADERS).raw]
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(Request(scope))
        await (refusal or self._app)(scope, receive, send_privately)

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if not self._is_own(host):
            cause = "this host name is not the console's; use its IP address, or set console_host"
            return PlainTextResponse(cause, 421)
        if request.headers.get("origin", f"http://{host}").lower() != f"http://{host}":
            return PlainTextResponse("another site's page may not call the console", 403)
        is_the_page = request.scope["path"] == "/"
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            token = request.query_params.get("token", "") if is_the_page else ""
        if secrets.compare_digest(token.strip().encode(), self._token):
            return None
        challenge = {"www-authenticate": "Bearer"}
        if is_the_page:  # It holds no data. It uses the token that the browser kept, or asks.
            return HTMLResponse(page(), 401, challenge)
        return PlainTextResponse("send the token as 'Authorization: Bearer TOKEN'", 401, challenge)

    def _is_own(self, host: str) -> bool:
        """Another site can point its name at this machine, but it cannot own an IP address.

        Any port will do, since a tunnel may change it.
        """
        name = re.sub(r":\d+$", "", host).removeprefix("[").removesuffix("]")
        with suppress(ValueError):
            return bool(ipaddress.ip_address(name))
        return name in self._names
