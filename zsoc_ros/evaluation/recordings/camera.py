"""Keeps a recording's tracks right while some of its frames come from the cache."""

from collections.abc import Callable, Iterator
from itertools import takewhile

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame, Observations
from zsoc_ros.core.targets import Targets
from zsoc_ros.perception.finder import Finder
from zsoc_ros.sources.recordings import Shot


class LazyCamera:
    """A stream that starts only when the cache lacks a frame, and from then on sees them all."""

    def __init__(self, finder: Finder, shots: Callable[[], Iterator[Shot]]) -> None:
        self._stream, self._shots = finder.stream(), shots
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
        frame = Frame(rgb, shot.stamp_ns)
        return self._stream.process(frame, Targets(), fallbacks=self.has_fallbacks).observations
