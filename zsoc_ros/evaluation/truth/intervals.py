"""Truth as a table of when each object is in view: reading it, and applying it to recordings."""

import csv
import io
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path, PurePath
from typing import NamedTuple

from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.labels import clean_label, plain
from zsoc_ros.sources.discovery import SourceFile
from zsoc_ros.sources.recordings import Recording, Shot
from zsoc_ros.sources.times import clock, could_be_thousands, parse_time
from zsoc_ros.support.files import read_text

_NEEDED = ("start", "end", "label")
_COLUMNS = (*_NEEDED, "bag", "topic")
_DELIMITERS = ";\t,|"
# A heading may say its unit, as in "start (s)" or "end_time".
_UNIT = re.compile(r"[\s_]*(time[\s_]*)?([(\[]?(s|secs?|seconds|(hh?:)?mm?:ss)[)\]]?)?")
# Not a row that starts with a spreadsheet's error, such as #VALUE! or #N/A.
_COMMENT = re.compile(
    rf"#(?!([^\s{_DELIMITERS}]+[!?]|N/[AD]|NV)[{_DELIMITERS}]+[^\s{_DELIMITERS}])"
)
_TIME_CELL = re.compile(r"\d[\d:.]* ?(s|sec)?")

Row = tuple[int, list[str]]
"""The number of its first line, and its cells."""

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
                _check_quotes(rows, columns, index)
                _check_headings(columns)
                body = [row for row in rows[index + 1 :] if row[1] != cells]
                return columns, [(line, row + [""] * len(columns)) for line, row in body]
    for rows in tables:
        if rows and all(len(cells) == 3 and cells[0][:1].isdigit() for _, cells in rows):
            _check_quotes(rows, _NEEDED, 0)
            return list(_NEEDED), rows
    return [], []


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    # A comment is blanked, not dropped, so that the lines keep their numbers.
    lines = ["\n" if _COMMENT.match(line) else line for line in io.StringIO(text)]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    for row in reader:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield line, cells
        line = reader.line_num + 1


def _column(heading: str) -> str:
    heading = heading.lower()
    for name in ("start", "end"):
        if heading.startswith(name) and _UNIT.fullmatch(heading.removeprefix(name)):
            return name
    return heading


def _check_quotes(rows: list[Row], columns: Sequence[str], heading_index: int) -> None:
    """A stray quote takes the rows below it into one cell, where they would be lost."""
    for index, (line, cells) in enumerate(rows):
        for at, cell in enumerate(cells):
            if "\n" not in cell:
                continue
            is_note = index < heading_index or at >= len(columns) or columns[at] not in _COLUMNS
            has_cells = not set(_DELIMITERS).isdisjoint(cell.partition("\n")[2])
            if (has_cells and not is_note) or any(map(_has_two_times, cell.split("\n"))):
                raise csv.Error(f"line {line}: a quote is not closed; close or remove it")


def _has_two_times(line: str) -> bool:
    cells = re.split(f"[{_DELIMITERS}]", line)
    return sum(bool(_TIME_CELL.fullmatch(cell.strip(' "'))) for cell in cells) >= 2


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
    by_owner: dict[SourceFile | None, list[Interval]] = defaultdict(list)
    for row in rows:
        if not row.bag or row.bag in owners:
            by_owner[owners.get(row.bag)].append(row)
    shares = {
        source: sorted(own, key=lambda row: row.line)
        for source in sources
        if (own := by_owner[None] + by_owner[source])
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
    source: SourceFile
    agreeing_parts: int
    has_other_folders: bool


def _owners(path: Path, names: set[str], sources: list[SourceFile]) -> dict[str, SourceFile]:
    """A typed name may have folders before it, and lack its suffix."""
    # Each source under every ending of its path, with its suffix and without.
    index: dict[tuple[bool, tuple[str, ...]], list[SourceFile]] = defaultdict(list)
    for source in sources:
        own = PurePath(str(source.path.absolute()).casefold())
        for start in range(len(own.parts)):
            index[True, own.parts[start:]].append(source)
            index[False, (*own.parts[start:-1], own.stem)].append(source)
    matches = {}
    for name in sorted(names):
        typed = PurePath(name.replace("\\", "/").casefold()).parts
        for start, has_suffix in product(range(len(typed)), (True, False)):
            if found := index.get((has_suffix, typed[start:])):
                if len(found) > 1:
                    raise ZsocError(
                        f"'{name}' in {path} could be {found[0].path} or {found[1].path}"
                    )
                matches[name] = _NameMatch(found[0], len(typed) - start, start > 0)
                break
    # Other folders may be another machine's, unless another name fits better: day1/run, day2/run.
    most: dict[SourceFile, int] = defaultdict(int)
    for match in matches.values():
        most[match.source] = max(most[match.source], match.agreeing_parts)
    return {
        name: match.source
        for name, match in matches.items()
        if not match.has_other_folders or match.agreeing_parts == most[match.source]
    }
