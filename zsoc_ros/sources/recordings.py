"""Videos and bags, opened and read alike."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.progress import progress
from zsoc_ros.sources.bags.camera import BagCamera
from zsoc_ros.sources.bags.layout import is_bag
from zsoc_ros.sources.bags.reader import Bag
from zsoc_ros.sources.discovery import SourceFile
from zsoc_ros.sources.shots import BadFrames, Recording, Selection, Shot
from zsoc_ros.sources.videos import Video


def check_options(sources: Sequence[SourceFile], topic: str | None, selection: Selection) -> None:
    """Refuse a choice of frames that none of the sources would heed."""
    kinds = {source.kind for source in sources}
    if topic and "bag" not in kinds:
        raise ZsocError("a topic is given, but no source is a bag; leave it out")
    if kinds == {"picture"} and selection != Selection(max_rate_hz=selection.max_rate_hz):
        raise ZsocError("start, end and every are for videos and bags; pictures have no times")


@contextmanager
def open_recording(path: Path, topic: str | None = None) -> Iterator[Recording]:
    if is_bag(path):
        with closing(Bag(path)) as bag:
            yield BagCamera(bag, topic)
    else:
        yield Video(path)


def decoded_frames(recording: Recording, selection: Selection) -> Iterator[tuple[Shot, Rgb]]:
    """Yield the selected frames, less those that cannot be decoded."""
    bad_frames, good_count = BadFrames(recording), 0
    total = selection.expected_count(recording)
    for shot in progress(selection.shots(recording), recording.path.name, total):
        try:
            rgb = shot.decode()
        except ZsocError as error:
            bad_frames.add(shot, error)
        else:
            good_count += 1
            yield shot, rgb
    bad_frames.report(good_count)
