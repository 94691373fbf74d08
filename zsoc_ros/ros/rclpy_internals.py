"""All that depends on how rclpy works inside. Each part says why no public call serves.

`test/ros/test_rclpy_internals.py` fails when rclpy changes under it.
"""

import logging
from collections.abc import Callable, Mapping
from concurrent.futures import Future as Job
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.task import Future

log = logging.getLogger(__name__)


def overrides(node: Node) -> Mapping[str, Parameter]:
    """Return the parameters that the node was started with, declared or not."""
    # rclpy has no public way to see them short of declaring them all, misspelt ones too.
    return dict(node._parameter_overrides)


class Transitions:
    """Runs lifecycle transitions one at a time and off the executor, since loading takes long.

    It takes over rclpy's `change_state`. A callback group of its own would not do, since rclpy
    never replies to an impossible transition. Nor would services of our own, since the state
    and its events have no public interface.
    """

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


class ClockSampler(ReentrantCallbackGroup):
    """Lets one /clock message through for each `sample`.

    At 1 kHz, rclpy spends most of a core and of the interpreter's lock on that topic. Only the
    diagnostics' stamp needs the node's clock: results carry their image's. rclpy makes the
    subscription itself, and offers no way to choose its callback group.
    """

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node = node
        self._is_open = False

    def sample(self) -> None:
        # rclpy subscribes anew whenever use_sim_time is switched on.
        for subscription in self._node.subscriptions:
            if subscription.msg_type.__name__ == "Clock" and not self.has_entity(subscription):
                self.add_entity(subscription)
                subscription.callback_group = self
        self._is_open = True

    def can_execute(self, entity: Any) -> bool:
        return self._is_open

    def beginning_execution(self, entity: Any) -> bool:
        self._is_open = False
        return True
