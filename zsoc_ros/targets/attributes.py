"""Attributes in a label. A blue mug is so like a red one that only asking about both tells."""

from zsoc_ros.targets.wordnet import spelling, wordnet

# The values in a group exclude one another. Words in one tuple are too close to tell apart.
_GROUPS: tuple[tuple[tuple[str, ...], ...], ...] = (
    (
        *(("red",), ("orange",), ("yellow", "golden"), ("green",), ("blue",), ("purple",)),
        *(("pink",), ("brown",), ("black",), ("white",), ("grey", "gray", "silver")),
    ),
    (("wooden",), ("metal", "steel"), ("plastic",), ("glass",), ("paper", "cardboard")),
    (("open",), ("closed",)),
    (("empty",), ("full",)),
)
_OTHERS = {
    word: [other[0] for other in group if other is not value]
    for group in _GROUPS
    for value in group
    for word in value
}
_BEFORE_AN_ATTRIBUTE = {
    "a",
    "an",
    "the",
    "in",
    "with",
    "wearing",
    "big",
    "large",
    "small",
    *_OTHERS,
}


def contrasts(label: str) -> list[str]:
    """Return the label with each attribute swapped for its alternatives: 'blue mug', ..."""
    words = spelling(label).split()
    places = _attribute_places(words)
    # Something that is both red and white is not wrong for being either.
    stated = [_OTHERS[words[place]] for place in places]
    return [
        " ".join([*words[:place], other, *words[place + 1 :]])
        for place in places
        if sum(bool(set(others) & set(_OTHERS[words[place]])) for others in stated) == 1
        for other in _OTHERS[words[place]]
    ]


def without_attributes(label: str) -> str:
    """Return the thing that the label's leading attributes describe: 'mug' for 'red mug'."""
    words = spelling(label).split()
    places = _attribute_places(words)
    leading = {*places, *(place - 1 for place in places if words[place - 1] == "and")}
    return " ".join(words[next(at for at in range(len(words)) if at not in leading) :])


def _attribute_places(words: list[str]) -> list[int]:
    if wordnet().meaning(" ".join(words)).senses:
        return []  # A black bear may be brown, and orange juice is yellow.
    return [
        place
        for place, word in enumerate(words[:-1])
        if word in _OTHERS
        and (place == 0 or words[place - 1] in _BEFORE_AN_ATTRIBUTE or words[place - 1] == "and")
    ]
