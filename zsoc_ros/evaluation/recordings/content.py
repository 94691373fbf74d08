"""Identifies files by content, wherever they lie and whatever they are called."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from zsoc_ros.cache import Cache, content_key
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.progress import progress

_BLOCK_BYTES = 1 << 20


def files_key(files: Iterable[Path], cache: Cache) -> bytes:
    """A file that has not been touched since is not read again."""
    digests = []
    for file in files:
        try:
            facts = file.stat()
            marks = facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
            key = content_key("file", bytes(file.resolve()), str(marks))
            if not (digest := cache.get([key]).get(key)):
                digest = _digest(file, facts.st_size)
                cache.put({key: digest})
        except OSError as error:
            raise ZsocError(f"cannot read {file}: {error.strerror}") from error
        digests.append(digest)
    return content_key(*digests)


def _digest(file: Path, size: int) -> bytes:
    digest = hashlib.sha256()
    with file.open("rb") as content:
        blocks = iter(lambda: content.read(_BLOCK_BYTES), b"")
        for block in progress(blocks, f"Reading {file.name}", size // _BLOCK_BYTES + 1):
            digest.update(block)
    return digest.digest()
