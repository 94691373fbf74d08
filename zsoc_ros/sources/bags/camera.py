"""One image topic of a bag, as a recording."""

from collections.abc import Iterator
from functools import partial

from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.sources.bags.reader import Bag
from zsoc_ros.sources.bags.scanning import journal_of
from zsoc_ros.sources.bags.topics import choose_image_topic
from zsoc_ros.sources.image_messages import decode_message, stamp_ns
from zsoc_ros.sources.shots import Shot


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
