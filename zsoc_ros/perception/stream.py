"""Observes one camera's frames, and embeds an object and not every sighting of it."""

from collections.abc import Iterator, Sequence

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.frames import NS_PER_S, Observations, Proposal
from zsoc_ros.perception.box_sources import Observer
from zsoc_ros.settings import Settings
from zsoc_ros.tracking.appearance import Scene
from zsoc_ros.tracking.crop_budget import Budget
from zsoc_ros.tracking.track import Track
from zsoc_ros.tracking.tracker import Tracks, track_ids

# The longest that a still scene keeps its boxes without the detector.
_STILL_S = 0.5
# Too long for anything to be taken on trust, and longer than the slowest machine's frame.
_PAUSE_NS = 30 * NS_PER_S
# Some drivers leave the stamp at zero, and tracks must age all the same.
_UNSTAMPED_GAP_S = 1 / 30


class Follower:
    def __init__(
        self, observer: Observer, settings: Settings, ids: Iterator[str] | None = None
    ) -> None:
        self._observer, self._settings = observer, settings
        self._ids = ids or track_ids(settings)
        self._last: tuple[Scene, int] | None = None
        self._now_s = 0.0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._tracks, self._budget = Tracks(self._ids), Budget(self._settings.crop_budget)
        self._in_view: list[Track] = []
        self._detected: tuple[Scene, float, bool] | None = None

    def observe(
        self, rgb: Rgb, stamp_ns: int, given: Sequence[Proposal] | None, *, extras: bool
    ) -> Observations:
        if not self._settings.track:
            return self._observer.observe(rgb, stamp_ns, given, extras=extras)
        # Taken away until the frame is done, so that the one after a fault starts afresh.
        scene, last, self._last = Scene.of(rgb), self._last, None
        if last is None or not 0 <= stamp_ns - last[1] < _PAUSE_NS or scene.is_cut_from(last[0]):
            self._start_afresh()
        else:
            self._now_s += (stamp_ns - last[1]) / NS_PER_S or _UNSTAMPED_GAP_S
        if given is not None or not self._boxes_hold(rgb, scene, extras):
            proposals = self._observer.propose(rgb, given, extras=extras)
            self._in_view = self._tracks.update(rgb, proposals, self._now_s)
            self._detected = scene, self._now_s, extras
        if chosen := self._budget.choose(self._in_view, self._now_s):
            embeddings = self._observer.embed(rgb, [track.proposal for track in chosen])
            for track, embedding in zip(chosen, embeddings, strict=True):
                track.take(embedding, self._now_s)
        self._last = scene, stamp_ns
        items = tuple(track.observation() for track in self._in_view)
        return Observations(rgb.shape[1], rgb.shape[0], stamp_ns, items)

    def _boxes_hold(self, rgb: Rgb, scene: Scene, extras: bool) -> bool:
        if self._detected is None:
            return False
        then, then_s, had_extras = self._detected
        is_recent = self._now_s - then_s < _STILL_S
        is_still = is_recent and had_extras == extras and scene.is_still_since(then)
        # A small or dark object can change without moving any cell of the scene.
        boxed = (track for track in self._in_view if track.proposal.localized)
        return is_still and not any(track.has_left(rgb) for track in boxed)
