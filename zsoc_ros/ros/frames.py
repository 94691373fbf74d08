"""A frame's way through the node: in, to the worker, and out to topics and the open goal."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from std_msgs.msg import Header

from zsoc_ros.console.preview import Preview
from zsoc_ros.core.choices import MERITS_IN_SPACE
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame, RateCap
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import Target, Targets
from zsoc_ros.perception.stream import Live, Stream
from zsoc_ros.ros.inputs.camera import CameraInput, OtherDetector, ReceivedImage
from zsoc_ros.ros.inputs.positions import LocatedResult, Positions, TfInput
from zsoc_ros.ros.loader import FinderLoader
from zsoc_ros.ros.outputs import CameraOutputs, Outputs, Problem, Status
from zsoc_ros.ros.parameters import LiveSettings
from zsoc_ros.ros.remembering import Remembering
from zsoc_ros.ros.requests.action import FindAction
from zsoc_ros.ros.worker import BadFrameError, FrameWorker, Lasting
from zsoc_ros.settings import takes_boxes_from_topic
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.rgbd import ImageHeader

_SILENT_S = 2.0
_STALLED_S = 20.0
_LEAST_RATE_HZ = 4.0
_KEEPING_RATE_HZ = 10.0


class Shared(NamedTuple):
    """What a node has once, however many cameras it has."""

    settings: LiveSettings
    loader: FinderLoader
    outputs: Outputs
    worker: FrameWorker
    tf: TfInput
    action: FindAction
    remembering: Remembering


class FramePipeline:
    """One camera's. Its `name` is empty if the node has no `cameras`."""

    def __init__(self, node: Node, name: str, shared: Shared) -> None:
        self.name = name
        self._settings, self._loader, self._worker = shared.settings, shared.loader, shared.worker
        self._action, self._remembering = shared.action, shared.remembering
        self._outputs, self._lock = CameraOutputs(node, name), shared.outputs.lock
        own = shared.settings.of_cameras[name]
        is_fed = takes_boxes_from_topic(own)
        self._other = OtherDetector(node, own, self._offer, name) if is_fed else None
        # Any image may turn out to be the one that the other node has boxed.
        depth = 5 if is_fed else 1
        self.camera = CameraInput(node, own.image_transport, self._on_image, depth=depth, name=name)
        self.frame_id = ""
        """Of the last image."""
        self.positions = Positions(node, own, shared.tf, name)
        self._slot = shared.worker.add_slot(self._process)
        self._rate_cap, self._keeping_cap = RateCap(), RateCap()
        self._pending, self._crowding = Lasting(), Lasting()
        self.preview = Preview()
        self.stream: Stream | None = None
        """There is one while the node is active. Take it away under the outputs' lock."""

    @property
    def is_active(self) -> bool:
        return self.stream is not None

    @property
    def is_filming(self) -> bool:
        """Good frames are coming."""
        return self._slot.silent_s <= _SILENT_S and not self._slot.fault

    def tick(self) -> None:
        # Depth first, so that it is subscribed to by the time of the first image.
        self.positions.tick(is_active=self.is_active)
        if self._other:
            self._other.tick(is_active=self.is_active)
        if self.is_active:
            self.camera.follow()
        else:
            self.camera.close()

    def status(self) -> Status:
        figures = {
            "image_topic": self.camera.topic,
            **self._slot.figures(),
            "frames_lost": str(self.camera.loss.count),
            **(self._other.figures() if self._other else {}),
        }
        return Status(list(self._problems()), figures, self.name)

    def why_none(self) -> str:
        """Why a goal got no frame of it."""
        if problem := next(self._input_problems(), None):
            return problem.message
        if not self.camera.has_publisher:
            return self.camera.why_silent()
        return f"no frame of {self.camera.topic} was processed in time; raise timeout_s"

    def why_failing(self) -> str:
        return next((each.message for each in self._input_problems() if each.is_error), "")

    def _problems(self) -> Iterator[Problem]:
        yield from self._input_problems()
        yield from self.positions.problems()
        if cause := self._slot.why_behind():
            yield Problem("behind", cause)
        if self._crowding.has_lasted:
            cause = "the cameras take turns at the networks, so this one finds new objects late"
            yield Problem("turns", f"{cause}; free a core, or use a GPU or fewer cameras")
        if self._pending.has_lasted:
            cause = "new boxes come faster than they are embedded, so some stay pending"
            yield Problem("pending", f"{cause}; slow the camera down, or raise crop_budget")

    def _input_problems(self) -> Iterator[Problem]:
        # A publisher may wait for each result before it sends the next picture.
        is_awaited = self.camera.has_publisher and self._slot.idle_s <= _SILENT_S
        if self.camera.silent_s > _SILENT_S and not is_awaited:
            yield Problem("camera", self.camera.why_silent())
        elif cause := self.camera.why_losing():
            yield Problem("loss", cause)
        if self._other:
            yield from self._other.problems()
        if fault := self._slot.fault:
            cause = f"skipping frames of {self.camera.topic}: {fault.cause}"
            yield Problem("frames", cause, is_error=fault.is_ours)
        if self._worker.watchdog.busy_s > _STALLED_S:
            yield Problem("stall", f"one frame has taken over {_STALLED_S:g} s", is_error=True)

    def _on_image(self, message: Any) -> None:
        self.frame_id = message.header.frame_id
        self.preview.offer_image(partial(self._read_to_show, message))
        take = self._other.add_image if self._other else self._offer
        take(ReceivedImage(message, time.monotonic()))

    def _offer(self, received: ReceivedImage) -> None:
        max_rate_hz = self._settings.current.max_rate_hz
        is_due = self._rate_cap.admits(stamp_ns(received.image.header), max_rate_hz)
        is_asked = self._remembering.is_on or self._has_a_target()
        self._slot.offer(received, wanted=is_due and self.is_active and is_asked)

    def _has_a_target(self) -> bool:
        goal = self._action.goal
        return bool(self._loader.targets or (goal and goal.is_looking))

    def _process(self, received: ReceivedImage) -> None:
        """On the worker's thread."""
        stream, header = self.stream, received.image.header
        is_kept = self._remembering.is_on and self._keeping_cap.admits(
            stamp_ns(header), _KEEPING_RATE_HZ
        )
        if stream is None or not (is_kept or self._has_a_target()):
            return
        depth = self.positions.match(stamp_ns(header), received.arrived_s)
        frame = self._read(received)
        image = ImageHeader(stamp_ns(header), header.frame_id, *frame.size)
        when_placed = partial(self.positions.place, image, frame.rgb, depth)
        # The frame takes only what has come already, so that the networks never wait for depth.
        geometry = partial(self.positions.geometry, image, depth)

        def remember(frame: Frame) -> None:
            when_placed(partial(self._remembering.offer, self.name, frame, received.arrived_s))

        frame, goal = replace(frame, geometry=geometry()), self._action.goal
        asked = goal.targets if goal else Targets()
        live = Live(self._worker.is_overtaken, geometry, remember if is_kept else None)
        processed = stream.take(frame, asked.items, live)
        work = processed.work
        self._crowding.note(holds=work.sharers > 1 and self._slot.output_rate_hz < _LEAST_RATE_HZ)
        self._pending.note(holds=work.pending_count > 0)
        if not processed.is_searched:
            return
        self._loader.recent_crops.add(frame, processed.observations)
        has_depth = self.positions.measures_in_metres
        with self._lock:
            if stream is not self.stream:
                return
            targets = self._loader.targets
            waits = has_depth and _needs_positions(targets)
            if targets and not waits:
                self._outputs.publish_result(processed.decided(targets), header)
        locate = partial(LocatedResult.of, processed)
        if targets and (waits or self.positions.has_depth):
            when_placed(lambda it: self._publish_located(header, locate(targets, it), waits))
        if goal and asked and goal.admit(self.name, received.arrived_s):
            count = self._settings.current.confirm_frames
            reused = processed.observations.reused_boxes
            when_placed(lambda it: goal.add(self.name, header, count, reused, locate(asked, it)))
        # The picture has both at once, and is decided only if someone looks at it.
        by_label = {each.label: each for each in (*targets, *asked)}
        shown = replace(targets, items=tuple(by_label.values()))
        draw = partial(self._draw, frame, header)
        if has_depth and _needs_positions(shown):
            when_placed(lambda it: draw(partial(processed.located, shown, it.geometry)))
        else:
            draw(partial(processed.decided, shown))

    def _draw(self, frame: Frame, header: Header, decide: Callable[[], Result]) -> None:
        self._outputs.debug_image.publish(frame.rgb, header, decide)
        if self.preview.is_watched:
            self.preview.offer_result(frame, decide())

    def _read_to_show(self, image: Any) -> Frame:
        """On the console's thread."""
        turns = self.positions.quarter_turns(image.header.frame_id, stamp_ns(image.header))
        return Frame(self.camera.decode(image), quarter_turns=turns)

    def _read(self, received: ReceivedImage) -> Frame:
        try:
            rgb = self.camera.decode(received.image)
            height, width = rgb.shape[:2]
            boxes = self._other.proposals(received.boxes, width, height) if self._other else None
        except ZsocError as error:
            raise BadFrameError(str(error)) from error
        header = received.image.header
        turns = self.positions.quarter_turns(header.frame_id, stamp_ns(header))
        return Frame(rgb, stamp_ns(header), boxes=boxes, quarter_turns=turns)

    def _publish_located(self, header: Header, located: LocatedResult, with_boxes: bool) -> None:
        with self._lock:
            finder = self._loader.finder
            if self.is_active and finder and finder.targets.revision == located.result.revision:
                if with_boxes:
                    self._outputs.publish_result(located.result, header)
                placed = Header(stamp=header.stamp, frame_id=located.frame_id)
                self._outputs.publish_positions(located.result, placed)


def _needs_positions(targets: Targets) -> bool:
    labels = (each for each in targets if isinstance(each, Target))
    return any(each.room or each.choice in MERITS_IN_SPACE for each in labels)
