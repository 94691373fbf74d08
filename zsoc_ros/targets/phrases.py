"""Reads a label as a phrase: a thing, its attributes, its relations to others, and a choice.

    [choice] [attribute ...] thing [[not] relation thing ...]

Whatever has none of these parts is a name, and is left to the model as it stands.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from zsoc_ros.core.choices import Choice
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import plain
from zsoc_ros.core.targets import RelationKind
from zsoc_ros.targets.attributes import ATTRIBUTES, SHADES, Attribute
from zsoc_ros.targets.wordnet import wordnet


def _words(text: str) -> frozenset[str]:
    return frozenset(each.strip() for each in text.split(","))


_RELATIONS: dict[RelationKind, frozenset[str]] = {
    "on": _words("on, on top of, upon, atop, riding, riding on"),
    "in": _words("in, inside, inside of, within"),
    "with": _words("with, wearing, holding, carrying, having, has, containing, dressed in"),
    "next to": _words("next to, beside, near, near to, close to, by, at, against"),
    "under": _words("under, underneath, below, beneath"),
    "above": _words("above, over"),
    "left of": _words("left of, to the left of, on the left of, to left of"),
    "right of": _words("right of, to the right of, on the right of, to right of"),
    "in front of": _words("in front of"),
    "behind": _words("behind"),
}
_KIND_OF = {words: kind for kind, each in _RELATIONS.items() for words in each}
_CHOICES: dict[Choice, frozenset[str]] = {
    "nearest": _words("nearest, closest"),
    "farthest": _words("farthest, furthest"),
    "largest": _words("largest, biggest"),
    "smallest": _words("smallest, tiniest"),
    "tallest": _words("tallest"),
    "leftmost": _words("leftmost, left-most, left"),
    "rightmost": _words("rightmost, right-most, right"),
    "highest": _words("highest, topmost, top-most, uppermost, top, upper"),
    "lowest": _words("lowest, bottommost, bottom-most, bottom, lower"),
}
_CHOICE_OF = {word: choice for choice, each in _CHOICES.items() for word in each}
_SIDES = _words("left, right, top, bottom, upper, lower")
# Before these, a side is part of the name.
_SIDED = _words(
    "hand, arm, leg, foot, eye, ear, shoe, boot, glove, arrow, turn, angle, triangle, whale, "
    "loader, loading, lip, jaw, case, bunk"
)
_US = "(?:me|us|you|the robot|the camera)"
_CHOICE_AFTER = re.compile(
    r" (?:(?:on|at|to) the (?:far )?(left|right|top|bottom)"
    rf"|(nearest|closest|farthest|furthest)(?: away)?(?: (?:to |from )?{_US})?)$"
)
_NOT_UNDERSTOOD = re.compile(
    r"\b(?:between|opposite|facing|except|excluding|other than|instead of|but not|apart from"
    r"|(?:far|away) from|outside|nearest|closest|farthest|furthest|in the (?:middle|cent(?:re|er))"
    r"|(?:first|second|third|fourth|fifth|last|\d+(?:st|nd|rd|th)) (?:.* )?from"
    r"|^(?:second|third|fourth|fifth) \w+(?:est|most)|^(?:middle|most|least|best|worst|cheapest"
    r"|cleanest|dirtiest|newest|oldest|heaviest|lightest|darkest|brightest|longest|shortest|widest"
    r"|fullest|emptiest|ripest))(?: .*|$)"
)
_NEGATIONS = _words("not, no, without, never, neither, nor")
_ARTICLES = _words("a, an, the, any, some, my, your, our, his, her, its, their")
_LINKS = _words("that, which, who, is, are, and, but, does")
_POSES = _words("standing, sitting, seated, lying, placed, parked, hanging, resting, mounted, left")

# What only looks like a phrase: the words on a sign, 'walk in closet', and some set names.
_SIGNS = _words("sign, signs, symbol, sticker, label, notice, icon, logo, poster, tag, marking")
_FORBIDDEN = _words("entry, parking, smoking, stopping, exit, access, entrance, swimming")
_VERBS = _words(
    "walk, plug, clip, slip, stick, roll, drive, ride, screw, snap, press, iron, strap, bolt, "
    "push, pull, check, sign, drop, lock, clamp, carry, add, built, pop, step, turn, all"
)
_SET_NAMES = _words(
    "ship in a bottle, message in a bottle, pig in a blanket, pigs in a blanket, toad in the hole, "
    "corn on the cob, bag in box, bag in a box, elf on the shelf, cat in the hat, hole in the wall"
)
# These have no outline to box, so they are told from one another as attributes are.
_PLACES = (
    (
        *("on the floor", "on the wall", "on the ceiling", "on a table", "on a shelf"),
        *("on a sofa", "in a hand"),
    ),
    ("on the grass", "on the road", "on the sand", "in the snow", "in the water", "in the sky"),
    ("in a kitchen", "in an office", "in a bathroom", "in a bedroom", "in a corridor", "outdoors"),
)
_PLACE_WORDS = {
    word: (place, group)
    for place, words in {
        "on the floor": "floor, ground, carpet",
        "on the wall": "wall",
        "on the ceiling": "ceiling",
        "on the grass": "grass, lawn, field, park, garden",
        "on the road": "road, street, pavement, sidewalk",
        "on the sand": "sand, beach",
        "in the snow": "snow",
        "in the water": "water, sea, lake, river",
        "in the sky": "sky, air",
        "in a kitchen": "kitchen",
        "in an office": "office",
        "in a bathroom": "bathroom",
        "in a bedroom": "bedroom",
        "in a corridor": "corridor, hallway, hall",
    }.items()
    for group in _PLACES
    for word in _words(words)
    if place in group
}
# A crop shows little of its surroundings, so another place must fit clearly better.
_PLACE_LEAD = -1.5
_WORN = ("clothing", "footwear", "spectacles", "helmet", "mask")


class Quality(NamedTuple):
    """An attribute or a place. It stands between two texts, and so may each of its rivals."""

    word: str
    attribute: Attribute
    before: str = ""
    after: str = ""
    is_negated: bool = False

    def text(self, word: str = "") -> str:
        return " ".join(filter(None, (self.before, word, self.after)))


class Link(NamedTuple):
    kind: RelationKind
    opening: str
    named: str
    """These two are as the label has them: 'wearing', and 'a red helmet'."""
    other: "Phrase"
    is_negated: bool = False


@dataclass(frozen=True)
class Phrase:
    thing: str
    described: str
    """The thing with the attributes that it has. This is what the model is asked for."""
    qualities: tuple[Quality, ...] = ()
    links: tuple[Link, ...] = ()
    choice: Choice | None = None

    @property
    def reading(self) -> str:
        """How it was understood. Empty for a plain name."""
        parts = [f"{'not ' * it.is_negated}{it.word}" for it in self.qualities]
        for link in self.links:
            kind = "without" if link.is_negated and link.kind == "with" else link.kind
            other = f"({link.other.reading})" if link.other.reading else f"'{link.other.thing}'"
            parts.append(f"{'not ' * (link.is_negated and kind != 'without')}{kind} {other}")
        parts += [f"the {self.choice} in view"] if self.choice else []
        return ", ".join([f"'{self.thing}'", *parts]) if parts else ""

    def with_rivals_from(self, look_alikes: Sequence[str]) -> "Phrase":
        """Check an adjective that is not built in against those of an LLM's look-alikes.

        For a 'rusty bolt' it may have listed a 'shiny bolt'. A noun in that place names a kind.
        """

        def split(text: str) -> tuple[str, str] | None:
            first, _, rest = plain(text).partition(" ")
            is_adjective = not (_is_noun([first]) or first in ATTRIBUTES or _is_noun([text]))
            return (first, rest) if is_adjective and _is_noun([rest]) else None

        if (own := split(self.thing)) is None:
            return self
        others = filter(None, map(split, look_alikes))
        rivals = tuple(word for word, noun in others if noun == own[1] and word != own[0])
        added = (Quality(own[0], Attribute(rivals), after=own[1]),) if rivals else ()
        return replace(self, qualities=self.qualities + added)


class PhraseError(ZsocError):
    def __init__(self, part: str) -> None:
        super().__init__(
            f"'{part}' in the label is not understood; leave it out, or put the whole label in "
            "double quotes if it is a name"
        )


@lru_cache(maxsize=2048)
def read(label: str) -> Phrase:
    """Raises PhraseError for a part that would otherwise be ignored."""
    if quoted := re.fullmatch(r'["“](.*\w.*)["”]', label):
        return as_name(quoted[1])
    if _is_set_name(text := plain(label)):
        return as_name(text)
    spelt_out = re.sub(r"\b(is|are|does)n['\u2019]t\b", r"\1 not", text.replace(",", " "))
    choice, text_left = _choice(" ".join(spelt_out.split()))
    if part := _NOT_UNDERSTOOD.search(text_left):
        raise PhraseError(part[0])
    phrase = replace(_phrase(text_left.split()), choice=choice)
    return phrase if phrase.reading else as_name(text)


def as_name(label: str) -> Phrase:
    return Phrase(plain(label), plain(label))


def read_or_name(label: str) -> Phrase:
    """For a label that was accepted once, or that is not a target's."""
    try:
        return read(label)
    except PhraseError:
        return as_name(label)


