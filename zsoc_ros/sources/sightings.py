"""From a yes or no for each frame to intervals of time."""

from dataclasses import dataclass

from zsoc_ros.core.frames import NS_PER_S

# A detector blinks, and one object should not become many sightings for that.
MAX_GAP_NS = NS_PER_S // 2


@dataclass
class Sighting:
    start_ns: int
    end_ns: int
    """The time of its last frame."""
    frame_count: int
    best_score: float


class Sightings:
    """Joins frames that follow one another, or that lie at most `MAX_GAP_NS` apart."""

    def __init__(self) -> None:
        self._open: Sighting | None = None
        self._has_missed = False

    def add(self, time_ns: int, score: float | None) -> Sighting | None:
        """Take the next frame, with None if nothing is in it. Return a sighting that has ended."""
        self._has_missed |= score is None
        is_over = self._open and self._has_missed and time_ns - self._open.end_ns > MAX_GAP_NS
        ended = self.close() if is_over else None
        if score is not None:
            self._has_missed = False
            self._open = now = self._open or Sighting(time_ns, time_ns, 0, score)
            now.end_ns, now.best_score = time_ns, max(now.best_score, score)
            now.frame_count += 1
        return ended

    def close(self) -> Sighting | None:
        ended, self._open = self._open, None
        return ended
