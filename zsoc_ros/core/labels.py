"""What counts as a label, and as what goes with one."""

import unicodedata
from collections.abc import Iterable

from zsoc_ros.core.errors import ZsocError

MAX_LABEL_LENGTH = 100
MAX_NEGATIVES = 200


def clean_label(text: str, role: str = "label") -> str:
    """Return `text` as the user wrote it, less stray white space, or refuse it."""
    if not isinstance(text, str):
        raise ZsocError(f"a {role} must be text, not {type(text).__name__}")
    label = text
    # Normalising a flood of combining marks takes quadratic time.
    if len(text) <= 100 * MAX_LABEL_LENGTH:
        label = unicodedata.normalize("NFC", " ".join(text.split()))
    if len(label) > MAX_LABEL_LENGTH:
        raise ZsocError(f"the {role} has {len(label)} characters; use at most {MAX_LABEL_LENGTH}")
    if not label:
        raise ZsocError(f"the {role} is empty; name an object, such as 'coffee mug'")
    if not label.isprintable():
        raise ZsocError(f"the {role} {label!r} has unprintable characters; remove them")
    if not any(character.isalnum() for character in label):
        raise ZsocError(f"the {role} '{label}' has no letters or digits; name an object")
    return label


def plain(label: str) -> str:
    """Return the form that is embedded and compared: 'The Coffee_Mug' is 'coffee mug'."""
    words = label.replace("_", " ").lower().split()
    if len(words) > 1 and words[0] in ("a", "an", "the"):
        words = words[1:]
    return " ".join(words)


def clean_negatives(negatives: str | Iterable[str]) -> tuple[str, ...]:
    """Return the user's negatives without blanks or repeats. One string splits at commas."""
    if isinstance(negatives, str):
        negatives = negatives.replace(";", ",").split(",")
    by_plain_form: dict[str, str] = {}
    for text in negatives:
        if not isinstance(text, str) or text.strip():
            negative = clean_label(text, "negative")
            by_plain_form.setdefault(plain(negative), negative)
        if len(by_plain_form) > MAX_NEGATIVES:
            raise ZsocError(f"too many negatives; give at most {MAX_NEGATIVES}")
    return tuple(by_plain_form.values())


def checked_min_score(min_score: float | None) -> float | None:
    """As in the service, 0 stands for the setting of that name."""
    if min_score is not None and not 0 <= min_score <= 1:
        raise ZsocError(f"min_score must be from 0 to 1, not {min_score:g}")
    return min_score or None


def prompt(template: str, label: str) -> str:
    # Not str.format, which would read braces in the template's own words.
    return template.replace("{}", plain(label))