def thing_of(label: str) -> str:
    """Return 'mug' for 'the nearest red mug on a table'."""
    return read_or_name(label).thing


def _is_set_name(text: str) -> bool:
    words = text.split()
    if len(words) == 1 or text in _SET_NAMES or _is_name(words):
        return True
    if words[0] == "no":
        return words[1] in _FORBIDDEN or words[-1] in _SIGNS or not _is_noun(words[1:])
    # 'Do not enter sign' names one, and 'door with a sign' and 'nearest exit sign' do not.
    return words[-1] in _SIGNS and words[0] in ("do", "don't", "not", "keep")


def _is_name(words: Sequence[str]) -> bool:
    """A black bear may be brown, but a 'blue bottle' is seldom the fly of that name."""
    nouns, text = wordnet(), " ".join(words)
    if not nouns.meaning(text).senses:
        return False
    if words[0] not in ATTRIBUTES or len(words) == 1:
        return True
    is_a_species = nouns.is_always(text, words[-1]) and nouns.is_always(text, "organism")
    return is_a_species or (nouns.is_pictured(text) and not _is_worn(words[-1]))


def _is_noun(words: Sequence[str]) -> bool:
    return wordnet().is_listed(" ".join(words))


def _ends_in_a_noun(words: Sequence[str]) -> bool:
    return any(_is_noun(words[start:]) for start in range(len(words)))


