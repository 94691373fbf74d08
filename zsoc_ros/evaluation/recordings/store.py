"""Observes each frame once: boxes and embeddings are kept for any later target or rule."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from zsoc_ros import __version__
from zsoc_ros.cache import Cache, content_key
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame, Observations
from zsoc_ros.core.labels import prompt
from zsoc_ros.core.targets import Targets
from zsoc_ros.evaluation.recordings.camera import LazyCamera
from zsoc_ros.evaluation.recordings.clips import Clip, FrameTruth
from zsoc_ros.evaluation.recordings.content import files_key
from zsoc_ros.evaluation.recordings.entries import LAYOUT, Entries, Entry
from zsoc_ros.evaluation.recordings.listing import listed_shots
from zsoc_ros.evaluation.recordings.models import LazyDetector, Meter, MeteredEncoder
from zsoc_ros.perception.finder import Finder
from zsoc_ros.progress import progress
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.recordings import BadFrames, Recording, Selection, Shot
from zsoc_ros.targets.attributes import contrasts
from zsoc_ros.targets.lexicon import LEXICON_TEMPLATE

# The models are known by content, and the rest bear only on targets, positions or where files lie.
# A setting that is not here is taken to change what is observed.
_UNRELATED_TO_OBSERVING = frozenset(
    {"model", "detector", "device", "runtime", "threads", "targets_file", "template", "calibration"}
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
        self._entries = Entries(self._cache)
        detector = LazyDetector(settings, self._meter)
        self._encoder = encoder = MeteredEncoder(settings, self._meter)
        self.finder = Finder(
            settings, encoder=encoder, detector=detector if detector.files else None
        )
        self.reused_count = 0
        related = {
            name: getattr(settings, name)
            for name, it in DECLARATIONS.items()
            if not (it.live or it.node_only or name in _UNRELATED_TO_OBSERVING)
        }
        self._key = content_key(
            encoder.fingerprint,
            encoder.runtime,
            detector.fingerprint,
            json.dumps([related, __version__, LAYOUT]),
        )

    def observe(self, clip: Clip, selection: Selection) -> Iterator[Observed]:
        """Yield the labelled frames. The others are looked at only to keep the tracks."""
        if clip.recording:
            yield from self._frames(clip, clip.recording, selection)
            return
        shot = Shot(0, 0, "", lambda: read_picture(clip.path))
        truth = clip.truth_at(shot)
        assert truth is not None
        key = content_key(self._key, files_key([clip.path], self._cache))
        if not (entry := self._recall(key)):
            entry = self._keep(key, partial(self._observe_picture, Frame(shot.decode())))
        yield self._observed(shot, truth, entry)

    def keep_texts(self, labels: Sequence[str]) -> None:
        """Spare a later run on one of `labels` the loading of CLIP, which is most of its time.

        Only a run that had crops to embed does it: beside those, the texts are cheap.
        """
        if self._meter.crop_count:
            template = self.finder.settings.template
            texts = {prompt(LEXICON_TEMPLATE, label) for label in labels}
            texts |= {prompt(template, it) for label in labels for it in (label, *contrasts(label))}
            self._encoder.embed_texts(sorted(texts))

    def _observe_picture(self, frame: Frame) -> Observations:
        return self.finder.stills().process(frame, Targets(), fallbacks=True).observations

    def _frames(self, clip: Clip, recording: Recording, selection: Selection) -> Iterator[Observed]:
        content = content_key(__version__, files_key(recording.files, self._cache), recording.topic)

        def shots() -> Iterator[Shot]:
            window = listed_shots(recording, selection, self._cache, content)
            return selection.thin(window, recording)

        camera = LazyCamera(self.finder, shots)
        # With tracking, what is observed depends on every frame before, and on the fallback boxes.
        key = first_key = content_key(self._key, content, str(camera.has_fallbacks))
        bad_frames = BadFrames(recording)
        good_count = unlabelled_count = 0
        for shot in progress(shots(), clip.path.name, selection.expected_count(recording)):
            key = content_key(key if camera.is_tracked else first_key, str(shot.place))
            if (truth := clip.truth_at(shot)) is None:
                unlabelled_count += 1
                camera.pass_over(shot)
                continue
            if entry := self._recall(key):
                camera.pass_over(shot)
            else:
                try:
                    rgb = shot.decode()
                except ZsocError as error:
                    bad_frames.add(shot, error)
                    continue
                camera.start(shot)
                entry = self._keep(key, partial(camera.observe, rgb, shot))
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

    def _observed(self, shot: Shot, truth: FrameTruth, entry: Entry) -> Observed:
        seen, seconds = entry
        if seconds is None:
            return Observed(shot, truth, seen, None)
        share = 1.0
        if seen.items and not self.finder.is_guarded:
            # A robot without the guard would not have embedded the fallback boxes.
            share = sum(not item.source.is_fallback for item in seen.items) / len(seen.items)
        return Observed(shot, truth, seen, seconds.detecting + share * seconds.embedding)

    def _recall(self, key: bytes) -> Entry | None:
        entry = self._entries.get(key)
        self.reused_count += bool(entry)
        return entry

    def _keep(self, key: bytes, observe: Callable[[], Observations]) -> Entry:
        self._meter.reset()
        entry = Entry(observe(), self._meter.seconds)
        self._entries.put(key, entry)
        return entry
