"""Embeds picture files in batches, and leaves out those that cannot be read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.sources.pictures import MAX_PICTURE_BYTES, decode_picture
from zsoc_ros.support.files import read_bytes
from zsoc_ros.support.progress import progress

BATCH_SIZE = 32
_T = TypeVar("_T")


class PictureEncoder(Protocol):
    """The part of `CachingEncoder` that a model without a text tower has too."""

    fingerprint: str

    def embed_photos(self, photos: Sequence[Rgb]) -> Floats: ...

    def embed_files(self, contents: Sequence[bytes], decode: Callable[[bytes], Rgb]) -> Floats: ...


class _UndecodableError(Exception):
    """Tells a bad picture from a model that fails to load: both raise ZsocError."""


def in_batches(items: Sequence[_T], title: str) -> Iterator[Sequence[_T]]:
    for start in progress(range(0, len(items), BATCH_SIZE), title):
        yield items[start : start + BATCH_SIZE]


def embed_readable(
    paths: Sequence[Path], encoder: PictureEncoder
) -> tuple[dict[Path, bytes], list[Floats]]:
    """Return the content of each file that is a picture, and their vectors in the same order."""
    contents = {}
    for path in paths:
        with suppress(OSError, ZsocError):
            if path.is_file():  # Reading a pipe would never end.
                contents[path] = read_bytes(path, max_bytes=MAX_PICTURE_BYTES)
    while contents:
        try:
            return contents, list(encoder.embed_files(list(contents.values()), _decode))
        except _UndecodableError as error:
            contents = {each: data for each, data in contents.items() if data != error.args[0]}
    return {}, []


def _decode(content: bytes) -> Rgb:
    try:
        return decode_picture(content)
    except ZsocError as error:
        raise _UndecodableError(content) from error
