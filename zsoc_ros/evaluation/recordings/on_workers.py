"""Scores clips on workers, and keeps each finished score.

A worker's cache lies on its machine, and a resumed run may send the clip to another.
"""

import json
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.results import Decision
from zsoc_ros.core.rules import needs_fixed_threshold
from zsoc_ros.core.targets import Targets
from zsoc_ros.evaluation.recordings.metrics import Mistake
from zsoc_ros.evaluation.recordings.observing import CachingObserver
from zsoc_ros.evaluation.recordings.planning import Clip
from zsoc_ros.evaluation.recordings.scoring import ClipScore, score_clip
from zsoc_ros.models.calibration import find_calibration
from zsoc_ros.perception.finder import Finder
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.sources.recordings import Selection
from zsoc_ros.support import folders
from zsoc_ros.support.cache import Cache, content_key
from zsoc_ros.workers.pool import Pool, packed

# The models are known by content, and the rest say only where the work is done.
_UNRELATED = (
    "model",
    "detector",
    "open_detector",
    "threads",
    "model_dir",
    "cache_max_mb",
    "offline",
)


def score_on_workers(
    pool: Pool, observer: CachingObserver, selection: Selection, clips: Sequence[Clip]
) -> Iterator[ClipScore]:
    finder, target_count = observer.finder, len(observer.finder.targets)
    # In a file of their own, or a fleet's embeddings would push them out.
    folder = folders.cache_dir(finder.settings) / "scores"
    cache = Cache(replace(finder.settings, cache_dir=str(folder)), made_by=["."])
    run_key = content_key(observer.models_key, _search_key(finder), str([selection, pool.has_gpus]))
    keys = [content_key(run_key, _clip_key(clip)) for clip in clips]
    kept = cache.get(keys)

    start = partial(_start_worker, finder.targets, finder.fingerprint, selection)
    to_do = [(clip.path, clip) for clip, key in zip(clips, keys, strict=True) if key not in kept]
    with closing(pool.map(start, to_do)) as outcomes:
        for clip, key in zip(clips, keys, strict=True):
            if key in kept:
                yield _recalled(kept[key], clip, target_count)
            elif isinstance(score := next(outcomes), ZsocError):
                yield ClipScore(target_count, score)
            else:
                if not score.error:
                    cache.put({key: json.dumps(score, default=_as_json).encode()})
                yield score


def _start_worker(
    targets: Targets, fingerprint: str, selection: Selection, settings: Settings
) -> Callable[[Clip], ClipScore]:
    observer = CachingObserver(settings)
    observer.finder.adopt(targets, fingerprint)

    def take(clip: Clip) -> ClipScore:
        with closing(clip.recording) if clip.recording else nullcontext():
            return score_clip(observer, selection, clip)

    return take


def _search_key(finder: Finder) -> bytes:
    """With the models, a clip and the choice of frames, it settles every verdict."""
    settings = finder.settings
    parts: list[object] = [getattr(settings, it) for it in DECLARATIONS if it not in _UNRELATED]
    is_calibrated = finder.is_guarded or needs_fixed_threshold(settings.rule)
    if is_calibrated and (fitted := find_calibration(finder.fingerprint, settings)):
        parts += [fitted.fixed_threshold, fitted.guard and fitted.guard.weights]
    for target in finder.targets:
        # An LLM's answer is a saved one in the next run, which must be able to resume.
        facts = vars(target) | {"note": "", "source": vars(target).get("source") == "given"}
        parts += facts.values()
    return content_key(*(it.tobytes() if isinstance(it, np.ndarray) else str(it) for it in parts))


def _clip_key(clip: Clip) -> bytes:
    """The clip holds its truth. Its files go by their dates, so as not to read them here."""
    marks = []
    for file in clip.recording.files if clip.recording else [clip.path]:
        with suppress(OSError):  # The worker will report it.
            facts = file.stat()
            marks.append((str(file.resolve()), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns))
    if clip.recording:
        clip.recording.close()  # An open file cannot be packed.
    return content_key(packed(clip), json.dumps(marks))


def _as_json(value: Any) -> object:
    return value.tolist() if isinstance(value, array | np.generic) else vars(value)


def _recalled(content: bytes, clip: Clip, target_count: int) -> ClipScore:
    score = ClipScore(target_count)
    _fill(score, json.loads(content))
    score.reused_count = len(score.times_s)
    for warning in score.warnings:
        assert clip.recording
        clip.recording.warn(warning)
    return score


def _fill(empty: object, fields: dict[str, Any]) -> None:
    """Each attribute of `empty` shows which type its field had."""
    for name, value in fields.items():
        own = getattr(empty, name)
        if name == "tallies":
            for tally, its_fields in zip(own, value, strict=True):
                _fill(tally, its_fields)
        elif name == "mistakes":
            own.extend(map(_as_mistake, value))
        elif isinstance(own, array):
            own.extend(value)
        elif isinstance(own, dict):
            own.update(value)
        elif isinstance(value, dict):
            _fill(own, value)
        else:
            setattr(empty, name, value)


def _as_mistake(row: dict[str, Any]) -> Mistake:
    return replace(
        Mistake(**row),
        place=tuple(row["place"]),
        true_box=row["true_box"] and Box(*row["true_box"]),
        found_box=row["found_box"] and Box(*row["found_box"]),
        decision=row["decision"] and Decision(**row["decision"]),
    )
