"""Which suggestions can serve as negatives."""

from collections.abc import Iterable

from zsoc_ros.negatives.wordnet import wordnet


def usable(label: str, suggestions: Iterable[str]) -> list[str]:
    """Drop the label itself, its synonyms, plurals, parents and kinds, and repeats.

    Each of those is true of the target too, so as a negative it would reject the target.
    """
    nouns = wordnet()
    kept: list[str] = []
    seen_forms: set[str] = set()
    for suggestion in suggestions:
        forms = nouns.meaning(suggestion).forms
        if not forms & seen_forms and not nouns.are_kin(label, suggestion):
            kept.append(suggestion)
            seen_forms |= forms
    return kept
