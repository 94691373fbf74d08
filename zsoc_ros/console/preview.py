"""One camera's live picture. The camera only leaves it here, and those who watch do the work."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from zsoc_ros.console.replies import Reply, picture_uri
from zsoc_ros.core.boxes import turned_box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame
from zsoc_ros.core.results import Result
from zsoc_ros.support.drawing import accepted_as
from zsoc_ros.support.shrinking import shrunk

_SIDE_PX, _GAP_S = 800, 0.5
_WATCHED_S, _STALE_S = 3.0, 5.0


class _Shot(NamedTuple):
    time_s: float
    read: Callable[[], Frame]
    result: Result | None = None


class Preview:
    def __init__(self) -> None:
        self._image: _Shot | None = None
        self._decided: _Shot | None = None
        self._asked_s = self._made_s = -_STALE_S
        self._lock = threading.Lock()
        self._made: Reply = {}

    @property
    def is_watched(self) -> bool:
        return time.monotonic() - self._asked_s < _WATCHED_S

    def offer_image(self, read: Callable[[], Frame]) -> None:
        """For when nothing is looked for. `read` is called only if it is shown."""
        self._image = _Shot(time.monotonic(), read)

    def offer_result(self, frame: Frame, result: Result) -> None:
        self._decided = _Shot(time.monotonic(), lambda: frame, result)

    def latest(self, *, is_looking: bool) -> Reply:
        """However many watch, at most two pictures a second are encoded."""
        with self._lock:
            self._asked_s = now_s = time.monotonic()
            shots = (self._decided, self._image) if is_looking else (self._image,)
            shot = next((it for it in shots if it and now_s - it.time_s < _STALE_S), None)
            if shot is None:
                raise ZsocError("no pictures are coming from the camera")
            if now_s - self._made_s >= _GAP_S and str(shot.time_s) != self._made.get("key"):
                self._made, self._made_s = _drawn(shot), now_s
            return self._made


def _drawn(shot: _Shot) -> Reply:
    """The boxes are in shares of the upright picture's sides."""
    frame, boxes = shot.read(), []
    height, width = frame.upright.shape[:2]
    for seen in shot.result.accepted if shot.result else ():
        box = turned_box(seen.box, frame.quarter_turns, *frame.size)
        shares = np.divide(box, (width, height) * 2).tolist()
        boxes.append({"box": shares, "text": accepted_as(seen)})
    picture = picture_uri(shrunk(frame.upright, _SIDE_PX))
    return {"key": str(shot.time_s), "picture": picture, "aspect": width / height, "boxes": boxes}
