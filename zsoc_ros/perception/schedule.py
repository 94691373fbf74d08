"""Which boxes get a crop, and what share of the networks a camera has.

It counts crops and stamps, never the machine's time, so a bag gives the same answer anywhere.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from zsoc_ros.core.frames import Need
from zsoc_ros.tracking.motion import Step
from zsoc_ros.tracking.track import MEMORY_S, Glimpse, Track

# How soon a changed box that is just at its min_score is embedded again, and any box at all.
_SOONEST_S, _LATEST_S = 0.2, 5.0
# For each crop of a frame's budget, how many a second go to work that can wait.
_SPARE_CROPS_HZ = 1.0
# After such a gap the next frame is far off too, so no box is left waiting for it.
_LONG_GAP_S = 1.0


class Crops(NamedTuple):
    first: list[Track]
    """Within the budget. They may be any camera's."""
    rest: list[Track]
    """What makes the answer complete. It is left out if a newer frame is waiting."""


class _Wish(NamedTuple):
    track: Track
    priority: float
    need: Need


class Schedule:
    """The cameras that share one must take turns on one thread."""

    def __init__(self, crop_count: int) -> None:
        self._crop_count, self._crops, self._spare_crops = crop_count, 0.0, 0.0
        self._wishes: dict[object, list[_Wish]] = {}
        """Each camera's, in the order of their last turns."""
        self._last: dict[object, tuple[list[Track], int]] = {}

    def sharers(self, camera: object) -> int:
        """Count the cameras that have had a turn since this one's last, with itself."""
        turns = list(self._wishes)
        return len(turns) - turns.index(camera) if camera in turns else 1

    def crops(
        self,
        camera: object,
        step: Step,
        needs: Mapping[Track, Need],
        share: float,
        confirming: Collection[str],
        *,
        is_new_question: bool,
    ) -> Crops:
        """`needs` has the tracks in view. The best for each label of `confirming` is cropped."""
        earned = share * step.gap_s * self._crop_count * _SPARE_CROPS_HZ
        most_spare = 2 * self._crop_count
        self._spare_crops = min(self._spare_crops + earned, most_spare)
        self._crops = min(max(self._crops, 0) + share * self._crop_count, self._crop_count)
        tracks = self._in_turn(camera, list(needs))
        own = [_wish(track, needs[track], step) for track in tracks if track.offer]
        self._wishes.pop(camera, None)
        self._wishes[camera] = own
        wishes = [it for each in self._wishes.values() for it in each if it.track.offer]

        first = [track for label in confirming if (track := _to_confirm(label, tracks, step))]
        # What no target seems to want costs all that can be saved up, so it seldom gets a crop.
        prices = {Need.URGENT: 0, Need.SPARE: 1, Need.NONE: most_spare}
        for track, priority, need in sorted(wishes, key=lambda it: -it.priority):
            is_paid_for = len(first) + 1 <= self._crops and self._spare_crops >= prices[need]
            if priority >= 1 and is_paid_for and track not in first:
                first.append(track)
                self._spare_crops -= prices[need]
        self._crops -= len(first)
        self._last[camera] = first, self._last[camera][1]
        # With nothing to go on, a frame is a still picture.
        least = Need.SPARE if step.motion is None else Need.URGENT
        is_thorough = step.motion is None or is_new_question or step.gap_s >= _LONG_GAP_S
        rest = [it for it in tracks if needs[it] >= least and it.offer and it.change == 1]
        return Crops(first, [it for it in rest if is_thorough and it not in first])

    def _in_turn(self, camera: object, tracks: list[Track]) -> list[Track]:
        """The surest go first; but while no track lasts, a target might so never be reached."""
        last, turn = self._last.get(camera, ([], 0))
        turn = turn + len(last) if last and not any(it.is_shown for it in last) else 0
        self._last[camera] = last, turn
        turn %= max(len(tracks), 1)
        return tracks[turn:] + tracks[:turn]


def share_of(sharers: int, step: Step, tracks: list[Track], confirming: Collection[str]) -> float:
    """Cameras that lose frames split the work of one.

    One that has a find keeps all of it while a goal is confirmed there, or while it stands: only
    the detectors can follow what moves by itself.
    """
    found = {label for track in tracks for label in track.accepted}
    is_attended = found.intersection(confirming) if step.is_moving else found
    return 1.0 if is_attended else 1 / sharers


def _wish(track: Track, need: Need, step: Step) -> _Wish:
    """The priority is the age of its last look, times the chance that another changes anything."""
    age_s = step.now_s - track.looked_s
    if track.is_waiting and need is Need.URGENT:
        # It counts as one whose look has faded already.
        return _Wish(track, (age_s + MEMORY_S) / _SOONEST_S, need)
    if need is Need.NONE:
        # The detector may have misnamed it, above all if it is unsure.
        chance = track.is_waiting * (1 - track.proposal.confidence)
        return _Wish(track, age_s * chance / _SOONEST_S, need)
    # The score of a blurred or small view says little about a clear one's.
    margin = (1 - track.gain) ** 2 * min(map(abs, track.margins.values()), default=1)
    chance = max(track.change, track.gain) / (1 + margin**2)
    priority = age_s * (chance / _SOONEST_S + 1 / _LATEST_S)
    return _Wish(track, priority, Need.SPARE)


def _to_confirm(label: str, tracks: list[Track], step: Step) -> Track | None:
    """One crop may be a fluke, so a goal's best box is cropped again from this very frame."""
    accepted = [track for track in tracks if label in track.accepted]
    if best := max(accepted, key=lambda track: track.margins[label], default=None):
        best.propose(
            Glimpse(step, best.shown(step.frame.size), [it.shown(step.frame.size) for it in tracks])
        )
    return best if best and best.offer else None
