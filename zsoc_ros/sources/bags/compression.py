"""Compressed chunks, messages and whole files."""

import bz2
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import lz4.frame

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.progress import progress

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_BLOCK_BYTES = 1 << 20
_DECOMPRESSORS: dict[str, Any] = {
    "bz2": bz2.BZ2Decompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "zstd": zstd.ZstdDecompressor,
}


def inflate(data: bytes, compression: str) -> bytes:
    """Of data that is cut short, return as much as there is."""
    if compression in ("", "none"):
        return data
    if compression not in _DECOMPRESSORS:
        raise ValueError(f"the compression '{compression[:20]}' is unknown")
    return bytes(_DECOMPRESSORS[compression]().decompress(data))


def is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".zstd"


class Unpacker:
    """Lends files unpacked. Only those in use stay on disk, or else the one used last."""

    def __init__(self) -> None:
        self._folders: dict[Path, tempfile.TemporaryDirectory[str]] = {}
        self._users: Counter[Path] = Counter()

    @contextmanager
    def unpacked(self, path: Path) -> Iterator[Path]:
        if not is_packed(path):
            yield path
            return
        if path not in self._folders:
            for idle in [each for each in self._folders if not self._users[each]]:
                self._folders.pop(idle).cleanup()
            self._folders[path] = _unpack(path)
        self._users[path] += 1
        try:
            yield Path(self._folders[path].name, path.stem)
        finally:
            self._users[path] -= 1

    def close(self) -> None:
        while self._folders:
            self._folders.popitem()[1].cleanup()


class NoRoomError(ZsocError):
    """The machine is at fault, not the bag."""


def _unpack(path: Path) -> tempfile.TemporaryDirectory[str]:
    size = _stated_size(path)
    _check_room(path, size or path.stat().st_size)
    folder = tempfile.TemporaryDirectory(prefix="zsoc-")
    try:
        with Path(folder.name, path.stem).open("wb") as copy:
            total = size and size // _BLOCK_BYTES + 1
            for block in progress(_blocks(path), f"Unpacking {path.name}", total):
                # Many files do not state their size.
                _check_room(path, 2 * _BLOCK_BYTES)
                copy.write(block)
    except BaseException:
        folder.cleanup()
        raise
    return folder


def _blocks(path: Path) -> Iterator[bytes]:
    # A file that is cut short unpacks to one that is, and its reader says so.
    with zstd.open(path) as packed, suppress(EOFError, zstd.ZstdError):
        while block := packed.read1(_BLOCK_BYTES):
            yield block


def _stated_size(path: Path) -> int | None:
    with path.open("rb") as file, suppress(zstd.ZstdError):
        size: int | None = zstd.get_frame_info(file.read(32)).decompressed_size
        return size
    return None


def _check_room(path: Path, needed_bytes: int) -> None:
    folder = tempfile.gettempdir()
    free_bytes = shutil.disk_usage(folder).free
    if free_bytes < needed_bytes:
        raise NoRoomError(
            f"no room to unpack {path}: {folder} has {free_bytes // 1_000_000} MB free; "
            "set TMPDIR to a folder on a larger disk"
        )
