"""All that depends on how rclpy works inside. Each part says why no public call serves.

`test/ros/test_rclpy_internals.py` fails when rclpy changes under it.
"""

import heapq
import inspect
import logging
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future as Job
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from rclpy.task import Future

QUEUED_REQUESTS = 1000
REQUEST_QOS = QoSProfile(depth=QUEUED_REQUESTS)
"""By default DDS keeps ten unread requests of a service, and drops older ones in silence."""
_REPLY_GAP_S = 0.01
_MOST_HELD_REPLIES = 200
MAX_TOPIC_RATE_HZ = 150
_BURST_S = 0.2
_TICKS_AN_EVENT = 5

log = logging.getLogger(__name__)


def overrides(node: Node) -> Mapping[str, Parameter]:
    """Return the parameters that the node was started with, declared or not."""
    # rclpy has no public way to see them short of declaring them all, misspelt ones too.
    return dict(node._parameter_overrides)


class _Request(NamedTuple):
    service: Any
    message: Any
    header: Any


class _PacedReplies:
    """One service's replies, spread out, since by default a client too keeps only ten unread."""

    def __init__(self, node: Node, service: Any) -> None:
        self.held: deque[tuple[Any, Any]] = deque()
        self._service = service
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(_REPLY_GAP_S, self._send_oldest, clock=steady)
        self._timer.cancel()

    def send(self, response: Any, header: Any) -> None:
        self.held.append((response, header))
        if self._timer.is_canceled() or len(self.held) > _MOST_HELD_REPLIES:
            self._timer.reset()
            self._send_oldest()

    def _send_oldest(self) -> None:
        if self.held:
            self._service.send_response(*self.held.popleft())
        else:
            self._timer.cancel()


class OrderedRequests(ReentrantCallbackGroup):
    """Starts the callbacks of several services in the order that their requests were sent.

    rclpy takes one request from each service in turn, so a lone request overtakes a queue at
    another service. It shows a callback no stamp, so this group takes the requests itself.
    """

    def __init__(self, node: Node) -> None:
        super().__init__()
        self.count = 0
        """Of the requests whose callbacks have started."""
        self._node = node
        self._services: dict[Any, _PacedReplies] = {}
        self._taken: deque[_Request] = deque()

    @property
    def is_idle(self) -> bool:
        return not self._taken and not any(each.held for each in self._services.values())

    def serve(self, kind: type, name: str, callback: Callable[[Any, Any], Any]) -> None:
        self._adopt(self._node.create_service(kind, name, callback, qos_profile=REQUEST_QOS))

    def adopt(self, *kinds: type) -> None:
        """Take in the services of these types that rclpy has made."""
        for service in self._node.services:
            if service.srv_type in kinds:
                self._adopt(service)

    def can_execute(self, entity: Any) -> bool:
        # A flood waits in DDS, which bounds it.
        return not self._taken

    def beginning_execution(self, entity: Any) -> bool:
        queues: list[list[_Request]] = [[] for _ in self._services]
        # Until all are empty in one round, since a request may come while another is taken.
        for _ in range(QUEUED_REQUESTS):
            requests = [_take(service) for service in self._services]
            if not any(requests):
                break
            for queue, request in zip(queues, requests, strict=True):
                queue += [request] if request else []
        # A merge keeps the order within a service, whatever its clients' clocks say.
        self._taken += heapq.merge(*queues, key=lambda each: each.header.source_timestamp)
        self._schedule()
        return False

    def _adopt(self, service: Any) -> None:
        service.callback_group = self
        self.add_entity(service)
        self._services[service] = _PacedReplies(self._node, service)

    def _schedule(self) -> None:
        if self._taken:
            self._node.executor.create_task(self._serve_oldest)

    async def _serve_oldest(self) -> None:
        service, request, header = self._taken.popleft()
        self.count += 1
        # One for each round of the executor, so that frames have their turn.
        self._schedule()
        response = service.srv_type.Response()
        try:
            answer = service.callback(request, response)
            response = await answer if inspect.isawaitable(answer) else answer
        except Exception:
            # rclpy raises on such as a parameter of no known type. A blank reply means failure.
            log.exception("Refused a request to %s", service.srv_name)
        self._services[service].send(response, header)


def _take(service: Any) -> _Request | None:
    with service.handle:
        message, header = service.handle.service_take_request(service.srv_type.Request)
    return None if header is None else _Request(service, message, header)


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
        self._replies: list[Future] = []
        self._is_closed = False
        service = next(each for each in node.services if each.srv_type is ChangeState)
        self._change_state: Callable[[Any, Any], Any] = service.callback
        service.callback, service.callback_group = self._on_request, ReentrantCallbackGroup()
        service.callback_group.add_entity(service)

    @property
    def is_under_way(self) -> bool:
        return self._last is not None and not self._last.done()

    def autostart(self, *, activates: bool = True) -> None:
        def start() -> None:
            if self._node.trigger_configure() == TransitionCallbackReturn.SUCCESS and activates:
                self._node.trigger_activate()

        self._last = self._queue.submit(start)

    def close(self) -> None:
        """Reply that the transitions under way have failed, and start no more."""
        self._is_closed = True
        self._queue.shutdown(wait=False, cancel_futures=True)
        for done in self._replies:
            done.set_result(None)

    async def _on_request(self, request: Any, response: Any) -> Any:
        done = Future()

        def carry_out() -> None:
            try:
                self._change_state(request, response)
            except RuntimeError:
                # rclpy raises on such as a second activate, and would leave its caller waiting.
                log.warning("Refused transition %d: not possible now", request.transition.id)
            finally:
                done.set_result(None)
                self._node.executor.wake()

        if not self._is_closed:
            self._last = self._queue.submit(carry_out)
            self._replies.append(done)
            await done
            self._replies.remove(done)
        return response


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


class Pacer(ReentrantCallbackGroup):
    """Keeps the executor's work for several cameras from taking the interpreter from inference.

    A topic that floods is read at `MAX_TOPIC_RATE_HZ`, and DDS drops the rest unread. QoS events
    are heard during one tick in a few: rclpy builds its wait set anew for each message, and they
    are most of it. It offers no way to give them a callback group of their own.
    """

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node, self._tick_count = node, 0
        self._paid_until_s: WeakKeyDictionary[Any, float] = WeakKeyDictionary()
        """For each subscription, when its messages so far would have come at the highest rate."""

    def tick(self) -> None:
        self._tick_count += 1
        node = self._node
        # Every transform is needed, and the clock has its sampler.
        topics = [
            it for it in node.subscriptions if it.msg_type.__name__ not in ("TFMessage", "Clock")
        ]
        ends = *node.subscriptions, *node.publishers
        for entity in (*topics, *(event for end in ends for event in end.event_handlers)):
            if entity.callback_group is not self:
                self.add_entity(entity)
                entity.callback_group = self
        for subscription in topics:
            self._paid_until_s.setdefault(subscription, 0.0)

    def can_execute(self, entity: Any) -> bool:
        if (paid_until_s := self._paid_until_s.get(entity)) is None:
            return self._tick_count % _TICKS_AN_EVENT == 0
        return paid_until_s < time.monotonic() + _BURST_S

    def beginning_execution(self, entity: Any) -> bool:
        if (paid_until_s := self._paid_until_s.get(entity)) is not None:
            self._paid_until_s[entity] = max(paid_until_s, time.monotonic()) + 1 / MAX_TOPIC_RATE_HZ
        return True
