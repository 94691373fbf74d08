"""What is being looked for. Everything here is immutable, so threads can share it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.examples import ExampleRequest, ExampleTarget
from zsoc_ros.core.labels import checked_min_score, clean_label, clean_negatives, plain

MAX_TARGETS = 200
NegativeSource = Literal["given", "cache", "llm", "lexicon"]


@dataclass(frozen=True)
class TargetRequest:
    """A target as the user states it."""

    label: str
    negatives: tuple[str, ...] = ()
    min_score: float | None = None

    @classmethod
    def checked(
        cls, label: str, negatives: str | Sequence[str] | None = (), min_score: float | None = None
    ) -> "TargetRequest":
        label, negatives = clean_label(label), clean_negatives(negatives or ())
        if plain(label) in map(plain, negatives):
            raise ZsocError(f"'{label}' is among its own negatives; take it out of them")
        return cls(label, negatives, checked_min_score(min_score))


@dataclass(frozen=True, eq=False)
class Target:
    """A label with all that deciding on it needs."""

    label: str
    negatives: tuple[str, ...]
    source: NegativeSource
    note: str
    """Where the negatives came from in a few words, and why if the LLM failed."""
    min_score: float | None
    vector: Floats
    negative_vectors: Floats
    lexicon_vector: Floats
    """The label under the lexicon's template."""
    contrasts: tuple[str, ...]
    """The label with other attributes: 'blue mug' for 'red mug'."""
    contrast_vectors: Floats


AnyRequest = TargetRequest | ExampleRequest
AnyTarget = Target | ExampleTarget


@dataclass(frozen=True)
class Targets:
    """The targets at one moment. Each change gives a new one, with the next revision."""

    items: tuple[AnyTarget, ...] = ()
    revision: int = 0

    def __iter__(self) -> Iterator[AnyTarget]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def named(self, label: str) -> AnyTarget | None:
        return next((each for each in self.items if plain(each.label) == plain(label)), None)

    def replaced(self, targets: Sequence[AnyTarget]) -> "Targets":
        """Of targets with one label, the last stays, in the place of the first."""
        by_label = {plain(target.label): target for target in targets}
        if len(by_label) > MAX_TARGETS:
            raise ZsocError(f"at most {MAX_TARGETS} targets can be set; remove one first")
        return Targets(tuple(by_label.values()), self.revision + 1)

    def added(self, target: AnyTarget) -> "Targets":
        return self.replaced([*self.items, target])

    def removed(self, label: str) -> "Targets":
        label = clean_label(label)
        kept = [target for target in self.items if plain(target.label) != plain(label)]
        if len(kept) == len(self.items):
            labels = ", ".join(target.label for target in self.items) or "none"
            raise ZsocError(f"'{label}' is not a target; the targets are: {labels}")
        return self.replaced(kept)
