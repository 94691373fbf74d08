"""What the node publishes: results, targets, the debug image and diagnostics."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import Targets
from zsoc_ros.msg import DecisionArray, TargetArray
from zsoc_ros.ros import messages
from zsoc_ros.ros.parameters import settings_at_start
from zsoc_ros.settings import publishes_whole_frame
from zsoc_ros.support.drawing import annotate

_OVERRIDABLE = QoSOverridingOptions(
    [
        QoSPolicyKind.HISTORY,
        QoSPolicyKind.DEPTH,
        QoSPolicyKind.RELIABILITY,
        QoSPolicyKind.DURABILITY,
    ]
)


_WARNING_REPEAT_S = 30.0
_WARNING_GAP_S = 5.0

log = logging.getLogger(__name__)


def create_output(node: Node, kind: type, topic: str, *, latched: bool = False) -> Any:
    qos = QoSProfile(depth=5)
    if latched:
        qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return node.create_publisher(kind, topic, qos, qos_overriding_options=_OVERRIDABLE)


class Outputs:
    """What all cameras share."""

    def __init__(self, node: Node) -> None:
        self.lock = threading.RLock()
        """Held from reading the targets until their result is out. A change of targets is
        announced under it too, so no result for the old ones follows the announcement."""
        self._targets = create_output(node, TargetArray, "~/targets", latched=True)

    def publish_targets(self, targets: Targets) -> None:
        with self.lock:
            self._targets.publish(messages.target_array(targets))


class CameraOutputs:
    def __init__(self, node: Node, camera: str) -> None:
        prefix = f"~/{camera}" if camera else "~"
        self._accepted = create_output(node, Detection2DArray, f"{prefix}/accepted")
        self._accepted_3d = create_output(node, Detection3DArray, f"{prefix}/accepted_3d")
        self._markers = create_output(node, MarkerArray, f"{prefix}/markers")
        self._decisions = create_output(node, DecisionArray, f"{prefix}/decisions")
        self.debug_image = DebugImage(node, f"{prefix}/debug_image")
        self._has_whole_frame = publishes_whole_frame(settings_at_start(node))

    def publish_result(self, result: Result, header: Header) -> None:
        self._accepted.publish(messages.results.accepted(result, header, self._has_whole_frame))
        self._decisions.publish(messages.decisions(result, header))

    def publish_positions(self, result: Result, header: Header) -> None:
        placed = messages.results.accepted_3d(result, header)
        self._accepted_3d.publish(placed)
        if self._markers.get_subscription_count():
            self._markers.publish(messages.markers(placed))


class DebugImage:
    """The frame with its boxes drawn on, raw and compressed."""

    def __init__(self, node: Node, name: str) -> None:
        topic = node.resolve_topic_name(name)
        self._raw = create_output(node, Image, topic)
        self._compressed = create_output(node, CompressedImage, f"{topic}/compressed")

    def publish(self, rgb: Rgb, header: Header, decide: Callable[[], Result]) -> None:
        """Without a subscriber, `decide` is not called and nothing is drawn."""
        wants_raw = self._raw.get_subscription_count()
        wants_compressed = self._compressed.get_subscription_count()
        if not (wants_raw or wants_compressed):
            return
        drawn = annotate(rgb, decide())
        if wants_raw:
            self._raw.publish(messages.image(drawn, header))
        if wants_compressed:
            self._compressed.publish(messages.jpeg(drawn, header))


class Problem(NamedTuple):
    kind: str
    """Warnings are throttled for each kind apart."""
    message: str
    is_error: bool = False
    is_logged: bool = True


class Status(NamedTuple):
    problems: Sequence[Problem]
    figures: Mapping[str, str]
    camera: str = ""
    """Empty for the node as a whole."""


class Diagnostics:
    """Says on /diagnostics, and in the log, why nothing comes out."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.latest: Sequence[Status] = ()
        self._logged: dict[tuple[str, str], tuple[str, float]] = {}

    def report(self, *statuses: Status) -> None:
        self.latest = statuses
        message = DiagnosticArray(status=list(map(self._message, statuses)))
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
        for status in statuses:
            for problem in status.problems:
                if problem.is_logged:
                    self._warn(status.camera, problem)

    def _message(self, status: Status) -> DiagnosticStatus:
        problems, figures, camera = status
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        name = self._node.get_fully_qualified_name()
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if any(each.is_error for each in problems) else level,
            name=f"{name.lstrip('/')}: {f'camera {camera}' if camera else 'pipeline'}",
            hardware_id=name,
            message=" | ".join(problem.message for problem in problems) or "running",
            values=[KeyValue(key=key, value=value) for key, value in figures.items()],
        )

    def _warn(self, camera: str, problem: Problem) -> None:
        last_message, last_s = self._logged.get((camera, problem.kind), ("", -_WARNING_REPEAT_S))
        gap_s = _WARNING_REPEAT_S if problem.message == last_message else _WARNING_GAP_S
        if time.monotonic() - last_s >= gap_s:
            log.warning("%s", about(camera, problem.message))
            self._logged[camera, problem.kind] = problem.message, time.monotonic()


def about(camera: str, message: str) -> str:
    return f"camera {camera}: {message}" if camera else message
