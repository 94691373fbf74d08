"""A bag's records, their types, and from a record's bytes to a message."""

import re
import struct
from functools import cache, lru_cache
from typing import Any, NamedTuple

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.sources.compression import ZSTD_MAGIC, inflate
from zsoc_ros.sources.topics import CLOUD, COMPRESSED_IMAGE, IMAGE
from zsoc_ros.support.files import DATA_DIR

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
DETECTIONS = "vision_msgs/msg/Detection2DArray"
# ROS 1 lays these out as ROS 2 does, so they can come out with ROS 2's field names.
_SAME_IN_ROS1 = (IMAGE, COMPRESSED_IMAGE, CLOUD, CAMERA_INFO, TRANSFORMS)
REALSENSE_STREAM = re.compile(r"(?P<sensor>/device_\d+/sensor_\d+)/(?P<name>[A-Za-z]+_\d+)/")
"""How RealSense's own recorder starts the topics of a stream."""


class Channel(NamedTuple):
    topic: str
    type: str
    """In ROS 2's spelling, such as sensor_msgs/msg/Image."""
    encoding: str
    """'cdr', 'ros1', or one that cannot be read."""
    definition: str = ""


class Record(NamedTuple):
    time_ns: int
    """When it was recorded, on the recorder's clock."""
    channel: Channel
    data: bytes


@cache
def standard_types() -> Typestore:
    """ROS 2's common types, and the others that are read. Humble's bags carry no definitions."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for file in sorted((DATA_DIR / "schemas").glob("*/*.msg")):
        store.register(get_types_from_msg(file.read_text(), f"{file.parent.name}/msg/{file.stem}"))
    return store


def deserialize(record: Record) -> Any:
    channel, data, standard = record.channel, record.data, standard_types()
    try:
        if channel.encoding == "ros1" and channel.type in _SAME_IN_ROS1:
            return _from_ros1(data, channel)
        if channel.encoding == "ros1":
            return _own_types(channel).deserialize_ros1(data, channel.type)
        if channel.encoding != "cdr":
            raise ValueError(f"its encoding is {channel.encoding}, not ROS's")
        if data.startswith(ZSTD_MAGIC):
            data = inflate(data, "zstd")
        if channel.type in standard.types:
            try:
                return standard.deserialize_cdr(data, channel.type)
            except SerdeError:  # Another release of the type may have other fields.
                if not channel.definition:
                    raise
        return _own_types(channel).deserialize_cdr(data, channel.type)
    except Exception as error:  # The generated parsers pass on whatever bad bytes cause.
        raise ZsocError(f"cannot read it as {channel.type}: {first_line(error)}") from error


def realsense_frame(stream: re.Match[str]) -> str:
    return f"{stream['name'].lower()}_optical_frame"


def _from_ros1(data: bytes, channel: Channel) -> Any:
    """RealSense's recorder adds a float to each image, and puts a version in place of its frame."""
    standard, kind, unit_m = standard_types(), channel.type, 0.0
    try:
        cdr = standard.ros1_to_cdr(data, kind)
    except SerdeError:
        if kind != IMAGE:
            raise
        cdr, (unit_m,) = standard.ros1_to_cdr(data[:-4], kind), struct.unpack("<f", data[-4:])
    message: Any = standard.deserialize_cdr(cdr, kind)
    if stream := REALSENSE_STREAM.match(channel.topic):
        message.header.frame_id, message.depth_unit_m = realsense_frame(stream), unit_m
    return message


@lru_cache(maxsize=32)
def _own_types(channel: Channel) -> Typestore:
    if not channel.definition:
        raise ValueError("the bag does not define that type")
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(channel.definition, channel.type))
    return store
