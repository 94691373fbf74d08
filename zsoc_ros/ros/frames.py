"""A frame's way through the node: in, to the worker, and out to topics and the open goal."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame, RateCap
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import Targets
from zsoc_ros.perception.stream import Live, Stream
from zsoc_ros.ros.inputs.camera import Camera, OtherDetector, ReceivedImage
from zsoc_ros.ros.inputs.costmap import CostmapInput
from zsoc_ros.ros.inputs.positions import LocatedResult, Positions
from zsoc_ros.ros.loader import FinderLoader
from zsoc_ros.ros.outputs import DebugImage, Outputs, Problem
from zsoc_ros.ros.parameters import LiveSettings
from zsoc_ros.ros.remembering import Remembering
from zsoc_ros.ros.requests.action import FindAction
from zsoc_ros.ros.transport import reuse_frame_memory
from zsoc_ros.ros.worker import BadFrameError, FrameWorker, Lasting, Watchdog
from zsoc_ros.settings import takes_boxes_from_topic
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.rgbd import ImageHeader
from zsoc_ros.tracking.tracker import track_ids

_SILENT_S = 2.0
_STALLED_S = 20.0


class FramePipeline:
    def __init__(
        self, node: Node, loader: FinderLoader, outputs: Outputs, settings: LiveSettings
    ) -> None:
        self._loader, self._outputs, self._settings = loader, outputs, settings
        given = settings.current
        is_fed = takes_boxes_from_topic(given)
        self._other = OtherDetector(node, given, self._offer) if is_fed else None
        # Any image may turn out to be the one that the other node has boxed.
        self.camera = Camera(node, given.image_transport, self._on_image, depth=5 if is_fed else 1)
        self.costmap = CostmapInput(node, given.target_frame)
        self.remembering = Remembering(node, loader, given)
        self.action = FindAction(node, loader, self.costmap, self._why_none, self._why_failing)
        self._positions = Positions(node, given)
        self._debug_image = DebugImage(node)
        self.watchdog = Watchdog(given.watchdog_s)
        self._worker = FrameWorker(self._process, self.watchdog)
        self._rate_cap, self._pending = RateCap(), Lasting()
        self._stream: Stream | None = None
        self._camera_frame = ""
        self._track_ids = track_ids(given)

    @property
    def is_active(self) -> bool:
        return self._stream is not None

    def start(self) -> None:
        reuse_frame_memory()
        finder = self._loader.wait()
        if self.remembering.is_on:
            self._track_ids = track_ids(finder.settings, finder.memory().file.track_numbers())
        self._stream = finder.stream_with_ids(self._track_ids)

    def stop(self) -> None:
        with self._outputs.lock:
            self._stream = None

    def tick(self) -> None:
        # Depth first, so that it is subscribed to by the time of the first image.
        self._positions.tick(is_active=self.is_active)
        self.costmap.tick()
        if self._other:
            self._other.tick(is_active=self.is_active)
        if self.is_active:
            self.camera.follow()
        else:
            self.camera.close()

    def quarter_turns_of(self, example: Any) -> int:
        """An example that the camera took is turned as its frames are, and any other is not."""
        header = example.header
        if not header.frame_id or header.frame_id != self._camera_frame:
            return 0
        return self._positions.quarter_turns(header.frame_id, stamp_ns(header))

    def figures(self) -> dict[str, str]:
        others = self._other.figures() if self._other else {}
        others |= self.remembering.figures()
        return {**self._worker.figures(), "frames_lost": str(self.camera.loss.count), **others}

    def problems(self) -> Iterator[Problem]:
        yield from self._input_problems()
        yield from self._positions.problems()
        yield from self.remembering.problems()
        if cause := self._worker.why_behind():
            yield Problem("behind", cause)
        if self._pending.has_lasted:
            cause = "new boxes come faster than they are embedded, so some stay pending"
            yield Problem("pending", f"{cause}; slow the camera down, or raise crop_budget")

    def _input_problems(self) -> Iterator[Problem]:
        # A publisher may wait for each result before it sends the next picture.
        is_awaited = self.camera.has_publisher and self._worker.idle_s <= _SILENT_S
        if self.camera.silent_s > _SILENT_S and not is_awaited:
            yield Problem("camera", self.camera.why_silent())
        elif cause := self.camera.why_losing():
            yield Problem("loss", cause)
        if self._other:
            yield from self._other.problems()
        if fault := self._worker.fault:
            cause = f"skipping frames of {self.camera.topic}: {fault.cause}"
            yield Problem("frames", cause, is_error=fault.is_ours)
        if self.watchdog.busy_s > _STALLED_S:
            yield Problem("stall", f"one frame has taken over {_STALLED_S:g} s", is_error=True)

    def _why_none(self) -> str:
        if problem := next(self._input_problems(), None):
            return problem.message
        if not self.camera.has_publisher:
            return self.camera.why_silent()
        return f"no frame of {self.camera.topic} was processed in time; raise timeout_s"

    def _why_failing(self) -> str:
        return next((each.message for each in self._input_problems() if each.is_error), "")

    def _on_image(self, message: Any) -> None:
        self._camera_frame = message.header.frame_id
        take = self._other.add_image if self._other else self._offer
        take(ReceivedImage(message, time.monotonic()))

    def _offer(self, received: ReceivedImage) -> None:
        max_rate_hz = self._settings.current.max_rate_hz
        is_due = self._rate_cap.admits(stamp_ns(received.image.header), max_rate_hz)
        is_asked = self.remembering.is_on or self._has_a_target()
        self._worker.offer(received, wanted=is_due and self.is_active and is_asked)

    def _has_a_target(self) -> bool:
        goal = self.action.goal
        return bool(self._loader.targets or (goal and goal.is_looking))

    def _process(self, received: ReceivedImage) -> None:
        """On the worker's thread."""
        finder, stream, header = self._loader.finder, self._stream, received.image.header
        if finder is None or stream is None:
            return
        is_kept = self.remembering.wants(stamp_ns(header))
        is_searched = self._has_a_target() or not self.remembering.is_on
        if not (is_kept or is_searched):
            return
        depth = self._positions.match(stamp_ns(header), received.arrived_s)
        frame = self._read(received)
        if is_kept:
            nothing = Result(*frame.size, frame.stamp_ns, 0, ())
            keep = partial(self.remembering.offer, frame)
            self._positions.place(nothing, header.frame_id, depth, keep)
        if not is_searched:
            return
        image = ImageHeader(stamp_ns(header), header.frame_id, *frame.size)
        # The frame takes only what has come already, so that the 2D results never wait for depth.
        live = Live(self._worker.is_overtaken, partial(self._positions.geometry, image, depth))
        frame, goal = replace(frame, geometry=live.geometry()), self.action.goal
        processed = stream.process(frame, confirming=goal.targets if goal else (), live=live)
        result, observations = processed.result, processed.observations
        self._pending.note(holds=processed.pending_count > 0)
        self._loader.recent_crops.add(frame, observations)
        with self._outputs.lock:
            if stream is not self._stream:
                return
            targets = finder.targets
            if result.revision != targets.revision:
                result = finder.decide(observations, targets)
            if targets:
                self._outputs.publish_result(result, header)
        if targets and self._positions.has_depth:
            self._positions.place(result, header.frame_id, depth, partial(self._publish_3d, header))
        sought = goal.admit(received.arrived_s) if goal else Targets()
        if goal and sought:
            add = partial(
                goal.add, header, self._settings.current.confirm_frames, observations.reused_boxes
            )
            self._positions.place(finder.decide(observations, sought), header.frame_id, depth, add)
        shown = Targets(tuple({each.label: each for each in (*targets, *sought)}.values()))
        self._debug_image.publish(frame.rgb, header, partial(finder.decide, observations, shown))

    def _read(self, received: ReceivedImage) -> Frame:
        try:
            rgb = self.camera.decode(received.image)
            height, width = rgb.shape[:2]
            boxes = self._other.proposals(received.boxes, width, height) if self._other else None
        except ZsocError as error:
            raise BadFrameError(str(error)) from error
        header = received.image.header
        turns = self._positions.quarter_turns(header.frame_id, stamp_ns(header))
        return Frame(rgb, stamp_ns(header), boxes=boxes, quarter_turns=turns)

    def _publish_3d(self, header: Header, located: LocatedResult) -> None:
        with self._outputs.lock:
            finder = self._loader.finder
            if self.is_active and finder and finder.targets.revision == located.result.revision:
                placed = Header(stamp=header.stamp, frame_id=located.frame_id)
                self._outputs.publish_positions(located.result, placed)
