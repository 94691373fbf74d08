"""True boxes on a Detection2DArray topic of the bag itself."""

from pathlib import PurePath
from typing import Any

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.datasets.truth.boxes import Sheet, TrueBox
from zsoc_ros.progress import progress
from zsoc_ros.sources.bags.reader import Bag
from zsoc_ros.sources.bags.schemas import DETECTIONS
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.times import clock

CROWD_ID = "crowd"


def read_detections(bag: Bag, wanted: str) -> dict[int, Sheet]:
    """Return the sheets by header stamp, which is that of the frame that each describes."""
    topics = [name for name, topic in bag.topics.items() if topic.type == DETECTIONS]
    topic, name = bag.resolve(wanted) or "", PurePath(wanted)
    if topic not in topics:
        raise ZsocError(
            f"the truth {wanted} is neither a file nor a Detection2DArray topic of {bag.path}"
            + (f", which has {', '.join(topics)}" if topics else "")
        )
    sheets: dict[int, Sheet] = {}
    messages = progress(bag.messages([topic]), f"Reading {topic}", bag.topics[topic].message_count)
    for _, time_ns, message in messages:
        try:
            sheet = Sheet(name, tuple(box for each in message.detections for box in _boxes(each)))
            if sheets.setdefault(stamp_ns(message.header), sheet) != sheet:
                raise ZsocError("an earlier message has its stamp; give each that of its frame")
        except ZsocError as error:
            raise ZsocError(f"{bag.path}, {topic} at {clock(time_ns)}: {error}") from error
    return sheets


def _boxes(detection: Any) -> list[TrueBox]:
    """Each hypothesis is a true label, as each on the node's ~/accepted is an accepted one."""
    if not detection.results or not hasattr(detection.results[0], "hypothesis"):
        raise ZsocError("a box has no label; put one in results[].hypothesis.class_id")
    bbox = detection.bbox
    center = getattr(bbox.center, "position", bbox.center)
    x, y = bbox.size_x / 2, bbox.size_y / 2
    box = Box(center.x - x, center.y - y, center.x + x, center.y + y)
    return [
        TrueBox(clean_label(result.hypothesis.class_id), box, detection.id == CROWD_ID)
        for result in detection.results
    ]
