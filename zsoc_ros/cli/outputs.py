"""What `--out` writes."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import av
from PIL import Image

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.results import Result
from zsoc_ros.sources.bags import writer as bags
from zsoc_ros.sources.discovery import SourceFile
from zsoc_ros.sources.pictures import is_picture
from zsoc_ros.sources.recordings import Recording, Selection, Shot
from zsoc_ros.sources.videos import is_video
from zsoc_ros.support.drawing import annotate
from zsoc_ros.support.files import atomic_path

FrameWriter = Callable[[Shot, Rgb, Result, str | None], None]
"""The last is the frame of the positions, if there is depth."""

_CODECS = {
    ".avi": ("mjpeg", "yuvj420p"),
    **dict.fromkeys((".mkv", ".mov", ".mp4"), ("mpeg4", "yuv420p")),
    ".webm": ("libvpx", "yuv420p"),
}
_BITS_A_PIXEL = 1.0
_PICTURE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
_BAG_SUFFIXES = (".mcap", ".db3")
_SLOWEST_HZ, _FASTEST_HZ = 0.1, 120.0
_FRAME_FILES = "[0-9]*_[0-9]*s.jpg"


def plan_outputs(
    sources: Sequence[SourceFile], out: Path, camera_count: int, *, overwrite: bool
) -> dict[Path, Path]:
    """Return each source's output, refusing before any work what would lose a file."""
    if not out.is_dir() and (is_picture(out) or is_video(out) or _names_a_bag(out)):
        _check_single_file(sources, out)
        if camera_count > 1 and is_video(out):
            raise ZsocError(f"--out {out} shows one camera; for several, name a folder or a bag")
        plan = {sources[0].path: out}
    elif out.is_file():
        raise ZsocError(f"--out {out} is a file; name a folder, a picture, a video or a bag")
    else:
        plan = {source.path: out / _name_in_folder(source) for source in sources}
    inputs = {source.path.resolve() for source in sources}
    taken: set[Path] = set()
    for output in plan.values():
        if inputs & {output.resolve(), *output.resolve().parents}:
            raise ZsocError(f"{output} is an input, or inside one; choose another --out")
        if output in taken:
            raise ZsocError(f"two sources would both be written to {output}; run them apart")
        if not overwrite and _holds_something(output):
            raise ZsocError(f"{output} exists; add --overwrite to replace it")
        taken.add(output)
    return plan


def _names_a_bag(path: Path) -> bool:
    return path.suffix.lower() in (*_BAG_SUFFIXES, ".bag")


def _check_single_file(sources: Sequence[SourceFile], out: Path) -> None:
    if len(sources) > 1 or is_picture(out) != (sources[0].kind == "picture"):
        kind = "picture" if is_picture(out) else "video or bag"
        raise ZsocError(f"--out {out} takes exactly one {kind}; name a folder instead")
    suffixes: Collection[str] = _CODECS if is_video(out) else _BAG_SUFFIXES
    suffixes = _PICTURE_SUFFIXES if is_picture(out) else suffixes
    if out.suffix.lower() not in suffixes:
        raise ZsocError(f"cannot write {out.suffix} files; use {', '.join(suffixes)}")


def _name_in_folder(source: SourceFile) -> Path:
    if source.kind == "bag":
        return source.name.with_name(source.name.name.replace(".", "_"))
    if source.kind == "video":
        return source.name.with_suffix(".mp4")
    is_written = source.name.suffix.lower() in _PICTURE_SUFFIXES
    # Added to the name, since a phone saves IMG.HEIC beside IMG.JPG.
    return source.name if is_written else source.name.with_name(f"{source.name.name}.jpg")


def _holds_something(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists() and path.stat().st_size > 0


def write_picture(path: Path, rgb: Rgb) -> None:
    with atomic_path(path) as draft:
        Image.fromarray(rgb).save(draft, quality=90)


@contextmanager
def frame_writers(
    path: Path, cameras: Sequence[Recording], selection: Selection, has_whole_frame: bool
) -> Iterator[list[FrameWriter]]:
    """Yield one for each camera. `path` is a video, a bag, or else a folder for pictures."""
    # Several are told apart by their topics, as subfolders or as namespaces.
    names = [it.topic.strip("/") if len(cameras) > 1 else "" for it in cameras]
    with ExitStack() as stack:
        if is_video(path):
            yield [stack.enter_context(_into_video(path, selection.rate_hz(cameras[0])))]
        elif _names_a_bag(path):
            bag = stack.enter_context(bags.writing_bag(path))
            yield [
                partial(_into_bag, bag, has_whole_frame, *it)
                for it in zip(cameras, names, strict=True)
            ]
        else:
            yield [stack.enter_context(_into_folder(path / name)) for name in names]


@contextmanager
def _into_folder(folder: Path) -> Iterator[FrameWriter]:
    earlier, numbers = set(folder.glob(_FRAME_FILES)), itertools.count()

    def write(shot: Shot, rgb: Rgb, result: Result, _frame_id: str | None) -> None:
        path = folder / f"{next(numbers):06d}_{shot.time_ns / NS_PER_S:.3f}s.jpg"
        write_picture(path, annotate(rgb, result))
        earlier.discard(path)

    yield write
    # An earlier run's frames would pass for this one's.
    for path in earlier:
        path.unlink(missing_ok=True)


@contextmanager
def _into_video(path: Path, rate_hz: float) -> Iterator[FrameWriter]:
    """The first frame sets the video's size."""
    rate = Fraction(min(max(rate_hz, _SLOWEST_HZ), _FASTEST_HZ)).limit_denominator(100)
    numbers = itertools.count()

    def write(_shot: Shot, rgb: Rgb, result: Result, _frame_id: str | None) -> None:
        frame = av.VideoFrame.from_ndarray(annotate(rgb, result), format="rgb24")
        frame.pts, frame.time_base = next(numbers), 1 / rate
        if not frame.pts:
            # The codecs take only even sizes.
            stream.width, stream.height = (it + it % 2 for it in (frame.width, frame.height))
            stream.bit_rate = round(_BITS_A_PIXEL * stream.width * stream.height * rate)
        video.mux(stream.encode(frame))

    codec, pixel_format = _CODECS[path.suffix.lower()]
    with atomic_path(path) as draft, av.open(str(draft.absolute()), "w") as video:
        stream: Any = video.add_stream(codec, rate, pix_fmt=pixel_format)
        yield write
        video.mux(stream.encode(None))


def _into_bag(
    bag: bags.BagWriter,
    has_whole_frame: bool,
    camera: Recording,
    name: str,
    shot: Shot,
    rgb: Rgb,
    result: Result,
    frame_id: str | None,
) -> None:
    def write(topic: str, message: object) -> None:
        bag.write(bags.of_camera(topic, name), time_ns, message)

    time_ns, header = camera.start_ns + shot.time_ns, bags.header(shot.stamp_ns, shot.frame_id)
    if shot.message and camera.topic != bags.DRAWN_TOPIC:
        bag.write("/" + camera.topic.lstrip("/"), time_ns, shot.message)
    write(bags.DRAWN_TOPIC, bags.jpeg_message(header, annotate(rgb, result)))
    write(bags.ACCEPTED_TOPIC, bags.results().accepted(result, header, has_whole_frame))
    if frame_id is not None:
        placed = bags.results().accepted_3d(result, bags.header(shot.stamp_ns, frame_id))
        write(bags.ACCEPTED_3D_TOPIC, placed)
