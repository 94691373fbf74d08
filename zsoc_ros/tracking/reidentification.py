"""Gives an accepted object the id that it had before, though its track is a new one."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence

from zsoc_ros.core.results import SeenObject
from zsoc_ros.tracking.identity import Placed, is_part_or_whole
from zsoc_ros.tracking.track import Track

_KNOWN_PLACES = 500


class Reidentifier:
    def __init__(self) -> None:
        self._places: OrderedDict[str, Placed] = OrderedDict()

    def update(
        self, accepted: Mapping[Track, SeenObject], others: Sequence[Track], *, has_pose: bool
    ) -> bool:
        """`others` are the rest of the tracks, in view or lost. Tell whether an id has changed."""
        has_changed = False
        for track, seen in accepted.items():
            placed = Placed.of(seen, track.embedding) if has_pose else None
            earlier = None if track.accepted_as else _by_overlap(track, seen, others)
            # Its first position may come some frames after its first accept.
            if placed and not earlier and track.id not in self._places:
                earlier = self._by_place(placed, {each.id for each in accepted})
            if earlier:
                # They swap, so that no two tracks share an id.
                for other in (each for each in others if each.id == earlier):
                    other.id, other.accepted_as = track.id, None
                track.id, has_changed = earlier, True
            track.accepted_as = seen.label
            if placed and track.id:
                self._places[track.id] = placed
                self._places.move_to_end(track.id)
        while len(self._places) > _KNOWN_PLACES:
            self._places.popitem(last=False)
        return has_changed

    def _by_place(self, placed: Placed, taken: set[str | None]) -> str | None:
        """It left the view, and has come back."""
        free = ((key, it) for key, it in reversed(self._places.items()) if key not in taken)
        return next((key for key, earlier in free if placed.is_again(earlier)), None)


def _by_overlap(track: Track, seen: SeenObject, others: Sequence[Track]) -> str | None:
    """A detector may box a sofa's end in one frame, and all of it in the next."""
    alike = (each for each in others if each.accepted_as == seen.label)
    return next((each.id for each in alike if is_part_or_whole(track.box, each.box)), None)
