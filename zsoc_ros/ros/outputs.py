"""The topics on which results and targets are published."""

import threading
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import Targets
from zsoc_ros.msg import DecisionArray, TargetArray
from zsoc_ros.ros import messages, messages_3d

_OVERRIDABLE = QoSOverridingOptions(
    [
        QoSPolicyKind.HISTORY,
        QoSPolicyKind.DEPTH,
        QoSPolicyKind.RELIABILITY,
        QoSPolicyKind.DURABILITY,
    ]
)


def create_output(node: Node, kind: type, topic: str, *, latched: bool = False) -> Any:
    qos = QoSProfile(depth=5)
    if latched:
        qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return node.create_publisher(kind, topic, qos, qos_overriding_options=_OVERRIDABLE)


class Outputs:
    def __init__(self, node: Node) -> None:
        self.lock = threading.RLock()
        """Held from reading the targets until their result is out. A change of targets is
        announced under it too, so no result for the old ones follows the announcement."""
        self._accepted = create_output(node, Detection2DArray, "~/accepted")
        self._accepted_3d = create_output(node, Detection3DArray, "~/accepted_3d")
        self._markers = create_output(node, MarkerArray, "~/markers")
        self._decisions = create_output(node, DecisionArray, "~/decisions")
        self._targets = create_output(node, TargetArray, "~/targets", latched=True)

    def publish_result(self, result: Result, header: Header) -> None:
        self._accepted.publish(messages.accepted(result, header))
        self._decisions.publish(messages.decisions(result, header))

    def publish_positions(self, result: Result, header: Header) -> None:
        placed = messages_3d.accepted_3d(result, header)
        self._accepted_3d.publish(placed)
        if self._markers.get_subscription_count():
            self._markers.publish(messages_3d.markers(placed))

    def publish_targets(self, targets: Targets) -> None:
        with self.lock:
            self._targets.publish(messages.target_array(targets))
