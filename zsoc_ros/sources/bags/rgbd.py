"""The geometry of a bag's frames, from its depth, camera info and tf."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import NamedTuple

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.sources.bags import realsense
from zsoc_ros.sources.bags.camera import BagCamera
from zsoc_ros.sources.bags.reader import Bag, Message
from zsoc_ros.sources.bags.schemas import CAMERA_INFO
from zsoc_ros.sources.bags.tf import is_static, static_before, tf_topics
from zsoc_ros.sources.recordings import Recording, Shot
from zsoc_ros.sources.rgbd import WAIT_S, GeometryLookup, ImageHeader, RgbdBuffer
from zsoc_ros.sources.times import clock
from zsoc_ros.sources.topics import COMPRESSED_IMAGE, IMAGE, info_topics

# Reading starts this long before the first frame, which needs a transform on either side of it.
_LEAD_NS = 10 * NS_PER_S
# An image's camera_info is recorded within this time of it.
_INFO_LAG_NS = NS_PER_S // 50


class DepthTopics(NamedTuple):
    depth: str
    info: str | None = None
    """None: the one beside the image's topic."""


class BagRgbd:
    """Reads as far ahead of each frame as the node would wait. Close it after use."""

    def __init__(self, bag: Bag, image_topic: str, wanted: DepthTopics, settings: Settings) -> None:
        self._bag = bag
        self._depth = _choose(bag, wanted.depth, (IMAGE, COMPRESSED_IMAGE), "--depth-topic")
        if self._depth == image_topic:
            raise ZsocError(f"{image_topic} is the image; give --depth-topic the depth's topic")
        beside = _info_beside(bag, image_topic) or _info_beside(bag, image_topic.rpartition("/")[0])
        self._info = _choose(bag, wanted.info or beside, (CAMERA_INFO,), "--info-topic")
        depth_info = _info_beside(bag, self._depth)
        self._infos = [self._info, *({depth_info} - {self._info} if depth_info else ())]
        self._tf = tf_topics(bag, image_topic)

        is_default = settings.depth_scale == DECLARATIONS["depth_scale"].default
        if is_default and (unit_m := realsense.depth_unit_m(bag, self._depth)):
            settings = replace(settings, depth_scale=max(unit_m, 1e-6))
        self._buffer = RgbdBuffer(settings, image_topic, self._depth)
        links = realsense.extrinsics(bag, image_topic, self._depth)
        if settings.target_frame and not (self._tf or links):
            raise ZsocError(
                f"{bag.path} has no /tf or /tf_static; record them, or clear target_frame"
            )
        for link in links:
            self._buffer.add_fixed_link(*link)
        self._messages: Generator[Message, None, None] | None = None
        self._read_ns = -1
        self._frame_count = self._fault_count = 0

    def lookup(self, shot: Shot, width: int, height: int) -> GeometryLookup:
        """Call it in the order of the frames."""
        wait_ns = round(WAIT_S * NS_PER_S)
        # What is sent once may be recorded after the first image, with nothing to announce it.
        least_ns = shot.time_ns + (_INFO_LAG_NS if self._messages else wait_ns)
        self._messages = self._messages or self._read(max(shot.time_ns - _LEAD_NS, 0))
        image = ImageHeader(shot.stamp_ns, shot.frame_id, width, height)
        depth = self._buffer.depths.match(shot.stamp_ns, _arrival_ns(shot.time_ns))
        while self._read_ns <= shot.time_ns + wait_ns:
            if self._read_ns > least_ns and self._buffer.is_ready(image, depth):
                break
            if (message := next(self._messages, None)) is None:
                break
            self._take(message)
        found = self._buffer.lookup(image, depth)
        self._frame_count += 1
        self._fault_count += bool(found.fault)
        if found.fault and self._fault_count == 1:
            self._bag.warn(f"no positions at {clock(shot.time_ns)}: {found.fault}")
        for caution in found.cautions:
            self._bag.warn(caution)
        return found

    def close(self) -> None:
        if self._messages:
            self._messages.close()
        if self._fault_count > 1:
            self._bag.warn(f"{self._fault_count} of {self._frame_count} frames had no positions")

    def _read(self, start_ns: int) -> Generator[Message, None, None]:
        # A calibration that was recorded late holds for the frames before it too.
        for topic in self._infos:
            if (first := self._bag.first(topic)) is not None:
                yield Message(topic, 0, first)
        if start_ns:
            yield from self._bag.messages(self._infos, 0, start_ns - 1)
        yield from static_before(self._bag, self._tf, start_ns)
        yield from self._bag.messages([self._depth, *self._infos, *self._tf], start_ns)

    def _take(self, message: Message) -> None:
        topic, self._read_ns, content = message
        arrival_ns = _arrival_ns(message.time_ns)
        if topic == self._depth:
            self._buffer.add_depth(content, arrival_ns)
        elif topic == self._info:
            self._buffer.add_camera_info(content)
        elif topic in self._infos:
            self._buffer.add_depth_info(content)
        else:
            self._buffer.add_transforms(content, arrival_ns, is_static=is_static(topic))


@contextmanager
def open_rgbd(
    recording: Recording, wanted: DepthTopics | None, settings: Settings
) -> Iterator[BagRgbd | None]:
    if wanted and isinstance(recording, BagCamera):
        with closing(BagRgbd(recording.bag, recording.topic, wanted, settings)) as it:
            yield it
    else:
        yield None


def _arrival_ns(time_ns: int) -> int:
    # To tf, a time of zero means the latest.
    return time_ns + 1


def _choose(bag: Bag, wanted: str | None, types: tuple[str, ...], flag: str) -> str:
    fitting = bag.of_type(*types)
    if wanted and (found := bag.resolve(wanted)) in fitting:
        return str(found)
    kind = types[0].rpartition("/")[2]
    if not fitting:
        raise ZsocError(f"{bag.path} has no {kind} topic, which positions need; record one")
    cause = f"no {kind} topic {wanted}" if wanted else f"no {kind} topic beside the image's"
    raise ZsocError(f"{bag.path} has {cause}; give {flag} one of {', '.join(fitting)}")


def _info_beside(bag: Bag, topic: str) -> str | None:
    beside = map(bag.resolve, info_topics(topic))
    return next((each for each in beside if each in bag.of_type(CAMERA_INFO)), None)
