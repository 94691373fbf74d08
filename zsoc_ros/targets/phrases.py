"""Reads a label as a phrase: a thing, its attributes, its relations to others, and a choice.

    [choice] [attribute ...] thing [[not] relation thing ...]

Words are split off only if what is left on each side is plainly a thing. Otherwise they belong to
a name, which is left to the model as it stands. What does split off is checked, or refused.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from zsoc_ros.core.choices import Choice
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import plain
from zsoc_ros.core.targets import RelationKind
from zsoc_ros.targets import grammar
from zsoc_ros.targets.attributes import ATTRIBUTES, SHADES, Attribute
from zsoc_ros.targets.wordnet import wordnet


def _either(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words, key=lambda it: (-len(it), it)))})"


_DEGREES = ("most", "least")
_US = "(?:me|us|you|the robot|the camera)"
_CHOICE_AFTER = re.compile(
    r" (?:(?:on|at|to) (?:the|my|your) (?:far )?(left|right|top|bottom)"
    rf"|(nearest|closest|farthest|furthest)(?: away)?(?: (?:to |from )?{_US})?)$"
)
_RELATION = re.compile(
    rf" (?P<lead>(?:{_either({*grammar.LINKS, *grammar.POSES, 'not'})} )*?)"
    rf"(?P<word>{_either(grammar.RELATIONS)})(?P<no> no)?(?= )"
)
_STATE_AFTER = re.compile(
    r"(.+?) (?:(?:that|which|who) (?:is|are) |is |are |(?=not |(?:standing|sitting|seated|lying)$))"
    r"(.+)"
)
_POINTER = _either(grammar.ARTICLES | grammar.PRONOUNS)
_SENTENCE = re.compile(
    r".*\?$|(?:how|what|where|which|who|whose|when|why|is|are|please|find|fetch|locate)\b(?!-).+"
    r"|(?:do|does|did|can|could|get|bring|show|tell|give|check|pick up) (?:if|i|we|"
    rf"{_POINTER}) .+|(?:go|look|search) (?:to|for|at) .+|i (?:need|want|am) .+"
)
_COUNT = re.compile(
    r"(?:(?:at (?:least|most)|(?:more|fewer|less) than|exactly|too) )?"
    rf"(?:count(?: the)?|number of|\d+|{_either(grammar.NUMBERS)}) (.+)"
)
_UNCHECKED = re.compile(
    r"\b(?:(?:not|neither|nor|that|which)(?!-) .+|who (?:is|are) (?!not).+"
    r"|(?<= )(?:upstairs|downstairs|indoors|outdoors|inside|outside|nearby|here|there)$"
    r"|^(?:second|third|fourth|fifth) \w+(?:est|most) .+)"
)
_RANKED_FROM = re.compile(r"(?:first|second|third|fourth|fifth|last|\d+[a-z]{2}) (?:.* )?from .*")


class Quality(NamedTuple):
    """An attribute. It stands between two texts, and so may each of its rivals."""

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
    refusal: str = ""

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
            is_listed = wordnet().is_listed
            is_adjective = not (is_listed(first) or first in ATTRIBUTES or is_listed(text))
            return (first, rest) if is_adjective and is_listed(rest) else None

        if (own := split(self.thing)) is None:
            return self
        others = filter(None, map(split, look_alikes))
        rivals = tuple(word for word, noun in others if noun == own[1] and word != own[0])
        added = (Quality(own[0], Attribute(rivals), after=own[1]),) if rivals else ()
        return replace(self, qualities=self.qualities + added)


class PhraseError(ZsocError):
    def __init__(self, part: str, cause: str, instead: str) -> None:
        super().__init__(
            f"'{part}' in the label is not understood, since {cause}; {instead}, or put the whole "
            "label in double quotes if it is a name"
        )


@lru_cache(maxsize=2048)
def read(label: str) -> Phrase:
    """Raises PhraseError for a part that would otherwise be ignored."""
    if quoted := re.fullmatch(r'["“](.*\w.*)["”]', label):
        return as_name(quoted[1])
    text = re.sub(r"\b(is|are|does)n['\u2019]t\b", r"\1 not", plain(label).replace(",", " "))
    text = " ".join(text.split())
    if not text or _is_known_name(text):
        return as_name(label)
    is_on_a_sign = _is_sign(text) and not re.search(f" {_POINTER} ", text)
    if _SENTENCE.fullmatch(text) and not is_on_a_sign:
        raise PhraseError(text, "it is a question or an order", "name only the thing to look for")
    if _RANKED_FROM.fullmatch(text):
        raise PhraseError(text, "things are not counted", "choose one, as in 'leftmost chair'")
    choice, text = _choice(text)
    phrase = replace(_phrase(text), choice=choice)
    return phrase if phrase.reading else as_name(label)


def as_name(label: str) -> Phrase:
    return Phrase(plain(label), plain(label))


def thing_of(label: str) -> str:
    """Return 'mug' for 'the nearest red mug on a table'. The label need not be a target's."""
    try:
        return read(label).thing
    except PhraseError:
        return plain(label)


