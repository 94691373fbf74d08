"""Observes the frames, and keeps their boxes and embeddings for any later target or rule."""

import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from zsoc_ros import __version__
from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame, Observations
from zsoc_ros.core.labels import prompt
from zsoc_ros.core.rules import needs_fixed_threshold
from zsoc_ros.core.targets import Targets, open_queries
from zsoc_ros.evaluation.recordings.cached_models import (
    LAYOUT,
    Entries,
    Entry,
    LazyDetector,
    LazyEncoder,
    LazyOpenDetector,
    NetworkTimer,
    Seconds,
)
from zsoc_ros.evaluation.recordings.planning import Clip, FrameTruth
from zsoc_ros.models.calibration import find_calibration
from zsoc_ros.models.detectors.open_detector import find_open_detector
from zsoc_ros.models.runtimes import crop_budget
from zsoc_ros.perception.finder import Finder
from zsoc_ros.settings import DECLARATIONS, Settings, quarter_turns
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.recordings import BadFrames, Recording, Selection, Shot
from zsoc_ros.support.cache import Cache, content_key, files_key
from zsoc_ros.support.progress import progress
from zsoc_ros.targets.lexicon import LEXICON_TEMPLATE

# The models are known by content, and the rest bear only on targets, positions or where files lie.
# A setting that is not here is taken to change what is observed.
_UNRELATED_TO_OBSERVING = frozenset(
    {"model", "detector", "open_detector", "device", "runtime", "threads"}
    | {"targets_file", "template", "calibration"}
    | {"negative_source", "negative_count", "llm_url", "llm_model", "llm_timeout_s"}
    | {"target_frame", "depth_scale", "rectified", "sync_tolerance_s"}
    | {"model_dir", "cache_dir", "cache_max_mb", "offline", "memory_file", "memory_max_mb"}
)
_BEAR_ON_VERDICTS = ("rule", "alpha", "fixed_threshold", "guard", "min_score", "use_detector_class")
PAGE_FRAMES = 500


class Observed(NamedTuple):
    shot: Shot
    truth: FrameTruth
    observations: Observations
    seconds: float | None
    """What observing takes under these settings, going by the run that did it."""


