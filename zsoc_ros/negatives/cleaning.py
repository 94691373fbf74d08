"""Which suggestions can serve as negatives."""

from collections.abc import Iterable, Sequence

from zsoc_ros.negatives.wordnet import wordnet


def usable(label: str, suggestions: Iterable[str], neighbours: Sequence[str] = ()) -> list[str]:
    """Drop the label itself, its synonyms, plurals, parents and kinds, and repeats.

    Each of those is true of the target too, so as a negative it would reject the target.
    A label that WordNet lacks is placed by `neighbours`, its nearest words: if half of those of
    'Birman' are cats, 'cat' is its parent.
    """
    nouns = wordnet()
    neighbours = () if nouns.meaning(label).senses else neighbours
    kept: list[str] = []
    seen_forms: set[str] = set()
    for suggestion in suggestions:
        forms = nouns.meaning(suggestion).forms
        covered = sum(nouns.is_always(neighbour, suggestion) for neighbour in neighbours)
        is_parent = covered >= max(len(neighbours) / 2, 2)
        if not (forms & seen_forms or is_parent or nouns.are_kin(label, suggestion)):
            kept.append(suggestion)
            seen_forms |= forms
    return kept
