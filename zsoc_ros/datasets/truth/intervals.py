"""Truth as a table of when each object is in view: reading it, and applying it to recordings."""

import csv
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.labels import clean_label, plain
from zsoc_ros.files import read_text
from zsoc_ros.sources.discovery import SourceFile
from zsoc_ros.sources.recordings import Recording, Shot
from zsoc_ros.sources.times import clock, could_be_thousands, parse_time

_NEEDED = ("start", "end", "label")
_COLUMNS = (*_NEEDED, "bag", "topic")
_DELIMITERS = ";\t,|"
# A heading may say its unit, as in "start (s)" or "end_time".
_UNIT = re.compile(r"[\s_]*(time[\s_]*)?([(\[]?(s|secs?|seconds|(hh?:)?mm?:ss)[)\]]?)?")

Row = tuple[int, list[str]]
"""A line's number, and its cells."""

# Times are printed to a hundredth of a second, and one that is copied must still hold its frame.
_SLACK_NS = NS_PER_S // 200


class Interval(NamedTuple):
    """Both ends are included. A row with no label marks a recording in which nothing appears."""

    start_ns: int
    end_ns: int
    label: str
    bag: str
    topic: str
    line: int
    may_be_mangled: bool
    """The end looks like h:mm:00, as when a spreadsheet took mm:ss for hours and minutes."""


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


# From the table's rows to what is in view in each recording.


class Timeline:
    def __init__(
        self, path: Path, rows: Sequence[Interval], recording: Recording, start_ns: int
    ) -> None:
        """What came into view before `start_ns` counts as having come then."""
        topics = ("", recording.topic.strip("/"))
        rows = [row for row in rows if not recording.topic or row.topic.strip("/") in topics]
        if not rows:
            raise ZsocError(f"{path} has no row for {recording.topic} in {recording.path}")
        rows = sorted(row for row in rows if row.label)
        _check_times(path, rows, recording)
        self.labels = [row.label for row in sorted(rows, key=lambda row: row.line)]
        self._start_ns = start_ns
        self._spans: dict[str, list[tuple[int, int]]] = {}
        for row in rows:
            spans = self._spans.setdefault(plain(row.label), [])
            if spans and row.start_ns <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(spans[-1][1], row.end_ns)
            else:
                spans.append((row.start_ns, row.end_ns))

    def in_view(self, shot: Shot) -> dict[str, int]:
        """Return the plain labels in view, each with the time at which it came into view."""
        found = {}
        for label, spans in self._spans.items():
            index = bisect_right(spans, shot.time_ns + _SLACK_NS, key=lambda span: span[0]) - 1
            if index >= 0 and shot.time_ns - _SLACK_NS <= spans[index][1]:
                found[label] = max(spans[index][0], self._start_ns)
        return found


def _check_times(path: Path, rows: list[Interval], recording: Recording) -> None:
    lasts = f"{recording.path} lasts {clock(recording.duration_ns)}"
    # Some videos do not state their length.
    for row in rows if recording.duration_ns or recording.topic else ():
        if row.may_be_mangled and row.end_ns > recording.duration_ns + NS_PER_S:
            raise ZsocError(
                f"{path}, line {row.line} ends at {clock(row.end_ns)}, but {lasts}; if a "
                "spreadsheet took mm:ss for hours and minutes, write seconds instead"
            )
        if row.start_ns > recording.duration_ns + _SLACK_NS:
            fault = f"{path}, line {row.line} starts at {clock(row.start_ns)}, but {lasts}"
            if row is rows[0]:
                raise ZsocError(f"{fault}; count times from the recording's start")
            recording.warn(f"{fault}, so it and any later rows match no frame")
            return


def rows_by_source(
    path: Path, rows: list[Interval], sources: list[SourceFile], warn: Callable[[str], None]
) -> dict[SourceFile, list[Interval]]:
    """Assign the rows to sources by their `bag`. A row without one goes to every source."""
    names = {row.bag for row in rows if row.bag}
    owners = _owners(path, names, sources)
    shares = {
        source: own
        for source in sources
        if (own := [row for row in rows if not row.bag or owners.get(row.bag) == source])
    }
    unknown = ", ".join(sorted(names - set(owners)))
    if not shares:
        raise ZsocError(f"{path} is about {unknown}, and not about {sources[0].path}")
    if unknown:
        warn(f"{path} also names {unknown}, which is not among the sources")
    if unnamed := ", ".join(str(source.name) for source in sources if source not in shares):
        warn(
            f"{path} does not name {unnamed}, which is not scored; for a recording in which "
            "nothing appears, add a row with only its name"
        )
    return shares


class _NameMatch(NamedTuple):
    """How well a typed name fits a source. It may have folders before it, and lack its suffix."""

    agreeing_parts: int
    has_suffix: bool
    has_other_folders: bool


def _owners(path: Path, names: set[str], sources: list[SourceFile]) -> dict[str, SourceFile]:
    claims = {}
    for name in sorted(names):
        fits = {source: _match_name(name, source.path) for source in sources}
        best, *others = sorted(sources, key=lambda source: fits[source][:2], reverse=True)
        if not fits[best].agreeing_parts:
            continue
        if others and fits[others[0]][:2] == fits[best][:2]:
            raise ZsocError(f"'{name}' in {path} could be {best.path} or {others[0].path}")
        claims[name] = best, fits[best]
    # Other folders may be another machine's, unless another name fits better: day1/run, day2/run.
    most: dict[SourceFile, int] = {}
    for source, fit in claims.values():
        most[source] = max(most.get(source, 0), fit.agreeing_parts)
    return {
        name: source
        for name, (source, fit) in claims.items()
        if not fit.has_other_folders or fit.agreeing_parts == most[source]
    }


def _match_name(name: str, path: Path) -> _NameMatch:
    typed = PurePath(name.replace("\\", "/").casefold()).parts[::-1]
    own = PurePath(str(path.absolute()).casefold())
    if not typed or typed[0] not in (own.name, own.stem):
        return _NameMatch(0, False, False)
    agreeing = [a == b for a, b in zip(typed[1:], own.parts[-2::-1], strict=False)]
    return _NameMatch(1 + [*agreeing, False].index(False), typed[0] == own.name, not all(agreeing))
