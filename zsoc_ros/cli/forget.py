"""Erase objects from a memory, pictures included."""

import argparse
from contextlib import closing
from pathlib import Path

from zsoc_ros.core.errors import ZsocError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="What memory_file named.")
    parser.add_argument("ids", nargs="*", metavar="ID", help="As zsoc recall prints them.")
    parser.add_argument("--everything", action="store_true", help="Erase all views and objects.")


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.memory.file import MemoryFile
    from zsoc_ros.memory.forgetting import forget

    if bool(arguments.ids) == arguments.everything:
        raise ZsocError("give either ids or --everything")
    with closing(MemoryFile(arguments.file.expanduser(), "", creates=False)) as file:
        print(forget(file, arguments.ids, everything=arguments.everything))
    return 0
