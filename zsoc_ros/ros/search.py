"""One goal of `~/find_object`, from its request to its result."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.task import Future
from std_msgs.msg import Header

from zsoc_ros.action import FindObject
from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.core.results import SeenObject
from zsoc_ros.core.targets import AnyTarget, ExampleTarget, TargetRequest, Targets
from zsoc_ros.geometry.positions import approach
from zsoc_ros.perception.finder import Finder
from zsoc_ros.ros import messages, messages_3d
from zsoc_ros.ros.models import MIN_SCORE_IS_IDLE
from zsoc_ros.ros.positions import Located
from zsoc_ros.sources.rgbd import WAIT_S
from zsoc_ros.tracking.confirmation import Confirmation

Outcome = FindObject.Result

log = logging.getLogger(__name__)


class Search:
    """Any thread may end it, and the first outcome stands."""

    def __init__(self, handle: Any, wake: Callable[[], None]) -> None:
        """Raises ZsocError for a goal that cannot be carried out."""
        goal = handle.request
        self.request = TargetRequest.checked(goal.label, goal.negatives, goal.min_score)
        for name in ("timeout_s", "standoff_m"):
            if not 0 <= getattr(goal, name) < math.inf:
                raise ZsocError(f"{name} must be 0 or more, not {getattr(goal, name):g}")
        self.handle = handle
        self.outcome = Future()
        self.is_claimed = False
        """Its target is being made, or has been."""
        self._wake = wake
        self._lock = threading.RLock()
        self._ended = threading.Event()
        self._newest_s = time.monotonic()
        self._deadline_s = math.inf
        self._admitted = 0
        self._targets = Targets()
        self._confirmation: Confirmation[tuple[Located, Header]] = Confirmation()
        self._feedback = FindObject.Feedback()

    @property
    def is_looking(self) -> bool:
        return bool(self._targets) and not self._ended.is_set()

    def prepare(self, finder: Finder) -> None:
        """Make the target, which may wait for the LLM until the goal ends."""
        if self._ended.is_set():
            return
        try:
            target = self._target(finder)
        except Exception as error:
            self.end(Outcome.BAD_LABEL, f"cannot look for it: {describe(error)}")
            return
        if target.min_score and not finder.heeds_min_score(target):
            log.warning("The goal's %s", MIN_SCORE_IS_IDLE)
        with self._lock:
            self._deadline_s = time.monotonic() + (self.handle.request.timeout_s or math.inf)
            self._targets = Targets((target,))
            self._send_feedback()

    def admit(self, arrived_s: float) -> Targets:
        """Return what to look for in a frame that has just been observed: nothing if it is old.

        An image counts once, though another node's boxes may be paired with it several times.
        """
        with self._lock:
            is_in_time = self._newest_s < arrived_s and time.monotonic() < self._deadline_s
            if not (self.is_looking and is_in_time):
                return Targets()
            self._admitted += 1
            self._newest_s = arrived_s
            return self._targets

    def add(self, header: Header, confirm_frames: int, located: Located) -> None:
        with self._lock:
            result, feedback = located.result, self._feedback
            scores = [seen.score for seen in result.objects if seen.localized]
            feedback.best_score = float(max([feedback.best_score, *scores]))
            feedback.frame_count += 1
            self._send_feedback()
            if confirmed := self._confirmation.update(result, confirm_frames, (located, header)):
                best = next((each for each in confirmed if each.seen.position), confirmed[0])
                self._finish(_found(best.seen, *best.frame, self.handle.request.standoff_m))

    def check_timeout(self, why_no_frames: Callable[[], str]) -> None:
        with self._lock:
            count, best_score = self._feedback.frame_count, self._feedback.best_score
            # A frame that was decided in time still counts, though it waits for its depth.
            grace_s = 2 * WAIT_S if self._admitted > count else 0
            if time.monotonic() < self._deadline_s + grace_s:
                return
            if count:
                facts = f"frames looked at: {count}, best score: {best_score:.2f}"
                self.end(Outcome.NOT_FOUND, f"'{self.request.label}' was not confirmed ({facts})")
            else:
                self.end(Outcome.NO_IMAGES, why_no_frames())

    def end(self, code: int, cause: str) -> None:
        self._finish(Outcome(error_code=code, error_msg=cause))

    def _target(self, finder: Finder) -> AnyTarget:
        taught = finder.targets.named(self.request.label)
        if not isinstance(taught, ExampleTarget):
            return finder.make_target(self.request, self._ended)
        if self.request.negatives:
            raise ZsocError(f"'{taught.label}' was taught by example, and takes no negatives")
        return replace(taught, min_score=self.request.min_score or taught.min_score)

    def _finish(self, outcome: Any) -> None:
        with self._lock:
            if not self._ended.is_set():
                self._ended.set()
                self.outcome.set_result(outcome)
        self._wake()

    def _send_feedback(self) -> None:
        if not self._ended.is_set():
            self.handle.publish_feedback(self._feedback)


def _found(seen: SeenObject, located: Located, header: Header, standoff_m: float) -> Any:
    outcome = Outcome(error_code=Outcome.FOUND, detection=messages.detection(seen, header))
    if seen.position is None:
        outcome.error_msg = f"no pose: {located.fault or 'the object has no valid depth'}"
        return outcome
    placed = Header(stamp=header.stamp, frame_id=located.frame_id)
    outcome.has_pose = True
    outcome.pose = PoseStamped(header=placed, pose=messages_3d.pose(seen.position))
    if located.camera and (stand := approach(seen.position, located.camera, standoff_m)):
        outcome.has_approach_pose = True
        outcome.approach_pose = messages_3d.approach_pose(stand, placed)
    return outcome
