"""The node of the `go_to_object` action. It asks the zsoc node where to go, and has Nav2 go there.

It loads no model and never waits, so it can acknowledge a goal or stop the robot at any moment.
"""

import logging
import math
import time
import uuid
from typing import Any

from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future

from zsoc_ros.action import GoToObject
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.geometry.approach import FARTHEST_STANDOFF_M
from zsoc_ros.ros.navigator import Drive, Navigator
from zsoc_ros.ros.parameters import declare_fixed
from zsoc_ros.ros.process import Finish, forward_log
from zsoc_ros.srv import NextPlace, Recall

Result, Ask, Reply = GoToObject.Result, NextPlace.Request, NextPlace.Response

PARAMETERS = {
    "node": ("zsoc", "The name of the zsoc node."),
    "node_timeout_s": (2.0, "The robot is stopped once that node has been silent for this long."),
}
_TICK_S, _BEAT_S = 0.05, 0.25
# Between two questions, while the robot drives and while it stands.
_WATCHING_S, _WAITING_S = 1.0, 0.2
# Nodes find each other in the first. A first question may wait for an LLM.
_STARTING_S, _ANSWERING_S = 10.0, 90.0
_LEAVING_S, _LAST_WORDS_S = 3.0, 0.3
_MOST_FAILURES_IN_A_ROW = 8

log = logging.getLogger(__name__)


class Perception:
    """The zsoc node. DDS takes up to 20 s to miss one that was killed, so it is asked its state."""

    def __init__(self, node: Node, name: str, timeout_s: float) -> None:
        self._name, self._timeout_s = node.resolve_service_name(name), timeout_s
        self.next_place = node.create_client(NextPlace, f"{name}/next_place")
        self._get_state = node.create_client(GetState, f"{name}/get_state")
        self._beat: Future | None = None
        self._asked_s = self._heard_s = -math.inf
        self._state = State()

    def tick(self, *, is_needed: bool) -> None:
        """Few questions may wait there, or they would push a lifecycle manager's out."""
        beat = self._beat
        pause_s = self._timeout_s / 2 if beat and not beat.done() else _BEAT_S
        if not is_needed:
            self._asked_s = self._heard_s = -math.inf
        elif time.monotonic() > self._asked_s + pause_s and self._get_state.service_is_ready():
            self._asked_s = time.monotonic()
            self._beat = self._get_state.call_async(GetState.Request())
            self._beat.add_done_callback(self._on_state)

    @property
    def fault(self) -> str:
        if time.monotonic() > self._heard_s + self._timeout_s:
            return f"the node {self._name} does not answer; start it, or set the parameter node"
        if self._state.id != State.PRIMARY_STATE_ACTIVE:
            return f"the node {self._name} is {self._state.label}, and not active"
        return "" if self.next_place.service_is_ready() else f"{self._name} has no ~/next_place"

    def _on_state(self, beat: Future) -> None:
        self._heard_s, self._state = time.monotonic(), beat.result().current_state


