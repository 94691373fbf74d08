"""One object over time, and whether its embedding still stands for it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.frames import Observation, Proposal
from zsoc_ros.tracking.appearance import Look, look_of

# A box may show another object if its layout jumps by this much more than is usual for it,
_JUMP, _MOST_JUMP = 0.25, 0.7
# or if its colours are this far from those that were embedded. The two crops' cosine settles it.
_OTHER_PALETTE = 0.05
_SAME_OBJECT_COSINE = 0.8
# It is the same after all if it looks again as it did, as after one badly exposed frame.
_SAME_LAYOUT, _SAME_PALETTE = 0.12, 0.01

_DRIFT, _DRIFT_OF_AREA = 0.3, 2.0
# When a box that has drifted so far is embedded again, when a frame is, and when any is.
_DRIFTED_BOX_S, _DRIFTED_FRAME_S, _OLD_S = 0.5, 1.0, 5.0
# How long a frame that has drifted keeps its verdict while it waits for renewal.
_FRAME_GRACE_S = 0.5

_FUSED_CROPS, _FUSED_COSINE, _FUSED_AGE_S = 3, 0.9, 2.0
_STEADY_SIGHTINGS, _STEADY_AGE_S, _STEADY_CONFIDENCE = 5, 0.35, 0.1


class Track:
    """Times are seconds on the stream's clock. `ids` is shared by the tracks of a stream."""

    def __init__(self, proposal: Proposal, look: Look, now_s: float, ids: Iterator[str]) -> None:
        self.proposal, self.born_s, self.seen_s = proposal, now_s, now_s
        self._waiting_since_s: float | None = now_s
        self._ids, self._id = ids, next(ids) if proposal.localized else None
        self._look = self._embedded_look = look
        self._restlessness = 0.0
        self._crops: list[tuple[float, Floats]] = []
        self._sightings = deque([(now_s, proposal)], maxlen=_STEADY_SIGHTINGS)
        self._steady = proposal
        self._observation: Observation | None = None

    @property
    def is_waiting(self) -> bool:
        return self._waiting_since_s is not None

    @property
    def since_s(self) -> float:
        """When it began to wait for an embedding, or else when it got its last."""
        return self._crops[0][0] if self._waiting_since_s is None else self._waiting_since_s

    @property
    def has_drifted(self) -> bool:
        """It no longer looks as it did when it was embedded."""
        smaller, larger = sorted([self._look.area, self._embedded_look.area])
        is_resized = larger > _DRIFT_OF_AREA * smaller
        return is_resized or self._look.layout_change(self._embedded_look) > _DRIFT

    def see(self, proposal: Proposal, look: Look, now_s: float) -> None:
        if self._may_be_another(proposal, look):
            self.doubt(now_s)
        if self.is_waiting and self._crops and proposal.localized and self._is_as_embedded(look):
            self._waiting_since_s = None
        self._restlessness += (look.layout_change(self._look) - self._restlessness) / 3
        self.proposal, self._look, self.seen_s, self._observation = proposal, look, now_s, None
        self._sightings.append((now_s, proposal))
        self._settle(now_s)
        if not proposal.localized and self.is_stale(now_s - _FRAME_GRACE_S) and self.has_drifted:
            self.doubt(now_s)

    def doubt(self, now_s: float) -> None:
        """Withhold the embedding until there is a new one."""
        if not self.is_waiting:
            self._waiting_since_s, self._observation = now_s, None

    def is_stale(self, now_s: float) -> bool:
        age_s = now_s - self.since_s
        drifted_s = _DRIFTED_BOX_S if self.proposal.localized else _DRIFTED_FRAME_S
        return age_s >= _OLD_S or (age_s >= drifted_s and self.has_drifted)

    def has_left(self, rgb: Rgb) -> bool:
        """Tell an object that is gone from one that the detector has only missed."""
        return look_of(rgb, self.proposal).layout_change(self._look) > _JUMP

    def take(self, embedding: Floats, now_s: float) -> None:
        is_another = self._crops and embedding @ self._crops[0][1] < _SAME_OBJECT_COSINE
        if is_another and self.proposal.localized:
            self._id = next(self._ids)
        if is_another or self.is_waiting:
            self._crops, self._steady = [], self.proposal
            self._sightings = deque([(now_s, self.proposal)], maxlen=_STEADY_SIGHTINGS)
        alike = [
            (time_s, crop)
            for time_s, crop in self._crops
            if now_s - time_s <= _FUSED_AGE_S and crop @ embedding >= _FUSED_COSINE
        ]
        self._crops = [(now_s, embedding), *alike][:_FUSED_CROPS]
        self._embedded_look, self._waiting_since_s, self._observation = self._look, None, None

    def observation(self) -> Observation:
        """It is the very same one for as long as nothing changes."""
        if self._observation is None:
            proposal = replace(self.proposal, id=self.proposal.id or self._id)
            if not self.is_waiting:
                newest, *earlier = (crop for _, crop in self._crops)
                steady = replace(self._steady, box=proposal.box)
                self._observation = Observation(proposal, newest, tuple(earlier), steady)
            else:
                self._observation = Observation(proposal, None)
        return self._observation

    def _may_be_another(self, proposal: Proposal, look: Look) -> bool:
        last = self.proposal
        is_named = not (proposal.is_extra or last.is_extra)
        is_reclassed = is_named and proposal.detector_class != last.detector_class
        is_renamed = is_reclassed or proposal.id != last.id
        most_change = _JUMP + 2 * self._restlessness
        if proposal.localized:
            most_change = min(most_change, _MOST_JUMP) / (2 if is_renamed else 1)
        has_jumped = look.layout_change(self._look) > most_change
        return has_jumped or look.palette_change(self._embedded_look) > _OTHER_PALETTE

    def _is_as_embedded(self, look: Look) -> bool:
        then = self._embedded_look
        return look.layout_change(then) < _SAME_LAYOUT and look.palette_change(then) < _SAME_PALETTE

    def _settle(self, now_s: float) -> None:
        """Go by the median sighting, so that the detector's flicker does not reach the score."""
        recent = [each for time_s, each in self._sightings if now_s - time_s <= _STEADY_AGE_S]
        median = sorted(recent, key=lambda each: each.confidence)[len(recent) // 2]
        kinds = {(each.detector_class, each.is_extra) for each in (median, self._steady)}
        if len(kinds) > 1 or abs(median.confidence - self._steady.confidence) > _STEADY_CONFIDENCE:
            self._steady = median
