"""Starts a Ray that only this command can use, or joins the user's cluster.

All that relies on how Ray works inside is here. The tests watch its sockets, and so fail when a
release of Ray contacts something new.
"""

import logging
import os
import secrets
import signal
import socket
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.support.files import scratch_folder

_SWITCHES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name it holds on Linux too. Without it Ray finds this machine's address by
    # connecting a socket to 8.8.8.8, takes that address for 127.0.0.1, and listens on all.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Under `uv run`, Ray would upload the working folder and install packages.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Work that is killed for its memory would be tried again without end.
    "RAY_task_oom_retries": "1",
}
_LLM_VARIABLES = ("OPENAI_", "ZSOC_LLM_")
_STORE_BYTES = 256_000_000
# A Unix socket's path has 107 bytes at most, and Ray and our folder's name take up to 87.
_LONGEST_TEMP_DIR = 20
_CONNECT_S = 5.0

log = logging.getLogger(__name__)


def import_ray() -> Any:
    """Ray reads its switches once, on import."""
    os.environ.update(_SWITCHES)
    import ray

    return ray


@contextmanager
def local_cluster(core_count: int) -> Iterator[None]:
    """No process and no file of it outlives the block."""
    # Other users of this machine reach 127.0.0.1 too.
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    parent = tempfile.gettempdir()
    parent = parent if len(os.fsencode(parent)) <= _LONGEST_TEMP_DIR else "/tmp"
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, token))
        folder = stack.enter_context(scratch_folder(Path(parent)))
        stack.enter_context(_relaying_notices())
        stack.enter_context(_shutting_down())
        # Even without a dashboard Ray would start its server, which asks the metadata services of
        # three clouds where it runs, whether usage is reported or not.
        stack.enter_context(patch("ray._private.node.Node.start_api_server"))
        with _failing_as("cannot start Ray", "if this machine is overloaded, try again"):
            _init(
                address="local",
                num_cpus=core_count,
                # Of a device that looks like a TPU, Ray would ask Google's metadata service.
                resources={"TPU": 0},
                include_dashboard=False,
                object_store_memory=_STORE_BYTES,
                _node_ip_address="127.0.0.1",
                _temp_dir=str(folder),
            )
        yield


@contextmanager
def joined_cluster(address: str) -> Iterator[None]:
    """`address` is the head's HOST:PORT, or 'auto'."""
    if address != "auto":
        _check_reachable(address)
    # Ray would give a server of another kind twenty tries, of half a minute each.
    one_try = patch.dict(os.environ, RAY_gcs_server_port_wait_time_s="1")
    with one_try, _relaying_notices(), _shutting_down():
        advice = "run this on one of its machines, with its token and its release of Ray"
        with _failing_as(f"cannot join the Ray cluster at {address}", advice):
            _init(address=address)
        yield


def _check_reachable(address: str) -> None:
    """Ray itself would try for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host, port = None, None
    if not (host and port) or parts.netloc != address:
        raise ZsocError(f"--ray-address takes the head's HOST:PORT, or auto, not '{address}'")
    try:
        socket.create_connection((host, port), _CONNECT_S).close()
    except (OSError, UnicodeError) as error:
        raise ZsocError(
            f"no Ray cluster answers at {address} ({first_line(error)}); "
            "give the address that `ray start --head` printed"
        ) from error


def _init(**options: Any) -> None:
    ray, on_terminate = import_ray(), signal.getsignal(signal.SIGTERM)
    # Ray's processes inherit the environment, and Ray files the command line, which may hold an
    # LLM's password.
    keys = {name: os.environ.pop(name) for name in [*os.environ] if name.startswith(_LLM_VARIABLES)}
    try:
        with patch("ray._private.utils.get_entrypoint_name", return_value="zsoc"):
            ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
    finally:
        os.environ.update(keys)
        signal.signal(signal.SIGTERM, on_terminate)


def _relaying_notices() -> AbstractContextManager[object]:
    """Ray would print them to standard output, among the results."""

    def relay(notice: dict[str, Any], **_options: object) -> None:
        for line in notice["lines"]:
            log.warning("Ray: %s", line.partition(". ")[0])

    import_ray()
    return patch("ray._private.worker.print_to_stdstream", relay)


@contextmanager
def _failing_as(failure: str, advice: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Ray raises plain `Exception` too.
        cause = first_line(error.__cause__ or error).partition(". ")[0]
        raise ZsocError(f"{failure} ({cause}); {advice}") from error


@contextmanager
def _shutting_down() -> Iterator[None]:
    """Ray's own shutdown leaves its workers and agents to notice by themselves."""
    ray = import_ray()
    import psutil  # Ray brings it.

    earlier = set(psutil.Process().children(recursive=True))
    try:
        yield
    finally:
        started = set(psutil.Process().children(recursive=True)) - earlier
        try:
            ray.shutdown()
        finally:
            for process in started:
                with suppress(psutil.Error):
                    process.kill()
