"""`~/recall` and `~/forget`: one at a time, off the executor, in the order that they came."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rclpy.node import Node

from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.core.targets import TargetRequest, Targets
from zsoc_ros.perception.finder import Finder
from zsoc_ros.perception.recall import Question
from zsoc_ros.ros import messages
from zsoc_ros.ros.inputs.costmap import CostmapInput
from zsoc_ros.ros.loader import MIN_SCORE_IS_IDLE, FinderLoader
from zsoc_ros.ros.rclpy_internals import OrderedRequests
from zsoc_ros.ros.remembering import Remembering
from zsoc_ros.ros.requests.target_queue import PendingChange
from zsoc_ros.srv import Forget, Recall

MAX_WAITING = 50
# So that what the camera has only just seen is in the answer.
_SCANS_BEFORE_A_RECALL = 3

Work = Callable[[Finder, threading.Event], dict[str, Any]]
"""Returns the reply's fields."""

log = logging.getLogger(__name__)


class MemoryServices:
    def __init__(
        self,
        node: Node,
        requests: OrderedRequests,
        loader: FinderLoader,
        remembering: Remembering,
        costmap: CostmapInput,
    ) -> None:
        self._node, self._loader = node, loader
        self._remembering, self._costmap = remembering, costmap
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="recall")
        self._waiting: list[PendingChange] = []
        self._why_closed = "" if remembering.is_on else "nothing is remembered; set memory_file"
        requests.serve(Recall, "~/recall", self._on_recall)
        requests.serve(Forget, "~/forget", self._on_forget)

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    def refuse_waiting(self, cause: str) -> None:
        """Reply at once, and stop a recall that is under way. Any thread may call it."""
        for pending in self._waiting.copy():
            if pending.claim():
                pending.done.set_result({"message": cause})
            pending.stop.set()
        self._node.executor.wake()

    def close(self, cause: str) -> None:
        """Refuse what waits, and all that comes later."""
        self._why_closed = cause
        self.refuse_waiting(cause)

    async def _on_recall(self, request: Any, _response: Any) -> Any:
        return Recall.Response(**await self._answer(lambda *it: self._recall(request, *it)))

    async def _on_forget(self, request: Any, _response: Any) -> Any:
        return Forget.Response(**await self._answer(lambda it, _: self._forget(request, it)))

    async def _answer(self, work: Work) -> dict[str, Any]:
        if self._why_closed:
            return {"message": self._why_closed}
        if len(self._waiting) >= MAX_WAITING:
            return {"message": f"{MAX_WAITING} requests are waiting; ask again later"}
        pending = PendingChange(has_examples=False)
        self._waiting.append(pending)
        self._thread.submit(self._carry_out, work, pending)
        fields: dict[str, Any] = await pending.done
        self._waiting.remove(pending)
        return fields

    def _carry_out(self, work: Work, pending: PendingChange) -> None:
        if pending.stop.is_set():
            return
        try:
            fields = {"success": True, **work(self._loader.wait(), pending.stop)}
        except Exception as error:
            if not pending.stop.is_set():
                log.warning("Refused a request to the memory: %s", describe(error))
            fields = {"message": describe(error)}
        if pending.claim():
            pending.done.set_result(fields)
        # rclpy resumes a coroutine only when its executor next wakes.
        self._node.executor.wake()

    def _recall(self, request: Any, finder: Finder, stop: threading.Event) -> dict[str, Any]:
        wanted = TargetRequest.checked(request.label, request.negatives, request.min_score)
        point = request.point.x, request.point.y, request.point.z
        given = point if any(point) or request.radius_m else None
        question = Question(request.order or "surest", given, request.radius_m, request.standoff_m)
        target, memory = finder.target_for(wanted, stop), finder.memory()
        with self._remembering.for_a_request():
            for at in memory.unscanned()[-_SCANS_BEFORE_A_RECALL:]:
                if not stop.is_set():
                    memory.scan(at)
            planner, robot = self._costmap.planner(), self._remembering.robot
            objects, notes, _ = memory.recall(
                Targets((target,)), question, planner, robot, is_interrupted=stop.is_set
            )
        if count := len(memory.unscanned()):
            notes.append(f"{count} views still wait to be scanned")
        if target.min_score and not finder.heeds_min_score(target):
            notes.append(MIN_SCORE_IS_IDLE)
        present = sum(each.present for each in objects)
        summary = f"'{target.label}': {present} present, {len(objects) - present} gone"
        return {
            "message": "; ".join([summary, *notes]),
            "objects": [messages.remembered(each, memory.file.frame) for each in objects],
        }

    def _forget(self, request: Any, finder: Finder) -> dict[str, Any]:
        if bool(request.ids) == request.everything:
            raise ZsocError("give either ids or everything")
        with self._remembering.for_a_request():
            self._remembering.forget_waiting_frames()
            if request.everything:
                finder.memory().forget_everything()
                return {"message": "erased everything"}
            count = finder.memory().forget(request.ids)
        return {"message": f"erased {', '.join(dict.fromkeys(request.ids))} from {count} views"}
