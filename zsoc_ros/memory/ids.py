"""Gives an object the id that it had at an earlier recall, by whatever name."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.memory.file import KnownObject, MemoryFile
from zsoc_ros.memory.jumps import Jumps
from zsoc_ros.memory.objects import Merged, nearest
from zsoc_ros.tracking.identity import Placed

_unsaved = count(1)


@dataclass
class KnownObjects:
    file: MemoryFile
    encoder: str
    jumps: Jumps
    notes: list[str] = field(default_factory=list)

    def identify(
        self, objects: Sequence[Merged], firsts_ns: Sequence[int]
    ) -> list[tuple[str, int]]:
        """Return each one's id and when it was first seen, which its views may no longer tell."""
        known = self.file.objects() if objects else {}
        pairs = [
            (found.placed.apart(earlier), row, key)
            for row, found in enumerate(objects)
            for key, it in known.items()
            if found.placed.is_again(earlier := self._beside(it, found), by_any_name=True)
        ]
        keys: dict[int, int] = {}
        for _, row, key in sorted(pairs):
            if row not in keys and key not in keys.values():
                keys[row] = key
        names = []
        for row, found in enumerate(objects):
            before = known.get(keys.get(row, 0))
            first_ns = before.first_seen_ns if before else firsts_ns[row]
            now = KnownObject(found.placed, self.encoder, found.epoch, first_ns)
            is_unchanged = before and (*before.placed[:3], *before[1:]) == (
                *now.placed[:3],
                *now[1:],
            )
            names.append(
                (str(keys[row]) if is_unchanged else self._put(keys.get(row), now), first_ns)
            )
        return names

    def _beside(self, known: KnownObject, found: Merged) -> Placed:
        placed = known.placed
        if known.encoder != self.encoder:  # Its looks cannot be compared, so its place decides.
            placed = placed._replace(embedding=found.placed.embedding)
        return nearest(placed, known.epoch, found, self.jumps)

    def _put(self, key: int | None, known: KnownObject) -> str:
        try:
            return str(self.file.put_object(key, known))
        except ZsocError as error:  # A full or read-only disk still gives answers.
            self.notes[:] = self.notes if key else [f"new objects get no lasting ids: {error}"]
            return str(key or f"unsaved-{next(_unsaved)}")
