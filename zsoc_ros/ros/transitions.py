"""Mends rclpy's lifecycle service."""

import logging
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode

log = logging.getLogger(__name__)


def refuse_impossible_transitions(node: LifecycleNode) -> None:
    """rclpy raises on one, such as a second activate, and leaves its caller waiting."""
    service = next(each for each in node.services if each.srv_type is ChangeState)
    change_state = service.callback

    def guarded(request: Any, response: Any) -> Any:
        try:
            return change_state(request, response)
        except RuntimeError:
            log.warning("Refused transition %d: not possible now", request.transition.id)
            return response

    service.callback = guarded
