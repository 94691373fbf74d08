"""Reports as plain text, for the terminal and the evaluation node's log."""

import io
import sys
from collections.abc import Container, Iterable

from rich import box
from rich.console import Console
from rich.table import Table

_IN_ASCII = str.maketrans({"─": "-", "±": "+-"})


def render(parts: Iterable[str | Table]) -> str:
    text = io.StringIO()
    # Wide, so that no figure is cut short; no markup, so that a label stays text.
    console = Console(file=text, width=400, markup=False, emoji=False, highlight=False)
    for part in parts:
        console.print(part, soft_wrap=isinstance(part, str))
    rendered = "\n".join(line.rstrip() for line in text.getvalue().splitlines()).strip()
    is_unicode = (getattr(sys.stdout, "encoding", None) or "utf").lower().startswith("utf")
    return rendered if is_unicode else rendered.translate(_IN_ASCII)


def table(headings: list[str], rows: list[list[str]], texts: Container[str] = ()) -> Table:
    """The first column and those in `texts` hold words, and the others figures."""
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        drawn.add_column(heading, justify="right" if index and heading not in texts else "left")
    for row in rows:
        drawn.add_row(*row)
    return drawn
