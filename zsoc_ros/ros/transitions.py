"""Lifecycle transitions, one at a time and off the executor, since loading takes long."""

import logging
from collections.abc import Callable
from concurrent.futures import Future as Job
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.task import Future

log = logging.getLogger(__name__)


class Transitions:
    """Takes over rclpy's `change_state`, under which the node would answer nothing meanwhile."""

    def __init__(self, node: LifecycleNode) -> None:
        self._node = node
        self._queue = ThreadPoolExecutor(max_workers=1, thread_name_prefix="lifecycle")
        self._last: Job[None] | None = None
        service = next(each for each in node.services if each.srv_type is ChangeState)
        self._change_state: Callable[[Any, Any], Any] = service.callback
        service.callback, service.callback_group = self._on_request, ReentrantCallbackGroup()
        service.callback_group.add_entity(service)

    @property
    def is_under_way(self) -> bool:
        return self._last is not None and not self._last.done()

    def autostart(self) -> None:
        def start() -> None:
            if self._node.trigger_configure() == TransitionCallbackReturn.SUCCESS:
                self._node.trigger_activate()

        self._last = self._queue.submit(start)

    async def _on_request(self, request: Any, response: Any) -> Any:
        done = Future()

        def carry_out() -> None:
            try:
                self._change_state(request, response)
            except RuntimeError:
                # rclpy raises on such as a second activate, and would leave its caller waiting.
                log.warning("Refused transition %d: not possible now", request.transition.id)
            finally:
                done.set_result(response)
                self._node.executor.wake()

        self._last = self._queue.submit(carry_out)
        return await done
