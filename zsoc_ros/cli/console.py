"""Serve a memory as a web page for people, and as MCP tools for agents."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from zsoc_ros.cli.asking import OF_FRAMES
from zsoc_ros.cli.options import add_settings, settings_from
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.settings import DECLARATIONS, Settings

if TYPE_CHECKING:
    from zsoc_ros.console.server import Server
    from zsoc_ros.perception.finder import Finder

USUAL_PORT = 8642
LOOPBACK = DECLARATIONS["console_host"].default


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_memory_arguments(parser)
    parser.add_argument(
        "--port", type=int, default=USUAL_PORT, help=f"0 takes any free one. ({USUAL_PORT})"
    )
    parser.add_argument("--host", default=LOOPBACK, help=f"The address to listen on. ({LOOPBACK})")


def add_memory_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="What memory_file named.")
    add_settings(parser, without=("target", "negatives", *OF_FRAMES))


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.console.server import Server

    if not 0 <= arguments.port < 2**16:
        raise ZsocError(f"--port must be from 0 to 65535, not {arguments.port}")
    settings = memory_settings(arguments)
    server = Server(settings, arguments.host, arguments.port)
    serve(server, warm_finder(settings))
    return 0


def memory_settings(arguments: argparse.Namespace) -> Settings:
    """A wrong file is refused here, before any model is loaded."""
    from zsoc_ros.perception.memory import for_asking

    settings = replace(settings_from(arguments), memory_file=arguments.file)
    # A node's targets stay, since a label may stand for one's examples.
    return for_asking(settings) or settings


def warm_finder(settings: Settings) -> "Finder":
    """Do now what would slow down the first question."""
    from zsoc_ros.perception.finder import Finder

    finder = Finder(settings)
    finder.lexicon.load()
    finder.memory().get_ready(scans=settings.detector != "none")
    finder.memory().warm_up()
    return finder


def serve(server: "Server", finder: "Finder") -> None:
    """Until a signal comes."""
    from zsoc_ros.console.desk import Desk

    server.start(Desk(lambda: finder))
    print(f"Open {server.url}?token={server.token}")
    print(f"The MCP tools are at {server.url}mcp. Ctrl-C stops the console.", flush=True)
    try:
        server.wait()
    finally:
        server.stop()
        finder.memory().file.close()