class Errand:
    """One goal, from its request to its result."""

    def __init__(self, handle: Any, perception: Perception, navigator: Navigator) -> None:
        self.handle, self.result, self.done = handle, Result(), Future()
        self.has_ended = False
        """Its result follows once Nav2 has stopped."""
        self._perception, self._navigator = perception, navigator
        goal, self._began_s, self._began_m = handle.request, time.monotonic(), navigator.driven_m
        names = "label", "id", "negatives", "min_score", "standoff_m"
        self._request = Ask(search_id=uuid.uuid4().hex, **{it: getattr(goal, it) for it in names})
        self._feedback = GoToObject.Feedback()
        self._has_started = False
        self._question: Future | None = None
        self._asked_s = self._answered_s = -math.inf
        self._destination: Any = None
        """It waits for Nav2 to finish the last one."""
        self._drive: Drive | None = None
        self._failure_count, self._has_arrived = 0, False
        self._takeover_count = navigator.takeover_count

    def end(self, code: int, cause: str = "") -> None:
        """The first outcome stands."""
        if not self.has_ended:
            self.has_ended, self.result.error_code, self.result.error_msg = True, code, cause
            self._navigator.stop()
            if self._question:
                self._perception.next_place.remove_pending_request(self._question)

    def tick(self) -> None:
        self.result.distance_m = self._navigator.driven_m - self._began_m
        if not self.has_ended:
            self._check()
        if not self.has_ended and self._has_started:
            self._step()

    def _check(self) -> None:
        goal, spent_s = self.handle.request, time.monotonic() - self._began_s
        fault, is_ready = self._perception.fault, self._navigator.is_ready
        self._has_started |= is_ready and not fault
        is_due = self._has_started or spent_s > _STARTING_S
        if self.handle.is_cancel_requested:
            self.end(Result.CANCELLED, "cancelled")
        elif fault and is_due:
            self.end(Result.NO_PERCEPTION, fault)
        elif not is_ready and is_due:
            self.end(Result.NO_NAVIGATION, f"nothing serves {self._navigator.name}; start Nav2")
        elif self._navigator.takeover_count > self._takeover_count:
            self.end(Result.PREEMPTED, "someone else has cancelled Nav2's goal, or sent it another")
        elif 0 < goal.timeout_s < spent_s:
            self.end(Result.TIMEOUT, f"not found in {goal.timeout_s:g} s; raise timeout_s")
        elif self._question and time.monotonic() > self._asked_s + _ANSWERING_S:
            self.end(Result.NO_PERCEPTION, "the zsoc node does not say where to go")
        else:
            self._check_distance(0)

    def _check_distance(self, ahead_m: float) -> None:
        if 0 < (most_m := self.handle.request.max_distance_m) < self.result.distance_m + ahead_m:
            self.end(
                Result.TOO_FAR, f"not found within {most_m:g} m of driving; raise max_distance_m"
            )

    def _step(self) -> None:
        if self._question and self._question.done():
            reply, self._question = self._question.result(), None
            self._answered_s = time.monotonic()
            self._on_reply(reply)
        elif self._destination:
            if self._navigator.is_idle:
                self._drive, self._destination = self._navigator.go(self._destination), None
        # A goal that this one has pre-empted must come to rest before the first look.
        elif not self._question and (self._drive or self._navigator.is_idle):
            self._ask()

    def _ask(self) -> None:
        drive, event, pause_s = self._drive, Ask.START, _WAITING_S
        if drive and drive.has_ended:
            event = Ask.FAILED if drive.failure else Ask.ARRIVED
        elif drive:
            event, pause_s = Ask.DRIVING, _WATCHING_S
        if time.monotonic() > self._answered_s + pause_s:
            self._request.event, self._asked_s = event, time.monotonic()
            self._question = self._perception.next_place.call_async(self._request)

    def _on_reply(self, reply: Any) -> None:
        if not reply.success:
            is_bad = reply.error_code == Recall.Response.BAD_REQUEST and not self._drive
            if reply.error_code != Recall.Response.BUSY:
                self.end(Result.BAD_GOAL if is_bad else Result.NO_PERCEPTION, reply.message)
            return
        self.result.checked, feedback = reply.checked, self._feedback
        if reply.advice != Reply.CARRY_ON:
            self.result.object = reply.best
            self._count_failures(is_last=reply.advice == Reply.EXHAUSTED)
        if reply.advice == Reply.FOUND:
            self.end(Result.FOUND)
        elif reply.advice == Reply.EXHAUSTED:
            self.end(Result.NOT_FOUND, reply.message)
        elif reply.advice == Reply.GO:
            self._navigator.stop()
            self._check_distance(reply.path_m)
            self._destination = feedback.destination = reply.destination
            feedback.object_id = reply.object_id
        is_news = reply.advice == Reply.GO or reply.message not in ("", feedback.reason)
        if is_news and not self.has_ended:
            feedback.reason, feedback.distance_m = reply.message, self.result.distance_m
            log.info("%s", reply.message)
            self.handle.publish_feedback(feedback)

    def _count_failures(self, *, is_last: bool) -> None:
        if self._drive and self._request.event == Ask.FAILED:
            self._failure_count += 1
            log.warning("%s", self._drive.failure)
            has_never_arrived = is_last and not self._has_arrived
            if self._failure_count >= _MOST_FAILURES_IN_A_ROW or has_never_arrived:
                cause = f"{self._failure_count} places in a row were not reached"
                self.end(Result.NO_NAVIGATION, f"{cause}: {self._drive.failure}")
        elif self._request.event == Ask.ARRIVED:
            self._failure_count, self._has_arrived = 0, True


