"""Video files, through PyAV."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.sources.pictures import MAX_PIXELS, check_size
from zsoc_ros.sources.recordings import Shot
from zsoc_ros.sources.video_damage import container_fault, packets_of

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".flv", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mxf", ".ogv"}
    | {".m2ts", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv", ".y4m"}
    | {".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
)
_USUAL_RATE_HZ = 30.0
# A packet this small may only say that the last picture stays.
_EMPTY_BYTES = 12

log = logging.getLogger(__name__)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith(".")


class Video:
    """Stamps count from the first frame. Frames are turned as a player would turn them."""

    topic = ""
    start_ns = 0

    def __init__(self, path: Path) -> None:
        self.path, self.files = path, [path]
        self.warnings: list[str] = []
        with self._opened() as (container, stream):
            # A bare stream has no times to take a mean of, but its codec may state a rate.
            is_bare = stream.start_time is None
            rate_hz = float((not is_bare and stream.average_rate) or stream.guessed_rate or 0)
            self.rate_hz = rate_hz if 0 < rate_hz <= 1000 else _USUAL_RATE_HZ
            # AVI stores no times of showing, and FFmpeg's guesses at them are out of order.
            self._is_avi = container.format.name == "avi"
            file_s = (container.duration or 0) / av.time_base
            video_s = float((stream.duration or 0) * (stream.time_base or 0)) or file_s
            self.duration_ns = round(max(video_s - 1 / self.rate_hz, 0) * NS_PER_S)

    def shots(self, start_ns: int = 0, end_ns: int | None = None) -> Iterator[Shot]:
        step_ns = round(NS_PER_S / self.rate_hz)
        origin_ns, stamp_ns = None, -step_ns
        for frame in self._frames(math.inf if end_ns is None else end_ns / NS_PER_S):
            earlier_ns, stamp_ns = stamp_ns, stamp_ns + step_ns
            ticks = frame.dts if self._is_avi else frame.pts
            if ticks is not None and frame.time_base:
                stated_ns = round(ticks * frame.time_base * NS_PER_S)
                # Recordings that were joined end to end each start their clock anew.
                if origin_ns is None or stated_ns - origin_ns < earlier_ns - NS_PER_S:
                    origin_ns = stated_ns - stamp_ns
                if stated_ns - origin_ns > earlier_ns:
                    stamp_ns = stated_ns - origin_ns
            if end_ns is not None and stamp_ns > end_ns:
                return
            if stamp_ns >= start_ns:
                yield Shot(stamp_ns, stamp_ns, "", partial(_to_rgb, frame))

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
            log.warning("%s: %s", self.path, text)

    def close(self) -> None:
        """Nothing stays open between two passes."""

    def _frames(self, end_s: float) -> Iterator[av.VideoFrame]:
        fault = container_fault(self.path, self._opened(), end_s)
        count, spoilt = 0, 0
        unanswered: dict[Any, int | None] = {}
        may_be_empty: set[int] = set()
        with self._opened() as (container, stream):
            try:
                # A number in place of its time shows which packet a picture came from.
                for number, packet in enumerate(_packets_to_the_end(container, stream)):
                    if packet and not packet.is_discard:
                        unanswered[number], packet.pts = packet.pts, number
                        if packet.size <= _EMPTY_BYTES:
                            may_be_empty.add(number)
                    try:
                        frames = stream.decode(packet)
                    except av.FFmpegError:
                        frames, spoilt = [], spoilt + 1
                    for frame in frames:
                        frame.pts = unanswered.pop(frame.pts, None)
                        count, spoilt = count + 1, spoilt + frame.is_corrupt
                        yield frame
                lost = unanswered.keys() - may_be_empty
                # One alone may be a picture's second field, or a picture that is never shown.
                if any(number + 1 in lost for number in lost):
                    spoilt = max(spoilt, len(lost))
            finally:  # Also for a reader that stops early.
                # It waits for the decoder's threads, which must not meet the next video's log.
                stream.codec_context.flush_buffers()
                if count and spoilt:
                    self.warn(f"{spoilt} or more of its frames are damaged or cannot be decoded")
                if count and fault:
                    self.warn(fault)
        if not count:
            raise ZsocError(f"{self.path} has no frame that can be decoded")

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        limit = {"max_pixels": str(MAX_PIXELS)}
        try:
            # Absolute, or FFmpeg would take a name with a colon for an address.
            container = av.open(str(self.path.absolute()), options=limit, metadata_errors="replace")
        except av.FFmpegError as error:
            raise ZsocError(f"{self.path} cannot be read as a video: {error.strerror}") from error
        with container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise ZsocError(f"{self.path} holds no video in a codec that PyAV decodes")
            try:
                check_size(max(stream.width, 1), max(stream.height, 1))
            except ZsocError as error:
                raise ZsocError(f"{self.path}: {error}") from error
            stream.thread_type = "AUTO"
            yield container, stream


def _packets_to_the_end(container: InputContainer, stream: av.VideoStream) -> Iterator[Any]:
    """None, the last, makes the decoder give up the frames that it holds back."""
    with suppress(av.FFmpegError):  # `container_fault` reports it.
        yield from (it for it in packets_of(container) if it.size and it.stream is stream)
    yield None


def _to_rgb(frame: av.VideoFrame) -> Rgb:
    check_size(frame.width, frame.height)
    upright = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
    return np.ascontiguousarray(upright, dtype=np.uint8)
