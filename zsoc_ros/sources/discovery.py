"""From the paths that a user names to the pictures and videos under them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.sources.pictures import is_picture
from zsoc_ros.sources.videos import is_video


class SourceFile(NamedTuple):
    path: Path
    name: Path
    """Its path below the folder that was named, for naming what is made from it."""


def discover(paths: Sequence[Path]) -> list[SourceFile]:
    found: dict[Path, SourceFile] = {}
    for path in paths:
        if path.is_dir():
            inside = [
                each.relative_to(path) for each in sorted(path.rglob("*")) if _is_source(each)
            ]
            names = [name for name in inside if not any(p.startswith(".") for p in name.parts)]
            if not names:
                raise ZsocError(f"{path} holds no pictures or videos")
            found |= {path / name: SourceFile(path / name, name) for name in names}
        elif _is_source(path):
            found[path] = SourceFile(path, Path(path.name))
        elif path.exists():
            raise ZsocError(f"{path} is not a picture, a video or a folder, going by its name")
        else:
            raise ZsocError(f"{path} does not exist")
    return list(found.values())


def _is_source(path: Path) -> bool:
    return (is_picture(path) or is_video(path)) and path.is_file()
