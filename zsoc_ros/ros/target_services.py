"""Changes of target, by service or by parameter: one at a time, in the order that they came."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.core.targets import Target, TargetRequest
from zsoc_ros.finder import Finder
from zsoc_ros.ros.models import Models
from zsoc_ros.ros.outputs import Outputs
from zsoc_ros.ros.parameters import LiveSettings
from zsoc_ros.srv import RemoveTarget, SetTarget

MAX_WAITING = 500
MIN_SCORE_IS_IDLE = "min_score has no effect while the guard is off"
Change = Callable[[Finder, threading.Event], Target | None]

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    success: bool
    message: str
    revision: int
    target: Target | None = None


class TargetServices:
    """The callbacks are coroutines, so the executor serves frames while a request waits."""

    def __init__(
        self, node: Node, models: Models, outputs: Outputs, settings: LiveSettings
    ) -> None:
        self._node = node
        self._models = models
        self._outputs = outputs
        self._settings = settings
        self._queue = ThreadPoolExecutor(max_workers=1, thread_name_prefix="targets")
        self._waiting: list[threading.Event] = []
        group = ReentrantCallbackGroup()
        node.create_service(SetTarget, "~/set_target", self._on_set, callback_group=group)
        node.create_service(RemoveTarget, "~/remove_target", self._on_remove, callback_group=group)
        node.create_service(Trigger, "~/clear_targets", self._on_clear, callback_group=group)

    def set_from_parameters(self, request: TargetRequest | None) -> None:
        """Replace all targets, once the new one is ready."""
        self._node.executor.create_task(self._settle(*self._submit(_replace_with(request), True)))

    def abandon_waiting(self) -> None:
        """End the waits for the LLM. Any thread may call it."""
        for stop in self._waiting.copy():
            stop.set()

    async def _on_set(self, request: Any, response: Any) -> Any:
        try:
            wanted = TargetRequest.checked(request.label, request.negatives, request.min_score)
            outcome = await self._change(
                lambda finder, stop: finder.apply(wanted, add=request.add, stop=stop),
                replaces_all=not request.add,
            )
        except ZsocError as error:
            outcome = self._refusal(error)
        response.success, response.message, response.revision = outcome[:3]
        if outcome.target:
            response.negatives = list(outcome.target.negatives)
            response.source = outcome.target.source
        return response

    async def _on_remove(self, request: Any, response: Any) -> Any:
        outcome = await self._change(
            lambda finder, _stop: finder.remove_target(request.label), replaces_all=False
        )
        response.success, response.message, response.revision = outcome[:3]
        return response

    async def _on_clear(self, _request: Any, response: Any) -> Any:
        outcome = await self._change(_replace_with(None), replaces_all=True)
        response.success, response.message = outcome[:2]
        return response

    async def _change(self, change: Change, *, replaces_all: bool) -> Outcome:
        return await self._settle(*self._submit(change, replaces_all))

    def _submit(self, change: Change, replaces_all: bool) -> tuple[Future, threading.Event]:
        done, stop = Future(), threading.Event()
        if len(self._waiting) >= MAX_WAITING:
            done.set_result(self._refusal(ZsocError(f"{MAX_WAITING} requests are waiting")))
        else:
            if replaces_all:
                # What this request will wipe out need not wait for the LLM.
                self.abandon_waiting()
            self._queue.submit(self._carry_out, change, stop, done)
        self._waiting.append(stop)
        return done, stop

    async def _settle(self, done: Future, stop: threading.Event) -> Outcome:
        outcome: Outcome = await done
        self._waiting.remove(stop)
        if not self._waiting:
            self._mirror_in_parameters()
        return outcome

    def _carry_out(self, change: Change, stop: threading.Event, done: Future) -> None:
        try:
            finder = self._models.wait()
            target = change(finder, stop)
            with self._outputs.lock:
                if finder is not self._models.finder:
                    raise ZsocError("the node was cleaned up meanwhile; ask again")
                self._outputs.publish_targets(finder.targets)
            labels = ", ".join(f"'{each.label}'" for each in finder.targets) or "nothing"
            message = f"looking for {labels}"
            if target:
                message += f"; '{target.label}' has {target.note}"
                if target.min_score and not finder.judge.is_guarded:
                    message += f"; {MIN_SCORE_IS_IDLE}"
            log.info("Now %s", message)
            done.set_result(Outcome(True, message, finder.targets.revision, target))
        except Exception as error:
            done.set_result(self._refusal(error))
        # rclpy resumes a coroutine only when its executor next wakes.
        self._node.executor.wake()

    def _refusal(self, error: Exception) -> Outcome:
        log.warning("The targets stay as they were: %s", describe(error))
        finder = self._models.finder
        return Outcome(False, describe(error), finder.targets.revision if finder else 0)

    def _mirror_in_parameters(self) -> None:
        """Keep `target` and `negatives` true: they show the first target."""
        if self._models.finder:
            first = next(iter(self._models.finder.targets), None)
            given = first.negatives if first and first.source == "given" else ()
            self._settings.record(target=first.label if first else "", negatives=given)


def _replace_with(request: TargetRequest | None) -> Change:
    if request is None:
        return lambda finder, _stop: finder.clear_targets()
    return lambda finder, stop: finder.apply(request, add=False, stop=stop)
