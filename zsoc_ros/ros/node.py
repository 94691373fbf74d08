"""The lifecycle node: messages in, `Finder`, messages out."""

import faulthandler
import logging
import time
from collections.abc import Iterator

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from zsoc_ros.perception.finder import Finder
from zsoc_ros.ros.cameras import Cameras
from zsoc_ros.ros.loader import FinderLoader
from zsoc_ros.ros.outputs import Diagnostics, Outputs, Problem, Status
from zsoc_ros.ros.parameters import LiveSettings
from zsoc_ros.ros.process import WATCHDOG, Finish, forward_log
from zsoc_ros.ros.rclpy_internals import ClockSampler, OrderedRequests, Transitions
from zsoc_ros.ros.requests.action import GoalResult
from zsoc_ros.ros.requests.memory import MemoryServices
from zsoc_ros.ros.requests.services import TargetServices
from zsoc_ros.ros.requests.target_queue import CLEANED_UP
from zsoc_ros.ros.resuming import ACTIVE, INACTIVE, UNCONFIGURED, StateFile
from zsoc_ros.settings import Settings

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
_TICK_S = 0.1
_REPORT_S = 1.0
_QUIET_S = 0.2
_ANSWERING_S = 3.0
_RETRY_S = 5.0

log = logging.getLogger(__name__)


