"""The objects that a stream has lately followed, so that one of them can be taught."""

import threading
from collections import OrderedDict, deque

import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Frame, Observations

MAX_TRACKS = 500
CROPS_A_TRACK = 5
_MAX_PICTURES, _PICTURE_SIDE_PX = 100, 256


class RecentCrops:
    """One thread adds, and any may read. The track that was seen longest ago goes first."""

    def __init__(self) -> None:
        self._tracks: OrderedDict[str, deque[Floats]] = OrderedDict()
        self._in_view: dict[str, Floats] = {}
        self._pictures: OrderedDict[str, Rgb] = OrderedDict()
        """Of the tracks that no target wanted, and so were never embedded."""
        self._ids: list[str] = []
        self._lock = threading.Lock()

    def add(self, frame: Frame, observations: Observations) -> None:
        in_view = {
            item.proposal.id: item.embedding
            for item in observations.items
            if item.proposal.id and item.embedding is not None
        }
        boxes = {it.proposal.id: it.proposal.box for it in observations.items if it.proposal.id}
        pictures = {
            track: _small_copy(frame.cutout(box).pixels)
            for track, box in boxes.items()
            if track not in in_view
        }
        with self._lock:
            for track, picture in pictures.items():
                self._pictures[track] = picture
                self._pictures.move_to_end(track)
            while len(self._pictures) > _MAX_PICTURES:
                self._pictures.popitem(last=False)
            for track, embedding in in_view.items():
                # A track carries one array until it is embedded again.
                if embedding is not self._in_view.get(track) or track not in self._tracks:
                    self._keep(track, embedding)
                self._tracks.move_to_end(track)
            while len(self._tracks) > MAX_TRACKS:
                self._tracks.popitem(last=False)
            self._in_view, self._ids = in_view, list(boxes)

    def of_track(self, track: str) -> tuple[list[Floats], list[Rgb]]:
        """Return its embeddings, or else its last picture."""
        with self._lock:
            if track in self._tracks:
                return list(self._tracks[track]), []
            if track in self._pictures:
                return [], [self._pictures[track]]
            in_view = ", ".join(self._ids[:20])
        hint = "none was seen; tracks need track: true, frames, and some target or goal"
        raise ZsocError(
            f"there is no recent track {track[:40]!r}; "
            + (f"the last frame had {in_view}" if in_view else f"in the last frame {hint}")
        )

    def one_of_each(self) -> list[Floats]:
        with self._lock:
            return [crops[-1] for crops in self._tracks.values()]

    def _keep(self, track: str, embedding: Floats) -> None:
        crops = self._tracks.setdefault(track, deque(maxlen=CROPS_A_TRACK))
        if not crops or not np.array_equal(crops[-1], embedding):
            # A copy, since a row would keep its whole batch alive.
            crops.append(embedding.copy())


def _small_copy(crop: Rgb) -> Rgb:
    step = max(max(crop.shape) // _PICTURE_SIDE_PX, 1)
    return crop[::step, ::step].copy()