class CachingObserver:
    def __init__(self, settings: Settings) -> None:
        # Nearly all the code bears on what is observed. The networks' outputs outlive most changes.
        self._cache, self._timer = Cache(settings, made_by=["."]), NetworkTimer()
        self._entries = Entries(self._cache)
        detector = LazyDetector(settings, self._timer)
        self._encoder = encoder = LazyEncoder(settings, self._timer)
        is_prompted = settings.open_detector == AUTO and detector.files and detector.prompted
        owl = None if is_prompted else find_open_detector(settings)
        self.finder = Finder(
            settings if owl or is_prompted else replace(settings, open_detector="none"),
            encoder=encoder,
            detector=detector if detector.files else None,
            open_detector=LazyOpenDetector(owl, settings, self._timer) if owl else None,
        )
        self.reused_count = 0
        related = {
            name: getattr(settings, name)
            for name, it in DECLARATIONS.items()
            if not (it.live or it.node_only or name in _UNRELATED_TO_OBSERVING)
        }
        self._models_key = content_key(
            encoder.fingerprint,
            encoder.runtime,
            detector.fingerprint,
            json.dumps([related, crop_budget(settings), __version__, LAYOUT]),
        )

    @property
    def crop_count(self) -> int:
        """Those that the encoder has embedded, for want of them in the cache."""
        return self._timer.crop_count

    @property
    def verdicts_key(self) -> bytes:
        """With a clip and the choice of frames, it settles every verdict."""
        return content_key(self._key, self._search_key)

    @property
    def _key(self) -> bytes:
        """The open detector's boxes depend on what it is asked, and the queries on its weights."""
        queries = open_queries(self.finder.targets)
        return content_key(self._models_key, *queries, *(it.tobytes() for it in queries.values()))

    @property
    def _search_key(self) -> bytes:
        """All that bears on a verdict, and so on which boxes a stream embeds."""
        finder, settings = self.finder, self.finder.settings
        parts: list[object] = [getattr(settings, it) for it in _BEAR_ON_VERDICTS]
        is_calibrated = finder.is_guarded or needs_fixed_threshold(settings.rule)
        if is_calibrated and (fitted := find_calibration(finder.fingerprint, settings)):
            parts += [fitted.fixed_threshold, fitted.guard and fitted.guard.weights]
        for target in finder.targets:
            # An LLM's answer is a saved one in the next run, which must be able to resume.
            facts = vars(target) | {"note": "", "source": vars(target).get("source") == "given"}
            parts += facts.values()
        return content_key(
            *(it.tobytes() if isinstance(it, np.ndarray) else str(it) for it in parts)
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
            frame = Frame(shot.decode(), quarter_turns=quarter_turns(self.finder.settings))
            entry = self._keep(key, partial(self._observe_picture, frame))
        yield self._observed(shot, truth, entry)

    def keep_texts(self, labels: Sequence[str]) -> None:
        """Spare a later run on one of `labels` the loading of CLIP, which is most of its time."""
        template = self.finder.settings.template
        texts = {prompt(LEXICON_TEMPLATE, label) for label in labels}
        texts |= {prompt(template, it) for it in labels}
        self._encoder.embed_texts(sorted(texts))

    def _observe_picture(self, frame: Frame) -> Observations:
        stream, later = self.finder.stills(), self.finder.targets
        return stream.process(frame, Targets(), later=later, fallbacks=True).observations

    def _frames(self, clip: Clip, recording: Recording, selection: Selection) -> Iterator[Observed]:
        content = content_key(__version__, files_key(recording.files, self._cache), recording.topic)

        def shots() -> Iterator[Shot]:
            window = listed_shots(recording, selection, self._cache, content)
            return selection.thin(window, recording)

        stream = ResumableStream(self.finder, shots)
        # With tracking, what is observed depends on every frame before, and on their verdicts.
        key = first_key = content_key(self._key, content, str(stream.has_fallbacks))
        search_key = self._search_key if stream.is_tracked else b""
        bad_frames = BadFrames(recording)
        good_count = unlabelled_count = 0
        for shot in progress(shots(), clip.path.name, selection.expected_count(recording)):
            key = content_key(
                key if stream.is_tracked else first_key, str((shot.place, shot.turns_by_tf))
            )
            if (truth := clip.truth_at(shot)) is None:
                unlabelled_count += 1
                stream.pass_over(shot)
                continue
            if entry := self._recall(key, search_key):
                stream.pass_over(shot)
            else:
                try:
                    rgb = shot.decode()
                except ZsocError as error:
                    bad_frames.add(shot, error)
                    continue
                stream.start(shot)
                entry = self._keep(key, partial(stream.observe, rgb, shot), search_key)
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

    def _recall(self, key: bytes, search_key: bytes = b"") -> Entry | None:
        entry = self._entries.get(content_key(key, search_key))
        self.reused_count += bool(entry)
        return entry

    def _keep(
        self, key: bytes, observe: Callable[[], Observations], search_key: bytes = b""
    ) -> Entry:
        self._timer.reset()
        entry = Entry(observe(), self._timer.seconds)
        # Where the cache stood in for the networks, the search that filled it knows their time.
        if entry.seconds:
            self._cache.put({key: json.dumps(entry.seconds).encode()})
        elif known := self._cache.get([key]):
            entry = entry._replace(seconds=Seconds(*json.loads(known[key])))
        self._entries.put(content_key(key, search_key), entry)
        return entry


class ResumableStream:
    """A stream that starts only when the cache lacks a frame, and from then on sees them all."""

    def __init__(self, finder: Finder, shots: Callable[[], Iterator[Shot]]) -> None:
        self._stream, self._shots, self._settings = (
            finder.stream_with_ids(None),
            shots,
            finder.settings,
        )
        self._targets = finder.targets
        self._is_running = self._is_behind = False
        self.is_tracked = finder.settings.track
        # Without tracking, fallback boxes change nothing else, so one entry serves either way.
        self.has_fallbacks = finder.is_guarded or not self.is_tracked

    def start(self, shot: Shot) -> None:
        """Rebuild the tracks as they were just before `shot`."""
        self._is_running = self.is_tracked
        if self._is_running and self._is_behind:
            self._is_behind = False
            for earlier in takewhile(lambda each: each.place < shot.place, self._shots()):
                self.pass_over(earlier)

    def pass_over(self, shot: Shot) -> None:
        """Take a frame that only the tracks need."""
        if not self._is_running:
            self._is_behind = True
            return
        try:
            rgb = shot.decode()
        except ZsocError:
            return
        self.observe(rgb, shot)

    def observe(self, rgb: Rgb, shot: Shot) -> Observations:
        frame = shot.frame(rgb, self._settings)
        return self._stream.process(
            frame, Targets(), later=self._targets, fallbacks=self.has_fallbacks
        ).observations


def listed_shots(
    recording: Recording, selection: Selection, cache: Cache, recording_key: bytes
) -> Iterator[Shot]:
    """Yield the frames between the selection's ends, from the cache's list of them if it has one.

    So a second run need not read the recording. Decoding a listed frame reads up to it.
    """
    window = selection.start_ns, selection.end_ns
    live = recording.shots(*window)
    last_place = (-1, 0)

    def decode_at(place: tuple[int, int]) -> Rgb:
        for shot in live:
            if shot.place == place:
                return shot.decode()
        raise ZsocError("the recording has changed while it was read")

    for number in itertools.count():
        key = content_key("shots", recording_key, str(window), str(number))
        if known := cache.get([key]):
            rows, warnings = json.loads(known[key])
            for time_ns, tie, stamp_ns, frame_id, turns in rows:
                last_place = time_ns, tie
                decode = partial(decode_at, last_place)
                yield Shot(time_ns, stamp_ns, frame_id, decode, tie=tie, turns_by_tf=turns)
            for warning in warnings:
                recording.warn(warning)
        else:
            rows = []
            for shot in live:
                if shot.place > last_place:
                    rows.append((*shot.place, shot.stamp_ns, shot.frame_id, shot.turns_by_tf))
                    yield shot
                if len(rows) == PAGE_FRAMES:
                    break
            cache.put({key: json.dumps([rows, recording.warnings]).encode()})
        if len(rows) < PAGE_FRAMES:
            return
