"""Where frames come from: the image topic, and with `detector: topic` another node's boxes."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos_overriding_options import QoSPolicyKind
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Proposal
from zsoc_ros.ros.inputs.subscribers import ImageSubscriber, Subscriber, WaitingQueue, topic_of
from zsoc_ros.ros.outputs import Problem
from zsoc_ros.ros.rclpy_internals import overrides
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.sources.detection_messages import proposals_from
from zsoc_ros.sources.image_messages import decode_message, encoding_of, stamp_ns
from zsoc_ros.sources.pairing import Match, RecentImages
from zsoc_ros.sources.topics import IMAGE, IMAGE_TYPES, is_depth_image
from zsoc_ros.sources.video_messages import VideoDecoder, is_video

_MOST_LISTED = 12
# A packet of video that is dropped spoils every picture up to the next key frame.
_PACKET_QUEUE = 30

_WAIT_S = 1.0
_SILENT_S = 3.0
_FAULT_LASTS_S = 5.0


class ReceivedImage(NamedTuple):
    image: Any
    arrived_s: float
    """On the steady clock."""
    boxes: Any = None
    """With `detector: topic`, the other node's message."""


class CameraInput(ImageSubscriber):
    """The image topic, and why it is silent when it is. Video is handed on as its pictures."""

    _TYPES = IMAGE_TYPES

    def __init__(
        self,
        node: Node,
        transport: str,
        callback: Callable[[Any], None],
        *,
        depth: int,
        name: str = "",
    ) -> None:
        self._input_name = topic_of(name, "image")
        super().__init__(node, self._input_name, transport, self._on_image, depth=depth)
        self._on_picture = callback
        self._decoder: VideoDecoder[None] = VideoDecoder()

    def close(self) -> None:
        super().close()
        self._decoder = VideoDecoder()

    def decode(self, message: Any) -> Rgb:
        """On any thread."""
        if is_depth_image(self.topic, encoding := encoding_of(message)):
            raise ZsocError(f"{self.topic} is depth, in {encoding[:60]}; use the colour topic")
        return decode_message(message)

    def why_silent(self) -> str:
        cause = f"no images: {super().why_silent()}"
        if self._refusal or self._publishers():
            return cause
        existing = self.image_topics()
        offered = ["raw"] * (self.base in existing) + [
            transport
            for transport in DECLARATIONS["image_transport"].choices
            if f"{self.base}/{transport}" in existing
        ]
        if offered:
            cause += f"; only a {offered[0]} topic exists, so set image_transport to {offered[0]}"
        else:
            cause += f"; start the camera, or remap {self._input_name}"
        return f"{cause} (image topics: {', '.join(existing[:_MOST_LISTED]) or 'none'})"

    def image_topics(self) -> list[str]:
        own_prefix = f"{self._node.get_fully_qualified_name()}/"
        return sorted(
            name
            for name, types in self._node.get_topic_names_and_types()
            if IMAGE_TYPES.intersection(types)
            and not name.startswith(own_prefix)
            and self._node.get_publishers_info_by_topic(name)
        )

    def _subscribe(self, policies: list[Any]) -> Any:
        if self.type != IMAGE:
            self._depth = _PACKET_QUEUE
            # An earlier subscription to raw images has fixed the parameter at its own depth.
            name = f"qos_overrides.{self.topic}.subscription.depth"
            if self._node.has_parameter(name) and name not in overrides(self._node):
                policies = [each for each in policies if each != QoSPolicyKind.DEPTH]
        return super()._subscribe(policies)

    def _on_image(self, message: Any) -> None:
        if not is_video(message):
            self._on_picture(message)
            return
        for _, picture in self._decoder.decode(message, None):
            header = Header(stamp=picture.header.stamp, frame_id=picture.header.frame_id)
            self._on_picture(picture._replace(header=header))


class _Unpaired(NamedTuple):
    boxes: Any
    image: Match[ReceivedImage]


class OtherDetector:
    """Pairs each set of boxes with its image. Use it on the executor, but for `proposals`."""

    def __init__(
        self, node: Node, settings: Settings, on_pair: Callable[[ReceivedImage], None], camera: str
    ) -> None:
        self._settings = settings
        self._on_pair = on_pair
        self._input_name = topic_of(camera, "detections")
        topic = node.resolve_topic_name(self._input_name)
        self._input = Subscriber(node, Detection2DArray, topic, self._on_boxes, depth=5)
        self._images: RecentImages[ReceivedImage] = RecentImages(settings.sync_tolerance_s)
        self._waiting = WaitingQueue[_Unpaired](lambda each: each.image.is_settled, self._pair)
        self._counts = {"unpaired": 0, "outside": 0}
        self._faults: dict[str, tuple[str, float]] = {}

    def add_image(self, received: ReceivedImage) -> None:
        self._images.add(received.image, received)
        self._waiting.flush()

    def proposals(self, boxes: Any, width: int, height: int) -> list[Proposal]:
        inside = proposals_from(boxes, width, height, self._settings)
        if count := len(boxes.detections) - len(inside):
            self._count(
                "outside",
                count,
                f"boxes on {self._input.topic} lie outside the {width}x{height} image; set "
                "detections_width, detections_height and detections_fit to those of their node",
            )
        return inside

    def tick(self, *, is_active: bool) -> None:
        if is_active:
            self._input.follow()
            self._waiting.flush()
        else:
            self._input.close()
            self._images.clear()
            self._waiting.clear()

    def figures(self) -> dict[str, str]:
        return {f"boxes_{name}": str(count) for name, count in self._counts.items()}

    def problems(self) -> Iterator[Problem]:
        if self._input.silent_s > _SILENT_S:
            fix = f"; start the detector, or remap {self._input_name}"
            fix = "" if self._input.has_publisher else fix
            yield Problem("detections", f"no boxes: {self._input.why_silent()}{fix}")
        for kind, (fault, fault_s) in self._faults.copy().items():
            if time.monotonic() - fault_s < _FAULT_LASTS_S:
                yield Problem(kind, fault)

    def _on_boxes(self, message: Any) -> None:
        # A small message can overtake its image.
        image = self._images.match(stamp_ns(message.header))
        self._waiting.add(_Unpaired(message, image), _WAIT_S)

    def _pair(self, unpaired: _Unpaired) -> None:
        boxes, image = unpaired
        if image.found:
            self._on_pair(image.found._replace(boxes=boxes))
            return
        nearest = "none" if image.gap_s is None else f"the nearest is {image.describe_gap()}"
        self._count(
            "unpaired",
            len(boxes.detections),
            f"boxes on {self._input.topic} have no image of their stamp ({nearest}); "
            "give both nodes the same image topic, or raise sync_tolerance_s",
        )

    def _count(self, kind: str, count: int, fault: str) -> None:
        self._counts[kind] += count
        self._faults[kind] = fault, time.monotonic()
