"""The frames of a video or a bag before they are decoded, and the choice among them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S, Frame, RateCap
from zsoc_ros.settings import Settings, quarter_turns
from zsoc_ros.sources.times import clock


class Shot(NamedTuple):
    time_ns: int
    """From the recording's start, as a player shows it."""
    stamp_ns: int
    """What the pipeline is told: the image's header stamp, or in a video the time."""
    frame_id: str
    decode: Callable[[], Rgb]
    message: Any = None
    """The image message, in a bag."""
    tie: int = 0
    """How many earlier frames have the same time."""
    turns_by_tf: int = 0
    """The quarter turns that would stand it upright, going by its bag's tf."""

    def frame(self, rgb: Rgb, settings: Settings) -> Frame:
        return Frame(rgb, self.stamp_ns, quarter_turns=quarter_turns(settings, self.turns_by_tf))

    @property
    def place(self) -> tuple[int, int]:
        """Tells it from every other frame of its recording."""
        return self.time_ns, self.tie


class Recording(Protocol):
    """One camera's frames: a video, or an image topic of a bag."""

    path: Path
    topic: str
    """Empty for a video."""
    files: list[Path]
    start_ns: int
    duration_ns: int
    rate_hz: float
    warnings: list[str]

    def shots(self, start_ns: int, end_ns: int | None) -> Iterator[Shot]: ...

    def warn(self, text: str) -> None: ...

    def close(self) -> None:
        """Free the disk space that reading took. It can still be read again."""


@dataclass(frozen=True)
class Selection:
    """Which frames of a recording are looked at. Both ends are included."""

    start_ns: int = 0
    end_ns: int | None = None
    every: int = 1
    max_rate_hz: float = 0.0

    def __post_init__(self) -> None:
        if self.end_ns is not None and self.end_ns < self.start_ns:
            raise ZsocError("the end is before the start; both count from the recording's start")
        if self.every < 1:
            raise ZsocError(f"every must be a number of frames, 1 or more, not {self.every}")

    def shots(self, recording: Recording) -> Iterator[Shot]:
        return self.thin(recording.shots(self.start_ns, self.end_ns), recording)

    def thin(self, window: Iterable[Shot], recording: Recording) -> Iterator[Shot]:
        """Choose among the frames from the start to the end."""
        cap, is_empty = RateCap(), True
        for shot in islice(window, 0, None, self.every):
            is_empty = False
            if cap.admits(shot.stamp_ns, self.max_rate_hz):
                yield shot
        if is_empty:
            end = "its end" if self.end_ns is None else clock(self.end_ns)
            raise ZsocError(
                f"{recording.path} has no readable frame from {clock(self.start_ns)} to {end}; "
                f"it lasts {clock(recording.duration_ns)}"
            )

    def rate_hz(self, recording: Recording) -> float:
        rate_hz = recording.rate_hz / self.every
        return min(rate_hz, self.max_rate_hz or rate_hz)

    def expected_count(self, recording: Recording) -> int | None:
        end_ns = min(recording.duration_ns, self.end_ns or recording.duration_ns)
        span_s = (end_ns - self.start_ns) / NS_PER_S
        return int(span_s * self.rate_hz(recording) + 0.01) + 1 if span_s > 0 else None


class BadFrames:
    """Counts the frames that cannot be decoded: one warning for them all."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._count = 0
        self._first = ""

    def add(self, shot: Shot, error: ZsocError) -> None:
        self._count += 1
        self._first = self._first or f"at {clock(shot.time_ns)}, {error}"

    def report(self, good_count: int) -> None:
        recording = self._recording
        if self._count and not good_count:
            raise ZsocError(
                f"no frame on {recording.topic} in {recording.path} can be decoded: {self._first}"
            )
        if self._count:
            total = self._count + good_count
            recording.warn(f"skipped {self._count} of {total} frames; the first: {self._first}")