def _is_worn(thing: str) -> bool:
    return any(wordnet().are_related(thing, each) for each in _WORN)


def _choice(text: str) -> tuple[Choice | None, str]:
    """Return the choice and the rest of the text."""
    first, _, rest = re.sub(r"^(left|right|top) most ", r"\1most ", text).partition(" ")
    words = rest.split()
    is_named = first in _SIDES and ((_SIDED | _SIGNS) & {*words} or not _ends_in_a_noun(words))
    if first in _CHOICE_OF and words and words[0] not in ("of", "to") and not is_named:
        rest = re.sub(f" to {_US}$", "", rest)
        if other := re.search(r"(?<!next)(?<!close)(?<!near) to (?!the left|the right).*", rest):
            raise PhraseError(first + other[0])
        return _CHOICE_OF[first], rest
    if after := _CHOICE_AFTER.search(text):
        return _CHOICE_OF[after[1] or after[2]], text[: after.start()]
    return None, text


def _phrase(words: list[str]) -> Phrase:
    """Every relation is the first thing's: the 'cup on a table next to a book' is next to it."""
    head, *clauses = _clauses(words)
    phrase = _described(head.words)
    for clause in clauses:
        names = [word for word in clause.words if word not in _ARTICLES] or clause.words
        said, kind = " ".join([clause.opening, *clause.words]), _KIND_OF[clause.opening]
        if names[0] in _CHOICE_OF and names[0] not in _SIDES:
            raise PhraseError(" ".join(names))
        if kind in ("on", "in") and names[-1] in _PLACE_WORDS:
            place, group = _PLACE_WORDS[names[-1]]
            rivals = Attribute(tuple(each for each in group if each != place), _PLACE_LEAD)
            quality = Quality(said, rivals, before=phrase.thing, is_negated=clause.is_negated)
            phrase = replace(phrase, qualities=(*phrase.qualities, quality))
            continue
        other = as_name(" ".join(names)) if _is_set_name(" ".join(names)) else _described(names)
        if kind == "in" and _is_worn(other.thing) and wordnet().are_related(phrase.thing, "person"):
            kind = "with"
        link = Link(kind, clause.opening, " ".join(clause.words), other, clause.is_negated)
        phrase = replace(phrase, links=(*phrase.links, link))
    return phrase


class _Clause(NamedTuple):
    opening: str
    is_negated: bool
    words: list[str]


def _clauses(words: list[str]) -> list[_Clause]:
    """Split before each relation that stands between two things."""
    clauses, at = [_Clause("", False, [])], 0
    while at < len(words):
        last = clauses[-1]
        opened = _opening(words[at:], last) if _may_end(last.words, words[at:]) else None
        if opened and _is_thing(words[at + opened[1] :]):
            clauses.append(opened[0])
            at += opened[1]
        else:
            last.words.append(words[at])
            at += 1
    return clauses


