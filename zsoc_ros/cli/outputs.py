"""What `--out` writes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
from PIL import Image

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.files import atomic_path
from zsoc_ros.sources.discovery import SourceFile
from zsoc_ros.sources.pictures import is_picture
from zsoc_ros.sources.videos import is_video

_CODECS = {".avi": "MJPG", ".mkv": "mp4v", ".mov": "mp4v", ".mp4": "mp4v", ".webm": "VP80"}


def plan_outputs(sources: Sequence[SourceFile], out: Path, *, overwrite: bool) -> dict[Path, Path]:
    """Return each source's output, refusing before any work what would lose a file."""
    if (is_picture(out) or is_video(out)) and not out.is_dir():
        if len(sources) > 1 or is_video(sources[0].path) != is_video(out):
            kind = "video" if is_video(out) else "picture"
            raise ZsocError(f"--out {out} takes exactly one {kind}; name a folder instead")
        if is_video(out) and out.suffix.lower() not in _CODECS:
            raise ZsocError(f"cannot write {out.suffix} videos; use {', '.join(_CODECS)}")
        plan = {sources[0].path: out}
    elif out.is_file():
        raise ZsocError(f"--out {out} is a file; name a folder, a picture or a video")
    else:
        plan = {
            path: out / (name.with_suffix(".mp4") if is_video(path) else name)
            for path, name in sources
        }
    inputs = {source.path.resolve() for source in sources}
    taken: set[Path] = set()
    for output in plan.values():
        if output.resolve() in inputs:
            raise ZsocError(f"{output} is an input; choose another --out")
        if output in taken:
            raise ZsocError(f"two sources would both be written to {output}; run them apart")
        if not overwrite and output.exists() and output.stat().st_size:
            raise ZsocError(f"{output} exists; add --overwrite to replace it")
        taken.add(output)
    return plan


def write_picture(path: Path, rgb: Rgb) -> None:
    with atomic_path(path) as draft:
        Image.fromarray(rgb).save(draft, quality=90)


@contextmanager
def video_writer(path: Path, rate_hz: float) -> Iterator[Callable[[Rgb], None]]:
    """Yield a function that appends a frame. The first frame sets the video's size."""
    writer = cv2.VideoWriter()
    size = (0, 0)

    def append(rgb: Rgb) -> None:
        nonlocal size
        if not writer.isOpened():
            size = rgb.shape[1], rgb.shape[0]
            codec = cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()])
            if not writer.open(str(draft), codec, rate_hz, size):
                raise ZsocError(f"cannot write {path}; check the folder, or try .avi")
        # OpenCV drops a frame of another size without a word.
        writer.write(cv2.cvtColor(cv2.resize(rgb, size), cv2.COLOR_RGB2BGR))

    with atomic_path(path) as draft:
        try:
            yield append
        finally:
            writer.release()