def _choice(text: str) -> tuple[Choice | None, str]:
    """Return the choice and the rest of the text."""
    first, _, rest = re.sub(r"^(left|right|top) most ", r"\1most ", text).partition(" ")
    thing = _RELATION.split(rest)[0]
    is_named = first in grammar.SIDES and not (
        grammar.PAIRED.isdisjoint(thing.split()) and not _is_sign(thing) and _is_thing(thing)
    )
    if first in grammar.CHOICES and rest and not rest.startswith(("of ", "to ")) and not is_named:
        rest = re.sub(f" to {_US}$", "", rest)
        if other := re.search(r"(?<!next)(?<!close)(?<!near) to (?!the left|the right).*", rest):
            raise PhraseError(first + other[0], "distances are from the camera", "say 'next to'")
        return grammar.CHOICES[first], rest
    if after := _CHOICE_AFTER.search(text):
        return grammar.CHOICES[after[1] or after[2]], text[: after.start()]
    return None, text


def _phrase(text: str) -> Phrase:
    """Every relation is the first thing's: the 'cup on a table next to a book' is next to it."""
    cuts: list[re.Match[str]] = []
    for match in _RELATION.finditer(text):
        before = text[cuts[-1].end() if cuts else 0 : match.start()].strip()
        if before and _relates(before, match["word"], text[match.end() + 1 :]):
            cuts.append(match)
    head, *ends = *(cut.start() for cut in cuts), len(text)
    phrase, links = _described(text[:head]), []
    for cut, end in zip(cuts, ends, strict=True):
        word, said = cut["word"], text[cut.start() + 1 : end]
        is_negated = ("not " in cut["lead"]) ^ (word == "without") ^ bool(cut["no"])
        leave_out = f"ask for '{text[: cut.start()]}'"
        if (kind := grammar.RELATIONS[word]) is None:
            raise PhraseError(said, f"nothing checks '{word}'", leave_out)
        for named in _each_thing(text[cut.end() + 1 : end], is_negated):
            other, nouns = _described(named), wordnet()
            if kind != "with" and _is_place(other.thing, word):
                raise PhraseError(said, "a picture of a thing does not show its place", leave_out)
            is_worn = _is_worn(other.thing) and nouns.are_related(phrase.thing, "person")
            own_kind = "with" if kind == "in" and is_worn else kind
            links.append(Link(own_kind, word.removesuffix("out"), named, other, is_negated))
    return replace(phrase, links=tuple(links))


