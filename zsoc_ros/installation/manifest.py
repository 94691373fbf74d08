"""The digests of a prepared folder, by which a copy that went wrong is told."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.files import read_json, write_json
from zsoc_ros.models.detectors.yolo_weights import PUBLISHED_NAME

FORMAT_VERSION = 1
NAME = "prepared.json"
# Only what can be made again. Calibrations and the like are the user's to change.
_FOLDERS = ("hub", "lexicon", "openvino")


def write_manifest(folder: Path) -> None:
    digests = {path.relative_to(folder).as_posix(): _sha256(path) for path in _prepared(folder)}
    write_json(folder / NAME, {"sha256": digests}, format_version=FORMAT_VERSION)


def read_manifest(folder: Path) -> dict[str, str]:
    """Return each file's digest by its path in the folder; none if it was never prepared."""
    if not (folder / NAME).is_file():
        return {}
    try:
        digests = read_json(folder / NAME, newest_version=FORMAT_VERSION).get("sha256")
        if not isinstance(digests, dict):
            raise ZsocError(f"{folder / NAME} lists no files")
    except ZsocError as error:
        raise ZsocError(f"{error}; copy it again, or delete it and run zsoc prepare") from error
    return digests


def refuse_damaged(folder: Path) -> None:
    """Name a file that has changed since it was prepared. One that is gone is not damaged."""
    digests = read_manifest(folder)
    for path in _prepared(folder):
        expected = digests.get(path.relative_to(folder).as_posix())
        if expected and _sha256(path) != expected:
            raise ZsocError(
                f"{path} is not as it was prepared; copy it again, or delete it and run "
                "zsoc prepare"
            )


def _prepared(folder: Path) -> Iterator[Path]:
    weights = [path for path in folder.glob("*.pt") if PUBLISHED_NAME.fullmatch(path.name)]
    for path in sorted([*weights, *(p for name in _FOLDERS for p in (folder / name).rglob("*"))]):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.is_file() and not is_hidden and path.suffix != ".lock":
            yield path


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    except OSError as error:
        raise ZsocError(f"cannot read {path}: {error.strerror}") from error
    return digest.hexdigest()
