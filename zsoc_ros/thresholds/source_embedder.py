"""Embeds the pictures, their boxes, or the tracks in recordings, for `zsoc threshold`."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.perception.engine import for_observing
from zsoc_ros.perception.finder import Finder
from zsoc_ros.settings import Settings, quarter_turns
from zsoc_ros.sources.discovery import SourceFile, decoded_frames, open_recording
from zsoc_ros.sources.embedding import BATCH_SIZE, embed_readable, in_batches
from zsoc_ros.sources.pictures import read_picture, warn_of_skipped
from zsoc_ros.sources.recordings import Selection
from zsoc_ros.support.progress import progress
from zsoc_ros.thresholds.embeddings_file import Embeddings

_CROPS_A_TRACK = 4

Row = tuple[Path, str, Floats]
"""The file, what tells the object from the file's others, and one embedding of it."""

log = logging.getLogger(__name__)


class SourceEmbedder:
    def __init__(self, settings: Settings, topic: str | None, selection: Selection) -> None:
        self._settings = replace(for_observing(settings), track=True)
        self._topic, self._selection = topic, selection
        self._finder: Finder | None = None
        self.encoder = CachingEncoder(settings)

    def embed(self, sources: Sequence[SourceFile], *, boxes: bool) -> Embeddings:
        # One growing buffer: a list of rows would need twice the memory when it is stacked.
        paths, groups, buffer = [], [], bytearray()
        for path, name, vector in self._rows(sources, boxes):
            paths.append(str(path))
            groups.append(f"{path}#{name}" if name else str(path))
            buffer += vector.astype(np.float32).tobytes()
        vectors = np.frombuffer(buffer, np.float32).reshape(len(paths), -1 if paths else 0)
        return Embeddings(vectors, paths, groups, fingerprint=self.encoder.fingerprint)

    def _rows(self, sources: Sequence[SourceFile], boxes: bool) -> Iterator[Row]:
        for source in sources:
            if source.kind != "picture":
                yield from self._tracks(source.path)
        pictures = [source.path for source in sources if source.kind == "picture"]
        yield from self._boxes(pictures) if boxes else self._photos(pictures)

    def _photos(self, pictures: list[Path]) -> Iterator[Row]:
        unreadable = []
        for batch in in_batches(pictures, f"Embedding {BATCH_SIZE} pictures a step"):
            contents, vectors = embed_readable(batch, self.encoder)
            unreadable += [path for path in batch if path not in contents]
            yield from ((path, "", vector) for path, vector in zip(contents, vectors, strict=True))
        warn_of_skipped(unreadable, "unreadable picture")

    def _boxes(self, pictures: list[Path]) -> Iterator[Row]:
        for path in progress(pictures, "Embedding boxes"):
            try:
                rgb = read_picture(path)
            except ZsocError as error:
                log.warning("Skipped: %s", error)
                continue
            frame = Frame(rgb, quarter_turns=quarter_turns(self._settings))
            observed = self._loaded().stills().process(frame).observations
            for number, each in enumerate(observed.items):
                if each.embedding is not None:
                    yield path, str(number), each.embedding

    def _tracks(self, path: Path) -> Iterator[Row]:
        tracks: dict[str, _TrackSamples] = defaultdict(_TrackSamples)
        with open_recording(path, self._topic) as recording:
            stream = self._loaded().stream_with_ids(None)
            for shot, rgb in decoded_frames(recording, self._selection):
                for each in stream.process(shot.frame(rgb, self._settings)).observations.items:
                    if each.embedding is not None:
                        tracks[each.proposal.id or ""].add(each.embedding)
        for name, samples in tracks.items():
            yield from ((path, name, vector) for vector in samples.kept)

    def _loaded(self) -> Finder:
        self._finder = self._finder or Finder(replace(self._settings, open_detector="none"))
        return self._finder


class _TrackSamples:
    """A few embeddings, spread evenly over a track of any length."""

    def __init__(self) -> None:
        self.kept: list[Floats] = []
        self._last: Floats | None = None
        self._count, self._stride = 0, 1

    def add(self, vector: Floats) -> None:
        # A track keeps its embedding between the frames in which it is cropped.
        if self._last is not None and np.array_equal(vector, self._last):
            return
        if self._count % self._stride == 0:
            self.kept.append(vector)
        if len(self.kept) > _CROPS_A_TRACK:
            self.kept, self._stride = self.kept[::2], 2 * self._stride
        self._last, self._count = vector, self._count + 1
