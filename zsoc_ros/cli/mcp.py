"""Give an agent a memory's tools, by MCP over standard input and output."""

import argparse
import threading
from concurrent.futures import Future
from typing import TYPE_CHECKING

from zsoc_ros.cli.console import add_memory_arguments, memory_settings, warm_finder

if TYPE_CHECKING:
    from zsoc_ros.perception.finder import Finder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_memory_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.console.desk import Desk
    from zsoc_ros.console.tools import mcp_server

    settings = memory_settings(arguments)
    finder: Future[Finder] = Future()

    def load() -> None:
        try:
            finder.set_result(warm_finder(settings))
        except Exception as error:
            finder.set_exception(error)

    # A client gives up on a server that is slow to greet it, so the first call waits instead.
    threading.Thread(target=load, name="loading", daemon=True).start()
    mcp_server(Desk(finder.result)).run("stdio")
    return 0
