"""The node's cameras together: what they share, and what goals and diagnostics ask of them all."""

import logging
from collections.abc import Container, Sequence
from itertools import cycle
from typing import Any

from rclpy.node import Node

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.models.runtimes import crop_budget
from zsoc_ros.perception.schedule import Schedule
from zsoc_ros.ros.frames import FramePipeline, Shared
from zsoc_ros.ros.inputs.base import RobotBase
from zsoc_ros.ros.inputs.costmap import CostmapInput
from zsoc_ros.ros.inputs.positions import TfInput
from zsoc_ros.ros.loader import FinderLoader
from zsoc_ros.ros.outputs import Outputs, Problem, Status, about
from zsoc_ros.ros.parameters import LiveSettings
from zsoc_ros.ros.rclpy_internals import Pacer
from zsoc_ros.ros.remembering import Remembering
from zsoc_ros.ros.requests.action import FindAction
from zsoc_ros.ros.worker import FrameWorker, Watchdog
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.support.heap import reuse_frame_memory
from zsoc_ros.tracking.tracker import track_ids

log = logging.getLogger(__name__)


class Cameras:
    def __init__(
        self, node: Node, loader: FinderLoader, outputs: Outputs, settings: LiveSettings
    ) -> None:
        self._loader, self._outputs = loader, outputs
        given = settings.current
        base = RobotBase(given.target_frame, lambda: [each.frame_id for each in self._pipelines])
        self.costmap = CostmapInput(node, given, base)
        self.remembering = Remembering(node, loader, given)
        self.action = FindAction(node, loader, self.costmap, self)
        self.watchdog = Watchdog(given.watchdog_s)
        self._tf, worker = TfInput(node), FrameWorker(self.watchdog)
        self._tf.listeners.append(base)
        shared = Shared(settings, loader, outputs, worker, self._tf, self.action, self.remembering)
        self._pipelines = [FramePipeline(node, name, shared) for name in settings.of_cameras]
        self.previews = {each.name: each.preview for each in self._pipelines}
        self._ticked = cycle(self._pipelines)
        self._pacer = Pacer(node) if len(self._pipelines) > 1 else None
        # One count for all, so that an id names one track wherever it is sent.
        self._track_ids = track_ids(given)
        self._refuse_a_shared_topic()
        _warn_of_idle_remappings(node, given.cameras)

    @property
    def is_active(self) -> bool:
        return all(each.is_active for each in self._pipelines)

    @property
    def topics(self) -> str:
        return ", ".join(each.camera.topic for each in self._pipelines)

    def published_topics(self) -> list[str]:
        """The images that there are, whether the node takes them or not."""
        return self._pipelines[0].camera.image_topics()

    def start(self) -> None:
        reuse_frame_memory()
        finder = self._loader.wait()
        if self.remembering.is_on:
            self._track_ids = track_ids(finder.settings, finder.memory().file.track_numbers())
        schedule = Schedule(crop_budget(finder.settings))
        for each in self._pipelines:
            each.stream = finder.stream_with_ids(self._track_ids, schedule)

    def stop(self) -> None:
        with self._outputs.lock:
            for each in self._pipelines:
                each.stream = None

    def tick(self) -> None:
        self._tf.tick(is_active=self.is_active)
        self.costmap.tick()
        # One at a time, since asking who publishes each topic takes milliseconds.
        next(self._ticked).tick()
        if self._pacer:
            self._pacer.tick()

    def quarter_turns_of(self, example: Any) -> int:
        """An example that a camera took is turned as its frames are, and any other is not."""
        header = example.header
        for each in self._pipelines:
            if header.frame_id and header.frame_id == each.frame_id:
                return each.positions.quarter_turns(header.frame_id, stamp_ns(header))
        return 0

    def name_of(self, frame_id: str) -> str:
        """Return the camera whose images have that frame, or else the first."""
        own = (each for each in self._pipelines if each.frame_id == frame_id)
        return next(own, self._pipelines[0]).name

    def statuses(self, of_the_node: Status) -> list[Status]:
        """Complete the node's status. Named cameras each have one more, and it points to those."""
        problems = [*of_the_node.problems, *self.remembering.problems(), *self.costmap.problems()]
        figures = {**of_the_node.figures, **self.remembering.figures()}
        own = [each.status() for each in self._pipelines]
        if not own[0].camera:
            return [Status([*problems, *own[0].problems], {**own[0].figures, **figures})]
        if troubled := [each for each in own if each.problems]:
            names = ", ".join(each.camera for each in troubled)
            is_error = any(it.is_error for each in troubled for it in each.problems)
            problems.append(Problem("cameras", f"see camera {names}", is_error, is_logged=False))
        return [Status(problems, figures), *own]

    def filming(self) -> list[str]:
        return [each.name for each in self._pipelines if each.is_filming]

    def why_unseen(self, seen: Container[str]) -> str:
        unseen = (each for each in self._pipelines if each.name not in seen)
        return " | ".join(about(each.name, each.why_none()) for each in unseen)

    def why_failing(self) -> str:
        causes = ((each.name, each.why_failing()) for each in self._pipelines)
        return " | ".join(about(name, cause) for name, cause in causes if cause)

    def _refuse_a_shared_topic(self) -> None:
        """A remapping that was copied and not changed would leave a camera unwatched in silence."""
        owners: dict[str, str] = {}
        for each in self._pipelines:
            if (first := owners.setdefault(each.camera.topic, each.name)) != each.name:
                raise ZsocError(
                    f"the cameras {first} and {each.name} both read {each.camera.topic}; "
                    f"remap {each.name}/image to a topic of its own"
                )


def _warn_of_idle_remappings(node: Node, cameras: Sequence[str]) -> None:
    for name in ("image", "depth", "camera_info", "detections") if cameras else ():
        if node.resolve_topic_name(name) != node.resolve_topic_name(name, only_expand=True):
            log.warning("With cameras set, remap %s/%s and so on, not %s", cameras[0], name, name)
