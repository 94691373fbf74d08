"""A table of when each object is in view, as people type it or a spreadsheet saves it."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.labels import clean_label
from zsoc_ros.files import read_text
from zsoc_ros.sources.times import could_be_thousands, parse_time

_NEEDED = ("start", "end", "label")
_COLUMNS = (*_NEEDED, "bag", "topic")
_DELIMITERS = ";\t,|"
# A heading may say its unit, as in "start (s)" or "end_time".
_UNIT = re.compile(r"[\s_]*(time[\s_]*)?([(\[]?(s|secs?|seconds|(hh?:)?mm?:ss)[)\]]?)?")

Row = tuple[int, list[str]]
"""A line's number, and its cells."""


class Interval(NamedTuple):
    """Both ends are included. With no label, it says only that its recording was watched."""

    start_ns: int
    end_ns: int
    label: str
    bag: str
    topic: str
    line: int
    may_be_mangled: bool
    """It ends as a spreadsheet writes mm:ss after taking it for hours and minutes."""


def read_intervals(path: Path) -> list[Interval]:
    try:
        columns, rows = _table(read_text(path))
    except csv.Error as error:
        raise ZsocError(f"{path} cannot be read as a table: {error}") from error
    if not columns:
        raise ZsocError(f"{path} needs a row of headings: {','.join(_NEEDED)}")
    times = [cells[columns.index(name)] for _, cells in rows for name in ("start", "end")]
    has_commas = any("," in time and not could_be_thousands(time) for time in times)
    intervals = []
    for line, cells in rows:
        try:
            intervals.append(_interval(line, columns, cells, "," if has_commas else ""))
        except ZsocError as error:
            raise ZsocError(f"{path}, line {line}: {error}") from error
    if not any(interval.label for interval in intervals):
        raise ZsocError(f"{path} has no interval; add rows such as 0:05,0:12,mug")
    return intervals


def _table(text: str) -> tuple[list[str], list[Row]]:
    """The delimiter is the one that splits some row into the headings."""
    tables = [list(_rows(text, delimiter)) for delimiter in _DELIMITERS]
    for rows in tables:
        for index, (_, cells) in enumerate(rows):
            columns = [_column(cell) for cell in cells]
            if set(_NEEDED) <= set(columns):
                _check_headings(columns)
                body = [row for row in rows[index + 1 :] if row[1] != cells]
                return columns, [(line, row + [""] * len(columns)) for line, row in body]
    for rows in tables:
        if rows and all(len(cells) == 3 and cells[0][:1].isdigit() for _, cells in rows):
            return list(_NEEDED), rows
    return [], []


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    # A comment is blanked, not dropped, so that the lines keep their numbers.
    lines = [line if not line.startswith("#") else "\n" for line in text.splitlines(keepends=True)]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _column(heading: str) -> str:
    heading = heading.lower()
    for name in ("start", "end"):
        if heading.startswith(name) and _UNIT.fullmatch(heading.removeprefix(name)):
            return name
    return heading


def _check_headings(columns: list[str]) -> None:
    """Other columns are the user's notes, unless they look like a slip."""
    for name in columns:
        if name in _COLUMNS and columns.count(name) > 1:
            raise csv.Error(f"two columns are headed '{name}'; keep one")
        if name not in _COLUMNS and name.removesuffix("s") in set(_COLUMNS) - set(columns):
            raise csv.Error(f"there is no column '{name}'{did_you_mean(name, _COLUMNS)}")


def _interval(line: int, columns: list[str], cells: list[str], decimal_mark: str) -> Interval:
    if any(cells[len(columns) :]):
        raise ZsocError(
            "it has more cells than there are headings; with decimal commas, or commas in a "
            "label, use quotes or separate the cells with semicolons"
        )
    named = dict(zip(columns, cells, strict=False))
    start, end, label, bag, topic = (named.get(name, "") for name in _COLUMNS)
    if bag and not (start or end or label):
        return Interval(0, 0, "", bag, topic, line, False)
    if not (start and end):
        raise ZsocError(f"the {'end' if start else 'start'} is empty; give seconds or mm:ss")
    start_ns, end_ns = (parse_time(time, decimal_mark=decimal_mark) for time in (start, end))
    if label.isdigit():
        raise ZsocError(f"the label is the number {label}; with decimal commas, use semicolons")
    if end_ns < start_ns:
        raise ZsocError(f"it ends at {end}, before its start at {start}")
    may_be_mangled = bool(re.fullmatch(r"\d+:\d\d:00", end))
    return Interval(start_ns, end_ns, clean_label(label), bag, topic, line, may_be_mangled)
