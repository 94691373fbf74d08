"""WordNet's nouns for visible things: which words mean the same, and which are kinds of which."""

import gzip
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

from zsoc_ros.core.labels import plain
from zsoc_ros.support.files import DATA_DIR

LEXICON_DIR = DATA_DIR / "lexicon"

_PLURAL_ENDINGS = (("s", ""), ("es", ""), ("ies", "y"), ("men", "man"))
_AFTER_THE_HEAD = re.compile(r" (?:with|without|in|on|at|near|under|of|for|wearing|holding) .*")


def spelling(label: str) -> str:
    """Return the form in which words are looked up: plain, with hyphens as spaces."""
    return " ".join(plain(label).replace("-", " ").split())


def read_table(name: str) -> list[list[str]]:
    content = (LEXICON_DIR / name).read_bytes()
    text = (gzip.decompress(content) if name.endswith(".gz") else content).decode()
    return [line.split("\t") for line in text.splitlines()]


@dataclass(frozen=True)
class Word:
    """A word of the lexicon. One with neither synsets nor parents names a background."""

    text: str
    synsets: tuple[str, ...]
    parents: tuple[str, ...]
    """For a word that WordNet lacks, what it is a kind of."""


@dataclass(frozen=True)
class Meaning:
    """Where a label stands among the nouns."""

    forms: frozenset[str]
    """Its spellings, singular and plural."""
    senses: frozenset[str]
    """The synsets that it names. Empty if WordNet lacks it."""
    head: frozenset[str]
    """For a phrase that WordNet lacks, the senses of its main noun: 'mug' for 'red mug'."""
    above: frozenset[str]
    """Every synset that it is a kind of."""


