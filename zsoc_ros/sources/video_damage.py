"""What is missing from a video file. FFmpeg reads past most damage, and raises nothing.

A gap in time alone proves nothing, since a sound video may pause or change its rate.
"""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
import av.logging
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.sources.times import clock

# These state no length, but a whole file ends in a known way.
_ENDINGS = {
    "mpegts": rb"G.{187}(.{16})?\Z",
    "gif": rb"\0;[\0\s]*\Z",
    "mjpeg": rb"\xff\xd9[\0\s]*\Z",
    "jpeg_pipe": rb"\xff\xd9[\0\s]*\Z",
}
# What else FFmpeg says, below the level of an error, when packets are lost.
_HINTS = ("Packet corrupt", "Continuity check failed")
_TAIL_BYTES = 1 << 16
# These state their true length, and their readers do not notice an early end.
_JUDGED_BY_LENGTH = ("avi", "flv", "mxf", "asf")


Opened = AbstractContextManager[tuple[InputContainer, av.VideoStream]]


@dataclass
class _Walk:
    """What the packets so far say."""

    breaks: list[int]
    """How many of the video's packets came before each sign of damage."""
    times_s: list[float] = field(default_factory=list)
    end_s: float = 0.0
    """Of the longest stream, which may be the sound."""
    last_byte: int = 0

    @property
    def read_s(self) -> float:
        return self.times_s[-1] - self.times_s[0] if self.times_s else 0.0

    @property
    def steps_s(self) -> NDArray[np.float64]:
        return np.diff(self.times_s) if len(self.times_s) > 1 else np.zeros(1)

    @property
    def step_s(self) -> float:
        return float(np.median(self.steps_s))

    def add(self, packet: Any, is_video: bool) -> None:
        self.last_byte = max(self.last_byte, (packet.pos or 0) + packet.size)
        if ticks := [it for it in (packet.dts, packet.pts) if it is not None]:
            end = (ticks[-1] + (packet.duration or 0)) * packet.time_base
            self.end_s = max(self.end_s, float(end))
            if is_video:
                self.times_s.append(float(ticks[0] * packet.time_base))

    def note_break(self) -> None:
        self.breaks.append(len(self.times_s))


def packets_of(container: InputContainer) -> Iterator[Any]:
    # PyAV fails at the very end of a file in which a stream has begun late.
    with suppress(IndexError):
        yield from container.demux()


def container_fault(path: Path, opened: Opened, end_s: float) -> str:
    """Read the packets up to `end_s`, without decoding them. Return what is wrong, or nothing."""
    with _complaints() as complaints, opened as (container, stream):
        kind, size = container.format.name, path.stat().st_size
        # Opening reads the first packets. Of an MP4, flaws in headers would count too.
        starts_badly = _tell_of_damage(complaints, kind) and "mp4" not in kind
        walk = _Walk(breaks=[0] * starts_badly)
        try:
            for packet in packets_of(container):
                is_video = packet.stream is stream
                if _tell_of_damage(complaints, kind) or (is_video and packet.is_corrupt):
                    walk.note_break()
                walk.add(packet, is_video)
                if walk.read_s > end_s:
                    return _damage(walk, kind)
        except av.FFmpegError:
            walk.note_break()
        stated_s = (container.duration or 0) / av.time_base
        held_s, slack_s = walk.end_s, 1.5 * walk.steps_s.max()
        if kind == "avi":  # It counts its frames, and a longer sound would hide their loss.
            stated_s = float(stream.frames * (stream.time_base or 0))
            held_s, slack_s = sum(walk.times_s[-1:]) + walk.step_s, walk.step_s / 2
        lacks_bytes = any(it.pos + it.size > size for it in stream.index_entries[-1:])
    is_sure = lacks_bytes or walk.breaks or (kind in _JUDGED_BY_LENGTH and walk.step_s)
    if is_sure and held_s + slack_s < stated_s:
        return f"it is cut short: it holds {_clock(held_s)} of its {_clock(stated_s)}"
    if lacks_bytes or not _ends_whole(path, kind, walk.last_byte):
        return f"it is cut short after {_clock(walk.read_s)}"
    return _damage(walk, kind)


def _damage(walk: _Walk, kind: str) -> str:
    breaks = walk.breaks
    if breaks and kind == "mpegts":
        # Its packets' counter also jumps where two recordings were joined, but no time is lost.
        breaks = (np.flatnonzero(walk.steps_s > 1.5 * walk.step_s) + 1).tolist()
    if not breaks:
        return ""
    sound_s = walk.times_s[breaks[0] - 1] - walk.times_s[0] if breaks[0] else 0
    return f"it is damaged or cut short: some frames after {_clock(sound_s)} are missing"


def _clock(time_s: float) -> str:
    return clock(round(max(time_s, 0) * NS_PER_S))


@contextmanager
def _complaints() -> Iterator[list[tuple[int, str, str]]]:
    """Yield FFmpeg's log. It must be off while a decoder's threads run, or they can hang in it."""
    level, skips = av.logging.get_level(), av.logging.get_skip_repeated()
    with av.logging.Capture(local=False) as entries:
        av.logging.set_skip_repeated(False)
        av.logging.set_level(av.logging.DEBUG)
        try:
            yield entries
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skips)


def _tell_of_damage(complaints: list[tuple[int, str, str]], kind: str) -> bool:
    """Empties the list. A codec's complaints do not count: sound files cause them too."""
    own = [(level, text) for level, name, text in complaints if name == kind]
    complaints.clear()
    return any(level <= av.logging.ERROR or text.startswith(_HINTS) for level, text in own)


def _ends_whole(path: Path, kind: str, last_byte: int) -> bool:
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _TAIL_BYTES, 0))
        tail = file.read()
    if kind == "ogg":
        # A page's header has its flags, of which 4 marks the last, and the sizes of its parts.
        page = tail[tail.rfind(b"OggS\0") :].ljust(27, b"\0")
        return bool(page[5] & 4) and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])
    if kind == "yuv4mpegpipe":
        return last_byte == size
    return bool(re.search(_ENDINGS.get(kind, b""), tail, re.DOTALL))
