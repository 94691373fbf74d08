"""The lifecycle node: messages in, `Finder`, messages out."""

import logging
import threading
from collections.abc import Iterator
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from zsoc_ros.core.frames import RateCap
from zsoc_ros.core.targets import Targets
from zsoc_ros.finder import Stream
from zsoc_ros.ros.camera import Camera
from zsoc_ros.ros.diagnostics import Diagnostics, Problem
from zsoc_ros.ros.logs import forward_log
from zsoc_ros.ros.models import Models
from zsoc_ros.ros.outputs import Outputs
from zsoc_ros.ros.parameters import LiveSettings
from zsoc_ros.ros.sim_clock import ClockSampler
from zsoc_ros.ros.target_services import TargetServices
from zsoc_ros.ros.worker import FrameWorker
from zsoc_ros.settings import Settings
from zsoc_ros.sources.image_messages import decode_message, stamp_ns

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
_TICK_S = 0.1
_REPORT_S = 1.0
_SILENT_S = 2.0
_STALLED_S = 20.0

log = logging.getLogger(__name__)


class ZsocNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("zsoc")
        forward_log(self)
        self._models = Models()
        self._settings = LiveSettings(self, self._apply_settings)
        self._outputs = Outputs(self)
        self._diagnostics = Diagnostics(self)
        self._targets = TargetServices(self, self._models, self._outputs, self._settings)
        self._camera = Camera(self, self._settings.current.image_transport, self._on_image)
        self._worker = FrameWorker(self._process)
        self._rate_cap = RateCap()
        self._stream: Stream | None = None
        """There while the node is active."""
        self._clock_sampler = ClockSampler(self)
        self._refuse_impossible_transitions()
        # On the steady clock, so that a paused simulation cannot silence the node.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_TICK_S, self._tick, clock=steady)
        self.create_timer(_REPORT_S, self._report, clock=steady)
        self._outputs.publish_targets(Targets())
        if self._settings.current.autostart:
            self._models.expect_load()
            threading.Thread(target=self._autostart, name="autostart", daemon=True).start()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        if not self._models.load(lambda: self._settings.current):
            self._models.unload()
            return FAILURE
        self._outputs.publish_targets(self._models.wait().targets)
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stream = self._models.wait().stream()
        log.info("Active, on %s", self._camera.topic)
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        with self._outputs.lock:
            self._stream = None
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._worker.drain(_STALLED_S)
        self._models.unload()
        self._outputs.publish_targets(Targets())
        return SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def destroy_node(self) -> None:
        with self._outputs.lock:
            self._stream = None
        super().destroy_node()

    def _autostart(self) -> None:
        if self.trigger_configure() == SUCCESS:
            self.trigger_activate()

    def _refuse_impossible_transitions(self) -> None:
        """rclpy raises on one, such as a second activate, and leaves its caller waiting."""
        service = next(each for each in self.services if each.srv_type is ChangeState)
        change_state = service.callback

        def guarded(request: Any, response: Any) -> Any:
            try:
                return change_state(request, response)
            except RuntimeError:
                log.warning("Refused transition %d: not possible now", request.transition.id)
                return response

        service.callback = guarded

    def _apply_settings(self, settings: Settings, names: set[str]) -> None:
        finder = self._models.finder
        # Unconfigured, the node reads its settings when it is configured.
        has_models = finder is not None or self._models.is_loading
        is_retargeted = "target" in names or ("negatives" in names and settings.target)
        if finder:
            finder.retune(settings)
        if has_models and is_retargeted:
            # Negatives belong to the target that they were set for; with none yet, to the next.
            is_theirs = "negatives" in names or self._settings.current.target in (
                "",
                settings.target,
            )
            self._targets.set_from_parameters(
                settings.target, settings.negatives if is_theirs else ()
            )

    def _on_image(self, message: Any) -> None:
        finder = self._models.finder
        is_due = self._rate_cap.admits(stamp_ns(message.header), self._settings.current.max_rate_hz)
        self._worker.offer(
            message, wanted=bool(is_due and self._stream and finder and finder.targets)
        )

    def _process(self, message: Any) -> None:
        """On the worker's thread."""
        finder, stream = self._models.finder, self._stream
        if finder is None or stream is None:
            return
        observations = stream.observe(decode_message(message), stamp_ns(message.header))
        with self._outputs.lock:
            targets = finder.targets
            if targets and stream is self._stream:
                result = finder.judge.decide(observations, targets)
                self._outputs.publish_result(result, message.header)

    def _tick(self) -> None:
        self._clock_sampler.sample()
        if self._stream:
            self._camera.follow()
        else:
            self._camera.close()

    def _report(self) -> None:
        finder = self._models.finder
        figures = {
            "image_topic": self._camera.topic,
            "targets": ", ".join(target.label for target in finder.targets) if finder else "",
            **self._worker.figures(),
        }
        self._diagnostics.report(list(self._problems()), figures)

    def _problems(self) -> Iterator[Problem]:
        finder = self._models.finder
        if self._models.is_loading:
            yield Problem("state", "loading the models", is_logged=False)
        elif self._models.failure:
            yield Problem("state", self._models.failure, is_error=True, is_logged=False)
        elif finder is None or self._stream is None:
            step = "activate" if finder else "configure"
            yield Problem("state", f"not active; waiting for the lifecycle transition '{step}'")
        elif not finder.targets:
            service = self.resolve_service_name("~/set_target")
            topics = ", ".join(self._camera.image_topics()) or "none"
            where = f"listening on {self._camera.topic}; image topics: {topics}"
            yield Problem("target", f"no target is set; call {service} ({where})")
        if self._camera.silent_s > _SILENT_S:
            yield Problem("camera", self._camera.why_silent())
        if self._worker.fault:
            yield Problem(
                "frames", f"skipping frames of {self._camera.topic}: {self._worker.fault}"
            )
        if self._worker.busy_s > _STALLED_S:
            yield Problem("stall", f"one frame has taken over {_STALLED_S:g} s", is_error=True)
