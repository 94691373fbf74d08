"""A bag as one stream of messages, whatever its format and however many files it has."""

import logging
from collections import Counter
from collections.abc import Collection, Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.sources.bags import storage
from zsoc_ros.sources.bags.compression import NoRoomError, Unpacker, is_packed
from zsoc_ros.sources.bags.layout import find_layout
from zsoc_ros.sources.bags.records import NEVER_NS, Record, Survey, merged
from zsoc_ros.sources.bags.schemas import deserialize

log = logging.getLogger(__name__)


class Topic(NamedTuple):
    type: str
    message_count: int


class Message(NamedTuple):
    topic: str
    time_ns: int
    """When it was recorded, counted from the bag's start."""
    content: Any


class Bag:
    """What is damaged or missing is left out, and `warnings` says so. Close it after use."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files, stated, warnings = find_layout(path)
        self.warnings: list[str] = []
        self._unpacker = Unpacker()
        self._surveys: dict[Path, Survey] = {}
        # Taking the metadata's word saves unpacking every part twice.
        is_stated = stated and all(map(is_packed, self.files))
        self._outline = stated if is_stated else {file: self._survey(file) for file in self.files}
        surveys = self._outline.values()
        self.topics = _topics(surveys)
        if not self.topics and self._damage():
            self.close()
            raise ZsocError(f"nothing can be read from {path}: {self._damage()[0]}")
        for warning in (*warnings, *self._damage()):
            self.warn(f"{warning}; reading what there is")
        self.start_ns = min(each.start_ns for each in surveys) if self.topics else 0
        self.duration_ns = max(max(each.end_ns for each in surveys) - self.start_ns, 0)

    def close(self) -> None:
        self._unpacker.close()

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
            log.warning("%s: %s", self.path, text)

    def resolve(self, topic: str) -> str | None:
        """Return the bag's spelling of `topic`, with or without its first slash."""
        spellings = (topic, "/" + topic, topic.removeprefix("/"))
        return next((name for name in spellings if name in self.topics), None)

    def messages(
        self, topics: Collection[str], start_ns: int = 0, end_ns: int | None = None
    ) -> Generator[Message, None, None]:
        """Yield the messages of `topics` in the order of recording, with both ends included."""
        first_ns = self.start_ns + start_ns
        last_ns = NEVER_NS - 1 if end_ns is None else min(self.start_ns + end_ns, NEVER_NS - 1)
        parts = [
            (outline.start_ns, partial(self._records, file, topics, first_ns, last_ns))
            for file, outline in self._outline.items()
            if outline.start_ns <= last_ns and outline.end_ns >= first_ns
        ]
        unreadable: set[str] = set()
        with closing(merged(parts)) as records:
            for record in records:
                topic = record.channel.topic
                try:
                    content = deserialize(record)
                except ZsocError as error:
                    if topic not in unreadable:
                        self.warn(f"skipping each bad message on {topic}; {error}")
                    unreadable.add(topic)
                else:
                    yield Message(topic, record.time_ns - self.start_ns, content)

    def _survey(self, file: Path) -> Survey:
        if file not in self._surveys:
            try:
                with self._unpacker.unpacked(file) as plain:
                    self._surveys[file] = storage.survey(plain)
            except NoRoomError:
                raise
            except (ZsocError, OSError) as error:
                cause = error.strerror if isinstance(error, OSError) else error
                self._surveys[file] = Survey(damage=f"unreadable ({cause})")
        return self._surveys[file]

    def _damage(self) -> list[str]:
        return [f"{file.name} is {it.damage}" for file, it in self._surveys.items() if it.damage]

    def _records(
        self, file: Path, topics: Collection[str], first_ns: int, last_ns: int
    ) -> Iterator[Record]:
        survey = self._survey(file)
        damage = survey.damage
        try:
            if any(channel.topic in topics for channel in survey.counts):
                with self._unpacker.unpacked(file) as plain:
                    yield from storage.records(plain, survey, topics, first_ns, last_ns)
        except NoRoomError:
            raise
        except Exception as error:  # Damage shows as any error of sqlite or a decompressor.
            damage = storage.describe_damage(error)
        if damage:
            self.warn(f"{file.name} is {damage}; reading what there is")


def _topics(surveys: Collection[Survey]) -> dict[str, Topic]:
    """Topics without a message are left out."""
    counts: Counter[str] = Counter()
    types = {}
    for survey in surveys:
        for channel, count in (+survey.counts).items():
            counts[channel.topic] += count
            types[channel.topic] = channel.type
    return {name: Topic(types[name], counts[name]) for name in sorted(counts)}
