"""Runs one evaluation from parameters, publishes its progress, and exits with its status."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.evaluation.benchmark.options import DESCRIPTIONS, Options
from zsoc_ros.msg import Progress
from zsoc_ros.progress import listening
from zsoc_ros.ros.logs import forward_log
from zsoc_ros.ros.main import Finish
from zsoc_ros.ros.parameters import as_parameter, overrides
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.user_files import ROS_OWN_PARAMETERS

Job = Callable[[], str]
"""Does the work, and returns its summary."""

log = logging.getLogger(__name__)


class EvaluationNode(Node):
    def __init__(self, finish: Finish) -> None:
        super().__init__("zsoc_evaluation")
        forward_log(self)
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._progress = self.create_publisher(Progress, "~/progress", latched)
        job = _benchmark(self._declare_parameters())
        threading.Thread(target=self._work, args=(job, finish), name="job", daemon=True).start()

    def _declare_parameters(self) -> dict[str, Any]:
        # The benchmark's negative_source takes more than the setting does, and replaces it.
        declared = {name: (each.default, each.description) for name, each in DECLARATIONS.items()}
        declared |= {each.name: (each.default, DESCRIPTIONS[each.name]) for each in fields(Options)}
        for name in overrides(self):
            # A warning would scroll past, and hours would go into the wrong evaluation.
            if name not in declared and not name.startswith(ROS_OWN_PARAMETERS):
                raise ZsocError(f"there is no parameter '{name}'{did_you_mean(name, declared)}")
        return {
            name: self.declare_parameter(
                name,
                as_parameter(name, default).value,
                ParameterDescriptor(description=description, read_only=True, dynamic_typing=True),
            ).value
            for name, (default, description) in declared.items()
        }

    def _work(self, job: Job, finish: Finish) -> None:
        status = 1
        try:
            with listening(self._publish):
                log.info("Results:\n%s", job())
            status = 0
        except ZsocError as error:
            log.error("%s", error)
            status = 2
        except Exception:
            log.exception("The evaluation failed")
        try:
            self._publish("Failed" if status else "Finished", 1, 1)
            self._progress.wait_for_all_acked(Duration(seconds=2))
        finally:
            finish(status)

    def _publish(self, stage: str, done: int, total: int | None) -> None:
        self._progress.publish(Progress(stage=stage, done=done, total=total or 0))


def _benchmark(values: Mapping[str, Any]) -> Job:
    options = Options(
        **{each.name: _option(each.default, values[each.name]) for each in fields(Options)}
    )
    settings = Settings(**{name: values[name] for name in DECLARATIONS.keys() - DESCRIPTIONS})

    def run() -> str:
        from zsoc_ros.evaluation.benchmark.job import run_benchmark
        from zsoc_ros.evaluation.benchmark.terminal import as_text

        return as_text(run_benchmark(options, settings))

    return run


def _option(default: object, value: Any) -> Any:
    """A launch argument is text, so a list may also come with commas between its entries."""
    if not isinstance(default, tuple):
        return str(value or "") if isinstance(default, str) else value
    if isinstance(value, list):
        return tuple(map(str, value))
    return tuple(entry.strip() for entry in str(value or "").split(","))
