"""A node's process: start, spin, and a quick end on a signal."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, NoReturn

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.ros.log_folder import ensure_log_folder
from zsoc_ros.ros.restarts import BAD_INPUT

_LAST_WORDS_S = 0.2
_LEAVING_S = 5.0

Finish = Callable[[int], None]
"""Ends the process with a status. Any thread may call it."""


def main() -> NoReturn:
    """The `zsoc_node` executable."""

    def make_node(finish: Finish) -> Any:
        from zsoc_ros.ros.node import ZsocNode

        return ZsocNode(finish)

    run_node(make_node)


def run_node(make_node: Callable[[Finish], Any], *, status_on_signal: int = 0) -> NoReturn:
    # The handlers come before the slow imports, and SimpleQueue is safe to use inside one.
    statuses: SimpleQueue[int] = SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: statuses.put(status_on_signal))

    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    ensure_log_folder()
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make_node(statuses.put)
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
    status = statuses.get()
    # Inference that hangs may hold a lock that leaving in order needs.
    threading.Timer(_LEAVING_S, os._exit, [status]).start()
    if status:
        time.sleep(_LAST_WORDS_S)  # For an open goal's result, and the cause, to go out.
    ending.set()
    executor.wake()
    spinner.join(timeout=1)
    # Leaving the graph in order tells other nodes at once, and frees DDS's shared memory.
    node.destroy_node()
    rclpy.try_shutdown()
    _exit(status)


def _exit(status: int) -> NoReturn:
    # A thread may be deep in a download or in torch, which an ordinary exit would wait for.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
