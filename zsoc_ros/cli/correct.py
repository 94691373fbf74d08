"""Tell a memory what one of its objects is, or is not."""

import argparse
from contextlib import closing
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="What memory_file named.")
    parser.add_argument("id", metavar="ID", help="As zsoc recall prints it.")
    kinds = parser.add_mutually_exclusive_group(required=True)
    kinds.add_argument("--is", metavar="LABEL", help="It is this. That may be a name of your own.")
    kinds.add_argument("--is-not", metavar="LABEL", help="It is not this.")
    kinds.add_argument("--same-as", metavar="ID", help="It and that object are one.")
    kinds.add_argument(
        "--undo", action="store_const", const="", help="Take back its last correction."
    )


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.memory.corrections import KINDS, Correction, correct
    from zsoc_ros.memory.file import MemoryFile

    given = vars(arguments)
    (correction,) = (Correction(it, given[it]) for it in KINDS if given[it] is not None)
    with closing(MemoryFile(arguments.file.expanduser(), "", creates=False)) as file:
        print(correct(file.db, file.objects, arguments.id, correction))
    return 0
