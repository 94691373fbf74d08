"""Results as a bag of their own."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.sources.bags.schemas import standard_types
from zsoc_ros.sources.result_messages import ResultMessages
from zsoc_ros.sources.topics import COMPRESSED_IMAGE
from zsoc_ros.support.files import atomic_path
from zsoc_ros.support.shrinking import as_jpeg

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
    data = np.frombuffer(as_jpeg(rgb), dtype=np.uint8)
    return new(COMPRESSED_IMAGE, image_header, "bgr8; jpeg compressed bgr8", data)


@cache
def results() -> ResultMessages:
    return ResultMessages(_classes("geometry_msgs"), _classes("vision_msgs"))


def _classes(package: str) -> SimpleNamespace:
    prefix, types = f"{package}/msg/", standard_types().types
    own = {name.removeprefix(prefix): types[name] for name in types if name.startswith(prefix)}
    return SimpleNamespace(**own)
