"""Keeps a fast /clock from eating the executor."""

from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node


class ClockSampler(ReentrantCallbackGroup):
    """Lets one /clock message through for each `sample`.

    At 1 kHz, rclpy spends most of a core and of the interpreter's lock on that topic. Only the
    diagnostics' stamp needs the node's clock: results carry their image's.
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