class WordNet:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._parents: dict[str, list[str]] = {}
        self._children: dict[str, list[str]] = defaultdict(list)
        # For each lemma: how common the sense is, whether the lemma leads its synset, the synset.
        self._senses: dict[str, list[tuple[int, bool, str]]] = defaultdict(list)
        for synset, parents, lemmas in read_table("hierarchy.tsv.gz"):
            self._parents[synset] = parents.split()
            for parent in self._parents[synset]:
                self._children[parent].append(synset)
            self._names[synset] = lemmas.partition(":")[0]
            # Without spaces, because WordNet's 'wineglass' is most people's 'wine glass'.
            for place, entry in enumerate(re.sub("[ -]", "", lemmas).split("|")):
                lemma, _, rank = entry.rpartition(":")
                self._senses[lemma].append((int(rank), place == 0, synset))
        self._singulars = {row[0]: row[1] for row in read_table("plurals.tsv")}
        self._singulars["people"] = "person"
        self.adjectives = frozenset(row[0] for row in read_table("adjectives.tsv.gz"))
        self.verbs = frozenset(row[0] for row in read_table("verbs.tsv.gz"))
        self.words = tuple(_word(*row) for row in read_table("words.tsv"))
        self._word_parents = {spelling(word.text): word.parents for word in self.words}
        pictured = {key for word in self.words for key in word.synsets + word.parents}
        self._pictured = pictured | self.ancestors(pictured)
        self.meaning = lru_cache(maxsize=2048)(self._meaning)

    def name(self, synset: str) -> str:
        return self._names[synset]

    def ancestors(self, synsets: Iterable[str]) -> set[str]:
        return _reachable(synsets, self._parents)

    def descendants(self, synsets: Iterable[str]) -> set[str]:
        return _reachable(synsets, self._children)

    def _meaning(self, label: str) -> Meaning:
        text = spelling(label)
        forms = self._forms(text)
        senses = self._usual_senses(forms)
        parents = {parent for form in forms for parent in self._word_parents.get(form, ())}
        if parents:
            senses = {key for key in senses if parents & {key, *self.ancestors([key])}}
        head = set() if senses else parents or self._head_senses(text)
        above = head | self.ancestors(senses | head)
        return Meaning(frozenset(forms), frozenset(senses), frozenset(head), frozenset(above))

    def is_listed(self, name: str) -> bool:
        meaning = self.meaning(name)
        return bool(meaning.senses or any(map(self._word_parents.get, meaning.forms)))

    def classes(self, name: str) -> set[str]:
        """Return what the name's commonest sense is a kind of, itself included.

        For a name that WordNet lacks, its main noun stands in.
        """
        words = _AFTER_THE_HEAD.sub("", spelling(name)).split()
        endings = [spelling(name), *(" ".join(words[start:]) for start in range(len(words)))]
        forms = (form.replace(" ", "") for ending in endings for form in self._forms(ending))
        commonest = next(([min(self._senses[it])[2]] for it in forms if it in self._senses), [])
        return {self._names[key] for key in (*commonest, *self.ancestors(commonest))}

    def may_be(self, name: str, classes: set[str]) -> bool:
        """Tell whether any usual sense of the name is a kind of one of these."""
        return not classes.isdisjoint(
            {*self.classes(name), *map(self.name, self.meaning(name).above)}
        )

    def is_plural(self, name: str) -> bool:
        forms = self.meaning(name).forms - {spelling(name)}
        return any(form.replace(" ", "") in self._senses for form in forms)

    def singular(self, name: str) -> str:
        """A plural with a meaning of its own, such as 'glasses', stays."""
        start, space, last = name.rpartition(" ")
        if start and not self.meaning(name).senses:
            return start + space + self.singular(last)
        senses = self.meaning(name).senses
        others = (it for it in self._forms(name) if it != name)
        return next((it for it in others if senses & self._usual_senses([it])), name)

    def is_superlative(self, word: str) -> bool:
        """Tell whether it is an adjective's superlative, and no noun."""
        stem = word.removesuffix("est")
        stems = {stem, f"{stem}e", re.sub("i$", "y", stem), re.sub(r"(.)\1$", r"\1", stem)}
        return stem != word and not (stems.isdisjoint(self.adjectives) or self.is_listed(word))

    def is_pictured(self, name: str) -> bool:
        """Tell whether the lexicon has the name as it is spelt."""
        return not self.meaning(name).forms.isdisjoint(self._word_parents)

    def are_related(self, first: str, second: str) -> bool:
        """Tell whether two labels name one thing, or one is a kind of the other."""
        a, b = self.meaning(first), self.meaning(second)
        return bool(
            a.forms & b.forms
            or a.senses & (b.senses | b.above)
            or b.senses & a.above
            or _is_narrowed(a, b)
            or _is_narrowed(b, a)
        )

    def are_synonyms(self, first: str, second: str) -> bool:
        a, b = self.meaning(first), self.meaning(second)
        return bool(a.forms & b.forms or a.senses & b.senses)

    def is_always(self, kind: str, label: str) -> bool:
        """Tell whether `kind` is `label`, or in each of its senses a kind of it."""
        a, b = self.meaning(kind), self.meaning(label)
        if self.are_synonyms(kind, label):
            return True
        starts = a.senses or a.head
        return bool(starts) and all(b.senses & {key, *self.ancestors([key])} for key in starts)

    def is_covered(self, label: str, class_names: Iterable[str]) -> bool:
        """Tell whether a detector of these classes boxes whatever the label names.

        A beagle is a dog, but only WordNet can vouch for that: a 'toy car' may not look like a car.
        """
        name = label if self.meaning(label).senses else _AFTER_THE_HEAD.sub("", spelling(label))
        is_one = self.is_always if self.is_listed(name) else self.are_synonyms
        return any(is_one(name, class_name) for class_name in class_names)

    def _forms(self, text: str) -> list[str]:
        """Return `text` and the singulars that it may be the plural of, the likeliest first."""
        start, space, last = text.rpartition(" ")
        irregular = [self._singulars[last]] if last in self._singulars else []
        endings = () if last.endswith("ss") else _PLURAL_ENDINGS
        regular = [last.removesuffix(old) + new for old, new in endings if last.endswith(old)]
        # As written before a regular singular, so that 'glasses' is not the plural of 'glass'.
        return [start + space + word for word in (*irregular, last, *regular) if word]

    def _usual_senses(self, forms: list[str]) -> set[str]:
        """Keep both senses of 'mouse', but not the 'dog' that is a sausage."""
        entries = [sorted(self._senses.get(form.replace(" ", ""), ())) for form in forms]
        for senses in entries:
            if pictured := [sense for sense in senses if sense[2] in self._pictured]:
                usual = {key for rank, leads, key in pictured if rank < (5 if leads else 2)}
                return usual | {pictured[0][2]}
        return next(({senses[0][2]} for senses in entries if senses), set())

    def _head_senses(self, text: str) -> set[str]:
        words = _AFTER_THE_HEAD.sub("", text).split()
        endings = (" ".join(words[start:]) for start in range(len(words)))
        return next(filter(None, (self._usual_senses(self._forms(end)) for end in endings)), set())


@cache
def wordnet() -> WordNet:
    return WordNet()


def _word(text: str, synsets: str = "", parents: str = "") -> Word:
    return Word(text, tuple(synsets.split()), tuple(parents.split()))


def _is_narrowed(phrase: Meaning, noun: Meaning) -> bool:
    """Spot what WordNet lacks: 'toy drone' for 'drone', and 'birman cat' for 'birman'."""
    pairs = [(form, other) for form in phrase.forms for other in noun.forms]
    return not phrase.senses and any(
        form.endswith(f" {other}") or (not noun.above and form.startswith(f"{other} "))
        for form, other in pairs
    )


def _reachable(start: Iterable[str], links: Mapping[str, list[str]]) -> set[str]:
    reached: set[str] = set()
    waiting = list(start)
    while waiting:
        for synset in links.get(waiting.pop(), ()):
            if synset not in reached:
                reached.add(synset)
                waiting.append(synset)
    return reached
