"""Reads a label as a phrase: a thing, its attributes, its relations to others, and a choice.

    [choice] [attribute ...] thing [[not] relation thing ...] [in room]

Words are split off only if what is left on each side is plainly a thing. Otherwise they belong to
a name, which is left to the model as it stands. What does split off is checked, or refused.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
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
    r" (?:(?:(?:on|at|to) (?:the|my|your)|on(?= left| right)) (?:far )?(left|right|top|bottom)"
    r"(?:(?:[ -]hand)? side)?"
    rf"|(nearest|closest|farthest|furthest)(?: away)?(?: (?:to |from )?{_US})?)$"
)
_LEAD = rf"(?:{_either({*grammar.LINKS, *grammar.POSES, 'not', 'never'})} )*?"
_RELATION = re.compile(
    rf" (?P<lead>{_LEAD})(?P<word>{_either(grammar.RELATIONS)})(?P<no> no)?(?= )"
)
_STATE_AFTER = re.compile(
    r"(.+?) (?:(?:that|which|who) (?:is|are) |is |are |(?=not |(?:standing|sitting|seated|lying)$))"
    r"(.+)"
)
_POINTER = _either(grammar.ARTICLES | grammar.PRONOUNS)
_SENTENCE = re.compile(
    r".*\?$|(?:how|what|where|which|who|whose|when|why|is|are|please|find|fetch|locate)\b(?!-).+"
    r"|(?:bring|detect|identify|pick up(?! truck| tool)) .+"
    r"|(?:do|does|did|can|could|get|show|tell|give|check) (?:if|i|we|"
    rf"{_POINTER}) .+|(?:go|look|search) (?:to|for|at) .+|i (?:need|want|am) .+"
)
# An article inside a name makes a clause of it, as in 'grab the cup'.
_CLAUSE = re.compile(r"(\S+) (?:an?(?= )|the|my|your|our|me|this|these|those)(?= |$)")
_COUNT = re.compile(
    r"(?P<bound>(?:at (?:least|most)|(?:more|fewer|less) than|exactly|too) )?"
    rf"(?:count(?: the)?|number of|\d\d?|one|{_either(grammar.NUMBERS | grammar.ORDINALS)}) "
    rf"(?!{_either(grammar.MEASURES)}\b.)(?P<thing>.+)"
)
_UNCHECKED = re.compile(
    r"\b(?:(?:not|neither|nor|that|which)(?!-) .+|who (?:is|are) (?!not).+"
    r"|(?<= )(?:upstairs|downstairs|indoors|outdoors|inside|outside|nearby|here|there)$)"
)
_ROOM_WORDS = ("in", "inside", "inside of", "within", "at", "on")
_PART = re.compile(
    rf"{_either(grammar.PARTS)}|{_either(grammar.PARTS | grammar.BODY_PARTS)}(?:\w?e)?d"
)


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
    room: str = ""
    subject: str = ""
    """The label without its room and its choice, if it has either."""

    @property
    def reading(self) -> str:
        """How it was understood. Empty for a plain name."""
        parts = [f"{'not ' * it.is_negated}{it.word}" for it in self.qualities]
        for link in self.links:
            kind = "without" if link.is_negated and link.kind == "with" else link.kind
            other = f"({link.other.reading})" if link.other.reading else f"'{link.other.thing}'"
            parts.append(f"{'not ' * (link.is_negated and kind != 'without')}{kind} {other}")
        parts += [f"in the room '{self.room}'"] if self.room else []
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
def read(label: str, rooms: tuple[str, ...] = ()) -> Phrase:
    """Raises PhraseError for a part that would otherwise be ignored. `rooms` are their names."""
    if quoted := re.fullmatch(r'["“](.*\w.*)["”]', label):
        return as_name(quoted[1])
    text = re.sub(r"\b(is|are|does)n['\u2019]t\b", r"\1 not", plain(label).replace(",", " "))
    text = " ".join(text.split())
    if not text or _is_known_name(text):
        return as_name(label)
    said = text.removeprefix("please ") if _is_sign(text) else text
    is_on_a_sign = _is_sign(text) and not re.search(f" {_POINTER} ", text)
    if _SENTENCE.fullmatch(said) and not is_on_a_sign:
        raise _not_a_thing(text)
    room, text = _room(text, rooms)
    choice, text = _choice(text)
    phrase = replace(_phrase(text, rooms), choice=choice, room=room)
    phrase = replace(phrase, subject=text) if room or choice else phrase
    return phrase if phrase.reading else as_name(label)


def _not_a_thing(text: str) -> PhraseError:
    return PhraseError(text, "it is a question or an order", "name only the thing to look for")


def as_name(label: str) -> Phrase:
    return Phrase(plain(label), plain(label))


def thing_of(label: str) -> str:
    """Return 'mug' for 'the red mug on a table'. A target has its own, which allows for rooms."""
    try:
        return read(label).thing
    except PhraseError:
        return plain(label)


def _room(text: str, rooms: Sequence[str]) -> tuple[str, str]:
    """Return the room and the rest of the text. A 'cup in the kitchen sink' names no room."""
    named = {plain(it.replace(",", " ")): it for it in rooms}
    word, article = _either(_ROOM_WORDS), f"(?:{_either(grammar.ARTICLES)} )"
    room, next_part = _either(map(re.escape, named)), _either({*grammar.RELATIONS, "that", "which"})
    pattern = (
        rf" (?P<lead>{_LEAD}){word} (?P<article>{article})?(?P<room>{room})"
        rf"(?P<more>(?: (?:or|and) (?:{word} )?{article}?{room})*)(?=$| {_LEAD}{next_part}\b(?!-))"
    )
    found = list(re.finditer(pattern, text)) if named else []
    if not found:
        return "", text
    first, before = found[0], text[: found[0].start()]
    if not first["article"] and before.split()[-1] in grammar.VERBS - grammar.NOUNS_TOO:
        return "", text  # A 'walk in closet'.
    if found[1:] or first["more"] or re.search("not |never ", first["lead"]):
        said = found[-1][0].strip()
        raise PhraseError(said, "a label can only ask for one room", "name the room to look in")
    return named[first["room"]], before + text[first.end() :]


def _choice(text: str) -> tuple[Choice | None, str]:
    """Return the choice and the rest of the text."""
    first, _, rest = re.sub(r"^(left|right|top) most ", r"\1most ", text).partition(" ")
    thing = _RELATION.split(rest)[0]
    is_named = first in grammar.SIDES and (
        " ".join(text.split()[:2]) in grammar.NAMES
        or not grammar.PAIRED.isdisjoint(thing.split())
        or _has_wording(thing)
        or not _is_thing(thing)
    )
    if first in grammar.CHOICES and rest and not rest.startswith(("of ", "to ")) and not is_named:
        rest = re.sub(f" to {_US}$", "", rest)
        if other := re.search(r"(?<!next)(?<!close)(?<!near) to (?!the left|the right).*", rest):
            raise PhraseError(first + other[0], "distances are from the camera", "say 'next to'")
        return grammar.CHOICES[first], rest
    side = re.fullmatch(r"(.+ on) the (left|right) side of (.+)", text)
    if side and wordnet().classes(side[3]) & grammar.SURFACES:
        return grammar.CHOICES[side[2]], f"{side[1]} {side[3]}"
    if after := _CHOICE_AFTER.search(text):
        return grammar.CHOICES[after[1] or after[2]], text[: after.start()]
    return None, text


def _phrase(text: str, rooms: Sequence[str]) -> Phrase:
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
        is_negated = (
            bool(re.search("not |never ", cut["lead"])) ^ (word == "without") ^ bool(cut["no"])
        )
        leave_out = f"ask for '{text[: cut.start()]}'"
        if (kind := grammar.RELATIONS[word]) is None:
            raise PhraseError(said, f"nothing checks '{word}'", leave_out)
        may_be_worn = word == "in" and wordnet().may_be(phrase.thing, {"person"})
        rest = text[cut.end() + 1 : end]
        rest += " clothes" * (may_be_worn and bool(_attributes(rest.split())))
        for named in _each_thing(rest, is_negated):
            other = _described(named)
            own_kind = "with" if may_be_worn and _is_worn(other.thing) else kind
            is_place = _is_place(other.thing, word, _is_pointed_at(named))
            if own_kind != "with" and (is_place or _is_like_a_room(other.thing, word, rooms)):
                raise PhraseError(said, _why_no_place(word, rooms), leave_out)
            links.append(Link(own_kind, word.removesuffix("out"), named, other, is_negated))
    return replace(phrase, links=tuple(links))


def _relates(before: str, word: str, after: str) -> bool:
    """Tell 'cup on a table' from 'walk in closet', 'beans on toast' and 'men at work sign'."""
    nouns, other, kind = wordnet(), _RELATION.split(after)[0], grammar.RELATIONS[word]
    # A 'gap between shelves' or a 'crack in the wall' is nothing without them.
    is_a_void = nouns.classes(before) & grammar.VOIDS and "room" not in nouns.classes(other)
    names = (f"{before} {word} {it}" for it in (other, other.split()[0]))
    if (is_a_void and kind in (None, "in")) or any(map(_is_known_name, names)):
        return False
    may_be_wording = kind in (None, "in") or word in ("at", "by", "over")
    if _is_sign(after) and (may_be_wording or (kind == "on" and _has_wording(after))):
        return _is_thing(before) and _is_pointed_at(other)
    if _has_wording(after):
        return _is_thing(before)
    if _is_pointed_at(other) or word == "without":
        return True
    if word in ("in", "on", "over", "behind") and _is_compound(before, other):
        return False
    is_a_dish = _is_food(other) or nouns.classes(other) & {"liquid", "lipid"}
    if word in ("in", "on", "with") and nouns.may_be(before, {"food", "fish"}) and is_a_dish:
        return False
    is_open_ended = kind in (None, "in", "on", "with") or word == "at"
    return bool(nouns.classes(other)) or (is_open_ended and _is_thing(before))


def _is_compound(before: str, other: str) -> bool:
    """Tell 'screw in bulb' and 'all in one printer' from 'screw in bin'."""
    nouns, (*earlier, verb) = wordnet(), before.split()
    if verb not in grammar.NOUNS_TOO:
        return verb in grammar.VERBS or other.split()[0] in ("one", "1")
    classes = nouns.classes(other)
    holds = classes & {"room", "door", "floor", *grammar.SURFACES, *grammar.HOLDERS}
    is_a_noun = earlier and (nouns.is_listed(before) or earlier[-1] not in nouns.adjectives)
    return not (is_a_noun or (holds and "vehicle" not in classes))


def _each_thing(text: str, is_negated: bool) -> list[str]:
    """'Without a hat or a coat' and 'with a hat and a coat' both ask for two things."""
    things = re.split(" (?:and|or|nor) " if is_negated else " and ", text)
    are_things = all(_is_thing(it) and it.split()[-1] not in ATTRIBUTES for it in things)
    return things if are_things and not _is_known_name(plain(text)) else [text]


def _is_place(name: str, word: str, has_article: bool) -> bool:
    """Of words that WordNet lacks, 'in London' is a place and 'in the gripper' is not."""
    nouns, last = wordnet(), name.split()[-1]
    is_numbered = last != name and re.fullmatch(r"\w|\d+\w?", last)
    if name in grammar.PRONOUNS | grammar.PLACES or (is_numbered and word in ("in", "at", "on")):
        return True
    if part := re.fullmatch(rf".+ of {_POINTER} (.+)", name):
        return _is_place(part[1], word, has_article=True)
    if (classes := {name, last, *nouns.classes(name)}) & grammar.HOLDERS:
        return False
    if word != "at" and grammar.RELATIONS[word] != "in":
        # Nothing is on a room, so the bar that a cup is on is a counter.
        return bool(classes & grammar.PLACES - ({"room"} if word == "on" else set()))
    if has_article and not nouns.classes(name):
        return last.endswith(("room", "house", "way", "yard", "space", "shop", "ing"))
    is_solid = nouns.may_be(name, {"artifact", "organism", "body part", "food"})
    return not is_solid or bool(classes & (grammar.PLACES | grammar.PREMISES))


def _is_like_a_room(name: str, word: str, rooms: Sequence[str]) -> bool:
    """A misspelt room must not pass for a thing that no dictionary has."""
    is_unknown = word in _ROOM_WORDS and not wordnet().classes(name)
    return is_unknown and bool(get_close_matches(name, [*map(plain, rooms)], cutoff=0.75))


def _why_no_place(word: str, rooms: Sequence[str]) -> str:
    cause = "a picture of a thing does not show its place"
    if word not in _ROOM_WORDS:
        return cause
    if rooms:
        return f"{cause}, and that is not one of the rooms ({', '.join(rooms)})"
    return f"{cause}, and no rooms_file names a room"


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
    if first in ("and", "&", "of", "to", "or") or _is_pointed_at(name):
        return False
    if _has_wording(name) and not is_a_look:
        return False
    if _names_a_kind(word, name if is_one_noun else first):
        return False
    classes = nouns.classes(name)
    if is_a_look and "matter" in classes and classes & grammar.PREPARATIONS:
        return False  # Green curry is a kind of curry.
    if is_one_noun:
        return True
    if _PART.fullmatch(first) and rest[-1] not in grammar.PARTS:
        return False
    is_a_breed = "organism" in nouns.classes(first) and not nouns.may_be(name, {"artifact"})
    return not (is_a_look and (is_a_breed or _is_food(name)))


def _names_a_kind(word: str, noun: str) -> bool:
    """As in 'standing desk', 'wood glue', 'pink lady' and 'green tea'."""
    nouns, both = wordnet(), f"{word} {noun}"
    if noun in grammar.TREATMENTS and word in grammar.MATERIALS:
        return True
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
    nouns, count = wordnet(), _COUNT.fullmatch(name)
    if count and _is_thing(thing := count["thing"]):
        is_a_grade = re.match("hand |class |generation |floor$", thing) or _has_wording(thing)
        if first in grammar.ORDINALS and not is_a_grade:
            raise PhraseError(name, "things are not counted", "choose one, as in 'leftmost chair'")
        is_a_herd = nouns.is_listed(thing) and "animal" in nouns.classes(thing)
        if count["bound"] or nouns.is_plural(name.split()[-1]) or is_a_herd:
            raise PhraseError(name, "things are not counted", f"ask for '{thing}' and count them")
    if _is_sign(name):
        return
    is_ranked = (
        nouns.is_superlative(first)
        or (first in _DEGREES and " " in rest)
        or (first in ("best", "worst") and nouns.is_listed(rest))
    )
    if is_ranked and rest:
        raise PhraseError(name, f"nothing checks '{first}'", "choose by 'nearest' or 'largest'")
    if first == "no" and nouns.is_listed(rest):
        raise PhraseError(name, "it names nothing to look for", f"say 'person without {rest}'")
    if part := _UNCHECKED.search(name):
        raise PhraseError(part[0], "nothing checks it", "leave it out")
    # Without a verb before it, the article is a title's, as in 'thomas the tank engine'.
    is_a_title = first not in nouns.verbs and not re.match("wh|how|there", first)
    harmless = {*grammar.RELATIONS, *grammar.BEFORE_ARTICLES, *[first] * is_a_title}
    if not {*_CLAUSE.findall(name)} <= harmless:
        raise _not_a_thing(name)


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


def _has_wording(name: str) -> bool:
    """Tell a 'wet floor sign' from an 'exit sign' or a bare 'button'."""
    words = [it for it in name.split()[:-1] if it not in grammar.ARTICLES]
    return _is_sign(name) and not {*words} <= grammar.SIGN_KINDS


def _is_pointed_at(text: str) -> bool:
    return re.match(rf"{_POINTER}\b(?!-)", text) is not None


def _is_worn(thing: str) -> bool:
    return any(wordnet().are_related(thing, each) for each in grammar.WORN)
