"""Says on /diagnostics, and in the log, why nothing comes out."""

import logging
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

_REPEAT_S = 30.0
_LEAST_GAP_S = 5.0

log = logging.getLogger(__name__)


class Problem(NamedTuple):
    kind: str
    """Warnings are throttled for each kind apart."""
    message: str
    is_error: bool = False
    is_logged: bool = True


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged: dict[str, tuple[str, float]] = {}

    def report(self, problems: Sequence[Problem], figures: Mapping[str, str]) -> None:
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        name = self._node.get_fully_qualified_name()
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if any(each.is_error for each in problems) else level,
            name=f"{name.lstrip('/')}: pipeline",
            hardware_id=name,
            message=" | ".join(problem.message for problem in problems) or "running",
            values=[KeyValue(key=key, value=value) for key, value in figures.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
        for problem in problems:
            if problem.is_logged:
                self._warn(problem)

    def _warn(self, problem: Problem) -> None:
        last_message, last_s = self._logged.get(problem.kind, ("", -_REPEAT_S))
        gap_s = _REPEAT_S if problem.message == last_message else _LEAST_GAP_S
        if time.monotonic() - last_s >= gap_s:
            log.warning("%s", problem.message)
            self._logged[problem.kind] = problem.message, time.monotonic()
