"""Progress of long jobs: a bar on a terminal, and a log line now and then anywhere else."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

Item = TypeVar("Item")
Listener = Callable[[str, int, int | None], None]
"""Takes the job's description, the steps done, and the total if it is known."""

LOG_PERIOD_S = 5.0

log = logging.getLogger(__name__)
_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Also tell `listener` of every step that this thread takes inside the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    if total is None and isinstance(items, Sized):
        total = len(items)
    console = Console(stderr=True)
    if console.is_terminal:
        items = _with_bar(items, description, total, console)
    listener = _listener.get()
    logged_s = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if listener:
            listener(description, done, total)
        if not console.is_terminal and time.monotonic() - logged_s > LOG_PERIOD_S:
            log.info("%s: %d%s", description, done, f" of {total}" if total else "")
            logged_s = time.monotonic()


def _with_bar(
    items: Iterable[Item], description: str, total: int | None, console: Console
) -> Iterator[Item]:
    # Rich prints above its bar whatever goes to standard output, even if that is a file.
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total, description=description)
