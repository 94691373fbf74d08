"""The `~/find_object` action: its server, and one goal from its request to its result."""

import logging
import math
import threading
import time
from collections.abc import Callable, Container
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Header

from zsoc_ros.action import FindObject
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError, describe
from zsoc_ros.core.results import NO_POSITION, Decision, nearest_miss, on_boxes, why_missed
from zsoc_ros.core.targets import Target, TargetRequest, Targets
from zsoc_ros.geometry.approach import NoApproachError, Planner, Sought
from zsoc_ros.geometry.positions import as_point
from zsoc_ros.geometry.seen_floor import DepthView
from zsoc_ros.perception.finder import Finder
from zsoc_ros.ros import messages
from zsoc_ros.ros.inputs.costmap import CostmapInput
from zsoc_ros.ros.inputs.positions import LocatedResult
from zsoc_ros.ros.loader import MIN_SCORE_IS_IDLE, FinderLoader
from zsoc_ros.ros.rclpy_internals import REQUEST_QOS
from zsoc_ros.ros.requests.choosing import Chooser, Find
from zsoc_ros.ros.requests.target_queue import BusyError, RateLimiter
from zsoc_ros.sources.rgbd import WAIT_S

GoalResult = FindObject.Result

# How long a confirmed object waits for a better one, if frames are too slow to settle it.
_LONGEST_CHOICE_S = 2.0

log = logging.getLogger(__name__)


class CameraHealth(Protocol):
    """What a goal asks about the node's cameras."""

    def filming(self) -> list[str]:
        """Name those from which good frames are coming. On any thread."""

    def why_unseen(self, seen: Container[str]) -> str:
        """Why the goal got no frame of the others."""

    def why_failing(self) -> str:
        """Nothing, unless inference fails."""


class Goal:
    """Any thread may end it, and the first result stands."""

    def __init__(
        self, handle: Any, wake: Callable[[], None], costmap: CostmapInput, cameras: CameraHealth
    ) -> None:
        """Raises ZsocError for a goal that cannot be carried out."""
        fields = handle.request
        self.request = TargetRequest.checked(fields.label, fields.negatives, fields.min_score)
        for name in ("timeout_s", "standoff_m"):
            if not 0 <= getattr(fields, name) < math.inf:
                raise ZsocError(f"{name} must be 0 or more, not {getattr(fields, name):g}")
        self.handle = handle
        self.result = Future()
        self.is_claimed = False
        """Its target is being made, or has been."""
        self._wake, self._costmap, self._cameras = wake, costmap, cameras
        self._lock = threading.RLock()
        self._ended = threading.Event()
        self._started_s = time.monotonic()
        self._newest_s: dict[str, float] = {}
        """The arrival of each camera's last frame."""
        self._deadline_s = math.inf
        self._admitted = 0
        self._targets = Targets()
        self._chooser = Chooser(None)
        self._feedback = FindObject.Feedback()
        self._nearest: Decision | None = None
        self._why_unplaced = ""

    @property
    def is_looking(self) -> bool:
        return bool(self._targets) and not self._ended.is_set()

    @property
    def targets(self) -> Targets:
        return self._targets if self.is_looking else Targets()

    def prepare(self, finder: Finder) -> None:
        """Make the target, which may wait for the LLM until the goal ends."""
        if self._ended.is_set():
            return
        try:
            finder.check(self.request)
        except ZsocError as error:
            self.end(GoalResult.BAD_LABEL, str(error))
            return
        try:
            target = finder.target_for(self.request, self._ended)
        except Exception as error:
            # The request has been checked, so whatever fails here is the node's own.
            log.exception("Cannot make a goal's target")
            self.end(GoalResult.NOT_ACTIVE, f"inference failed: {describe(error)}")
            return
        if target.min_score and not finder.heeds_min_score(target):
            log.warning("The goal's %s", MIN_SCORE_IS_IDLE)
        with self._lock:
            self._deadline_s = time.monotonic() + (self.handle.request.timeout_s or math.inf)
            self._chooser = Chooser(target.choice if isinstance(target, Target) else None)
            self._targets = Targets((target,))
            self._send_feedback()

    def admit(self, camera: str, arrived_s: float) -> bool:
        """Tell whether a frame that has just been observed counts, and is not from before the goal.

        An image counts once, though another node's boxes may be paired with it several times.
        """
        with self._lock:
            is_new = self._newest_s.get(camera, self._started_s) < arrived_s
            if not (self.is_looking and is_new and time.monotonic() < self._deadline_s):
                return False
            self._admitted += 1
            self._newest_s[camera] = arrived_s
            return True

    def add(
        self,
        camera: str,
        header: Header,
        confirm_frames: int,
        reused: Container[Box],
        located: LocatedResult,
    ) -> None:
        with self._lock:
            frame, feedback = located.result, self._feedback
            scores = [seen.score for seen in frame.objects if seen.localized]
            feedback.best_score = float(max([feedback.best_score, *scores]))
            feedback.frame_count += 1
            (target,) = self._targets
            self._nearest = nearest_miss([self._nearest, *on_boxes(frame, target.label)])
            self._why_unplaced = located.fault or self._why_unplaced
            self._send_feedback()
            self._chooser.add(camera, header, confirm_frames, reused, located)
            if best := self._chooser.best:
                self._deadline_s = min(self._deadline_s, time.monotonic() + _LONGEST_CHOICE_S)
                if self._chooser.is_final({camera, *self._cameras.filming()}):
                    self._finish_with(best)

    def _finish_with(self, best: Find) -> None:
        planner = self._costmap.planner()
        self._finish(_found(best, self.handle.request.standoff_m, planner))

    def check_timeout(self) -> None:
        with self._lock:
            count, best_score = self._feedback.frame_count, self._feedback.best_score
            # A frame that was decided in time still counts, though it waits for its depth.
            grace_s = 2 * WAIT_S if self._admitted > count else 0
            if time.monotonic() < self._deadline_s + grace_s:
                return
            if best := self._chooser.best:
                self._finish_with(best)
            elif count and (failure := self._cameras.why_failing()):
                # The object may well be there.
                self.end(GoalResult.NOT_ACTIVE, failure)
            elif count:
                facts = f"frames looked at: {count}, best score: {best_score:.2f}"
                (target,) = self._targets
                read_as = f", read as {target.reading}," if target.reading else ""
                verdict = f"'{self.request.label}'{read_as} was not confirmed ({facts})"
                is_unplaced = self._nearest and self._nearest.reason == NO_POSITION
                causes = [why_missed(self._nearest), self._why_unplaced if is_unplaced else ""]
                causes.append(self._cameras.why_unseen(self._chooser.cameras))
                self.end(GoalResult.NOT_FOUND, f"{verdict}: {' | '.join(filter(None, causes))}")
            else:
                self.end(GoalResult.NO_IMAGES, self._cameras.why_unseen(()))

    def end(self, code: int, cause: str) -> None:
        self._finish(GoalResult(error_code=code, error_msg=cause))

    def _finish(self, result: Any) -> None:
        with self._lock:
            if not self._ended.is_set():
                self._ended.set()
                self.result.set_result(result)
        self._wake()

    def _send_feedback(self) -> None:
        if not self._ended.is_set():
            self.handle.publish_feedback(self._feedback)


