"""Parses the command line, runs one verb, and turns errors into an exit status."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

from zsoc_ros import __version__
from zsoc_ros.cli import benchmark, calibrate, demo, evaluate, find, negatives
from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.settings import DECLARATIONS

VERBS = {
    "find": find,
    "evaluate": evaluate,
    "benchmark": benchmark,
    "calibrate": calibrate,
    "negatives": negatives,
    "demo": demo,
}
BAD_INPUT = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ZsocError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    _log_to_standard_error()
    signal.signal(signal.SIGTERM, _exit_on_signal)
    try:
        arguments = _parse(argv)
        return int(VERBS[arguments.verb].run(arguments))
    except ZsocError as error:
        print(f"zsoc: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Without this, Python complains when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="zsoc", description="Find any object by its name.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=__version__)
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")
    for name, module in VERBS.items():
        summary = module.__doc__
        module.add_arguments(
            verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        )
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        flags = ["--" + name.replace("_", "-") for name in (*DECLARATIONS, *vars(arguments))]
        hint = did_you_mean(unknown[0], set(flags) - {unknown[0]})
        raise ZsocError(f"zsoc {arguments.verb} does not take '{unknown[0]}'{hint}")
    return arguments


def _log_to_standard_error() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(levelname)s: %(message)s"))
    logger = logging.getLogger("zsoc_ros")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    # FFmpeg would print its own line beside ours for a broken video.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


def _exit_on_signal(number: int, _frame: FrameType | None) -> None:
    # An exception, so that half-written files are cleared away.
    raise SystemExit(128 + number)
