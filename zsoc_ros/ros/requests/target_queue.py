"""Changes of target: one at a time, off the executor, in the order that they came."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from rclpy.node import Node
from rclpy.task import Future

from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.core.targets import AnyTarget
from zsoc_ros.perception.finder import Finder
from zsoc_ros.ros.loader import MIN_SCORE_IS_IDLE, FinderLoader
from zsoc_ros.ros.outputs import Outputs

MAX_RATE_HZ = 50
MAX_BURST = 500
_QUIET_S = 5.0

MAX_WAITING = 200
MAX_WAITING_WITH_EXAMPLES = 8
"""Lower, since each holds its pictures."""

CLEANED_UP = "the node was cleaned up meanwhile; ask again"

TargetChange = Callable[[Finder, threading.Event], AnyTarget | None]

log = logging.getLogger(__name__)


class BusyError(ZsocError):
    """The request may be sound, and pass later."""


class RateLimiter:
    """A token bucket, so that a flood of requests starves no frames. On the executor only."""

    def __init__(self, what: str, now_s: Callable[[], float] = time.monotonic) -> None:
        self._what, self._now_s = what, now_s
        self._tokens, self._filled_s = float(MAX_BURST), now_s()
        self._quiet_until_s = self._filled_s

    def admit(self) -> None:
        now_s = self._now_s()
        self._tokens = min(self._tokens + (now_s - self._filled_s) * MAX_RATE_HZ, MAX_BURST)
        self._filled_s = now_s
        if self._tokens < 1:
            raise self.refusal(f"over {MAX_RATE_HZ} {self._what} a second are coming; slow down")
        self._tokens -= 1

    def refusal(self, cause: str) -> BusyError:
        """Few are logged, since they come in floods."""
        if self._now_s() >= self._quiet_until_s:
            self._quiet_until_s = self._now_s() + _QUIET_S
            log.warning("Refusing %s: %s", self._what, cause)
        return BusyError(cause)


class Reply(NamedTuple):
    success: bool
    message: str
    revision: int
    target: AnyTarget | None = None


class PendingChange:
    def __init__(self, *, has_examples: bool) -> None:
        self.has_examples = has_examples
        self.done = Future()
        self.stop = threading.Event()
        """Ends a wait for the LLM."""
        self._claim = threading.Lock()

    def claim(self) -> bool:
        """True for the first caller alone, who must then put the reply in `done`."""
        return self._claim.acquire(blocking=False)


class TargetQueue:
    def __init__(
        self, node: Node, loader: FinderLoader, outputs: Outputs, on_settled: Callable[[], None]
    ) -> None:
        self._node, self._loader, self._outputs = node, loader, outputs
        self._on_settled = on_settled
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="targets")
        self._waiting: list[PendingChange] = []
        self._limit = RateLimiter("changes of target")
        self._why_closed = ""
        loader.on_late_negatives = self._announce_late_negatives

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    async def change(
        self, plan: Callable[[], TargetChange], *, replaces_all: bool, has_examples: bool = False
    ) -> Reply:
        """`plan` checks the request, and may raise ZsocError."""
        try:
            self.admit(has_examples=has_examples)
            pending = self.submit(plan(), replaces_all=replaces_all, has_examples=has_examples)
        except Exception as error:  # rclpy would leave the caller waiting.
            return self._refusal(error)
        return await self.settle(pending)

    def admit(self, *, has_examples: bool = False) -> None:
        """Raises BusyError. Call it before anything else is done for a request."""
        if self._why_closed:
            raise self._limit.refusal(self._why_closed)
        self._limit.admit()
        if len(self._waiting) >= MAX_WAITING:
            raise self._limit.refusal(f"{MAX_WAITING} requests are waiting; ask again later")
        if (
            has_examples
            and sum(each.has_examples for each in self._waiting) >= MAX_WAITING_WITH_EXAMPLES
        ):
            raise self._limit.refusal(
                f"{MAX_WAITING_WITH_EXAMPLES} requests with examples are waiting; ask again later"
            )

    def submit(
        self, change: TargetChange, *, replaces_all: bool, has_examples: bool = False
    ) -> PendingChange:
        if replaces_all:
            # What this request will wipe out need not wait for the LLM.
            for earlier in self._waiting:
                earlier.stop.set()
        pending = PendingChange(has_examples=has_examples)
        self._waiting.append(pending)
        self._thread.submit(self._carry_out, change, pending)
        return pending

    async def settle(self, pending: PendingChange) -> Reply:
        reply: Reply = await pending.done
        self._waiting.remove(pending)
        self._on_settled()
        return reply

    def refuse_waiting(self, cause: str) -> None:
        """Reply at once, though a change may be deep in the encoder. Any thread may call it."""
        for pending in self._waiting.copy():
            if pending.claim():
                pending.done.set_result(Reply(False, cause, self._loader.targets.revision))
                pending.stop.set()
        self._node.executor.wake()

    def close(self, cause: str) -> None:
        """Refuse what waits, and all that comes later."""
        self._why_closed = cause
        self.refuse_waiting(cause)

    def _announce_late_negatives(self) -> None:
        """They are set already, so an empty change publishes and saves them in their turn."""
        log.info("The LLM's late answer takes over from the lexicon")
        self._thread.submit(self._carry_out, lambda *_: None, PendingChange(has_examples=False))

    def _refusal(self, error: Exception) -> Reply:
        if not isinstance(error, BusyError):
            log.warning("The targets stay as they were: %s", describe(error))
        return Reply(False, describe(error), self._loader.targets.revision)

    def _carry_out(self, change: TargetChange, pending: PendingChange) -> None:
        is_claimed = False
        try:
            finder = self._loader.wait()
            if pending.done.done():
                return
            target = change(finder, pending.stop)
            with self._outputs.lock:
                if finder is not self._loader.finder:
                    raise ZsocError(CLEANED_UP)
                # What was refused meanwhile is neither announced nor saved.
                if self._why_closed or not (is_claimed := pending.claim()):
                    return
                self._outputs.publish_targets(finder.targets)
            message = _described(finder, target)
            log.info("Now %s", message)
            # Before the reply, so that what was confirmed survives a crash.
            if fault := self._loader.save(finder):
                message += f"; {fault}"
            pending.done.set_result(Reply(True, message, finder.targets.revision, target))
            if target:
                finder.follow_llm(target, self._announce_late_negatives)
        except Exception as error:
            if is_claimed or pending.claim():
                pending.done.set_result(self._refusal(error))
        # rclpy resumes a coroutine only when its executor next wakes.
        self._node.executor.wake()


def _described(finder: Finder, target: AnyTarget | None) -> str:
    labels = ", ".join(f"'{each.label}'" for each in finder.targets) or "nothing"
    message = f"looking for {labels}"
    if target:
        message += f"; '{target.label}' has {target.note}"
        if target.reading:
            message += f"; it is read as {target.reading}"
        if target.min_score and not finder.heeds_min_score(target):
            message += f"; {MIN_SCORE_IS_IDLE}"
    return message
