"""The console's HTTP server: the page at /, the `Desk` at /api, and its tools at /mcp."""

import ipaddress
import json
import logging
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

import uvicorn
from mcp.server.transport_security import RequestBodyLimitMiddleware, TransportSecuritySettings
from pydantic import ValidationError, validate_call
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from zsoc_ros.console.access import Gate, read_token, token_path
from zsoc_ros.console.desk import Desk
from zsoc_ros.console.pages import page
from zsoc_ros.console.replies import Reply
from zsoc_ros.console.tools import mcp_server
from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.settings import Settings

MAX_REQUEST_BYTES, MAX_CONNECTIONS = 100_000, 100
_POLL_S = 0.1

log = logging.getLogger(__name__)


class Server:
    """It takes its port when it is made, so that a wrong one is refused before the models load."""

    def __init__(self, settings: Settings, host: str, port: int) -> None:
        """Port 0 is any free one."""
        self.token_path = token_path(settings)
        self.token, self._host = read_token(self.token_path), host
        try:
            family, *_, where = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            self._socket = socket.create_server(where, family=family)
        except (OSError, UnicodeError) as error:
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise ZsocError(
                f"the console cannot listen on {host}, port {port}: {cause}; choose another"
            ) from error
        # Else a reply's body waits 40 ms for the client to acknowledge its head.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound, port = self._socket.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        if not address.is_loopback:
            log.warning("The console is open to the network, where its traffic is not encrypted")
        name = socket.gethostname() if address.is_unspecified else host
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{port}/"

    def start(self, desk: Desk) -> None:
        """Serve on a thread of its own."""
        config = uvicorn.Config(
            Gate(_app(desk), self.token, self._host),
            ws="none",
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=1,
            log_config=None,
            log_level="error",
            access_log=False,  # It would hold the token.
        )
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._uvicorn.run, args=([self._socket],), name="console", daemon=True
        )
        self._thread.start()

    def wait(self) -> None:
        """Before Python 3.13, a thread counts as ended once a signal has interrupted its `join`."""
        while self._thread.is_alive():
            time.sleep(_POLL_S)

    def stop(self) -> None:
        # Else a request that is cut short is logged as a crash.
        logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)
        self._uvicorn.should_exit = True
        self.wait()


def _app(desk: Desk) -> ASGIApp:
    app = mcp_server(desk).streamable_http_app(
        stateless_http=True,
        json_response=True,
        # The gate checks the host and the origin, for every path.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    app.routes.append(Route("/", lambda _request: HTMLResponse(page())))
    app.routes.extend(_route(method) for method, _ in desk.offers())
    return RequestBodyLimitMiddleware(app, MAX_REQUEST_BYTES)


def _route(method: Callable[..., Reply]) -> Route:
    checked = validate_call(method)

    def answer(body: bytes) -> Response:
        try:
            return Response(json.dumps(checked(**_fields(body))), media_type="application/json")
        except ValidationError as error:
            first = error.errors()[0]
            return PlainTextResponse(f"{'.'.join(map(str, first['loc']))}: {first['msg']}", 400)
        except ZsocError as error:
            return PlainTextResponse(str(error).encode(errors="backslashreplace"), 400)
        except Exception as error:
            log.exception("The console failed at %s", method.__name__)
            return PlainTextResponse(describe(error), 500)

    async def endpoint(request: Request) -> Response:
        try:
            return await run_in_threadpool(answer, await request.body())
        except ClientDisconnect:
            return Response(status_code=400)

    return Route(f"/api/{method.__name__}", endpoint, methods=["POST"])


def _fields(body: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(body or "{}")
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ZsocError("the request must be a JSON object")
    return fields
