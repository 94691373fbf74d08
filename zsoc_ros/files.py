"""Reading what people type, and writing files that a crash cannot leave half done."""

import codecs
import json
import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zsoc_ros.core.errors import ZsocError

DATA_DIR = Path(__file__).parent / "data"
MAX_TEXT_BYTES = 16_000_000


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place if the block ends without an error."""
    # The suffix stays last because writers choose their format by it.
    draft = path.with_name(f".{path.stem[:100]}.{uuid.uuid4().hex[:8]}.draft{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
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
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Mapping[str, Any], *, format_version: int) -> None:
    document = {"format_version": format_version, **content}
    write_text(path, json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_text(path: Path, *, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Read a text file as editors and spreadsheets save it, with any line ending."""
    try:
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as error:
        raise ZsocError(f"cannot read {path}: {error.strerror}") from error
    if len(raw) > max_bytes:
        raise ZsocError(f"{path} is over {max_bytes // 1_000_000} MB; is it the right file?")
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


def read_json(
    path: Path, *, newest_version: int, max_bytes: int = MAX_TEXT_BYTES
) -> dict[str, Any]:
    try:
        document = json.loads(read_text(path, max_bytes=max_bytes))
    except (ValueError, RecursionError) as error:
        raise ZsocError(f"{path} is not valid JSON: {error}") from error
    return check_format_version(document, path, newest=newest_version)
