"""Which paths are bags, and which files make up each."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.sources.bags.records import Channel, Survey
from zsoc_ros.yaml_files import load_yaml

METADATA = "metadata.yaml"
_FILE = re.compile(r"[^.].*\.(bag(\.active)?|(db3|mcap)(\.zstd)?)", re.IGNORECASE)
_PART = re.compile(r"(.+)_(\d+)\.(db3|mcap)(\.zstd)?")


class Layout(NamedTuple):
    files: list[Path]
    stated: dict[Path, Survey]
    """What the metadata says of each file, where it says enough."""
    warnings: list[str]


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


def find_layout(path: Path) -> Layout:
    if not path.is_dir():
        return Layout([path], {}, [])
    present = {_part_name(file): file for file in reversed(_storage_files(path))}
    metadata = _metadata(path)
    listed = [_part_name(Path(str(name))) for name in metadata.get("relative_file_paths") or ()]
    if not present:
        raise ZsocError(f"{path} has no .mcap or .db3 file; copy the whole bag")
    if not any(name in present for name in listed):
        warning = f"there is no usable {METADATA}, so every file is read as a part"
        return Layout(sorted(present.values()), {}, [warning] if len(present) > 1 else [])
    missing = [f"the part {name} is missing" for name in listed if name not in present]
    files = [present[name] for name in dict.fromkeys(listed) if name in present]
    return Layout(files, {} if missing else _stated(metadata, files), missing)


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