def _relates(before: str, word: str, after: str) -> bool:
    """Tell 'cup on a table' from 'walk in closet', 'beans on toast' and 'men at work sign'."""
    nouns, other, kind = wordnet(), _RELATION.split(after)[0], grammar.RELATIONS[word]
    is_pointed_at = re.match(rf"{_POINTER}\b(?!-)", other) is not None
    # A 'gap between shelves' or a 'crack in the wall' is nothing without them.
    is_a_void = nouns.classes(before) & grammar.VOIDS and "room" not in nouns.classes(other)
    if is_a_void or _is_known_name(f"{before} {word} {other}"):
        return False
    if _is_sign(after):
        return _is_thing(before) and (is_pointed_at or kind == "with")
    if is_pointed_at or word == "without":
        return True
    is_compound = before.split()[-1] in grammar.VERBS or other.split()[0] in ("one", "1")
    if word in ("in", "on", "over") and is_compound:
        return False
    if word in ("in", "on", "with") and _is_food(before) and _is_food(other):
        return False
    is_open_ended = kind in (None, "in", "on", "with") or word == "at"
    return bool(nouns.classes(other)) or (is_open_ended and _is_thing(before))


def _each_thing(text: str, is_negated: bool) -> list[str]:
    """'Without a hat or a coat' and 'with a hat and a coat' both ask for two things."""
    things = re.split(" (?:and|or|nor) " if is_negated else " and ", text)
    are_things = all(_is_thing(it) and it.split()[-1] not in ATTRIBUTES for it in things)
    return things if are_things and not _is_known_name(plain(text)) else [text]


def _is_place(name: str, word: str) -> bool:
    """Only what is known to be a thing can hold another, so 'in London' is a place."""
    nouns, last = wordnet(), name.split()[-1]
    is_numbered = last != name and re.fullmatch(r"\w|\d+\w?", last)
    if name in grammar.PRONOUNS or (is_numbered and word in ("in", "at", "on")):
        return True
    if (classes := {last, *nouns.classes(name)}) & grammar.HOLDERS:
        return False
    if word != "at" and grammar.RELATIONS[word] != "in":
        return bool(classes & grammar.PLACES)
    is_solid = nouns.may_be(name, {"artifact", "organism", "body part", "food"})
    return not is_solid or bool(classes & (grammar.PLACES | grammar.PREMISES))


def _described(text: str) -> Phrase:
    """Take the attributes from before the thing, and from a 'that is' after it."""
    text = re.sub(rf"^(?:{_either(grammar.ARTICLES)} )+(?!in )", "", text)
    found: dict[str, bool] = {}
    if (tail := _STATE_AFTER.fullmatch(text)) and (found := _attributes(tail[2].split())):
        text = tail[1]
    leading, thing = _leading_attributes(text)
    _check_name(thing)
    found = leading | found
    stated = [word for word, is_negated in found.items() if not is_negated]
    qualities = []
    for word, is_negated in found.items():
        # Something that is both red and white is not wrong for being either.
        rivals = tuple(it for it in ATTRIBUTES[word].rivals if it not in stated)
        attribute = ATTRIBUTES[word]._replace(rivals=rivals)
        qualities += [Quality(word, attribute, "", thing, is_negated)] * bool(rivals)
    return Phrase(thing, " ".join([*stated, thing]), tuple(qualities))


def _attributes(words: Sequence[str]) -> dict[str, bool]:
    """Return whether each is negated, or nothing unless all the words are about attributes."""
    found, is_negated = {}, False
    parts = "-".join(words).split("-")
    for word in parts:
        if word in ATTRIBUTES:
            found[word], is_negated = is_negated, False
        elif word in ("not", "non"):
            is_negated = True
        elif word not in {*SHADES, "and", "or", "but"}:
            return {}
    return found if parts[-1] in ATTRIBUTES else {}


def _leading_attributes(text: str) -> tuple[dict[str, bool], str]:
    """Return them and the thing. Other adjectives stay in its name."""
    words = text.split()
    starts = (at for at in range(len(words)) if _starts_a_known_name(words[at:]))
    for cut in range(next(starts, len(words) - 1), 0, -1):
        *earlier, last = words[:cut]
        kept = [it for it in earlier if _is_other_adjective(it)]
        found = _attributes([*(it for it in earlier if it not in kept), last])
        if found and _takes(last.split("-")[-1], " ".join(words[cut:])):
            return found, " ".join([*kept, *words[cut:]])
    return {}, text


