"""From the paths that a user names to the pictures, videos and bags under them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.sources.bags.layout import METADATA, is_bag
from zsoc_ros.sources.pictures import is_picture
from zsoc_ros.sources.videos import is_video

Kind = Literal["picture", "video", "bag"]


class SourceFile(NamedTuple):
    path: Path
    name: Path
    """Its path below the folder that was named, for naming what is made from it."""
    kind: Kind


def discover(paths: Sequence[Path]) -> list[SourceFile]:
    found: dict[Path, SourceFile] = {}
    for named in paths:
        path = named.parent if named.name == METADATA and named.is_file() else named
        if not path.exists():
            raise ZsocError(f"{path} does not exist")
        if kind := _kind(path):
            sources = [SourceFile(path, Path(path.name or path.resolve().name), kind)]
        elif not path.is_dir():
            raise ZsocError(f"{path} is not a picture, a video or a bag, going by its name")
        elif not (sources := list(_under(path, path))):
            raise ZsocError(f"{path} holds no pictures, videos or bags")
        for source in sources:
            found.setdefault(source.path.absolute(), source)
    return list(found.values())


def _under(folder: Path, root: Path) -> Iterator[SourceFile]:
    for path in sorted(folder.glob("[!.]*")):
        if kind := _kind(path):
            yield SourceFile(path, path.relative_to(root), kind)
        elif path.is_dir() and not path.is_symlink():
            yield from _under(path, root)


def _kind(path: Path) -> Kind | None:
    if path.is_file() and (is_picture(path) or is_video(path)):
        return "picture" if is_picture(path) else "video"
    return "bag" if (path.is_file() or path.is_dir()) and is_bag(path) else None
