"""Parses the command line, runs one verb, and turns errors and signals into an exit status."""

import argparse
import atexit
import gc
import importlib
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import Any, NoReturn

from zsoc_ros import __version__
from zsoc_ros.core.errors import ZsocError, did_you_mean, explain_import

# Each is a module of this package.
VERBS = (
    "find",
    "recall",
    "inventory",
    "changes",
    "correct",
    "forget",
    "console",
    "mcp",
    "evaluate",
    "benchmark",
    "calibrate",
    "threshold",
    "speed",
    "negatives",
    "prepare",
    "doctor",
    "demo",
)
BAD_INPUT = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ZsocError(f"{message} (see {self.prog} --help)")


def script() -> NoReturn:
    """Run `main` as the whole process."""
    status: Any = 1

    # As the first to be registered it comes last, once the libraries have cleared up.
    @atexit.register
    def leave_threads_behind() -> None:
        """Python's own way to end one that is inside a network or OpenCV aborts the process."""
        if threading.active_count() > 1:
            gc.collect()  # This closes the databases.
            sys.stderr.flush()
            os._exit(status)

    try:
        status = main()
    except SystemExit as error:
        status = error.code
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    _log_to_standard_error()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As standard error does: a label or a file's name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _exiting_on_signal():
            arguments = _parse(sys.argv[1:] if argv is None else argv)
            status = int(_verb(arguments.verb).run(arguments))
            sys.stdout.flush()
            return status
    except ZsocError as error:
        print(f"zsoc: {error}", file=sys.stderr)
        return BAD_INPUT
    except ImportError as error:
        print(f"zsoc: {explain_import(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except OSError as error:  # Such as a full disk under standard output.
        print(f"zsoc: {error}", file=sys.stderr)
        return BAD_INPUT
    finally:
        _flush_or_drop_output()


def _flush_or_drop_output() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Without this, Python complains when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _verb(name: str) -> ModuleType:
    return importlib.import_module(f"zsoc_ros.cli.{name}")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    from zsoc_ros.settings import DECLARATIONS

    parser = _Parser(prog="zsoc", description="Find any object by its name.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=__version__)
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")
    # Only the one that is asked for is imported, so that doctor runs when the others cannot.
    for name in argv[:1] if argv and argv[0] in VERBS else VERBS:
        module = _verb(name)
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


@contextmanager
def _exiting_on_signal() -> Iterator[None]:
    """A signal ends the block with an exception, so that half-written files are cleared away."""
    received: list[int] = []

    def leave(number: int, _frame: FrameType | None) -> None:
        received.append(number)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    # A shell has its background jobs ignore Ctrl-C.
    earlier = {
        number: signal.signal(number, leave)
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    except Exception:
        # A C extension turns whatever interrupts its import into an error of its own.
        if received:
            leave(received[0], None)
        raise
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