def _takes(word: str, name: str) -> bool:
    """Tell whether the attribute just before a name is the whole thing's."""
    nouns, (first, *rest) = wordnet(), name.split()
    is_a_look, is_one_noun = ATTRIBUTES[word].is_look, not rest or nouns.is_listed(name)
    if first in ("and", "&", "of", "to", "or") or (_is_sign(name) and rest and not is_a_look):
        return False
    if _names_a_kind(word, name if is_one_noun else first):
        return False
    classes = nouns.classes(name)
    if is_a_look and "matter" in classes and classes & grammar.PREPARATIONS:
        return False  # Green curry is a kind of curry, and glass cleaner is not made of glass.
    if is_one_noun:
        return True
    is_a_participle = first.endswith("ed") and not (first in ATTRIBUTES or nouns.is_listed(first))
    is_a_variety = is_a_look and (_is_food(name) or "organism" in nouns.classes(first))
    return not (first in grammar.PARTS or is_a_participle or is_a_variety)


def _names_a_kind(word: str, noun: str) -> bool:
    """As in 'standing desk', 'pink lady' and 'green tea'."""
    nouns, both = wordnet(), f"{word} {noun}"
    if "artifact" in nouns.classes(noun):
        return word in ("standing", "sitting")
    if nouns.is_listed(both) and not nouns.are_related(noun, "produce"):
        return bool(nouns.classes(both) & {"food", "plant"})
    return False


def _check_name(name: str) -> None:
    """Refuse what would pass for a name, and be ignored."""
    if _is_known_name(name):
        return
    first, _, rest = name.partition(" ")
    count = _COUNT.fullmatch(name)
    if count and wordnet().is_plural(name.split()[-1]) and _is_thing(count[1]):
        raise PhraseError(name, "things are not counted", f"ask for '{count[1]}' and count them")
    if _is_sign(name):
        return
    is_ranked = wordnet().is_superlative(first) or (first in _DEGREES and " " in rest)
    if is_ranked and rest:
        raise PhraseError(name, f"nothing checks '{first}'", "choose by 'nearest' or 'largest'")
    if first == "no" and wordnet().is_listed(rest):
        raise PhraseError(name, "it names nothing to look for", f"say 'person without {rest}'")
    if part := _UNCHECKED.search(name):
        raise PhraseError(part[0], "nothing checks it", "leave it out")


def _is_thing(text: str) -> bool:
    """A noun that WordNet has, after an article, adjectives or one other noun."""
    words = [it for it in text.split() if it not in grammar.ARTICLES]
    words = [it for it in words[:-1] if not _attributes([it])] + words[-1:]
    is_listed = wordnet().is_listed
    if is_listed(" ".join(words)):
        return True
    return len(words) > 1 and words[0] != "no" and is_listed(" ".join(words[1:]))


def _is_known_name(text: str) -> bool:
    """A black bear may be brown, but a 'blue bottle' is seldom the fly of that name."""
    nouns, words = wordnet(), text.split()
    if not nouns.meaning(text).senses:
        return text in grammar.NAMES
    if len(words) == 1 or words[0] not in ATTRIBUTES:
        return True
    is_a_species = nouns.is_always(text, words[-1]) and nouns.is_always(text, "organism")
    is_pictured = nouns.is_pictured(text) and not _is_worn(words[-1])
    return is_a_species or is_pictured


def _starts_a_known_name(words: Sequence[str]) -> bool:
    """The 'small white' is a butterfly, but not in 'small white cup'."""
    ends = (end for end in range(2, len(words) + 1) if words[end - 1] not in ATTRIBUTES)
    return any(_is_known_name(" ".join(words[:end])) for end in ends)


def _is_other_adjective(word: str) -> bool:
    return word in wordnet().adjectives and word not in _DEGREES and not _attributes([word, "red"])


def _is_food(name: str) -> bool:
    return wordnet().may_be(name, {"food"})


def _is_sign(name: str) -> bool:
    return name.rpartition(" ")[2] in grammar.SIGNS


def _is_worn(thing: str) -> bool:
    return any(wordnet().are_related(thing, each) for each in grammar.WORN)
