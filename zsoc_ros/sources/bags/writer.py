"""Results as a bag of their own."""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.results import Result, SeenObject
from zsoc_ros.sources.bags.schemas import DETECTIONS, standard_types
from zsoc_ros.sources.topics import COMPRESSED_IMAGE
from zsoc_ros.support.files import atomic_path

ACCEPTED_TOPIC = "/zsoc/accepted"
ACCEPTED_3D_TOPIC = "/zsoc/accepted_3d"
DRAWN_TOPIC = "/zsoc/debug_image/compressed"
_PLUGINS = {".mcap": StoragePlugin.MCAP, ".db3": StoragePlugin.SQLITE3}


def of_camera(topic: str, name: str) -> str:
    """Put one of the topics above under a camera's name, as a node with `cameras` does."""
    return topic.replace("/zsoc/", f"/zsoc/{name}/", 1) if name else topic


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, time_ns: int, message: Any) -> None:
        store, kind = standard_types(), message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, kind, typestore=store)
        self._writer.write(self._connections[topic], time_ns, store.serialize_cdr(message, kind))


@contextmanager
def writing_bag(path: Path) -> Iterator[BagWriter]:
    """Write one .mcap or .db3 file. It carries its own metadata, so it needs no folder."""
    suffix = path.suffix.lower()
    with atomic_path(path) as draft:
        folder = draft.with_name(path.stem)
        try:
            # Version 9 spells QoS in a way that Humble cannot read.
            with Writer(folder, version=8, storage_plugin=_PLUGINS[suffix]) as writer:
                yield BagWriter(writer)
        except sqlite3.OperationalError as error:  # Such as a full disk.
            raise OSError(str(error)) from error
        (folder / (path.stem + suffix)).replace(draft)


def new(kind: str, *fields: object) -> Any:
    """Make a message from its fields, in the order of its definition."""
    return standard_types().types[kind](*fields)  # type: ignore[arg-type]


def header(stamp_ns: int, frame_id: str) -> Any:
    stamp = new("builtin_interfaces/msg/Time", *divmod(stamp_ns, NS_PER_S))
    return new("std_msgs/msg/Header", stamp, frame_id)


def jpeg_message(image_header: Any, rgb: Rgb) -> Any:
    content = io.BytesIO()
    Image.fromarray(rgb).save(content, format="JPEG", quality=85)
    data = np.frombuffer(content.getvalue(), dtype=np.uint8)
    return new(COMPRESSED_IMAGE, image_header, "bgr8; jpeg compressed bgr8", data)


def accepted_message(image_header: Any, result: Result) -> Any:
    """Return what the node publishes on ~/accepted."""
    return new(DETECTIONS, image_header, [_detection(image_header, it) for it in result.accepted])


def accepted_3d_message(placed_header: Any, result: Result) -> Any:
    """Return what the node publishes on ~/accepted_3d."""
    detections = []
    for seen in result.accepted:
        if seen.position and seen.size:
            pose, size = _pose(seen.position), new("geometry_msgs/msg/Vector3", *seen.size)
            box = new("vision_msgs/msg/BoundingBox3D", pose, size)
            fields = placed_header, _hypotheses(seen, pose), box, seen.id or ""
            detections.append(new("vision_msgs/msg/Detection3D", *fields))
    return new("vision_msgs/msg/Detection3DArray", placed_header, detections)


def _detection(image_header: Any, seen: SeenObject) -> Any:
    center = new("vision_msgs/msg/Pose2D", new("vision_msgs/msg/Point2D", *seen.box.center), 0.0)
    box = new("vision_msgs/msg/BoundingBox2D", center, seen.box.width, seen.box.height)
    hypotheses = _hypotheses(seen, _pose((0.0, 0.0, 0.0)))
    return new("vision_msgs/msg/Detection2D", image_header, hypotheses, box, seen.id or "")


def _pose(position: tuple[float, float, float]) -> Any:
    upright = new("geometry_msgs/msg/Quaternion", 0.0, 0.0, 0.0, 1.0)
    return new("geometry_msgs/msg/Pose", new("geometry_msgs/msg/Point", *position), upright)


def _hypotheses(seen: SeenObject, pose: Any) -> list[Any]:
    return [
        new(
            "vision_msgs/msg/ObjectHypothesisWithPose",
            new("vision_msgs/msg/ObjectHypothesis", decision.label, decision.score),
            new("geometry_msgs/msg/PoseWithCovariance", pose, np.zeros(36)),
        )
        for decision in sorted(seen.decisions, key=lambda decision: -decision.score)
        if decision.accepted
    ]
