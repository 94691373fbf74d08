"""The front of the package: what a user's program calls."""

import numbers
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import (
    ExampleRequest,
    ExampleTarget,
    Target,
    TargetRequest,
)
from zsoc_ros.geometry.positions import Point
from zsoc_ros.memory.answers import Answer, Changes, Question
from zsoc_ros.memory.corrections import Correction
from zsoc_ros.perception.engine import Engine
from zsoc_ros.perception.stream import Stream


class Finder(Engine):
    """Finds objects by name or by example. Targets may be changed from any thread, at any time."""

    def set_target(
        self,
        label: str,
        negatives: str | Sequence[str] | None = None,
        *,
        add: bool = False,
        min_score: float | None = None,
    ) -> Target:
        """Look for `label` in place of all targets, or with `add` beside them.

        Without `negatives` they are generated, and a slow LLM's take over when they come. After an
        error the targets are as they were.
        """
        target = self._label_maker.make(TargetRequest.checked(label, negatives, min_score))
        self._put(target, add)
        self.follow_llm(target)
        return target

    def teach_target(
        self,
        label: str,
        pictures: Sequence[Rgb],
        *,
        distance: float | None = None,
        add: bool = False,
        min_score: float | None = None,
    ) -> ExampleTarget:
        """Look for things like `pictures`, and call them `label`. The rest is as `set_target`.

        `distance` is how far an image may be from the examples, as `zsoc threshold` gives it.
        """
        request = ExampleRequest.checked(label, pictures, distance, min_score)
        target = self._example_maker.make(request)
        self._put(target, add)
        return target

    def remove_target(self, label: str) -> None:
        with self._lock:
            self._targets = self._targets.removed(label)

    def clear_targets(self) -> None:
        with self._lock:
            self._targets = self._targets.replaced([])

    def find(
        self,
        rgb: Rgb,
        *,
        depth: ArrayLike | None = None,
        camera: Any = None,
        pose: ArrayLike | None = None,
    ) -> Result:
        """Decide on one picture, and keep nothing of it.

        Accepted objects get positions from `depth`, which is aligned to the picture, and `camera`,
        a 3 x 3 intrinsic matrix or a CameraInfo. They are in the camera's optical frame, or where
        the 4 x 4 matrix `pose` takes them from there.
        """
        return self.stills().process_arrays(rgb, None, depth, camera, pose)

    def stream(self) -> Stream:
        """Start on one camera's frames. With a `memory_file`, what they show is kept there."""
        if not self.settings.memory_file:
            return self.stream_with_ids(None)
        memory = self.memory(creates=True)
        own = self._following(), memory.recorder(), memory.recogniser()
        return Stream(self, self._sources, self._encoder, *own)

    def recall(
        self,
        label: str,
        negatives: str | Sequence[str] | None = None,
        *,
        min_score: float | None = None,
        order: str = "surest",
        point: Point | None = None,
        radius_m: float | None = None,
        standoff_m: float = 1.0,
        room: str = "",
    ) -> Answer:
        """Return the objects of that name in `memory_file`, those that are still there first.

        `order` is 'surest', 'latest', or 'nearest' to `point` or else to the last view. With
        `radius_m`, only objects that near to `point` count, and with `room` only those in it.
        The targets stay as they are. The list's `maybe` holds the near misses.
        """
        request = TargetRequest.checked(label, negatives, min_score)
        question = Question(order, point, radius_m, standoff_m, room=self.rooms.checked(room))
        return self.memory().recall_all([self.target_for(request)], question)

    def inventory(self, *, room: str = "") -> Answer:
        """Return all that is there in `memory_file`. Each `label` is the best everyday name."""
        return self.memory().recall_all([], Question(room=self.rooms.checked(room)))

    def changes(self, since_ns: int, until_ns: int | None = None, *, room: str = "") -> Changes:
        """Return what appeared, went or moved between two stamps, the earliest first.

        Nothing is known of the objects in the list's `not_seen_again`.
        """
        for stamp_ns in (since_ns, until_ns or 0):
            if not (isinstance(stamp_ns, numbers.Integral) and 0 <= int(stamp_ns) < 2**63):
                raise ZsocError(f"a time must be a stamp in whole nanoseconds, not {stamp_ns!r}")
        room, memory = self.rooms.checked(room), self.memory()
        memory.get_ready()
        return memory.changes(since_ns, until_ns, room)

    def correct(self, id: str, kind: str, value: str = "") -> str:
        """Tell the memory what an object is, and return in words what was done.

        `kind` is 'is' or 'is_not' with a label, 'same_as' with another id, or 'undo'.
        """
        return self.memory().correct(str(id), Correction(kind, str(value)))
