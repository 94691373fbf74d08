"""What an evaluation goes through: each camera or picture, with its truth."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.datasets.truth.boxes import Annotation
from zsoc_ros.sources.recordings import Recording, Shot

FrameTruth = Annotation | Mapping[str, int]
"""Boxes; or the plain labels in view, each with the time at which it came into view."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Clip:
    """One camera of one recording, or one picture."""

    path: Path
    recording: Recording | None
    truth_at: Callable[[Shot], FrameTruth | None]
    """None for a frame that is not labelled."""
    labels: Iterable[str]


@dataclass
class Plan:
    """A source that fails is set aside, unless it is the only one."""

    source_count: int
    has_boxes: bool = True
    clips: list[Clip] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def skip(self, error: ZsocError) -> None:
        if self.source_count == 1:
            raise error
        log.warning("Skipped: %s", error)
        self.skipped.append(str(error))

    def note(self, text: str) -> None:
        log.warning("%s", text)
        self.notes.append(text)

    def add(self, make_clips: Callable[[], Sequence[Clip]]) -> None:
        try:
            clips = make_clips()
        except ZsocError as error:
            self.skip(error)
            return
        self.clips += clips
        for clip in clips if self.source_count > 1 else ():
            if clip.recording:
                clip.recording.close()
