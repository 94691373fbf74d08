"""The geometry of a bag's frames, from its depth, camera info and tf."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.sources.bags import realsense
from zsoc_ros.sources.bags.camera import BagCamera
from zsoc_ros.sources.bags.reader import Bag, Message
from zsoc_ros.sources.bags.schemas import CAMERA_INFO
from zsoc_ros.sources.bags.tf import LateLink, links_in, static_before, tf_topics
from zsoc_ros.sources.pairing import Match
from zsoc_ros.sources.recordings import Recording, Shot
from zsoc_ros.sources.rgbd import WAIT_S, GeometryLookup, ImageHeader, RgbdBuffer
from zsoc_ros.sources.times import clock
from zsoc_ros.sources.topics import DEPTH_TYPES, info_topics

# Reading starts this long before the first frame, which needs a transform on either side of it.
_LEAD_NS = 10 * NS_PER_S
# An image's camera_info is recorded within this time of it.
_INFO_LAG_NS = NS_PER_S // 50


class DepthTopics(NamedTuple):
    depth: str
    info: str | None = None
    """None: the one beside the image's topic."""


class BagRgbd:
    """Reads ahead of each frame as long as the node would wait, and tf farther. Close it."""

    def __init__(self, bag: Bag, image_topic: str, wanted: DepthTopics, settings: Settings) -> None:
        self._bag = bag
        self._depth = _choose(bag, wanted.depth, DEPTH_TYPES, "--depth-topic")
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
        for parent, child, transform in links:
            self._buffer.add_link(parent, child, None, transform, 0)
        self._messages: Generator[Message, None, None] | None = None
        self._next: Message | None = None
        self._late: dict[str, LateLink] = {}
        self._frame_count = self._fault_count = 0
        self._kinds_of_fault: set[str] = set()

    def lookup(self, shot: Shot, rgb: Rgb) -> GeometryLookup:
        """Call it in the order of the frames."""
        image = ImageHeader(shot.stamp_ns, shot.frame_id, rgb.shape[1], rgb.shape[0])
        depth = self._buffer.depths.match(shot.stamp_ns, _arrival_ns(shot.time_ns))
        self._read_ahead(shot, image, depth)
        found = self._buffer.lookup(image, depth, rgb)
        self._frame_count += 1
        self._fault_count += bool(found.fault)
        if found.fault and (kind := re.sub(r"\d+", "", found.fault)) not in self._kinds_of_fault:
            self._kinds_of_fault.add(kind)
            self._bag.warn(f"no positions at {clock(shot.time_ns)}: {found.fault}")
        for caution in found.cautions:
            self._bag.warn(caution)
        return found

    def close(self) -> None:
        for reader in filter(None, (self._messages, *self._late.values())):
            reader.close()
        if self._fault_count > 1:
            self._bag.warn(f"{self._fault_count} of {self._frame_count} frames had no positions")

    def _read_ahead(self, shot: Shot, image: ImageHeader, depth: Match[Any]) -> None:
        least_ns, until_ns = shot.time_ns + _INFO_LAG_NS, shot.time_ns + round(WAIT_S * NS_PER_S)
        if self._messages is None:
            self._messages = self._read(max(shot.time_ns - _LEAD_NS, 0))
            # What is sent once may be recorded after the first image, with nothing to announce it.
            self._next, least_ns = next(self._messages, None), until_ns
        while self._next and self._next.time_ns <= until_ns:
            if self._next.time_ns > least_ns and self._buffer.is_ready(image, depth):
                return
            self._take(self._next)
            self._next = next(self._messages, None)
        while self._next and depth.found is not None and self._tf:
            awaited = self._buffer.awaited_links(image, depth) or ()
            if not any(
                self._take_late(child, shot.time_ns, self._next.time_ns) for child in awaited
            ):
                return

    def _take_late(self, child: str, frame_ns: int, now_ns: int) -> bool:
        if child not in self._late:
            self._late[child] = LateLink(self._bag, self._tf, self._depth, child, frame_ns)
        if found := self._late[child].next(frame_ns, now_ns):
            self._buffer.add_link(*found.link, _arrival_ns(found.time_ns))
        return found is not None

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
        topic, time_ns, content = message
        arrival_ns = _arrival_ns(time_ns)
        if topic == self._depth:
            self._buffer.add_depth(content, arrival_ns)
        elif topic == self._info:
            self._buffer.add_camera_info(content)
        elif topic in self._infos:
            self._buffer.add_depth_info(content)
        else:
            for link in links_in(message):
                # Taken twice, a link that is long overdue would look like a new run.
                if link[1] not in self._late or time_ns >= self._late[link[1]].read_ns:
                    self._buffer.add_link(*link, arrival_ns)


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
