"""Sends the library's log to the node's, and so to /rosout."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rclpy.node import Node

_LIBRARY_LOG = logging.getLogger("zsoc_ros")


class _RosHandler(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy refuses two severities from one line of code.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


class _StepHandler(logging.Handler):
    def __init__(self, on_step: Callable[[str], None]) -> None:
        super().__init__()
        self._on_step, self._thread = on_step, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread and record.levelno == logging.INFO:
            self._on_step(record.getMessage())


def forward_log(node: Node) -> None:
    _LIBRARY_LOG.handlers, _LIBRARY_LOG.propagate = [_RosHandler(node)], False
    _LIBRARY_LOG.setLevel(logging.INFO)


@contextmanager
def following_steps(on_step: Callable[[str], None]) -> Iterator[None]:
    """Pass on what this thread logs in the block: each slow step says so before it starts."""
    handler = _StepHandler(on_step)
    _LIBRARY_LOG.addHandler(handler)
    try:
        yield
    finally:
        _LIBRARY_LOG.removeHandler(handler)
