"""Compressed chunks, messages and whole files."""

import bz2
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import lz4.frame

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.support.files import scratch_folder
from zsoc_ros.support.progress import progress

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_INFLATED_BYTES = 256_000_000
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
    decompressor, blocks, size = _DECOMPRESSORS[compression](), [], 0
    # In blocks, since lz4 sets aside all that it is allowed.
    while not decompressor.eof and (block := decompressor.decompress(data, 8 * _BLOCK_BYTES)):
        blocks.append(block)
        data, size = b"", size + len(block)
        if size > MAX_INFLATED_BYTES:
            raise ValueError(f"it unpacks to over {MAX_INFLATED_BYTES // 1_000_000} MB")
    return b"".join(blocks)


def is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".zstd"


class Unpacker:
    """Lends files unpacked. Only those in use stay on disk, or else the one used last."""

    def __init__(self) -> None:
        self._folders: dict[Path, tuple[Path, ExitStack]] = {}
        self._users: Counter[Path] = Counter()

    @contextmanager
    def unpacked(self, path: Path) -> Iterator[Path]:
        if not is_packed(path):
            yield path
            return
        if path not in self._folders:
            for idle in [each for each in self._folders if not self._users[each]]:
                self._folders.pop(idle)[1].close()
            self._folders[path] = _unpack(path)
        self._users[path] += 1
        try:
            yield self._folders[path][0]
        finally:
            self._users[path] -= 1

    def close(self) -> None:
        while self._folders:
            self._folders.popitem()[1][1].close()


class NoRoomError(ZsocError):
    """The machine is at fault, not the bag."""


def _unpack(path: Path) -> tuple[Path, ExitStack]:
    """Return the unpacked file, and what removes it."""
    size = _stated_size(path)
    with ExitStack() as stack:
        # First, since it frees what a run that was killed has left.
        unpacked = stack.enter_context(scratch_folder(Path(tempfile.gettempdir()))) / path.stem
        _check_room(path, size or path.stat().st_size)
        with unpacked.open("wb") as copy:
            total = size and size // _BLOCK_BYTES + 1
            for block in progress(_blocks(path), f"Unpacking {path.name}", total):
                # Many files do not state their size.
                _check_room(path, 2 * _BLOCK_BYTES)
                copy.write(block)
        return unpacked, stack.pop_all()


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
