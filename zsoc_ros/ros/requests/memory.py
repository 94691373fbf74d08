"""The memory's services: one at a time, off the executor, in the order that they came."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from rclpy.node import Node

from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.memory.answers import Question
from zsoc_ros.memory.database import FileError
from zsoc_ros.memory.forgetting import forget
from zsoc_ros.perception.finder import Finder
from zsoc_ros.perception.memory import Memory
from zsoc_ros.ros import messages
from zsoc_ros.ros.inputs.costmap import CostmapInput
from zsoc_ros.ros.loader import MIN_SCORE_IS_IDLE, FinderLoader
from zsoc_ros.ros.rclpy_internals import OrderedRequests
from zsoc_ros.ros.remembering import Remembering
from zsoc_ros.ros.requests.next_place import NextPlaceService
from zsoc_ros.ros.requests.target_queue import PendingChange
from zsoc_ros.srv import Changes, Correct, Forget, Recall

MAX_WAITING = 50
_SHORT_BACKLOG, _CATCHING_UP_S = 3, 5.0
_UNFINISHED = "the latest views are still being worked on"
Reply = Recall.Response
"""The other services have the same error codes."""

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
        requests.serve(Changes, "~/changes", self._on_changes)
        requests.serve(Correct, "~/correct", self._on_correct)
        requests.serve(Forget, "~/forget", self._on_forget)
        self._next_place = NextPlaceService(requests, self._answer, remembering, costmap)

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    def refuse_waiting(self, cause: str) -> None:
        """Reply at once, and stop a recall that is under way. Any thread may call it."""
        self._next_place.close()
        for pending in self._waiting.copy():
            if pending.claim():
                pending.done.set_result(_refusal(Reply.NOT_ACTIVE, cause))
            pending.stop.set()
        self._node.executor.wake()

    def close(self, cause: str) -> None:
        """Refuse what waits, and all that comes later."""
        self._why_closed = cause
        self.refuse_waiting(cause)

    async def _on_recall(self, request: Any, _response: Any) -> Any:
        return Reply(**await self._answer(lambda *it: self._recall(request, *it)))

    async def _on_changes(self, request: Any, _response: Any) -> Any:
        return Changes.Response(**await self._answer(lambda *it: self._changes(request, *it)))

    async def _on_correct(self, request: Any, _response: Any) -> Any:
        return Correct.Response(**await self._answer(lambda it, _: self._correct(request, it)))

    async def _on_forget(self, request: Any, _response: Any) -> Any:
        fields = await self._answer(lambda it, _: self._forget(request, it))
        return Forget.Response(success="success" in fields, message=fields["message"])

    async def _answer(self, work: Work) -> dict[str, Any]:
        if self._why_closed:
            return _refusal(Reply.NOT_ACTIVE, self._why_closed)
        if len(self._waiting) >= MAX_WAITING:
            return _refusal(Reply.BUSY, f"{MAX_WAITING} requests are waiting; ask again later")
        pending = PendingChange(has_examples=False)
        self._waiting.append(pending)
        self._thread.submit(self._carry_out, work, pending)
        fields: dict[str, Any] = await pending.done
        self._waiting.remove(pending)
        return fields

    def _carry_out(self, work: Work, pending: PendingChange) -> None:
        if pending.stop.is_set():
            return
        finder = None
        try:
            fields = {"success": True, **work(finder := self._loader.wait(), pending.stop)}
        except Exception as error:
            if not pending.stop.is_set():
                log.warning("Refused a request to the memory: %s", describe(error))
            is_refused = isinstance(error, ZsocError) and not isinstance(error, FileError)
            code = Reply.BAD_REQUEST if is_refused else Reply.FAILED
            fields = _refusal(code if finder else Reply.NOT_ACTIVE, describe(error))
        if pending.claim():
            pending.done.set_result(fields)
        # rclpy resumes a coroutine only when its executor next wakes.
        self._node.executor.wake()

    def _recall(self, request: Any, finder: Finder, stop: threading.Event) -> dict[str, Any]:
        point = request.point.x, request.point.y, request.point.z
        given = point if any(point) or request.radius_m else None
        about = given, request.radius_m, request.standoff_m, request.id, request.limit
        room, memory, targets = finder.rooms.checked(request.room), finder.memory(), []
        question = Question(request.order or "surest", *about, room=room)
        if request.label or request.negatives or request.min_score:
            wanted = TargetRequest.checked(request.label, request.negatives, request.min_score)
            targets.append(finder.target_for(wanted, stop))
        notes = [
            MIN_SCORE_IS_IDLE for it in targets if it.min_score and not finder.heeds_min_score(it)
        ]
        with self._remembering.for_a_request():
            _finish_a_short_backlog(memory, stop)
            around = self._costmap.planner(), self._remembering.robot
            answer = memory.recall(
                targets, question, *around, note=notes.append, with_pictures=request.with_pictures
            )
            objects, maybe = (
                [messages.remembered(it, memory.file.frame) for it in each if not stop.is_set()]
                for each in (answer, answer.maybe)
            )
        present = sum(each.present for each in answer)
        asked = targets[0].label if targets else request.id
        summary = f"'{asked}'" if asked else "everything"
        summary += f" in the room '{room}'" * bool(room) + f": {present} present, "
        summary += f"{len(answer) - present} gone" + f", {len(maybe)} maybe" * bool(maybe)
        notes += [_UNFINISHED] * (not answer.complete)
        return {
            "message": "; ".join([summary, *notes]),
            "reading": "".join(it.reading for it in targets),
            "complete": answer.complete,
            "objects": objects,
            "maybe": maybe,
        }

    def _changes(self, request: Any, finder: Finder, stop: threading.Event) -> dict[str, Any]:
        since_ns, until_ns = (
            it.sec * NS_PER_S + it.nanosec for it in (request.since, request.until)
        )
        room, memory = finder.rooms.checked(request.room), finder.memory()
        with self._remembering.for_a_request():
            _finish_a_short_backlog(memory, stop)
            told = memory.changes(
                since_ns, until_ns or None, room, with_pictures=request.with_pictures
            )
            frame = memory.file.frame
            changes = [messages.change(it, frame) for it in told if not stop.is_set()]
            unseen = [messages.remembered(it, frame) for it in told.not_seen_again]
        counts = Counter(it.kind for it in told)
        summary = ", ".join(f"{counts[it]} {it}" for it in ("appeared", "gone", "moved"))
        notes = [f"{summary}, {len(unseen)} not seen again", *[_UNFINISHED] * (not told.complete)]
        return {
            "message": "; ".join(notes),
            "complete": told.complete,
            "changes": changes,
            "not_seen_again": unseen,
        }

    def _correct(self, request: Any, finder: Finder) -> dict[str, Any]:
        with self._remembering.for_a_request():
            return {"message": finder.correct(request.id, request.kind, request.value)}

    def _forget(self, request: Any, finder: Finder) -> dict[str, Any]:
        if bool(request.ids) == request.everything:
            raise ZsocError("give either ids or everything")
        with self._remembering.forgetting():
            return {
                "message": forget(finder.memory().file, request.ids, everything=request.everything)
            }


def _finish_a_short_backlog(memory: Memory, stop: threading.Event) -> None:
    """So that what the camera has only just seen is in the answer. A full disk must not stop it."""
    deadline_s = time.monotonic() + _CATCHING_UP_S
    if len(memory.file.unscanned()) <= _SHORT_BACKLOG:
        with suppress(FileError):
            for step in (it for pending in (memory.scans, memory.embeddings) for it in pending()):
                if stop.is_set() or time.monotonic() > deadline_s:
                    return
                step()


def _refusal(code: int, cause: str) -> dict[str, Any]:
    return {"error_code": code, "message": cause}
