"""One image topic of a bag as a recording, and which topic that is."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.sources.bags.reader import Bag
from zsoc_ros.sources.bags.scanning import journal_of
from zsoc_ros.sources.bags.schemas import COMPRESSED_IMAGE, IMAGE
from zsoc_ros.sources.image_messages import decode_message, stamp_ns
from zsoc_ros.sources.recordings import Shot

_MOST_LISTED = 20
_DEPTH_MARKS = ("16uc1", "16sc1", "32fc1", "64fc1", "compresseddepth")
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

    def shots(self, start_ns: int, end_ns: int | None) -> Iterator[Shot]:
        last_ns, tie = None, 0
        for _, time_ns, image in self.bag.messages([self.topic], start_ns, end_ns):
            last_ns, tie = time_ns, tie + 1 if time_ns == last_ns else 0
            decode = partial(decode_message, image)
            yield Shot(time_ns, stamp_ns(image.header), image.header.frame_id, decode, image, tie)

    def warn(self, text: str) -> None:
        self.bag.warn(text)

    def close(self) -> None:
        self.bag.close()


def choose_image_topic(bag: Bag, wanted: str | None = None) -> str:
    """Without `wanted`, take the only colour topic, or if there is none the only grey one."""
    images = [name for name, topic in bag.topics.items() if topic.type in (IMAGE, COMPRESSED_IMAGE)]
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
    for kind in ("colour", "grey"):
        fitting = [name for name in images if kinds[name] == kind]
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
            kinds.setdefault(topic, _kind(topic, content))
            if len(kinds) == len(images):
                break
    for topic in set(images) - set(kinds):
        with closing(bag.messages([topic])) as messages:
            first = next(messages, None)
            kinds[topic] = _kind(topic, first.content) if first else "unreadable"
    return kinds


def _kind(topic: str, message: Any) -> str:
    encoding = (message.encoding if hasattr(message, "encoding") else message.format).lower()
    is_grey = encoding.startswith(("mono", "8uc1"))
    if any(mark in encoding for mark in _DEPTH_MARKS):
        return "depth"
    if encoding.startswith("mono16") and "depth" in topic.lower():
        return "depth"
    if "debug_image" in topic.split("/"):
        return "drawn on"
    return "grey" if is_grey else "colour"