class ZsocNode(LifecycleNode):
    def __init__(self, finish: Finish) -> None:
        super().__init__("zsoc")
        self._finish = finish
        forward_log(self)
        self._settings = LiveSettings(self, self._apply_settings)
        self._loader = FinderLoader(self, self._settings)
        self._outputs = Outputs(self)
        self._diagnostics = Diagnostics(self)
        self._requests = OrderedRequests(self)
        self._cameras = Cameras(self, self._loader, self._outputs, self._settings)
        self._targets = TargetServices(
            self,
            self._requests,
            self._loader,
            self._outputs,
            self._settings,
            self._cameras.quarter_turns_of,
        )
        self._memory = MemoryServices(
            self, self._requests, self._loader, self._cameras.remembering, self._cameras.costmap
        )
        if self._settings.current.console_port:
            from zsoc_ros.ros.console import NodeDesk, serve_console
            from zsoc_ros.ros.console_driving import DrivingDesk

            parts = self._loader, self._cameras, self._targets.queue, self._diagnostics
            desk = DrivingDesk if self._settings.current.console_drives else NodeDesk
            serve_console(self._settings.current, desk(self, *parts))
        self._clock_sampler = ClockSampler(self)
        self._transitions = Transitions(self)
        # On the steady clock, so that a paused simulation cannot silence the node.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_TICK_S, self._tick, clock=steady)
        self._reporter = self.create_timer(_REPORT_S, self._report, clock=steady)
        self._outputs.publish_targets(self._loader.targets)
        self._state = StateFile(self, self._settings.current)
        state = self._state.resumed or (
            ACTIVE if self._settings.current.autostart else UNCONFIGURED
        )
        self._owed_state, self._retry_s = self._state.resumed, 0.0
        """That of before a crash, until a load has succeeded. No manager will ask for it again."""
        self._go_to(state)

    def _go_to(self, state: str) -> None:
        if state != UNCONFIGURED:
            self._loader.expect_load()
            self._transitions.autostart(activates=state == ACTIVE)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        if not self._loader.load():
            self._loader.unload()
            self._loader.release()
            self._retry_s = time.monotonic() + _RETRY_S
            return FAILURE
        self._owed_state = ""
        # Read under the lock, since the requests that waited for the models are going ahead.
        with self._outputs.lock:
            self._outputs.publish_targets(self._loader.targets)
        if self._settings.current.persist_targets and self.executor:
            self.executor.create_task(self._targets.mirror_in_parameters)
        self._state.note(INACTIVE)
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._cameras.start()
        self._state.note(ACTIVE)
        log.info("Active, on %s", self._cameras.topics)
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._cameras.stop()
        self._cameras.action.end(GoalResult.NOT_ACTIVE, "the node was deactivated")
        self._state.note(INACTIVE)
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._state.note(UNCONFIGURED)
        self._loader.unload()
        self._targets.queue.refuse_waiting(CLEANED_UP)
        self._memory.refuse_waiting(CLEANED_UP)
        self._outputs.publish_targets(self._loader.targets)
        self._loader.release()
        return SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._owed_state = ""
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def answer_open_requests(self) -> None:
        """Leave no client waiting. Call it off the executor, while that still spins."""
        self._state.close(is_clean=True)
        closing = self.executor.create_task(self._close, "the node is shutting down")
        deadline_s = time.monotonic() + _ANSWERING_S
        before = None
        # Requests may be on their way, and a goal's client has yet to ask for its result.
        while time.monotonic() < deadline_s:
            action = self._cameras.action
            queues = self._requests, self._targets.queue, self._memory
            is_idle = all(each.is_idle for each in queues) and not action.goal
            counts = (self._requests.count, action.count) if closing.done() and is_idle else None
            if counts and counts == before:
                return
            before = counts
            time.sleep(_QUIET_S if counts else 0.01)

    def destroy_node(self) -> None:
        self._cameras.stop()
        super().destroy_node()

    def _close(self, cause: str) -> None:
        self._owed_state = ""
        self._cameras.action.close(cause)
        self._targets.queue.close(cause)
        self._memory.close(cause)
        self._transitions.close()

    def _apply_settings(self, settings: Settings, names: set[str]) -> None:
        self._targets.apply_settings(settings, names)

    def _tick(self) -> None:
        self._clock_sampler.sample()
        # Read first: a goal waits for a transition, after which the node may be active.
        is_changing = self._transitions.is_under_way
        self._cameras.tick()
        if self._cameras.is_active:
            self._cameras.action.tick(self._loader.finder, "")
        else:
            self._cameras.action.tick(None, "" if is_changing else self._why_inactive())

    def _give_up(self, cause: str) -> None:
        self._reporter.cancel()
        self._state.close(is_clean=False)
        log.error("Exiting, to be started again: %s", cause)
        faulthandler.dump_traceback()  # Where each thread stands, for a bug report.
        problem = Problem("watchdog", cause, is_error=True, is_logged=False)
        self._diagnostics.report(Status([problem], {}))
        self._close(cause)
        self._finish(WATCHDOG)

    def _report(self) -> None:
        if cause := self._cameras.watchdog.verdict:
            self._give_up(cause)
            return
        self._state.keep_fresh()
        is_idle = not self._transitions.is_under_way
        if self._owed_state and is_idle and time.monotonic() > self._retry_s:
            self._go_to(self._owed_state)
        figures = {"targets": ", ".join(target.label for target in self._loader.targets)}
        self._diagnostics.report(*self._cameras.statuses(Status(list(self._problems()), figures)))

    def _problems(self) -> Iterator[Problem]:
        finder = self._loader.finder
        if self._loader.is_loading:
            step = self._loader.step or "none yet"
            yield Problem("state", f"loading the models; last step: {step}", is_logged=False)
        elif self._loader.failure:
            yield Problem("state", self._loader.failure, is_error=True, is_logged=False)
        elif finder is None or not self._cameras.is_active:
            yield Problem("state", self._why_inactive())
        elif not (finder.targets or self._cameras.action.goal or self._cameras.remembering.is_on):
            service = self.resolve_service_name("~/set_target")
            topics = ", ".join(self._cameras.published_topics()) or "none"
            where = f"listening on {self._cameras.topics}; image topics: {topics}"
            yield Problem("target", f"no target is set; call {service} ({where})")
        if finder:
            yield from _room_problems(finder)

    def _why_inactive(self) -> str:
        step = "activate" if self._loader.finder else "configure"
        return self._loader.failure or f"not active; waiting for the lifecycle transition '{step}'"


def _room_problems(finder: Finder) -> Iterator[Problem]:
    rooms = finder.rooms
    if fault := finder.rooms_file.fault:
        yield Problem("rooms", fault, is_logged=False)
    if lost := [f"'{it.label}'" for it in finder.targets if it.room and not rooms.named(it.room)]:
        yield Problem("room", f"the room of {', '.join(lost)} is there no more; {rooms.listing}")