def _may_end(before: list[str], rest: list[str]) -> bool:
    if not before or before[-1] in _ARTICLES | _LINKS | _NEGATIONS:
        return False
    is_compound = before[-1] in _VERBS and rest[0] in ("in", "on", "over")
    return not is_compound or not _ARTICLES.isdisjoint(rest[1:2])


def _opening(rest: list[str], last: _Clause) -> tuple[_Clause, int] | None:
    """Return the clause that `rest` opens, and how many of its words that takes."""
    at = 0
    while at < len(rest) - 1 and rest[at] in _LINKS | _POSES | {"not"} and rest[at + 1] != "of":
        at += 1
    is_negated = "not" in rest[:at]
    if rest[at] in ("without", "no"):
        return _Clause("with", not is_negated, []), at + 1
    for end in range(at + 4, at, -1):
        if (opening := " ".join(rest[at:end])) in _KIND_OF and end <= len(rest):
            has_no = rest[end : end + 1] == ["no"]
            return _Clause(opening, is_negated != has_no, []), end + has_no
    # 'Without a hat or a coat' and 'with a hat and a coat' both ask for two things.
    goes_on = rest[0] == "and" or (rest[0] in ("or", "nor") and last.is_negated)
    if last.opening and goes_on and last.words[-1] not in ATTRIBUTES:
        return _Clause(last.opening, last.is_negated, []), 1
    return None


def _is_thing(rest: list[str]) -> bool:
    """'Hole in one' has none after its 'in'."""
    stops = (at for at, word in enumerate(rest) if at and (word in _KIND_OF or word in _NEGATIONS))
    words = rest if rest and rest[-1] in _SIGNS else rest[: next(stops, len(rest))]
    if _ARTICLES.issuperset(words) or words[0] in ("one", "1", "off"):
        return False
    return any(_is_noun([word]) or word in _PLACE_WORDS for word in words) or (
        len(words) > 1 and (words[0] in _ARTICLES or _ends_in_a_noun(words))
    )


def _described(words: list[str]) -> Phrase:
    """Take the attributes from before the thing, and from a 'that is' after it."""
    words = [part for word in words for part in _unhyphenated(word)]
    found: dict[str, bool] = {}
    name: list[str] = []
    at, is_negated = 0, False
    while at < len(words):
        word, rest = words[at], words[at + 1 :]
        is_before = (
            bool(rest) and "of" not in (*name[-1:], rest[0]) and not _starts_a_name(words[at:])
        )
        is_after = bool(name) and (words[at - 1] in _LINKS | {"not"} or word in _POSES)
        if word in ATTRIBUTES and (is_before or is_after):
            found[word], is_negated = is_negated, False
        elif word in ("not", "non") and _leads_to_an_attribute(rest):
            is_negated = True
        elif word in _NEGATIONS:
            raise PhraseError(" ".join(words[at:]))
        elif not (word in _LINKS | SHADES | {"or"} and _leads_to_an_attribute(rest)):
            name.append(word)
        at += 1
    if len(name) > 1 and name[0] in _ARTICLES:
        name = name[1:]
    thing = " ".join(name)
    if not thing:
        return as_name(" ".join(words))
    stated = [word for word, is_negated in found.items() if not is_negated]
    qualities = []
    for word, is_negated in found.items():
        # Something that is both red and white is not wrong for being either.
        rivals = tuple(it for it in ATTRIBUTES[word].rivals if it not in stated)
        attribute = ATTRIBUTES[word]._replace(rivals=rivals)
        qualities += [Quality(word, attribute, "", thing, is_negated)] * bool(rivals)
    return Phrase(thing, " ".join([*stated, thing]), tuple(qualities))


def _unhyphenated(word: str) -> list[str]:
    parts = word.split("-")
    is_split = parts[-1] in ATTRIBUTES and {*parts} <= {*ATTRIBUTES, *SHADES, "non", "and"}
    return parts if is_split else [word]


def _starts_a_name(words: list[str]) -> bool:
    return any(_is_name(words[:end]) for end in range(2, len(words) + 1))


def _leads_to_an_attribute(rest: list[str]) -> bool:
    skipped = _LINKS | SHADES | {"not"}
    return next((word for word in rest if word not in skipped), "") in ATTRIBUTES
