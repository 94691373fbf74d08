"""From the paths that a user names to pictures, and to videos and bags that are open."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.sources.bags.camera import BagCamera
from zsoc_ros.sources.bags.reader import METADATA, Bag, is_bag
from zsoc_ros.sources.pictures import is_picture, warn_of_skipped
from zsoc_ros.sources.recordings import BadFrames, Recording, Selection, Shot
from zsoc_ros.sources.videos import Video, is_video
from zsoc_ros.support.progress import progress

Kind = Literal["picture", "video", "bag"]


class SourceFile(NamedTuple):
    path: Path
    name: Path
    """Its path below the folder that was named, for naming what is made from it."""
    kind: Kind


def discover(paths: Sequence[Path]) -> list[SourceFile]:
    """Search folders to any depth. What is passed over in them is counted in a warning."""
    found: dict[Path, SourceFile] = {}
    skipped: dict[str, list[Path]] = defaultdict(list)
    for named in paths:
        path = named.parent if named.name == METADATA and named.is_file() else named
        if not path.exists():
            raise ZsocError(f"{path} does not exist")
        if kind := _kind(path):
            sources = [SourceFile(path, Path(path.name or path.resolve().name), kind)]
        elif not path.is_dir():
            raise ZsocError(f"{path} is not a picture, a video or a bag, going by its name")
        elif not (sources := list(_under(path, path, skipped))):
            _warn_of(skipped)
            raise ZsocError(f"{path} holds no pictures, videos or bags")
        for source in sources:
            found.setdefault(source.path.absolute(), source)
    for source in found.values():
        inside = filter(_is_media, _entries(source.path)) if source.path.is_dir() else ()
        skipped["in a bag's folder"] += [each for each in inside if each.absolute() not in found]
    _warn_of(skipped)
    return list(found.values())


def _under(folder: Path, root: Path, skipped: dict[str, list[Path]]) -> Iterator[SourceFile]:
    for path in _entries(folder):
        if kind := _kind(path):
            yield SourceFile(path, path.relative_to(root), kind)
        elif path.is_symlink() and not path.is_file():
            skipped["link to a folder" if path.is_dir() else "broken link"].append(path)
        elif path.is_dir():
            yield from _under(path, root, skipped)
        else:
            # By suffix, so that a few unknown videos do not hide among many label files.
            suffix = path.suffix.lower() or "no suffix"
            skipped[f"{suffix}: not a picture, a video or a bag"].append(path)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(each for each in folder.iterdir() if not each.name.startswith("."))
    except OSError as error:
        raise ZsocError(f"cannot read {folder}: {error.strerror}") from error


def _warn_of(skipped: dict[str, list[Path]]) -> None:
    for reason, paths in skipped.items():
        warn_of_skipped(paths, reason)


def _is_media(path: Path) -> bool:
    return path.is_file() and (is_picture(path) or is_video(path))


def _kind(path: Path) -> Kind | None:
    if _is_media(path):
        return "picture" if is_picture(path) else "video"
    return "bag" if (path.is_file() or path.is_dir()) and is_bag(path) else None


def check_options(sources: Sequence[SourceFile], topic: str | None, selection: Selection) -> None:
    """Refuse a choice of frames that none of the sources would heed."""
    kinds = {source.kind for source in sources}
    if topic and "bag" not in kinds:
        raise ZsocError("a topic is given, but no source is a bag; leave it out")
    if kinds == {"picture"} and selection != Selection(max_rate_hz=selection.max_rate_hz):
        raise ZsocError("start, end and every are for videos and bags; pictures have no times")


@contextmanager
def open_recording(path: Path, topic: str | None = None) -> Iterator[Recording]:
    with open_cameras(path, [topic]) as (recording,):
        yield recording


@contextmanager
def open_cameras(path: Path, topics: Sequence[str | None]) -> Iterator[list[Recording]]:
    """A video is one camera, whatever the topics."""
    if is_bag(path):
        with closing(Bag(path)) as bag:
            yield [BagCamera(bag, topic) for topic in topics]
    else:
        yield [Video(path)]


def decoded_frames(
    recording: Recording, selection: Selection, *, has_bar: bool = True
) -> Iterator[tuple[Shot, Rgb]]:
    """Yield the selected frames, less those that cannot be decoded."""
    bad_frames, good_count = BadFrames(recording), 0
    shots, total = selection.shots(recording), selection.expected_count(recording)
    for shot in progress(shots, recording.path.name, total) if has_bar else shots:
        try:
            rgb = shot.decode()
        except ZsocError as error:
            bad_frames.add(shot, error)
        else:
            good_count += 1
            yield shot, rgb
    bad_frames.report(good_count)