class SearchNode(Node):
    """Every goal is accepted, since a rejection cannot say why."""

    def __init__(self, _finish: Finish) -> None:
        super().__init__("zsoc_search")
        forward_log(self)
        name, timeout_s = declare_fixed(self, PARAMETERS).values()
        if not (isinstance(timeout_s, int | float) and 2 * _BEAT_S <= timeout_s < math.inf):
            raise ZsocError(f"node_timeout_s must be {2 * _BEAT_S:g} or more, not {timeout_s!r}")
        try:
            self._perception = Perception(self, name, timeout_s)
        except Exception as error:  # rclpy has several kinds, for several faults of a name.
            raise ZsocError(f"node must be a node's name, not {name!r}") from error
        self._navigator = Navigator(self)
        self._errands: list[Errand] = []
        """All but the last have ended."""
        self._is_closed = False
        self._server = ActionServer(
            self,
            GoToObject,
            self.resolve_topic_name("go_to_object"),
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _handle: CancelResponse.ACCEPT,
        )
        # On the steady clock, so that a paused simulation cannot keep the robot from being stopped.
        self.create_timer(_TICK_S, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def answer_open_requests(self) -> None:
        """Nav2 would drive on after its client has gone. Call it off the executor."""
        self._is_closed, deadline_s = True, time.monotonic() + _LEAVING_S
        while self._errands and time.monotonic() < deadline_s:
            time.sleep(0.01)
        if self._errands:
            log.error("Nav2 has not confirmed the cancel; check that the robot has stopped")
        time.sleep(_LAST_WORDS_S)

    def _tick(self) -> None:
        lost = self._navigator.tick()
        self._perception.tick(is_needed=bool(self._errands))
        for errand in self._errands.copy():
            if self._is_closed:
                errand.end(Result.SHUT_DOWN, "the search node is shutting down")
            if lost:
                errand.end(Result.NO_NAVIGATION)
                errand.result.error_msg = "; ".join(filter(None, (errand.result.error_msg, lost)))
            errand.tick()
            if errand.has_ended and self._navigator.is_idle:
                self._errands.remove(errand)
                errand.done.set_result(None)
                self.executor.wake()

    async def _execute(self, handle: Any) -> Any:
        try:
            _check_goal(goal := handle.request)
        except ZsocError as error:  # Refused here, it pre-empts nothing.
            result = Result(error_code=Result.BAD_GOAL, error_msg=str(error))
        else:
            for errand in self._errands:
                errand.end(Result.PREEMPTED, f"pre-empted by a goal for '{goal.label or goal.id}'")
            log.info("Goal: go to '%s'", goal.label or goal.id)
            self._errands.append(errand := Errand(handle, self._perception, self._navigator))
            await errand.done
            result = errand.result
        if handle.is_cancel_requested and result.error_code != Result.FOUND:
            handle.canceled()
        elif result.error_code == Result.FOUND:
            handle.succeed()
        else:
            handle.abort()
        log.info("Goal %s", f"ended: {result.error_msg}" if result.error_code else "found")
        return result


def _check_goal(goal: Any) -> None:
    if goal.label or not goal.id:
        TargetRequest.checked(goal.label, goal.negatives, goal.min_score)
    for name in ("timeout_s", "max_distance_m"):
        if not 0 <= getattr(goal, name) < math.inf:
            raise ZsocError(f"{name} must be 0 or more, not {getattr(goal, name):g}")
    if not 0 <= goal.standoff_m <= FARTHEST_STANDOFF_M:
        most = f"{FARTHEST_STANDOFF_M:g}"
        raise ZsocError(f"standoff_m must be from 0 to {most}, not {goal.standoff_m:g}")
