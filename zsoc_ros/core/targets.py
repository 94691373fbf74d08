"""What is being looked for, by name or by example. It is all immutable, so threads can share it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.choices import Choice
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import checked_rgb
from zsoc_ros.core.labels import checked_min_score, clean_label, clean_negatives, plain

MAX_EXAMPLES = 20
LEAST_SIDE_PX = 16
FRAMINGS = ("frame", "crop", "subject")
"""Of one example: as a whole frame is embedded, as a box's crop is, and its main object alone."""


@dataclass(frozen=True, eq=False)
class ExampleRequest:
    """As the user states it."""

    label: str
    pictures: tuple[Rgb, ...] = ()
    distance: float | None = None
    min_score: float | None = None
    crops: tuple[Floats, ...] = ()
    """Examples that are embedded already, such as a track's."""
    paths: tuple[Path, ...] = ()
    """Of `pictures`, if they came from files."""
    remark: str = ""
    """Where `distance` came from, or why there is none."""
    negatives: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def checked(
        cls,
        label: str,
        pictures: Sequence[Rgb] = (),
        distance: float | None = None,
        min_score: float | None = None,
        *,
        crops: Sequence[Floats] = (),
    ) -> "ExampleRequest":
        """As in the service, 0 stands for a `distance` or a `min_score` that is not given."""
        label = clean_label(label)
        if isinstance(pictures, np.ndarray) and pictures.ndim == 3:
            pictures = [pictures]
        check_example_count(len(pictures) + len(crops))
        arrays = tuple(map(checked_rgb, pictures))
        for number, rgb in enumerate(arrays, start=1):
            if min(rgb.shape[:2]) < LEAST_SIDE_PX:
                raise ZsocError(
                    f"example {number} is {rgb.shape[1]}x{rgb.shape[0]}; "
                    f"use at least {LEAST_SIDE_PX} pixels a side"
                )
        distance, min_score = checked_distance(distance), checked_min_score(min_score)
        return cls(label, arrays, distance, min_score, tuple(crops))


@dataclass(frozen=True, eq=False)
class ExampleTarget:
    """A name with all that deciding by image distance needs."""

    label: str
    vectors: Floats
    """Examples x `FRAMINGS` x the embedding's length."""
    distance: float
    min_score: float | None
    note: str
    """How the examples were cropped, and what is doubtful about them."""
    paths: tuple[Path, ...] = ()
    open_queries: Floats | None = None
    """What the open detector is asked. None if there is none, or if no example was a picture."""
    open_fingerprint: str = ""
    """Of the only open detector to which that means anything."""
    negatives: ClassVar[tuple[str, ...]] = ()
    source: ClassVar[Literal["examples"]] = "examples"
    relations: ClassVar[tuple["Relation", ...]] = ()
    reading: ClassVar[str] = ""
    room: ClassVar[str] = ""

    @property
    def subject(self) -> str:
        return self.label


def check_example_count(count: int) -> None:
    if not 1 <= count <= MAX_EXAMPLES:
        raise ZsocError(f"give from 1 to {MAX_EXAMPLES} examples, not {count}")


def checked_distance(distance: float | None) -> float | None:
    if distance is not None and not 0 <= distance <= 2:
        raise ZsocError(f"distance must be from 0 to 2, not {distance:g}; see zsoc threshold")
    return distance or None


MAX_TARGETS = 200
NegativeSource = Literal["given", "cache", "llm", "lexicon"]


@dataclass(frozen=True)
class TargetRequest:
    """A target as the user states it."""

    label: str
    negatives: tuple[str, ...] = ()
    min_score: float | None = None
    is_stored: bool = field(default=False, compare=False)
    """It comes from a file, which must open even if this release refuses the label."""

    @classmethod
    def checked(
        cls, label: str, negatives: str | Sequence[str] | None = (), min_score: float | None = None
    ) -> "TargetRequest":
        label, negatives = clean_label(label), clean_negatives(negatives or ())
        if plain(label) in map(plain, negatives):
            raise ZsocError(f"'{label}' is among its own negatives; take it out of them")
        return cls(label, negatives, checked_min_score(min_score))


class Contrast(NamedTuple):
    """One attribute: 'red mug' against its rivals, such as 'blue mug'."""

    stated: str
    rivals: tuple[str, ...]
    directions: Floats
    """Along each, a crop looks more like what is stated and less like that rival."""
    least_lead: float
    """In logits."""
    is_negated: bool
    colour: str = ""
    """Its plain name, if the attribute is a colour."""


RelationKind = Literal[
    "on", "in", "with", "next to", "under", "above", "left of", "right of", "in front of", "behind",
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Relation:
    """How a target lies to another thing, or what it has."""

    kind: RelationKind
    thing: str
    is_negated: bool
    direction: Floats
    """Along it, a crop looks more like the target with the relation than like the target alone."""
    contrasts: tuple[Contrast, ...]
    """For the other thing's attributes. What the target has is judged in the target's own crop."""
    is_boxed: bool
    """Some detector can box the other thing."""
    open_queries: Floats | None

    @property
    def key(self) -> str:
        """Names the other thing among the open detector's labels, and is no target's label."""
        return f" {self.thing}"

    @property
    def denial(self) -> str:
        return f"{'' if self.is_negated else 'not '}{self.kind} '{self.thing}'"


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
    thing: str
    """'mug' for 'the nearest red mug on a table'."""
    contrasts: tuple[Contrast, ...] = ()
    relations: tuple[Relation, ...] = ()
    broader_classes: Mapping[str, Floats] = field(default_factory=dict)
    """The detector's classes that it is a kind of, each with the direction from there to it."""
    choice: Choice | None = None
    reading: str = ""
    """How the label was understood. Empty for a plain name."""
    open_queries: Floats | None = None
    """What the open detector is asked: the label, then its kinds. None if it is not asked."""
    refusal: str = ""
    """Why a stored label cannot be checked. Such a target is kept, and accepts nothing."""
    room: str = ""
    """The room that it must be in, as `rooms_file` spells it. Empty for anywhere."""
    unplaced: str = ""
    """The label without its room and its choice, if it has either."""

    @property
    def subject(self) -> str:
        """What a correction speaks of: a 'cup in the kitchen' is a cup anywhere."""
        return self.unplaced or self.label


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


def open_queries(targets: Iterable[AnyTarget]) -> dict[str, Floats]:
    """Return what the open detector is asked, for each label and for what it relates to."""
    targets = tuple(targets)
    asked = [(target.label, target.open_queries) for target in targets]
    asked += [(it.key, it.open_queries) for target in targets for it in target.relations]
    return {name: queries for name, queries in asked if queries is not None}


def distances_to_each(examples: Floats, images: Floats, localized: Sequence[bool]) -> Floats:
    """Return images x examples. A whole frame meets whole pictures, and a box the nearer crop."""
    cosines = np.einsum("id,evd->iev", images, examples)
    alike = np.where(np.array(localized)[:, None], cosines[..., 1:].max(axis=2), cosines[..., 0])
    return np.asarray(np.sqrt(np.maximum(2 - 2 * alike, 0)), dtype=np.float32)
