"""A node's process: its log, its spinning, how it ends, and whether it is started again.

The launch files import this too, and signals are handled before rclpy is imported.
"""

import logging
import os
import pkgutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NoReturn

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.support.files import check_writable
from zsoc_ros.support.heap import trim_heap, use_one_heap

# Exit statuses.
BAD_INPUT = 2
WATCHDOG = 3

_LAST_WORDS_S = 0.2
_LEAVING_S = 5.0
_MOST_CRASHES_IN_A_ROW = 3
_STEADY_S = 60.0
_TRIM_PERIOD_S = 10.0
_LIBRARY_LOG = logging.getLogger("zsoc_ros")

Finish = Callable[[int], None]
"""Ends the process with a status. Any thread may call it."""


def run_node(node_class: str, *, status_on_signal: int = 0) -> NoReturn:
    """`node_class` is `module:Class`, and the class takes a `Finish`.

    If it has `answer_open_requests`, that is called before the process ends.
    """
    # The handlers come before the slow imports, and SimpleQueue is safe to use inside one.
    statuses: SimpleQueue[int] = SimpleQueue()
    # A terminal that closes must not leave a robot driving. nohup ignores that signal.
    hangup = [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)
    for number in (signal.SIGINT, signal.SIGTERM, *hangup):
        signal.signal(number, lambda *_: statuses.put(status_on_signal))
    use_one_heap()

    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    ensure_log_folder()
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = pkgutil.resolve_name(node_class)(statuses.put)
    except (ZsocError, RuntimeError) as error:  # rclpy's own: bad arguments or parameter files.
        rclpy.logging.get_logger("zsoc").fatal(str(error))
        _exit(BAD_INPUT)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    ending = threading.Event()

    def spin() -> None:
        while not ending.is_set():
            try:
                executor.spin_once()
            except Exception:
                # One bad message or request must not take a robot's perception down.
                if not ending.is_set():
                    node.get_logger().error(traceback.format_exc(), throttle_duration_sec=5)

    # Off the main thread, which must stay free for signals while a callback loads models.
    spinner = threading.Thread(target=spin, name="executor", daemon=True)
    spinner.start()
    status = _wait(statuses)
    # Inference that hangs may hold a lock that leaving in order needs.
    threading.Timer(_LEAVING_S, os._exit, [status]).start()
    if hasattr(node, "answer_open_requests"):
        node.answer_open_requests()
    elif status:
        time.sleep(_LAST_WORDS_S)  # For the cause to go out.
    ending.set()
    executor.wake()
    spinner.join(timeout=1)
    # Leaving the graph in order tells other nodes at once, and frees DDS's shared memory.
    node.destroy_node()
    rclpy.try_shutdown()
    _exit(status)


def _wait(statuses: SimpleQueue[int]) -> int:
    """Meanwhile give back the holes that frames leave in glibc's heap, which would add up."""
    while True:
        with suppress(Empty):
            return statuses.get(timeout=_TRIM_PERIOD_S)
        trim_heap()


def _exit(status: int) -> NoReturn:
    # A thread may be deep in a download or in torch, which an ordinary exit would wait for.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


@contextmanager
def own_node(name: str, arguments: list[str] | None = None) -> Iterator[Any]:
    """Lend a command a node for a moment."""
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    ensure_log_folder()
    rclpy.init(args=arguments or [], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = rclpy.create_node(f"{name}_{os.getpid()}")
        try:
            yield node
        finally:
            node.destroy_node()
    finally:
        rclpy.try_shutdown()


def middleware() -> str:
    """Start a node, and return the name of what carries its messages."""
    import rclpy

    with own_node("zsoc_doctor"):
        return str(rclpy.get_rmw_implementation_identifier())


def ensure_log_folder() -> None:
    """Call it before `rclpy.init`, which fails if it cannot write its log."""
    usual = os.environ.get("ROS_LOG_DIR") or Path(os.environ.get("ROS_HOME") or "~/.ros", "log")
    try:
        check_writable(Path(usual).expanduser())
    except (ZsocError, RuntimeError) as error:  # The latter when the user has no home at all.
        os.environ["ROS_LOG_DIR"] = tempfile.mkdtemp(prefix="zsoc_ros-log-")
        print(f"ROS logs to {os.environ['ROS_LOG_DIR']}: {error}", file=sys.stderr)


class _RosHandler(logging.Handler):
    def __init__(self, node: Any) -> None:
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


def forward_log(node: Any) -> None:
    """Send the library's log to the node's, and so to /rosout."""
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


class RestartPolicy:
    """Of the launch file, for one node."""

    def __init__(self) -> None:
        self._in_a_row = 0

    def refusal(self, status: int, lived_s: float) -> str:
        """Return why a process that has ended so should stay down, or nothing."""
        if status == 0:
            return "it was asked to stop"
        if status == BAD_INPUT:
            return "mend the parameter that its log names"
        self._in_a_row = 1 if lived_s > _STEADY_S else self._in_a_row + 1
        # The watchdog's is a fault that passes, such as a GPU's, and it sets its own slow pace.
        if self._in_a_row > _MOST_CRASHES_IN_A_ROW and status != WATCHDOG:
            return f"it has crashed {self._in_a_row} times in a row; its log says why"
        return ""
