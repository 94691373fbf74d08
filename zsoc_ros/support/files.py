"""Reading files within limits, and writing files that a crash cannot leave half done."""

import codecs
import fcntl
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from zsoc_ros.core.errors import ZsocError

DATA_DIR = Path(__file__).parents[1] / "data"
MAX_TEXT_BYTES = 16_000_000

MAX_YAML_BYTES = 4_000_000
MAX_DEPTH = 50
MAX_VALUES = 200_000
_QUICK_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_SCRATCH_PREFIX = ".zsoc-scratch-"


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a draft, which takes the place of `path` if the block ends without an error."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(path.parent) as folder:
            # Writers choose their format by the suffix, and readers pass over hidden files.
            draft = folder / f".draft{path.suffix}"
            yield draft
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.replace(path)
    except BrokenPipeError:
        raise  # Standard output's reader has left, which says nothing about `path`.
    except OSError as error:
        raise ZsocError(f"cannot write {path}: {error.strerror or error}") from error


def check_writable(folder: Path) -> None:
    """Refuse a folder before the long job whose result would be lost."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ZsocError(f"cannot write in the folder {folder}: {error.strerror}") from error


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as draft:
        # A file's name can hold bytes that are not UTF-8. In JSON their escapes read back.
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, content: Mapping[str, Any], *, format_version: int) -> None:
    document = {"format_version": format_version, **content}
    write_text(path, json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def spreadsheet_text(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula, even one that splits at semicolons."""
    return re.sub(r"(^|;)(?=[\s\"]*[=+@-])", r"\1'", cell)


def read_bytes(path: Path, *, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            # A pipe or a device states no size.
            raw = b"" if size > max_bytes else file.read(size or max_bytes + 1)
    except OSError as error:
        raise ZsocError(f"cannot read {path}: {error.strerror}") from error
    if max(size, len(raw)) > max_bytes:
        raise ZsocError(f"{path} is over {max_bytes // 1_000_000} MB; is it the right file?")
    return raw


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    except OSError as error:
        raise ZsocError(f"cannot read {path}: {error.strerror}") from error
    return digest.hexdigest()


def read_text(path: Path, *, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Read a text file as editors and spreadsheets save it, with any line ending."""
    raw = read_bytes(path, max_bytes=max_bytes)
    is_utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise ZsocError(f"{path} is not UTF-8 text (byte {error.start}); save it so") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_format_version(document: object, path: Path, *, newest: int) -> dict[str, Any]:
    """Return `document` if it is a mapping in a format that this release reads."""
    if not isinstance(document, dict) or type(document.get("format_version")) is not int:
        raise ZsocError(f"{path} has no whole-number format_version; is it the right file?")
    if not 1 <= document["format_version"] <= newest:
        raise ZsocError(
            f"{path} has format_version {document['format_version']}, and this release reads "
            f"1 to {newest}; upgrade zsoc_ros"
        )
    return document


def parse_json(path: Path, *, max_bytes: int = MAX_TEXT_BYTES) -> Any:
    try:
        return json.loads(read_text(path, max_bytes=max_bytes))
    except ValueError as error:
        raise ZsocError(f"{path} is not valid JSON: {error}") from error
    except RecursionError:
        raise ZsocError(f"{path} is nested too deep; is it the right file?") from None
    except MemoryError:
        raise ZsocError(f"{path} does not fit in the memory; split it") from None


def read_json(
    path: Path, *, newest_version: int, max_bytes: int = MAX_TEXT_BYTES
) -> dict[str, Any]:
    return check_format_version(parse_json(path, max_bytes=max_bytes), path, newest=newest_version)


class TextLoader(yaml.BaseLoader):
    """Leaves values as text, so that `no` is not false nor `010` eight. Refuses a repeated key."""

    def construct_key(self, node: yaml.ScalarNode) -> str:
        return str(self.construct_object(node, deep=True))

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = {}
        for key_node, value_node in node.value:
            if (key := self.construct_key(key_node)) in mapping:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key}' is there twice", problem_mark=key_node.start_mark
                )
            is_null = value_node.value in ("", "~", "null") and not value_node.style
            mapping[key] = None if is_null else self.construct_object(value_node, deep=True)
        return mapping


def pop_typed_version(document: dict[str, Any], path: Path, *, newest: int) -> int:
    """Take `format_version` out of what `TextLoader` gave. A file that is typed may lack it."""
    text = str(document.pop("format_version", 1))
    version = int(text) if text.isdecimal() and len(text) < 9 else None
    check_format_version({"format_version": version}, path, newest=newest)
    return int(text)


def load_yaml(path: Path, loader: Any) -> Any:
    """The limits are there because a few lines of aliases can stand for gigabytes."""
    text = read_text(path, max_bytes=MAX_YAML_BYTES)
    try:
        _check_extent(text, path)
        return yaml.load(text, Loader=loader)
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line + 1 if error.problem_mark else 0
        line = f", line {number}" if number else ""
        hint = _unseen_cause(text.split("\n")[:number])
        raise ZsocError(f"{path}{line} is not valid YAML: {error.problem}{hint}") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise ZsocError(f"{path} is not YAML text; is it the right file?") from error


def _unseen_cause(lines: list[str]) -> str:
    """Name what an editor shows as a space, on the line of an error or the one before it."""
    for number, line in list(enumerate(lines, start=1))[-2:]:
        for character, name in (("\t", "a tab"), ("\xa0", "a no-break space")):
            if character in line:
                return f"; line {number} has {name}, so type plain spaces there"
    return ""


def _check_extent(text: str, path: Path) -> None:
    """Measure the document as if its aliases were written out, without building it."""
    values = characters = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    unclosed: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(text, Loader=_QUICK_LOADER):
        added = 0, 0
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values, characters))
            # Until it closes, an alias to it would hold itself.
            anchored[event.anchor], added = (MAX_VALUES + 1, 0), (1, 0)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = unclosed.pop()
            anchored[anchor] = values - values_before, characters - characters_before
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = added = 1, len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            added = anchored.get(event.anchor, added)
        values, characters = values + added[0], characters + added[1]
        if len(unclosed) > MAX_DEPTH:
            raise ZsocError(f"{path} is nested over {MAX_DEPTH} deep; is it the right file?")
        if values > MAX_VALUES or characters > MAX_YAML_BYTES:
            raise ZsocError(
                f"{path} is over {MAX_VALUES:,} values or {MAX_YAML_BYTES // 1_000_000} MB with "
                "its aliases written out; is it the right file?"
            )


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder in `parent`. It is locked while in use, so an unlocked one is stale."""
    _sweep(parent)
    folder, lock = _make_locked(parent)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(lock)


def _make_locked(parent: Path) -> tuple[Path, int]:
    # Another process may sweep the folder away before it is locked.
    while True:
        folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=parent))
        with suppress(FileNotFoundError):
            lock = os.open(folder, os.O_RDONLY)
            with suppress(OSError):  # A file system without locks cannot be swept either.
                fcntl.flock(lock, fcntl.LOCK_EX)
            if folder.is_dir():
                return folder, lock
            os.close(lock)


def sweep_tree(root: Path) -> None:
    """Remove the scratch folders that killed processes left anywhere under `root`."""
    _remove_stale(list(root.rglob(f"{_SCRATCH_PREFIX}*")))


# Once for each folder, or writing many pictures into one would list it for each.
@lru_cache(maxsize=1024)
def _sweep(parent: Path) -> None:
    _remove_stale(parent.glob(f"{_SCRATCH_PREFIX}*"))


def _remove_stale(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
            finally:
                os.close(lock)
