"""Subscriptions that work with whatever QoS the publisher has, and waiting for a second topic."""

import time
from collections import deque
from collections.abc import Callable
from importlib import import_module
from typing import Any, Generic, TypeVar

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind

from zsoc_ros.core.errors import describe
from zsoc_ros.ros.rclpy_internals import overrides
from zsoc_ros.ros.transport import loss_advice
from zsoc_ros.sources.topics import DEPTH_TYPES, TRANSPORT_TYPES

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

_LOSS_WINDOW_S = 5.0
_HEAVY_SHARE = 0.1
# A publisher that restarts may cost a message or two.
_LEAST_LOST = 5

Item = TypeVar("Item")


def topic_of(camera: str, name: str) -> str:
    """A node's only camera has no name, and its topics no prefix."""
    return f"{camera}/{name}" if camera else name


class LossCounter:
    """Counts the messages that DDS knows were sent, and never came."""

    def __init__(self) -> None:
        self.count = 0
        self._heard = self._lost = 0
        self._window_end_s = self._heavy_until_s = 0.0

    @property
    def is_heavy(self) -> bool:
        return time.monotonic() < self._heavy_until_s

    def add(self, *, heard: int = 0, lost: int = 0) -> None:
        now_s = time.monotonic()
        if now_s > self._window_end_s:
            self._heard, self._lost, self._window_end_s = 0, 0, now_s + _LOSS_WINDOW_S
        self.count += lost
        self._heard += heard
        self._lost += lost
        if lost and self._lost >= max(_LEAST_LOST, _HEAVY_SHARE * (self._heard + self._lost)):
            self._heavy_until_s = now_s + _LOSS_WINDOW_S


class Subscriber:
    """Reliable while every publisher is, else best-effort. Use it on the executor only.

    Best-effort alone would match them all, but it loses most large frames on default DDS settings.
    """

    _DURABILITY = DurabilityPolicy.VOLATILE
    _OVERRIDABLE: tuple[Any, ...] = (
        QoSPolicyKind.HISTORY,
        QoSPolicyKind.DEPTH,
        QoSPolicyKind.DURABILITY,
    )

    def __init__(
        self, node: Node, kind: type, topic: str, callback: Callable[[Any], None], *, depth: int = 1
    ) -> None:
        self.topic = topic
        self.kind = kind
        self.has_publisher = False
        """As of the last `follow`."""
        self.loss = LossCounter()
        self._node = node
        self._callback = callback
        self._depth = depth
        self._subscription: Any = None
        self._reliability = ReliabilityPolicy.RELIABLE
        self._is_pinned = f"qos_overrides.{topic}.subscription.reliability" in overrides(node)
        self._heard_s = time.monotonic()
        self._mismatch = ""
        self._refusal = ""

    @property
    def silent_s(self) -> float:
        """The time since the last message, or since subscribing or trying to."""
        return time.monotonic() - self._heard_s if self._subscription or self._refusal else 0.0

    def follow(self) -> None:
        """Subscribe, or subscribe anew if the publishers have changed. Call it often."""
        offered = {each.qos_profile.reliability for each in self._publishers()}
        self.has_publisher = bool(offered)
        wanted = self._reliability
        if offered and not self._is_pinned:
            is_lossy = ReliabilityPolicy.BEST_EFFORT in offered
            wanted = ReliabilityPolicy.BEST_EFFORT if is_lossy else ReliabilityPolicy.RELIABLE
        if (self._subscription or self._refusal) and wanted == self._reliability:
            return
        self.close()
        self._reliability, self._heard_s, self._mismatch = wanted, time.monotonic(), ""
        # An overridable policy keeps its first value for good, so reliability is one only if given.
        policies = list(self._OVERRIDABLE)
        policies += [QoSPolicyKind.RELIABILITY] if self._is_pinned else []
        try:
            self._subscription = self._subscribe(policies)
        except Exception as error:  # rclpy reads the overrides only now, and raises many types.
            self._refusal = describe(error)

    def _subscribe(self, policies: list[Any]) -> Any:
        qos = QoSProfile(
            depth=self._depth, reliability=self._reliability, durability=self._DURABILITY
        )
        return self._node.create_subscription(
            self.kind,
            self.topic,
            self._on_message,
            qos,
            qos_overriding_options=QoSOverridingOptions(policies),
            event_callbacks=SubscriptionEventCallbacks(
                incompatible_qos=self._on_mismatch,
                message_lost=lambda event: self.loss.add(lost=event.total_count_change),
            ),
        )

    def close(self) -> None:
        self._refusal = ""
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def why_silent(self) -> str:
        if self._refusal:
            return f"cannot subscribe to {self.topic}: {self._refusal}; check its qos_overrides"
        if not self._publishers():
            return f"nothing publishes {self.kind.__name__} on {self.topic}"
        if self._mismatch:
            return f"the publisher of {self.topic} has another {self._mismatch}; see qos_overrides"
        unheard = f"{self.topic} has a publisher, but no messages arrive; check it and the network"
        return self.why_losing() or unheard

    def why_losing(self) -> str:
        """Nothing, unless many messages were lately sent that never came."""
        if not self.loss.is_heavy:
            return ""
        is_lossy = self._reliability == ReliabilityPolicy.BEST_EFFORT
        fix = loss_advice() if is_lossy else "check the network, or use a compressed topic"
        return f"messages on {self.topic} are lost on the way; {fix}"

    def _publishers(self) -> list[Any]:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        return [each for each in publishers if each.topic_type.endswith(f"/{self.kind.__name__}")]

    def _on_message(self, message: Any) -> None:
        self._heard_s = time.monotonic()
        self.loss.add(heard=1)
        self._callback(message)

    def _on_mismatch(self, event: Any) -> None:
        self._mismatch = event.last_policy_kind.name.removeprefix("RMW_QOS_POLICY_").lower()


