"""Nav2's `navigate_to_pose`, one goal at a time. Everything here runs on the executor."""

import math
import time
import uuid
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from unique_identifier_msgs.msg import UUID

from zsoc_ros.core.errors import ZsocError

try:
    from nav2_msgs.action import NavigateToPose
except ImportError as error:
    raise ZsocError(
        "nav2_msgs is missing; sudo apt-get install ros-$ROS_DISTRO-nav2-msgs"
    ) from error

_ACKNOWLEDGING_S, _CANCELLING_S, _CANCEL_AGAIN_S = 10.0, 10.0, 0.25
# A pose that jitters by less has not been driven.
_STEP_M = 0.1


@dataclass(eq=False)
class Drive:
    id: Any = field(default_factory=lambda: UUID(uuid=list(uuid.uuid4().bytes)))
    sent_s: float = field(default_factory=time.monotonic)
    is_acknowledged: bool = False
    stopped_s: float = math.inf
    """When it was first asked to stop."""
    has_ended: bool = False
    failure: str = ""
    """Why it has ended elsewhere than at its pose."""


class Navigator:
    def __init__(self, node: Node) -> None:
        self.name = node.resolve_topic_name("navigate_to_pose")
        self.driven_m = 0.0
        self.takeover_count = 0
        """It grows when someone else cancels a drive, or sends Nav2 a goal."""
        self._client = ActionClient(node, NavigateToPose, self.name)
        # By its id, a goal can be cancelled though Nav2's acknowledgement is late or lost.
        self._cancel = node.create_client(CancelGoal, f"{self.name}/_action/cancel_goal")
        status, qos = f"{self.name}/_action/status", qos_profile_action_status_default
        node.create_subscription(GoalStatusArray, status, self._on_status, qos)
        self._drive: Drive | None = None
        self._known: set[bytes] = set()
        """The ids of Nav2's goals when it last listed them, and of those sent since."""
        self._place: tuple[float, float] | None = None
        self._cancelled_s = 0.0

    @property
    def is_ready(self) -> bool:
        return bool(self._client.server_is_ready() and self._cancel.service_is_ready())

    @property
    def is_idle(self) -> bool:
        return self._drive is None or self._drive.has_ended

    def go(self, pose: Any) -> Drive:
        """Only while it is idle: with a cancel, Nav2 also drops a goal that waits behind it."""
        self._drive, self._place = (drive := Drive()), None
        self._known.add(bytes(drive.id.uuid))
        goal = NavigateToPose.Goal(pose=pose)
        sent = self._client.send_goal_async(goal, self._on_feedback, goal_uuid=drive.id)
        sent.add_done_callback(partial(self._on_acknowledgement, drive))
        return drive

    def stop(self) -> None:
        if (drive := self._drive) and not drive.has_ended and drive.stopped_s == math.inf:
            drive.stopped_s = time.monotonic()
            self._ask_to_cancel(drive)

    def tick(self) -> str:
        """Return why the robot is out of control, if it is."""
        drive, now_s = self._drive, time.monotonic()
        if drive is None or drive.has_ended:
            return ""
        if not drive.is_acknowledged and now_s > drive.sent_s + _ACKNOWLEDGING_S:
            self.stop()
        if drive.stopped_s < now_s and now_s > self._cancelled_s + _CANCEL_AGAIN_S:
            self._ask_to_cancel(drive)
        if self.is_ready and now_s < drive.stopped_s + _CANCELLING_S:
            return ""
        self.stop()
        drive.has_ended = True
        drive.failure = f"{self.name} {'does not answer' if self.is_ready else 'has gone'}"
        return f"{drive.failure}; check that the robot has stopped"

    def _ask_to_cancel(self, drive: Drive) -> None:
        self._cancelled_s = time.monotonic()
        request = CancelGoal.Request(goal_info=GoalInfo(goal_id=drive.id))
        # The goal's result tells more than this reply.
        self._cancel.remove_pending_request(self._cancel.call_async(request))

    def _on_acknowledgement(self, drive: Drive, sent: Any) -> None:
        drive.is_acknowledged, handle = True, sent.result()
        if not handle.accepted:
            drive.has_ended = True
            drive.failure = "Nav2 refused the goal, as it does while inactive"
            return
        handle.get_result_async().add_done_callback(partial(self._on_result, drive))
        if drive.stopped_s < math.inf:
            self._ask_to_cancel(drive)

    def _on_result(self, drive: Drive, done: Any) -> None:
        drive.has_ended, status, result = True, done.result().status, done.result().result
        self.takeover_count += status == GoalStatus.STATUS_CANCELED and drive.stopped_s == math.inf
        if status != GoalStatus.STATUS_SUCCEEDED:
            # Humble's result is empty.
            said = getattr(result, "error_msg", "") or getattr(result, "error_code", "")
            drive.failure = f"Nav2 failed{f' ({said})' if said else ''}"

    def _on_feedback(self, message: Any) -> None:
        at = message.feedback.current_pose.pose.position
        self._place = self._place or (at.x, at.y)
        if (step_m := math.dist(self._place, (at.x, at.y))) >= _STEP_M:
            self.driven_m, self._place = self.driven_m + step_m, (at.x, at.y)

    def _on_status(self, message: Any) -> None:
        """Nav2 aborts a goal that another pre-empts, just as one that has failed."""
        statuses = {bytes(it.goal_info.goal_id.uuid): it.status for it in message.status_list}
        new = {it for key, it in statuses.items() if key not in self._known}
        self.takeover_count += bool(new & {GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING})
        self._known = {*statuses}
        if self._drive:
            self._known.add(bytes(self._drive.id.uuid))
