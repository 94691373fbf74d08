"""The result of one of the doctor's checks, and advice for an import that fails."""

from typing import Literal, NamedTuple

from zsoc_ros.core.errors import describe

REINSTALL = "install the Python packages again, with ./run or pip (docs/install.md)"

Status = Literal["ok", "skip", "warn", "FAIL"]


class Finding(NamedTuple):
    status: Status
    text: str
    """One line. For a warning or a failure: the cause, then the fix."""


def explain_import(error: ImportError) -> str:
    """Describe a failed import and its fix in one line."""
    if any(name in str(error) for name in ("libGL", "libxcb", "libglib", "libgthread")):
        return (
            f"OpenCV needs a screen's libraries ({describe(error)}); run sudo apt-get install "
            "libgl1 libglib2.0-0, or pip install --force-reinstall --no-deps opencv-python-headless"
        )
    return f"{describe(error)}; {REINSTALL}"
