"""`detector: topic`: another node's boxes, each set paired with the image that it was made from."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rclpy.node import Node
from vision_msgs.msg import Detection2DArray

from zsoc_ros.core.frames import Proposal
from zsoc_ros.ros.diagnostics import Problem
from zsoc_ros.ros.inputs import Input
from zsoc_ros.ros.worker import Arrival
from zsoc_ros.settings import Settings
from zsoc_ros.sources.detection_messages import proposals_from
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.pairing import Match, RecentImages

_WAIT_S = 1.0
_SILENT_S = 3.0
_FAULT_LASTS_S = 5.0


class _Waiting(NamedTuple):
    boxes: Any
    image: Match[Arrival]
    deadline_s: float


class OtherDetector:
    """Use it on the executor, but for `proposals`."""

    def __init__(self, node: Node, settings: Settings, on_pair: Callable[[Arrival], None]) -> None:
        self._settings = settings
        self._on_pair = on_pair
        topic = node.resolve_topic_name("detections")
        self._input = Input(node, Detection2DArray, topic, self._on_boxes, depth=5)
        self._images: RecentImages[Arrival] = RecentImages(settings.sync_tolerance_s)
        self._waiting: deque[_Waiting] = deque()
        self._counts = {"unpaired": 0, "outside": 0}
        self._faults: dict[str, tuple[str, float]] = {}

    def add_image(self, arrival: Arrival) -> None:
        self._images.add(arrival.image, arrival)
        self._pair()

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
            self._pair()
        else:
            self._input.close()
            self._images.clear()
            self._waiting.clear()

    def figures(self) -> dict[str, str]:
        return {f"boxes_{name}": str(count) for name, count in self._counts.items()}

    def problems(self) -> Iterator[Problem]:
        if self._input.silent_s > _SILENT_S:
            fix = "" if self._input.has_publisher else "; start the detector, or remap detections"
            yield Problem("detections", f"no boxes: {self._input.why_silent()}{fix}")
        for kind, (fault, fault_s) in self._faults.copy().items():
            if time.monotonic() - fault_s < _FAULT_LASTS_S:
                yield Problem(kind, fault)

    def _on_boxes(self, message: Any) -> None:
        # A small message can overtake its image.
        image = self._images.match(stamp_ns(message.header))
        self._waiting.append(_Waiting(message, image, time.monotonic() + _WAIT_S))
        self._pair()

    def _pair(self) -> None:
        while self._waiting:
            boxes, image, deadline_s = self._waiting[0]
            if not image.is_settled and time.monotonic() < deadline_s:
                return
            self._waiting.popleft()
            if image.found:
                self._on_pair(image.found._replace(boxes=boxes))
                continue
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
