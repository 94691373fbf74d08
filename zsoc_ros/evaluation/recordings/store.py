"""Observes each frame once: boxes and embeddings are kept for any later target or rule."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from typing import Any, NamedTuple

import numpy as np

from zsoc_ros import __version__
from zsoc_ros.cache import Cache, content_key
from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Observation, Observations, Proposal
from zsoc_ros.core.labels import prompt
from zsoc_ros.evaluation.recordings.clips import Clip, FrameTruth
from zsoc_ros.evaluation.recordings.content import files_key
from zsoc_ros.evaluation.recordings.listing import listed_shots
from zsoc_ros.evaluation.recordings.models import LazyDetector, Meter, MeteredEncoder, Seconds
from zsoc_ros.finder import Finder
from zsoc_ros.negatives.attributes import contrasts
from zsoc_ros.negatives.lexicon import LEXICON_TEMPLATE
from zsoc_ros.progress import progress
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.shots import BadFrames, Recording, Selection, Shot

# The models are known by content, and the rest bear only on targets, positions or where files lie.
# A setting that is not here is taken to change what is observed.
_UNRELATED_TO_OBSERVING = frozenset(
    {"model", "detector", "device", "targets_file", "template", "calibration"}
    | {"negative_source", "negative_count", "llm_url", "llm_model", "llm_timeout_s"}
    | {"target_frame", "depth_scale", "rectified", "sync_tolerance_s"}
    | {"model_dir", "cache_dir", "cache_max_mb", "offline"}
)


class Observed(NamedTuple):
    shot: Shot
    truth: FrameTruth
    observations: Observations
    seconds: float | None
    """What observing takes under these settings, going by the run that did it."""


class Store:
    def __init__(self, settings: Settings) -> None:
        self._cache, self._meter = Cache(settings), Meter()
        detector = LazyDetector(settings, self._meter)
        self._encoder = encoder = MeteredEncoder(settings, self._meter)
        self.finder = Finder(settings, encoder=encoder, detector=detector)
        self.reused_count = 0
        related = {
            name: getattr(settings, name)
            for name, it in DECLARATIONS.items()
            if not (it.live or it.node_only or name in _UNRELATED_TO_OBSERVING)
        }
        layout = __version__, [each.name for each in fields(Proposal)], Seconds._fields
        self._key = content_key(
            encoder.fingerprint,
            encoder.runtime,
            detector.fingerprint,
            json.dumps([related, layout]),
        )

    def observe(self, clip: Clip, selection: Selection) -> Iterator[Observed]:
        """Yield the labelled frames. The others cost nothing."""
        if clip.recording:
            yield from self._frames(clip, clip.recording, selection)
            return
        shot = Shot(0, 0, "", lambda: read_picture(clip.path))
        truth = clip.truth_at(shot)
        assert truth is not None
        key = content_key(self._key, files_key([clip.path], self._cache))
        if not (entry := self._recall(key)):
            entry = self._keep(key, shot.decode(), None)
        yield self._observed(shot, truth, entry)

    def keep_texts(self, labels: Sequence[str]) -> None:
        """Spare a later run on one of `labels` the loading of CLIP, which is most of its time.

        Only a run that had crops to embed does it: beside those, the texts are cheap.
        """
        if self._encoder.has_embedded_crops:
            template = self.finder.settings.template
            texts = {prompt(LEXICON_TEMPLATE, label) for label in labels}
            texts |= {prompt(template, it) for label in labels for it in (label, *contrasts(label))}
            self._encoder.embed_texts(sorted(texts))

    def _frames(self, clip: Clip, recording: Recording, selection: Selection) -> Iterator[Observed]:
        content = content_key(__version__, files_key(recording.files, self._cache), recording.topic)
        shots = selection.thin(listed_shots(recording, selection, self._cache, content), recording)
        bad_frames = BadFrames(recording)
        good_count = unlabelled_count = 0
        for shot in progress(shots, clip.path.name, selection.expected_count(recording)):
            if (truth := clip.truth_at(shot)) is None:
                unlabelled_count += 1
                continue
            key = content_key(self._key, content, str(shot.place))
            if not (entry := self._recall(key)):
                try:
                    rgb = shot.decode()
                except ZsocError as error:
                    bad_frames.add(shot, error)
                    continue
                entry = self._keep(key, rgb, shot.stamp_ns)
            good_count += 1
            yield self._observed(shot, truth, entry)
        bad_frames.report(good_count)
        if not good_count:
            raise ZsocError(
                f"the truth matches no frame of {clip.path}; a message must have its frame's "
                "header stamp, and a picture's name be that stamp in nanoseconds"
            )
        if unlabelled_count:
            recording.warn(f"{unlabelled_count} frames have no truth, and are not scored")

    def _observed(self, shot: Shot, truth: FrameTruth, entry: bytes) -> Observed:
        seen, seconds = _unpack(entry)
        if seconds is None:
            return Observed(shot, truth, seen, None)
        share = 1.0
        if seen.items and not self.finder.judge.is_guarded:
            # A robot without the guard would not have embedded the extras.
            share = sum(not item.proposal.is_extra for item in seen.items) / len(seen.items)
        return Observed(shot, truth, seen, seconds.detecting + share * seconds.embedding)

    def _recall(self, key: bytes) -> bytes | None:
        entry = self._cache.get([key]).get(key)
        self.reused_count += bool(entry)
        return entry

    def _keep(self, key: bytes, rgb: Rgb, stamp_ns: int | None) -> bytes:
        self._meter.reset()
        # Not through a stream: what is kept must not depend on the live settings.
        entry = _pack(self.finder.observer.observe(rgb, stamp_ns), self._meter.seconds)
        self._cache.put({key: entry})
        return entry


def _pack(seen: Observations, seconds: Seconds | None) -> bytes:
    proposals = [asdict(item.proposal) for item in seen.items]
    facts = json.dumps([seen.width, seen.height, seen.stamp_ns, seconds, proposals], default=_plain)
    vectors = np.array([item.embedding for item in seen.items], dtype=np.float32)
    return facts.encode() + b"\n" + vectors.tobytes()


def _plain(number: np.generic) -> Any:
    return number.item()


def _proposal(row: dict[str, Any]) -> Proposal:
    values = {name: _frozen(value) for name, value in row.items()}
    values["box"] = Box(*row["box"])
    return Proposal(**values)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _unpack(entry: bytes) -> tuple[Observations, Seconds | None]:
    facts, _, numbers = entry.partition(b"\n")
    width, height, stamp_ns, seconds, rows = json.loads(facts)
    proposals = [_proposal(row) for row in rows]
    vectors = np.frombuffer(numbers, dtype=np.float32).reshape(len(rows), -1) if rows else ()
    items = tuple(map(Observation, proposals, vectors))
    return Observations(width, height, stamp_ns, items), seconds and Seconds(*seconds)
