"""Which of a bag's transforms belong to a camera, and finding those that were recorded late."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from zsoc_ros.geometry.transforms import Transform
from zsoc_ros.sources.bags.reader import Bag, Message
from zsoc_ros.sources.bags.schemas import TRANSFORMS
from zsoc_ros.sources.image_messages import stamp_ns
from zsoc_ros.sources.pairing import RESTART_NS
from zsoc_ros.sources.rgbd import frame_name, links_of

_FIRST_MESSAGES = 500

Link = tuple[str, str, int | None, Transform]
"""The parent, the child, the stamp unless it is static, and the transform."""


def tf_topics(bag: Bag, image_topic: str) -> list[str]:
    """Take tf in every namespace but another robot's, which says other things of the same links."""
    groups: dict[str, list[str]] = defaultdict(list)
    # ROS 1 had another name for the type before tf2.
    for topic in bag.of_type(TRANSFORMS, "tf/msg/tfMessage"):
        namespace, _, name = topic.rpartition("/")
        groups[namespace.strip("/") if name in ("tf", "tf_static") else topic].append(topic)
    if len(groups) < 2:
        return [topic for topics in groups.values() for topic in topics]
    said = {name: _first_links(bag, topics) for name, topics in groups.items()}
    own: list[str] = []
    for name in filter(groups.__contains__, _namespaces(image_topic)):
        # A driver may restate the robot's description, with its own calibration.
        if not any(_clash(said[name], said[each], in_static=False) for each in own):
            own.append(name)
    image = bag.first(image_topic)
    frame = frame_name(getattr(getattr(image, "header", image), "frame_id", ""))
    others = [name for name in groups if name not in _namespaces(image_topic)]
    for has_camera in (True, False):
        peers = [name for name in others if (frame in said[name]) == has_camera]
        peers = [it for it in peers if not any(_clash(said[it], said[each]) for each in own)]
        unclear = [it for it in peers if any(_clash(said[it], said[each]) for each in peers)]
        own += [name for name in peers if name not in unclear]
        if unclear:
            names = ", ".join(groups[name][0] for name in unclear)
            bag.warn(f"{names} disagree, and none is in the camera's namespace, so none is used")
    return [topic for name in own for topic in groups[name]]


def is_static(topic: str) -> bool:
    return "static" in topic.rpartition("/")[2]


def links_in(message: Message) -> Iterator[Link]:
    for parent, child, own_ns, transform in links_of(message.content):
        yield parent, child, None if is_static(message.topic) else own_ns, transform


def first_static(bag: Bag, topics: list[str]) -> Iterator[Message]:
    """A mount that was recorded late holds for the frames before it too."""
    for topic in filter(is_static, topics):
        if (first := bag.first(topic)) is not None:
            yield Message(topic, 0, first)


def static_before(bag: Bag, topics: list[str], start_ns: int) -> Iterator[Message]:
    """Yield the static transforms that a reader from `start_ns` on would miss."""
    static = list(filter(is_static, topics))
    if static and start_ns:
        # The count ends the search early, since they mostly lie at the start.
        count = sum(bag.topics[topic].message_count for topic in static)
        yield from islice(bag.messages(static, 0, start_ns - 1), count)


class Recorded(NamedTuple):
    time_ns: int
    link: Link


class LateLink:
    """Reads one link ahead of the rest of the bag, as far as need be. Close it after use.

    It keeps nothing, so a link that is an hour late, or never comes, costs time and no memory.
    """

    def __init__(self, bag: Bag, tf: list[str], clock: str, child: str, start_ns: int) -> None:
        """The stamps of tf and of the topic `clock` show when a simulator has started again."""
        self.read_ns = -1
        """All of the link that was recorded before this time has been given out."""
        self._restart_ns = -1
        self._found = self._read(bag.messages([*tf, clock], start_ns), clock, child)

    def next(self, frame_ns: int, now_ns: int) -> Recorded | None:
        """Return the next transform from `now_ns` on, unless a new run starts after `frame_ns`."""
        while self._restart_ns <= frame_ns and (found := next(self._found, None)) is not None:
            if isinstance(found, int):
                self._restart_ns = found
            elif found.time_ns >= now_ns:
                self.read_ns = found.time_ns
                return found
        return None

    def close(self) -> None:
        self._found.close()

    @staticmethod
    def _read(
        messages: Generator[Message, None, None], clock: str, child: str
    ) -> Generator[Recorded | int, None, None]:
        """Yield the link's transforms, and the time of each restart."""
        last_ns: dict[str, int] = {}
        with closing(messages):
            for message in messages:
                links = [] if message.topic == clock else list(links_in(message))
                stamps_ns = {link[1]: link[2] for link in links if link[2]}
                if message.topic == clock:
                    stamps_ns[clock] = stamp_ns(message.content.header)
                if any(ns < last_ns.get(key, 0) - RESTART_NS for key, ns in stamps_ns.items()):
                    yield message.time_ns
                last_ns |= stamps_ns
                yield from (Recorded(message.time_ns, it) for it in links if it[1] == child)


def _first_links(bag: Bag, topics: list[str]) -> dict[str, set[Link]]:
    """By child."""
    links: dict[str, set[Link]] = defaultdict(set)
    for topic in topics:
        with closing(bag.messages([topic])) as messages:
            for message in islice(messages, min(bag.topics[topic].message_count, _FIRST_MESSAGES)):
                for link in links_in(message):
                    links[link[1]].add(link)
    return links


def _clash(a: dict[str, set[Link]], b: dict[str, set[Link]], *, in_static: bool = True) -> bool:
    """Whether both have a link, and neither is a relay of the other."""
    return any(
        a[child].isdisjoint(b[child])
        and (in_static or any(link[2] is not None for link in a[child] | b[child]))
        for child in a.keys() & b.keys()
    )


def _namespaces(topic: str) -> list[str]:
    """Return those around a topic, the nearest first."""
    parts = topic.strip("/").split("/")
    return ["/".join(parts[:count]) for count in reversed(range(len(parts)))]
