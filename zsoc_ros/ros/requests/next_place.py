"""`~/next_place`: the search node's questions, answered where the memory and the costmap are."""

import threading
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from std_msgs.msg import Header

from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.memory.answers import Question
from zsoc_ros.perception.finder import Finder
from zsoc_ros.ros import messages
from zsoc_ros.ros.inputs.costmap import CostmapInput
from zsoc_ros.ros.rclpy_internals import OrderedRequests
from zsoc_ros.ros.remembering import Remembering
from zsoc_ros.search.procedure import CannotSearchError, Event, Search, Verdict
from zsoc_ros.srv import NextPlace, Recall

# How long a frame is waited for, by a robot that stands and by one that drives.
_STANDING_S, _DRIVING_S = 20.0, 3.0

Fields = dict[str, Any]


class NextPlaceService:
    def __init__(
        self,
        requests: OrderedRequests,
        answer: Callable[[Callable[[Finder, threading.Event], Fields]], Awaitable[Fields]],
        remembering: Remembering,
        costmap: CostmapInput,
    ) -> None:
        """`answer` carries work out in turn with the other requests to the memory."""
        self._answer, self._remembering, self._costmap = answer, remembering, costmap
        self._search: Search | None = None
        self._search_id = ""
        self._waiting: Any = None
        """The request that was told to wait. Its repeat begins no new search."""
        requests.serve(NextPlace, "~/next_place", self._on_request)

    def close(self) -> None:
        """A search holds the models."""
        self._search, self._waiting, self._remembering.first_steps = None, None, list

    async def _on_request(self, request: Any, _response: Any) -> Any:
        def work(finder: Finder, stop: threading.Event) -> Fields:
            try:
                return self._advise(request, finder, stop)
            except CannotSearchError as error:
                code = Recall.Response.FAILED
                return {"success": False, "error_code": code, "message": str(error)}

        return NextPlace.Response(**await self._answer(work))

    def _advise(self, request: Any, finder: Finder, stop: threading.Event) -> Fields:
        if request.event not in list(Event):
            raise ZsocError(f"there is no event {request.event}")
        if request.event == Event.START and request != self._waiting:
            self._search, self._search_id = self._start(request, finder, stop), request.search_id
            self._remembering.first_steps = self._search.steps
        search, frame = self._search, finder.memory().file.frame
        if not (search and request.search_id == self._search_id):
            raise CannotSearchError("another search has begun, or the node has started again")
        self._waiting = None
        verdict, reason, place = search.advise(Event(request.event), self._robot(request.event))
        if verdict == Verdict.CARRY_ON and request.event != Event.DRIVING:
            self._check_the_scanning(search)
            self._waiting = request
        fields = {"advice": int(verdict), "message": reason, "checked": search.checked}
        if search.best and verdict != Verdict.CARRY_ON:
            # The pose is the one that was driven to, and a best guess needs none.
            pose = place.pose if place and verdict == Verdict.FOUND else None
            fields["best"] = messages.remembered(replace(search.best, plan=lambda: pose), frame)
        if place:
            fields["destination"] = messages.approach_pose(place.pose, Header(frame_id=frame))
            fields |= {"path_m": place.path_m, "object_id": place.lead.id if place.lead else ""}
        if verdict in (Verdict.FOUND, Verdict.EXHAUSTED):
            self.close()
        return fields

    def _start(self, request: Any, finder: Finder, stop: threading.Event) -> Search:
        question, target = Question(standoff_m=request.standoff_m, id=request.id), None
        if request.label or not request.id:
            wanted = TargetRequest.checked(request.label, request.negatives, request.min_score)
            target = finder.target_for(wanted, stop)
        return Search(finder, target, question, self._costmap.planner, self._look)

    def _check_the_scanning(self, search: Search) -> None:
        """A fault may have passed, so the step is tried again. If not, the wait would never end."""
        if any(it.is_error for it in self._remembering.problems()):
            try:
                with self._remembering.for_a_request():
                    for step in search.steps()[:1]:
                        step()
            except Exception as error:
                raise CannotSearchError(f"the memory fails: {describe(error)}") from error

    def _look(self, timeout_s: float = _STANDING_S) -> None:
        if cause := self._remembering.look(timeout_s):
            raise CannotSearchError(cause)

    def _robot(self, event: int) -> tuple[float, float, float]:
        """A robot must not drive on while it is blind."""
        if not self._remembering.is_seeing:
            self._look(_DRIVING_S if event == Event.DRIVING else _STANDING_S)
        assert self._remembering.robot is not None
        return self._remembering.robot
