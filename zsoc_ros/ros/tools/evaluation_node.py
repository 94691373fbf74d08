"""Runs one evaluation from parameters, publishes its progress, and exits with its status."""

import logging
import threading

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.msg import Progress
from zsoc_ros.ros.parameters import declare_fixed
from zsoc_ros.ros.process import Finish, forward_log
from zsoc_ros.ros.tools.evaluation_jobs import PARAMETERS, Job, choose_job
from zsoc_ros.support.progress import listening

log = logging.getLogger(__name__)


class EvaluationNode(Node):
    def __init__(self, finish: Finish) -> None:
        super().__init__("zsoc_evaluation")
        forward_log(self)
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._progress = self.create_publisher(Progress, "~/progress", latched)
        job = choose_job(declare_fixed(self, PARAMETERS))
        threading.Thread(target=self._work, args=(job, finish), name="job", daemon=True).start()

    def _work(self, job: Job, finish: Finish) -> None:
        status = 1
        try:
            with listening(self._publish):
                status = job()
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