class LatchedSubscriber(Subscriber):
    """Goes beside a `Subscriber`, to hear what latched publishers sent before it was there.

    It cannot take that one's place, since it would not match a publisher that does not latch.
    """

    _DURABILITY = DurabilityPolicy.TRANSIENT_LOCAL
    _OVERRIDABLE = (QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH)

    def follow(self) -> None:
        if self._publishers():
            super().follow()
        else:
            self.close()

    def _publishers(self) -> list[Any]:
        publishers = super()._publishers()
        return [each for each in publishers if each.qos_profile.durability == self._DURABILITY]


class ImageSubscriber(Subscriber):
    """Takes an image topic in a transport, or in whichever of `_TYPES` it is published."""

    _TYPES = frozenset(DEPTH_TYPES)

    def __init__(
        self, node: Node, name: str, transport: str, callback: Callable[[Any], None], *, depth: int
    ) -> None:
        # The suffix goes on after remapping, so that one rule moves every transport.
        self.base = node.resolve_topic_name(name)
        is_named = transport == "raw" or self.base.endswith(f"/{transport}")
        topic = self.base if is_named else f"{self.base}/{transport}"
        self.type = TRANSPORT_TYPES[transport]
        super().__init__(node, _message_class(self.type), topic, callback, depth=depth)

    def follow(self) -> None:
        published = {it.topic_type for it in self._node.get_publishers_info_by_topic(self.topic)}
        if self.type not in published and (others := published.intersection(self._TYPES)):
            self.close()
            self.type = min(others)
            self.kind = _message_class(self.type)
        super().follow()

    def why_silent(self) -> str:
        if self.kind.__module__ != __name__:
            return super().why_silent()
        package = self.type.partition("/")[0]
        name = f"ros-$ROS_DISTRO-{package.replace('_', '-')}"
        return f"{self.topic} needs the messages of {package}; install {name}, and start again"

    def _subscribe(self, policies: list[Any]) -> Any:
        if self.kind.__module__ == __name__:
            raise ImportError(self.type)
        return super()._subscribe(policies)


def _message_class(name: str) -> type:
    """The packages of the video transports are optional, so an empty class may stand in."""
    package, _, kind = name.split("/")
    try:
        found: type = getattr(import_module(f"{package}.msg"), kind)
    except (ImportError, AttributeError):
        return type(kind, (), {"__module__": __name__})
    return found


class WaitingQueue(Generic[Item]):
    """Items that wait for messages of other topics. Each leaves in its turn, ready or overdue."""

    def __init__(self, is_ready: Callable[[Item], bool], deliver: Callable[[Item], None]) -> None:
        self._is_ready, self._deliver = is_ready, deliver
        self._waiting: deque[tuple[Item, float]] = deque()

    def add(self, item: Item, wait_s: float) -> None:
        self._waiting.append((item, time.monotonic() + wait_s))
        self.flush()

    def flush(self) -> None:
        """Deliver what can go. Call it when a message has come, and often."""
        while self._waiting:
            item, deadline_s = self._waiting[0]
            if time.monotonic() < deadline_s and not self._is_ready(item):
                return
            self._waiting.popleft()
            self._deliver(item)

    def clear(self) -> None:
        self._waiting.clear()
