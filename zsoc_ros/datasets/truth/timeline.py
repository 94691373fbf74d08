"""From the rows of a table of intervals to what is in view in one recording."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.labels import plain
from zsoc_ros.datasets.truth.intervals import Interval
from zsoc_ros.sources.discovery import SourceFile
from zsoc_ros.sources.recordings import Recording, Shot
from zsoc_ros.sources.times import clock

# Times are printed to a hundredth of a second, and one that is copied must still hold its frame.
_SLACK_NS = NS_PER_S // 200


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
    """Share the rows out by their `bag`. A row without one goes to every source."""
    names = {row.bag for row in rows if row.bag}
    owners = _owners(path, names, sources)
    shares = {
        source: own
        for source in sources
        if (own := [row for row in rows if not row.bag or owners.get(row.bag) == source])
    }
    strangers = ", ".join(sorted(names - set(owners)))
    if not shares:
        raise ZsocError(f"{path} is about {strangers}, and not about {sources[0].path}")
    if strangers:
        warn(f"{path} also names {strangers}, which is not among the sources")
    if unnamed := ", ".join(str(source.name) for source in sources if source not in shares):
        warn(
            f"{path} does not name {unnamed}, which is not scored; for a recording in which "
            "nothing appears, add a row with only its name"
        )
    return shares


class _Fit(NamedTuple):
    """How well a typed name fits a source. It may have folders before it, and lack its suffix."""

    agreeing_parts: int
    has_suffix: bool
    has_other_folders: bool


def _owners(path: Path, names: set[str], sources: list[SourceFile]) -> dict[str, SourceFile]:
    claims = {}
    for name in sorted(names):
        fits = {source: _fit(name, source.path) for source in sources}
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


def _fit(name: str, path: Path) -> _Fit:
    typed = PurePath(name.replace("\\", "/").casefold()).parts[::-1]
    own = PurePath(str(path.absolute()).casefold())
    if not typed or typed[0] not in (own.name, own.stem):
        return _Fit(0, False, False)
    agreeing = [a == b for a, b in zip(typed[1:], own.parts[-2::-1], strict=False)]
    return _Fit(1 + [*agreeing, False].index(False), typed[0] == own.name, not all(agreeing))
