"""The package's error type."""

from collections.abc import Iterable
from difflib import get_close_matches

REINSTALL = "install the Python packages again, with ./run or pip (docs/install.md)"


class ZsocError(Exception):
    """A fault that the user can mend. The message is one line: the cause, then the fix."""


class ModelError(ZsocError):
    """A model cannot be had. That ends a run, where a bad source would only be skipped."""


def first_line(error: BaseException) -> str:
    """Shorten a library's exception to something that fits inside a message."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__


def describe(error: BaseException) -> str:
    """Word any exception for a log or a reply."""
    if isinstance(error, ZsocError):
        return str(error)
    return f"{type(error).__name__}: {first_line(error)}"


def explain_import(error: ImportError) -> str:
    """Describe a failed import and its fix in one line."""
    if any(name in str(error) for name in ("libGL", "libxcb", "libglib", "libgthread")):
        return (
            f"OpenCV needs a screen's libraries ({describe(error)}); run sudo apt-get install "
            "libgl1 libglib2.0-0, or pip install --force-reinstall --no-deps opencv-python-headless"
        )
    return f"{describe(error)}; {REINSTALL}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a hint to end a message with, or nothing if no known word is close."""
    close = get_close_matches(word, list(known), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""
