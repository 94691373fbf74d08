"""A bag's records, their types, and from a record's bytes to a message."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.files import DATA_DIR
from zsoc_ros.sources.bags.compression import ZSTD_MAGIC, inflate

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
DETECTIONS = "vision_msgs/msg/Detection2DArray"
# ROS 1 lays these out as ROS 2 does, so they can come out with ROS 2's field names.
_SAME_IN_ROS1 = (IMAGE, COMPRESSED_IMAGE, "sensor_msgs/msg/CameraInfo", "tf2_msgs/msg/TFMessage")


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
    """ROS 2's common types and vision_msgs. Humble's bags do not carry their definitions."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for file in sorted((DATA_DIR / "schemas").glob("*/*.msg")):
        store.register(get_types_from_msg(file.read_text(), f"{file.parent.name}/msg/{file.stem}"))
    return store


def deserialize(record: Record) -> Any:
    channel, data, standard = record.channel, record.data, standard_types()
    try:
        if channel.encoding == "ros1" and channel.type in _SAME_IN_ROS1:
            return standard.deserialize_cdr(standard.ros1_to_cdr(data, channel.type), channel.type)
        if channel.encoding == "ros1":
            return _own_types(channel).deserialize_ros1(data, channel.type)
        if channel.encoding != "cdr":
            raise ValueError(f"its encoding is {channel.encoding}, not ROS's")
        if data.startswith(ZSTD_MAGIC):
            data = inflate(data, "zstd")
        store = standard if channel.type in standard.types else _own_types(channel)
        return store.deserialize_cdr(data, channel.type)
    except Exception as error:  # The generated parsers pass on whatever bad bytes cause.
        raise ZsocError(f"cannot read it as {channel.type}: {first_line(error)}") from error


@lru_cache(maxsize=32)
def _own_types(channel: Channel) -> Typestore:
    if not channel.definition:
        raise ValueError("the bag does not define that type")
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(channel.definition, channel.type))
    return store
