"""The geometry of a bag's frames, from its depth, camera info and tf."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.settings import Settings
from zsoc_ros.sources.bags.camera import BagCamera
from zsoc_ros.sources.bags.reader import Bag, Message
from zsoc_ros.sources.bags.schemas import COMPRESSED_IMAGE, IMAGE
from zsoc_ros.sources.recordings import Recording, Shot
from zsoc_ros.sources.rgbd import WAIT_S, GeometryLookup, ImageHeader, RgbdBuffer
from zsoc_ros.sources.times import clock

_CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
_TRANSFORMS = "tf2_msgs/msg/TFMessage"
# Reading starts this long before the first frame, which needs a transform on either side of it.
_LEAD_NS = 10 * NS_PER_S


class DepthTopics(NamedTuple):
    depth: str
    info: str | None = None
    """None: the one beside the image's topic."""


class BagRgbd:
    """Reads as far ahead of each frame as the node would wait. Close it after use."""

    def __init__(self, bag: Bag, image_topic: str, wanted: DepthTopics, settings: Settings) -> None:
        self._bag = bag
        self._buffer = RgbdBuffer(settings)
        self._depth = _choose(bag, wanted.depth, (IMAGE, COMPRESSED_IMAGE), "--depth-topic")
        info = wanted.info or _info_beside(bag, image_topic)
        self._info = _choose(bag, info, (_CAMERA_INFO,), "--info-topic")
        self._tf = _tf_topics(bag, image_topic) if settings.target_frame else []
        self._messages: Generator[Message, None, None] | None = None
        self._read_ns = -1
        self._frame_count = self._fault_count = 0

    def lookup(self, shot: Shot, width: int, height: int) -> GeometryLookup:
        """Call it in the order of the frames."""
        self._messages = self._messages or self._read(max(shot.time_ns - _LEAD_NS, 0))
        image = ImageHeader(shot.stamp_ns, shot.frame_id, width, height)
        depth = self._buffer.depths.match(shot.stamp_ns)
        while self._read_ns <= shot.time_ns + WAIT_S * NS_PER_S:
            if self._buffer.is_ready(image, depth):
                break
            if (message := next(self._messages, None)) is None:
                break
            self._take(message)
        found = self._buffer.lookup(image, depth)
        self._frame_count += 1
        self._fault_count += bool(found.fault)
        if found.fault and self._fault_count == 1:
            self._bag.warn(f"no positions at {clock(shot.time_ns)}: {found.fault}")
        return found

    def close(self) -> None:
        if self._messages:
            self._messages.close()
        if self._fault_count > 1:
            self._bag.warn(f"{self._fault_count} of {self._frame_count} frames had no positions")

    def _read(self, start_ns: int) -> Generator[Message, None, None]:
        if start_ns:
            sent_once = [self._info, *filter(_is_static, self._tf)]
            yield from self._bag.messages(sent_once, 0, start_ns - 1)
        yield from self._bag.messages([self._depth, self._info, *self._tf], start_ns)

    def _take(self, message: Message) -> None:
        topic, self._read_ns, content = message
        if topic == self._depth:
            self._buffer.add_depth(content)
        elif topic == self._info:
            self._buffer.add_camera_info(content)
        else:
            self._buffer.add_transforms(content, is_static=_is_static(topic))


@contextmanager
def open_rgbd(
    recording: Recording, wanted: DepthTopics | None, settings: Settings
) -> Iterator[BagRgbd | None]:
    if wanted and isinstance(recording, BagCamera):
        with closing(BagRgbd(recording.bag, recording.topic, wanted, settings)) as it:
            yield it
    else:
        yield None


def _of_type(bag: Bag, types: tuple[str, ...]) -> list[str]:
    return [name for name, topic in bag.topics.items() if topic.type in types]


def _choose(bag: Bag, wanted: str | None, types: tuple[str, ...], flag: str) -> str:
    fitting = _of_type(bag, types)
    if wanted and (found := bag.resolve(wanted)) in fitting:
        return str(found)
    kind = types[0].rpartition("/")[2]
    if not fitting:
        raise ZsocError(f"{bag.path} has no {kind} topic, which positions need; record one")
    cause = f"no {kind} topic {wanted}" if wanted else f"no {kind} topic beside the image's"
    raise ZsocError(f"{bag.path} has {cause}; give {flag} one of {', '.join(fitting)}")


def _folders(topic: str) -> list[str]:
    """Return the namespaces around a topic, the nearest first."""
    parts = topic.strip("/").split("/")
    return ["/".join(["", *parts[:count]]) for count in reversed(range(len(parts)))]


def _info_beside(bag: Bag, image_topic: str) -> str | None:
    # Two levels, for image/compressed.
    beside = (bag.resolve(f"{each}/camera_info".lstrip("/")) for each in _folders(image_topic)[:2])
    return next(filter(None, beside), None)


def _tf_topics(bag: Bag, image_topic: str) -> list[str]:
    """A robot with a namespace may keep its tf there; another robot's uses the same frames."""
    topics = _of_type(bag, (_TRANSFORMS,))
    own = [
        name
        for name in topics
        if name.rpartition("/")[2] in ("tf", "tf_static")
        and _folders(name)[0] in _folders(image_topic)
    ]
    if not topics:
        raise ZsocError(f"{bag.path} has no /tf or /tf_static; record them, or clear target_frame")
    return own or topics


def _is_static(topic: str) -> bool:
    return topic.endswith("tf_static")
