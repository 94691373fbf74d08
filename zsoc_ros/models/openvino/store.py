"""Converted networks on disk: made once, checked at every start, and made again if damaged."""

import fcntl
import logging
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.models.runtimes import release_memory
from zsoc_ros.settings import Settings
from zsoc_ros.support import folders
from zsoc_ros.support.files import check_writable, read_json, scratch_folder, write_json

Facts = dict[str, Any]
Convert = Callable[[Path], Facts]
"""Saves networks into a folder, and returns what running them needs to know."""

# Part of each folder's name: raise it when conversion changes, and older folders are not used.
_RECIPE = 1
_MANIFEST = "manifest.json"

log = logging.getLogger(__name__)


@contextmanager
def converted(name: str, convert: Convert, settings: Settings) -> Iterator[tuple[Path, Facts]]:
    """Yield a folder of networks, which may be gone after the block, and their facts."""
    prepared, cached = (
        root / "openvino" / f"{name}-{_RECIPE}"
        for root in (folders.model_dir(settings), folders.cache_dir(settings))
    )
    for folder in (prepared, cached):
        if (facts := _facts_if_whole(folder)) is not None:
            yield folder, facts
            return
    with ExitStack() as stack:
        try:
            check_writable(cached.parent)
        except ZsocError as error:
            log.warning("Every start will convert again, until zsoc prepare is run: %s", error)
            cached = Path(stack.enter_context(tempfile.TemporaryDirectory())) / cached.name
        yield cached, _made(cached, convert)


def _made(folder: Path, convert: Convert) -> Facts:
    try:
        with folder.with_suffix(".lock").open("w") as lock:
            _acquire(lock.fileno())
            if (facts := _facts_if_whole(folder)) is not None:
                return facts
            if folder.exists():
                log.warning("Rebuilding the damaged %s", folder)
            with scratch_folder(folder.parent) as scratch:
                (draft := scratch / folder.name).mkdir()
                facts = convert(draft)
                checksums = {path.name: _checksum(path) for path in draft.iterdir()}
                content = {"facts": facts, "checksums": checksums}
                write_json(draft / _MANIFEST, content, format_version=1)
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(folder)
    except OSError as error:
        raise ZsocError(f"cannot write {folder}: {error.strerror or first_line(error)}") from error
    release_memory()
    return facts


def _acquire(lock: int) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        log.info("Waiting for another process that converts the same network")
        fcntl.flock(lock, fcntl.LOCK_EX)


def _facts_if_whole(folder: Path) -> Facts | None:
    with suppress(ZsocError, OSError, KeyError, AttributeError):
        manifest = read_json(folder / _MANIFEST, newest_version=1)
        if all(_checksum(folder / name) == it for name, it in manifest["checksums"].items()):
            return dict(manifest["facts"])
    return None


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
