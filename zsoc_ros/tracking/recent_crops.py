"""The embeddings of the objects that a stream has lately followed."""

import threading
from collections import OrderedDict, deque

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import Observations

MAX_TRACKS = 500
CROPS_A_TRACK = 5


class RecentCrops:
    """One thread adds, and any may read. The track that was seen longest ago goes first."""

    def __init__(self) -> None:
        self._tracks: OrderedDict[str, deque[Floats]] = OrderedDict()
        self._in_view: dict[str, Floats] = {}
        self._lock = threading.Lock()

    def add(self, observations: Observations) -> None:
        in_view = {
            item.proposal.id: item.embedding
            for item in observations.items
            if item.proposal.id and item.embedding is not None
        }
        with self._lock:
            for track, embedding in in_view.items():
                # A track carries one array until it is embedded again.
                if embedding is not self._in_view.get(track) or track not in self._tracks:
                    self._keep(track, embedding)
                self._tracks.move_to_end(track)
            while len(self._tracks) > MAX_TRACKS:
                self._tracks.popitem(last=False)
            self._in_view = in_view

    def of_track(self, track: str) -> list[Floats]:
        with self._lock:
            if track in self._tracks:
                return list(self._tracks[track])
            in_view = ", ".join(list(self._in_view)[:20])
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
