"""What is timed: one recording, or a set of pictures, with its targets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from zsoc_ros.core.frames import Frame
from zsoc_ros.core.targets import AnyRequest
from zsoc_ros.progress import progress
from zsoc_ros.sources.discovery import SourceFile, decoded_frames, open_recording
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.recordings import Selection


@dataclass(frozen=True)
class Footage:
    requests: Sequence[AnyRequest]
    recording: Path | None = None
    pictures: Sequence[Path] = ()
    topic: str | None = None
    selection: Selection = field(default_factory=Selection)

    @property
    def name(self) -> str:
        return self.recording.name if self.recording else "pictures"

    def with_pictures_sampled(self, size: int) -> "Footage":
        """Every approach must see the same pictures, since their boxes differ so in number."""
        chosen = sorted(spread(len(self.pictures), size))
        return replace(self, pictures=[self.pictures[at] for at in chosen])

    def frames(self) -> Iterator[Frame]:
        if self.recording is None:
            yield from (Frame(read_picture(path)) for path in progress(self.pictures, self.name))
            return
        with open_recording(self.recording, self.topic) as recording:
            for shot, rgb in decoded_frames(recording, self.selection):
                yield Frame(rgb, shot.stamp_ns)


def footage_of(
    sources: Sequence[SourceFile],
    requests: Sequence[AnyRequest],
    topic: str | None,
    selection: Selection,
) -> list[Footage]:
    footage = [
        Footage(requests, source.path, topic=topic, selection=selection)
        for source in sources
        if source.kind != "picture"
    ]
    pictures = [source.path for source in sources if source.kind == "picture"]
    return footage + ([Footage(requests, pictures=pictures)] if pictures else [])


def spread(frame_count: int, sample_size: int) -> set[int]:
    """Return the numbers of frames that lie evenly over the footage."""
    size = min(sample_size, frame_count)
    return {int((at + 0.5) * frame_count / size) for at in range(size)}
