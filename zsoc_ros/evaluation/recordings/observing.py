"""Runs a clip's frames through the pipeline, on networks whose outputs are cached."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Observations
from zsoc_ros.core.labels import prompt
from zsoc_ros.evaluation.recordings.planning import Clip, FrameTruth
from zsoc_ros.models.detectors.caching_detectors import CachingDetector, CachingScanner
from zsoc_ros.models.detectors.open_detector import find_open_detector
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.models.stored_outputs import Usage
from zsoc_ros.perception.finder import Finder
from zsoc_ros.perception.stream import Stream
from zsoc_ros.settings import Settings
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.recordings import BadFrames, Recording, Selection, Shot
from zsoc_ros.support.cache import content_key
from zsoc_ros.support.progress import progress
from zsoc_ros.targets.lexicon import LEXICON_TEMPLATE


class Observed(NamedTuple):
    shot: Shot
    truth: FrameTruth
    observations: Observations
    seconds: float
    """What the networks take for it, going by the run that filled the cache."""
    is_from_cache: bool


class CachingObserver:
    def __init__(self, settings: Settings) -> None:
        self._usage, self._is_from_cache = Usage(), False
        detector = CachingDetector(settings, self._usage)
        self._encoder = encoder = CachingEncoder(settings, self._usage)
        is_prompted = settings.open_detector == AUTO and detector.files and detector.prompted
        owl = None if is_prompted else find_open_detector(settings)
        self.finder = Finder(
            settings if owl or is_prompted else replace(settings, open_detector="none"),
            encoder=encoder,
            detector=detector if detector.files else None,
            open_detector=CachingScanner(owl, settings, self._usage) if owl else None,
        )
        self.models_key = content_key(
            encoder.fingerprint,
            encoder.runtime,
            detector.fingerprint,
            owl.fingerprint if owl else "",
        )

    def observe(self, clip: Clip, selection: Selection) -> Iterator[Observed]:
        """Yield the labelled frames. The others are looked at only to keep the tracks."""
        if clip.recording:
            yield from self._frames(clip, clip.recording, selection)
            return
        shot = Shot(0, 0, "", lambda: read_picture(clip.path))
        truth = clip.truth_at(shot)
        assert truth is not None
        yield Observed(shot, truth, *self._process(self.finder.stills(), shot, shot.decode()))

    def keep_texts(self, labels: Sequence[str]) -> None:
        """Spare a later run on one of `labels` the loading of CLIP, which is most of its time."""
        template = self.finder.settings.template
        texts = {prompt(LEXICON_TEMPLATE, label) for label in labels}
        texts |= {prompt(template, it) for it in labels}
        self._encoder.embed_texts(sorted(texts))

    def _frames(self, clip: Clip, recording: Recording, selection: Selection) -> Iterator[Observed]:
        if all(clip.truth_at(shot) is None for shot in selection.shots(recording)):
            raise ZsocError(
                f"the truth matches no frame of {clip.path}; a message must have its frame's "
                "header stamp, and a picture's name be that stamp in nanoseconds"
            )
        stream, bad_frames = self.finder.stream_with_ids(None), BadFrames(recording)
        good_count = unlabelled_count = 0
        shots, total = selection.shots(recording), selection.expected_count(recording)
        for shot in progress(shots, clip.path.name, total):
            truth = clip.truth_at(shot)
            unlabelled_count += truth is None
            if truth is None and not self.finder.settings.track:
                continue
            try:
                rgb = shot.decode()
            except ZsocError as error:
                if truth is not None:
                    bad_frames.add(shot, error)
                continue
            processed = self._process(stream, shot, rgb)
            if truth is not None:
                good_count += 1
                yield Observed(shot, truth, *processed)
        bad_frames.report(good_count)
        if unlabelled_count:
            recording.warn(f"{unlabelled_count} frames have no truth, and are not scored")

    def _process(self, stream: Stream, shot: Shot, rgb: Rgb) -> tuple[Observations, float, bool]:
        usage, before = self._usage, replace(self._usage)
        observations = stream.process(shot.frame(rgb, self.finder.settings)).observations
        # A frame that needs no network rests on those before it.
        if usage != before:
            self._is_from_cache = usage.made_count == before.made_count
        return observations, usage.seconds - before.seconds, self._is_from_cache