class FindAction:
    """Every goal is accepted, since a rejection cannot say why."""

    def __init__(
        self,
        node: Node,
        loader: FinderLoader,
        costmap: CostmapInput,
        cameras: CameraHealth,
    ) -> None:
        self.goal: Goal | None = None
        self.count = 0
        """Of the goals so far."""
        self._node, self._loader, self._costmap = node, loader, costmap
        self._why_closed = ""
        self._cameras = cameras
        self._limit = RateLimiter("goals")
        self._preparing = ThreadPoolExecutor(max_workers=1, thread_name_prefix="goal")
        self._server = ActionServer(
            node,
            FindObject,
            "~/find_object",
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _handle: CancelResponse.ACCEPT,
            goal_service_qos_profile=REQUEST_QOS,
            result_service_qos_profile=REQUEST_QOS,
            cancel_service_qos_profile=REQUEST_QOS,
        )

    def tick(self, finder: Finder | None, why_inactive: str) -> None:
        """Without a `finder` a goal waits, unless `why_inactive` says that none is to come."""
        goal = self.goal
        if goal is None:
            return
        if goal.handle.is_cancel_requested:
            goal.end(GoalResult.CANCELLED, "cancelled")
        elif why_inactive:
            goal.end(GoalResult.NOT_ACTIVE, why_inactive)
        elif finder and not goal.is_claimed:
            goal.is_claimed = True
            self._preparing.submit(goal.prepare, finder)
        else:
            goal.check_timeout()

    def end(self, code: int, cause: str) -> None:
        if goal := self.goal:
            goal.end(code, cause)

    def close(self, cause: str) -> None:
        """End the open goal, and all that come later."""
        self._why_closed = cause
        self.end(GoalResult.NOT_ACTIVE, cause)

    async def _execute(self, handle: Any) -> Any:
        self.count += 1
        if self._why_closed:
            handle.abort()
            return GoalResult(error_code=GoalResult.NOT_ACTIVE, error_msg=self._why_closed)
        try:
            self._limit.admit()
            goal = Goal(handle, self._node.executor.wake, self._costmap, self._cameras)
            if finder := self._loader.finder:
                finder.check(goal.request)  # Refused here, it pre-empts nothing.
        except BusyError as error:
            handle.abort()
            return GoalResult(error_code=GoalResult.BUSY, error_msg=str(error))
        except ZsocError as error:
            result = GoalResult(error_code=GoalResult.BAD_LABEL, error_msg=str(error))
        else:
            self.end(GoalResult.PREEMPTED, f"pre-empted by a goal for '{goal.request.label}'")
            self.goal = goal
            log.info("Goal: find '%s'", goal.request.label)
            result = await goal.result
            if self.goal is goal:
                self.goal = None
        if handle.is_cancel_requested:
            result = GoalResult(error_code=GoalResult.CANCELLED, error_msg="cancelled")
            handle.canceled()
        elif result.error_code == GoalResult.FOUND:
            handle.succeed()
        else:
            handle.abort()
        verdict = "found" if result.error_code == GoalResult.FOUND else "ended"
        log.info("Goal %s", ": ".join(filter(None, (verdict, result.error_msg))))
        return result


def _found(find: Find, standoff_m: float, planner: Planner) -> Any:
    seen, located, header = find
    detection = messages.results.detection(seen, header)
    result = GoalResult(error_code=GoalResult.FOUND, detection=detection)
    if seen.position is None:
        result.error_msg = f"no pose: {located.fault or 'the object has no valid depth'}"
        return result
    placed = Header(stamp=header.stamp, frame_id=located.frame_id)
    result.has_pose = True
    result.pose = PoseStamped(header=placed, pose=messages.results.pose(seen.position))
    if (pose := located.geometry.pose) is None or seen.size is None:
        return result
    view = DepthView(located.geometry, (located.result.width, located.result.height))
    sought = Sought(seen.position, seen.size, pose[None, :3, 3])
    try:
        stand = planner.approach(sought, standoff_m, as_point(pose[:3, 3]), [view])
    except NoApproachError as error:
        result.error_msg = f"no approach pose: {error}"
    else:
        result.has_approach_pose = True
        result.approach_pose = messages.approach_pose(stand, placed)
    return result
