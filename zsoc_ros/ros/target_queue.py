"""Changes of target: one at a time, off the executor, in the order that they came."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from rclpy.node import Node
from rclpy.task import Future

from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.core.targets import AnyTarget
from zsoc_ros.perception.finder import Finder
from zsoc_ros.ros.models import MIN_SCORE_IS_IDLE, Models
from zsoc_ros.ros.outputs import Outputs
from zsoc_ros.ros.request_limit import BusyError, RequestLimit

MAX_WAITING = 200
MAX_WAITING_LESSONS = 8
"""Lower, since each holds its pictures."""

Change = Callable[[Finder, threading.Event], AnyTarget | None]

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    success: bool
    message: str
    revision: int
    target: AnyTarget | None = None


class Ticket(NamedTuple):
    done: Future
    stop: threading.Event
    is_lesson: bool


class TargetQueue:
    def __init__(
        self, node: Node, models: Models, outputs: Outputs, on_settled: Callable[[], None]
    ) -> None:
        self._node, self._models, self._outputs = node, models, outputs
        self._on_settled = on_settled
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="targets")
        self._waiting: list[Ticket] = []
        self._limit = RequestLimit("changes of target")

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    async def change(
        self, plan: Callable[[], Change], *, replaces_all: bool, is_lesson: bool = False
    ) -> Outcome:
        """`plan` checks the request, and may raise ZsocError."""
        try:
            self.admit(is_lesson=is_lesson)
            ticket = self.submit(plan(), replaces_all=replaces_all, is_lesson=is_lesson)
        except ZsocError as error:
            return self._refusal(error)
        return await self.settle(ticket)

    def admit(self, *, is_lesson: bool = False) -> None:
        """Raises BusyError. Call it before anything else is done for a request."""
        self._limit.admit()
        if len(self._waiting) >= MAX_WAITING:
            raise self._limit.refusal(f"{MAX_WAITING} requests are waiting; ask again later")
        if is_lesson and sum(each.is_lesson for each in self._waiting) >= MAX_WAITING_LESSONS:
            raise self._limit.refusal(
                f"{MAX_WAITING_LESSONS} requests with examples are waiting; ask again later"
            )

    def submit(self, change: Change, *, replaces_all: bool, is_lesson: bool = False) -> Ticket:
        if replaces_all:
            # What this request will wipe out need not wait for the LLM.
            self.abandon_waiting()
        ticket = Ticket(Future(), threading.Event(), is_lesson)
        self._waiting.append(ticket)
        self._thread.submit(self._carry_out, change, ticket)
        return ticket

    async def settle(self, ticket: Ticket) -> Outcome:
        outcome: Outcome = await ticket.done
        self._waiting.remove(ticket)
        self._on_settled()
        return outcome

    def abandon_waiting(self) -> None:
        """End the waits for the LLM. Any thread may call it."""
        for ticket in self._waiting.copy():
            ticket.stop.set()

    def _refusal(self, error: Exception) -> Outcome:
        if not isinstance(error, BusyError):
            log.warning("The targets stay as they were: %s", describe(error))
        return Outcome(False, describe(error), self._models.targets.revision)

    def _carry_out(self, change: Change, ticket: Ticket) -> None:
        try:
            finder = self._models.wait()
            target = change(finder, ticket.stop)
            with self._outputs.lock:
                if finder is not self._models.finder:
                    raise ZsocError("the node was cleaned up meanwhile; ask again")
                self._outputs.publish_targets(finder.targets)
            message = _described(finder, target)
            log.info("Now %s", message)
            # Before the reply, so that what was confirmed survives a crash.
            if fault := self._models.save(finder):
                message += f"; {fault}"
            ticket.done.set_result(Outcome(True, message, finder.targets.revision, target))
        except Exception as error:
            ticket.done.set_result(self._refusal(error))
        # rclpy resumes a coroutine only when its executor next wakes.
        self._node.executor.wake()


def _described(finder: Finder, target: AnyTarget | None) -> str:
    labels = ", ".join(f"'{each.label}'" for each in finder.targets) or "nothing"
    message = f"looking for {labels}"
    if target:
        message += f"; '{target.label}' has {target.note}"
        if target.min_score and not finder.heeds_min_score(target):
            message += f"; {MIN_SCORE_IS_IDLE}"
    return message
