"""The package's error type."""

from collections.abc import Iterable
from difflib import get_close_matches


class ZsocError(Exception):
    """A fault that the user can mend. The message is one line: the cause, then the fix."""


def first_line(error: BaseException) -> str:
    """Shorten a library's exception to something that fits inside a message."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__


def describe(error: BaseException) -> str:
    """Word any exception for a log or a reply."""
    if isinstance(error, ZsocError):
        return str(error)
    return f"{type(error).__name__}: {first_line(error)}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a hint to end a message with, or nothing if no known word is close."""
    close = get_close_matches(word, list(known), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""
