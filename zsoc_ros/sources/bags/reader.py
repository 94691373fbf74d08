"""A bag as one stream of messages, whatever its format and however many files it has."""

import heapq
import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.sources.bags import storage
from zsoc_ros.sources.bags.schemas import Channel, Record, deserialize
from zsoc_ros.sources.bags.storage import NEVER_NS, Survey
from zsoc_ros.sources.compression import NoRoomError, Unpacker, is_packed
from zsoc_ros.support.files import load_yaml

METADATA = "metadata.yaml"
_FILE = re.compile(r"[^.].*\.(bag(\.active)?|(db3|mcap)(\.zstd)?)", re.IGNORECASE)
_PART = re.compile(r"(.+)_(\d+)\.(db3|mcap)(\.zstd)?")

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
        self.files, stated, warnings = _find_layout(path)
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

    def of_type(self, *types: str) -> list[str]:
        return [name for name, topic in self.topics.items() if topic.type in types]

    def first(self, topic: str) -> Any:
        """Return a topic's first message that can be read, or None."""
        with closing(self.messages([topic])) as messages:
            return next((message.content for message in messages), None)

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
        with closing(_merged(parts)) as records:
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


def _merged(
    parts: Iterable[tuple[int, Callable[[], Iterator[Record]]]],
) -> Generator[Record, None, None]:
    """Merge (start, opener) pairs by time. None is opened before its start is reached."""

    def timed(
        start_ns: int, opener: Callable[[], Iterator[Record]]
    ) -> Iterator[tuple[int, Record | None]]:
        yield start_ns, None
        yield from ((record.time_ns, record) for record in opener())

    streams = [timed(*part) for part in sorted(parts, key=lambda part: part[0])]
    yield from (record for _, record in heapq.merge(*streams, key=lambda pair: pair[0]) if record)


def is_bag(path: Path) -> bool:
    """A folder is a bag if it has rosbag2's metadata, or parts that are numbered from 0."""
    if not path.is_dir():
        return bool(_FILE.fullmatch(path.name))
    files = _storage_files(path)
    if (path / METADATA).is_file() and (files or _metadata(path)):
        return True
    parts = [part for file in files if (part := _PART.fullmatch(file.name))]
    is_one_run = len(parts) == len(files) and len({part[1] for part in parts}) == 1
    is_leaf = is_one_run and not any(each.is_dir() for each in path.iterdir())
    return is_leaf and any(int(part[2]) == 0 for part in parts)


class _Layout(NamedTuple):
    files: list[Path]
    stated: dict[Path, Survey]
    """What the metadata says of each file, where it says enough."""
    warnings: list[str]


def _find_layout(path: Path) -> _Layout:
    if not path.is_dir():
        return _Layout([path], {}, [])
    present = {_part_name(file): file for file in reversed(_storage_files(path))}
    metadata = _metadata(path)
    listed = [_part_name(Path(str(name))) for name in metadata.get("relative_file_paths") or ()]
    if not present:
        raise ZsocError(f"{path} has no .mcap or .db3 file; copy the whole bag")
    if not any(name in present for name in listed):
        warning = f"there is no usable {METADATA}, so every file is read as a part"
        return _Layout(sorted(present.values()), {}, [warning] if len(present) > 1 else [])
    missing = [f"the part {name} is missing" for name in listed if name not in present]
    files = [present[name] for name in dict.fromkeys(listed) if name in present]
    return _Layout(files, {} if missing else _stated(metadata, files), missing)


def _storage_files(folder: Path) -> list[Path]:
    try:
        return sorted(
            each for each in folder.iterdir() if _FILE.fullmatch(each.name) and each.is_file()
        )
    except OSError as error:
        raise ZsocError(f"cannot read {folder}: {error.strerror}") from error


def _part_name(file: Path) -> str:
    return file.name.removesuffix(".zstd")


def _metadata(folder: Path) -> dict[str, Any]:
    try:
        return dict(load_yaml(folder / METADATA, yaml.SafeLoader)["rosbag2_bagfile_information"])
    except (ZsocError, KeyError, TypeError, ValueError):
        return {}


def _stated(metadata: dict[str, Any], files: list[Path]) -> dict[Path, Survey]:
    """Topics are counted for the bag as a whole, so the first file gets all of the counts."""
    surveys: dict[Path, Survey] = {}
    try:
        counts: Counter[Channel] = Counter()
        for entry in metadata["topics_with_message_count"]:
            topic = entry["topic_metadata"]
            counts[Channel(topic["name"], topic["type"], "cdr")] += int(entry["message_count"])
        entries = {_part_name(Path(entry["path"])): entry for entry in metadata["files"]}
        for file in files:
            entry = entries[_part_name(file)]
            surveys[file] = survey = Survey(Counter() if surveys else counts)
            if entry["message_count"]:
                survey.start_ns = int(entry["starting_time"]["nanoseconds_since_epoch"])
                survey.end_ns = survey.start_ns + int(entry["duration"]["nanoseconds"])
    except (KeyError, TypeError, ValueError):
        return {}
    return surveys
