"""Which of a bag's transforms belong to a camera."""

from collections.abc import Iterator
from itertools import islice

from zsoc_ros.sources.bags.reader import Bag, Message
from zsoc_ros.sources.bags.schemas import TRANSFORMS


def tf_topics(bag: Bag, image_topic: str) -> list[str]:
    """A robot with a namespace may keep its tf there; another robot's uses the same frames."""
    # ROS 1 had another name for the type before tf2.
    topics = bag.of_type(TRANSFORMS, "tf/msg/tfMessage")
    own = [
        name
        for name in topics
        if name.rpartition("/")[2] in ("tf", "tf_static")
        and _folders(name)[0] in _folders(image_topic)
    ]
    return own or topics


def is_static(topic: str) -> bool:
    return topic.endswith("tf_static")


def static_before(bag: Bag, topics: list[str], start_ns: int) -> Iterator[Message]:
    """Yield the static transforms that a reader from `start_ns` on would miss."""
    static = list(filter(is_static, topics))
    if static and start_ns:
        # The count ends the search early, since they mostly lie at the start.
        count = sum(bag.topics[topic].message_count for topic in static)
        yield from islice(bag.messages(static, 0, start_ns - 1), count)


def _folders(topic: str) -> list[str]:
    """Return the namespaces around a topic, the nearest first."""
    parts = topic.strip("/").split("/")
    return ["/".join(["", *parts[:count]]) for count in reversed(range(len(parts)))]
