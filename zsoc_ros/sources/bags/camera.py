"""One image topic of a bag as a recording, and which topic that is."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.geometry.mounting import Mounting
from zsoc_ros.geometry.transforms import TransformTree
from zsoc_ros.sources import topics
from zsoc_ros.sources.bags.reader import Bag, Message
from zsoc_ros.sources.bags.scanning import journal_of
from zsoc_ros.sources.bags.tf import first_static, links_in, static_before, tf_topics
from zsoc_ros.sources.image_messages import (
    DecodedImage,
    decode_message,
    encoding_of,
    stamp_ns,
    unzipped,
)
from zsoc_ros.sources.recordings import Shot
from zsoc_ros.sources.rgbd import WAIT_S, frame_name
from zsoc_ros.sources.video_messages import VideoDecoder, is_video

_MOST_LISTED = 20
# A topic that starts later must not cost a pass over the whole bag for each of the others.
_FIRST_LOOK_NS = 2 * NS_PER_S


class BagCamera:
    def __init__(self, bag: Bag, topic: str | None = None) -> None:
        self.bag = bag
        self.topic = choose_image_topic(bag, topic)
        self.path, self.warnings = bag.path, bag.warnings
        self.files = [*bag.files, *filter(None, map(journal_of, bag.files))]
        self.start_ns, self.duration_ns = bag.start_ns, bag.duration_ns
        intervals = bag.topics[self.topic].message_count - 1
        self.rate_hz = (
            intervals * NS_PER_S / bag.duration_ns if intervals * bag.duration_ns else 1.0
        )
        first = None if bag.topics[self.topic].type == topics.IMAGE else bag.first(self.topic)
        self._is_video = first is not None and is_video(first)

    def shots(self, start_ns: int, end_ns: int | None) -> Iterator[Shot]:
        tree = TransformTree()
        mounting, last_ns, tie = Mounting(tree), None, 0
        # A video's picture needs the packets before it.
        read_from_ns = 0 if self._is_video else start_ns
        images = self._images(tree, read_from_ns, None if self._is_video else end_ns)
        for time_ns, image in _pictures(images, start_ns) if self._is_video else images:
            if end_ns is not None and time_ns > end_ns:
                return
            last_ns, tie = time_ns, tie + 1 if time_ns == last_ns else 0
            header, decode = image.header, partial(decode_message, image)
            turns = mounting.quarter_turns(frame_name(header.frame_id), stamp_ns(header))
            message = None if isinstance(image, DecodedImage) else image
            yield Shot(time_ns, stamp_ns(header), header.frame_id, decode, message, tie, turns)

    def warn(self, text: str) -> None:
        self.bag.warn(text)

    def close(self) -> None:
        self.bag.close()

    def _images(
        self, tree: TransformTree, start_ns: int, end_ns: int | None
    ) -> Iterator[tuple[int, Any]]:
        """Fill `tree` on the way. The first images wait, since tf may be recorded after them."""
        tf = tf_topics(self.bag, self.topic)
        wait_ns = round(WAIT_S * NS_PER_S) if tf else 0
        until_ns = None if end_ns is None else end_ns + wait_ns
        messages: Iterable[Message] = chain(
            first_static(self.bag, tf),
            static_before(self.bag, tf, start_ns),
            self.bag.messages([self.topic, *tf], start_ns, until_ns),
        )
        waiting: list[tuple[int, Any]] = []
        first_ns = None
        for message in messages:
            topic, time_ns, content = message
            if topic == self.topic:
                first_ns = time_ns if first_ns is None else first_ns
                waiting.append((time_ns, content))
            else:
                for link in links_in(message):
                    tree.add(*link)
            if first_ns is not None and time_ns >= first_ns + wait_ns:
                yield from waiting
                waiting.clear()
        yield from waiting


def _pictures(packets: Iterable[tuple[int, Any]], start_ns: int) -> Iterator[tuple[int, Any]]:
    """A picture that is shown after one that was recorded later takes that one's time."""
    decoder: VideoDecoder[int] = VideoDecoder()

    def decoded() -> Iterator[tuple[int, Any]]:
        for time_ns, packet in packets:
            if time_ns < start_ns:
                decoder.pass_over(packet, time_ns)
            else:
                yield from decoder.decode(packet, time_ns)
        yield from decoder.flush()

    last_ns = 0
    for time_ns, picture in decoded():
        last_ns = max(last_ns, time_ns)
        if last_ns >= start_ns:
            yield last_ns, picture


def choose_image_topic(bag: Bag, wanted: str | None = None) -> str:
    """Without `wanted`, take the only colour camera, or if there is none the only grey one."""
    images = bag.of_type(*topics.IMAGE_TYPES)
    if not images:
        raise ZsocError(f"{bag.path} has no image topic; it has {_list_topics(bag)}")
    if wanted and (found := bag.resolve(wanted) or "") in images:
        if _kinds(bag, [found])[found] == "depth":
            raise ZsocError(f"{found} in {bag.path} is depth; choose a colour or grey topic")
        return found
    kinds = _kinds(bag, images)
    listing = ", ".join(f"{name} ({kinds[name]})" for name in images)
    if wanted:
        raise ZsocError(f"{bag.path} has no image topic {wanted}; it has {listing}")
    # Recording every topic gives each camera in every transport. The best of them stands for it.
    cameras: dict[str, str] = {}
    for name in sorted(images, key=lambda name: (name != topics.base_topic(name), name)):
        if kinds[name] != "unreadable":
            cameras.setdefault(topics.base_topic(name), name)
    for kind in ("colour", "grey"):
        fitting = [name for name in cameras.values() if kinds[name] == kind]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            raise ZsocError(f"{bag.path} has several cameras; choose one with --topic: {listing}")
    raise ZsocError(f"{bag.path} has no colour or grey camera topic, only {listing}")


def _list_topics(bag: Bag) -> str:
    names = [f"{name} ({topic.type})" for name, topic in bag.topics.items()]
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more or "no messages"


def _kinds(bag: Bag, images: list[str]) -> dict[str, str]:
    kinds: dict[str, str] = {}
    with closing(bag.messages(images, end_ns=_FIRST_LOOK_NS)) as messages:
        for topic, _, content in messages:
            if topic not in kinds:
                kinds[topic] = _kind(topic, content)
            if len(kinds) == len(images):
                break
    for topic in set(images) - set(kinds):
        first = bag.first(topic)
        kinds[topic] = "unreadable" if first is None else _kind(topic, first)
    return kinds


def _kind(topic: str, message: Any) -> str:
    if "debug_image" in topic.split("/"):
        return "drawn on"
    if is_video(message):
        return "colour"
    try:
        encoding = encoding_of(unzipped(message)).lower()
    except ZsocError:
        return "unreadable"
    if topics.is_depth_image(topic, encoding):
        return "depth"
    if encoding.startswith(("mono", "8uc1", "y8", "y16")):
        return "grey"
    if topics.has_one_deep_channel(encoding):
        return "grey" if topics.is_infrared(topic) else "depth or infrared"
    return "colour"
