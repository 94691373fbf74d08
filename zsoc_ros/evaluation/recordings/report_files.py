"""Writes an evaluation's report.json, targets.yaml, and report.html with its plots and mistakes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from matplotlib.patches import Patch
from PIL import Image, ImageDraw

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.targets import ExampleTarget
from zsoc_ros.evaluation.page import figure_uri, plotting, thumbnail_uri, write_page
from zsoc_ros.evaluation.recordings import tables
from zsoc_ros.evaluation.recordings.metrics import Mistake, TargetMetrics
from zsoc_ros.evaluation.recordings.planning import Clip
from zsoc_ros.evaluation.recordings.report import FORMAT_VERSION, Report
from zsoc_ros.evaluation.recordings.scoring import ClipScorer, Span
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.times import clock
from zsoc_ros.sources.user_files import TARGETS_FORMAT_VERSION
from zsoc_ros.support.files import check_writable, read_text, write_json, write_text

_TARGETS_HEADING = "# From zsoc evaluate, which replaces this file. Load it with targets_file.\n"
_CURVES_IN_A_PLOT = 8
_SIDE_PX = 280
_FOUND_COLOUR, _TRUE_COLOUR = "#e4572e", "#1c7ed6"
_BANDS = {"In view": "#c3cad6", "Found": "#2b8a3e", "False find": _FOUND_COLOUR}


def check_folder(folder: Path) -> None:
    """Refuse, before the slow part, a folder that would lose the report or the user's targets."""
    targets = folder / "targets.yaml"
    if targets.is_file() and not read_text(targets).startswith(_TARGETS_HEADING):
        raise ZsocError(f"{targets} is not from an earlier report; choose another folder")
    check_writable(folder)


def write_report(report: Report, folder: Path) -> None:
    write_json(folder / "report.json", report.document, format_version=FORMAT_VERSION)
    write_text(folder / "targets.yaml", _targets_file(report))
    galleries = {
        metrics.target.label: {
            "False finds": metrics.worst_false_finds.mistakes,
            "Misses": metrics.worst_misses.mistakes,
        }
        for metrics in report.scorer.per_target
    }
    mistakes = [each for kinds in galleries.values() for kind in kinds.values() for each in kind]
    write_page(
        folder / "report.html",
        "recordings.html",
        document=report.document,
        tables=tables,
        timelines=list(_timelines(report.scorer)),
        curves=list(_curves(report.scorer)),
        galleries={label: kinds for label, kinds in galleries.items() if any(kinds.values())},
        pictures={mistake: thumbnail_uri(rgb, _SIDE_PX) for mistake, rgb in _drawn(mistakes)},
        where=_where,
    )


def _where(mistake: Mistake) -> str:
    clip = mistake.clip
    assert clip
    return f"{clip.path.name} at {clock(mistake.place[0])}" if clip.recording else clip.path.name


def _targets_file(report: Report) -> str:
    entries = []
    rows = zip(report.scorer.per_target, report.recommendations, report.budgets, strict=True)
    for metrics, advice, budget in rows:
        target = metrics.target
        entry: dict[str, Any] = {"label": target.label}
        if isinstance(target, ExampleTarget):
            entry |= {"examples": list(map(str, target.paths)), "distance": target.distance}
        elif target.source == "given":
            entry["negatives"] = list(target.negatives)
        strictest = max(advice.min_score or 0, (budget and budget.min_score) or 0)
        if min_score := strictest or target.min_score:
            entry["min_score"] = min_score
        entries.append(entry)
    has_distances = any("distance" in entry for entry in entries)
    model = {"model": report.settings.model} if has_distances else {}
    document = {"format_version": TARGETS_FORMAT_VERSION, **model, "targets": entries}
    return _TARGETS_HEADING + yaml.safe_dump(document, sort_keys=False, allow_unicode=True)


def _timelines(scorer: ClipScorer) -> Iterator[tuple[str, str]]:
    for span in scorer.spans:
        if recording := span.clip.recording:
            yield f"{recording.path} {recording.topic}", _timeline(scorer, span)


def _timeline(scorer: ClipScorer, span: Span) -> str:
    times_s = np.array(scorer.times_s[span.frames])
    edges_s = np.append(times_s, times_s[0] + (span.duration_s or 1))
    with plotting(11, 1 + 0.25 * len(scorer.per_target)) as figure:
        axes = figure.subplots()
        for row, metrics in enumerate(scorer.per_target):
            counts = metrics.true_counts, metrics.hit_counts, metrics.false_counts
            bands = (row - 0.4, 0.8), (row - 0.3, 0.3), (row, 0.3)
            for each, band, colour in zip(counts, bands, _BANDS.values(), strict=True):
                changes = np.diff(np.array(each[span.frames]) > 0, prepend=False, append=False)
                runs = edges_s[np.flatnonzero(changes)].reshape(-1, 2)
                # The edge keeps one frame in an hour visible.
                bars = [(start, end - start) for start, end in runs]
                axes.broken_barh(bars, band, color=colour, linewidth=0.5)
        axes.set_yticks(
            range(len(scorer.per_target)), [_name(metrics) for metrics in scorer.per_target]
        )
        axes.set(xlim=edges_s[[0, -1]], ylim=(len(scorer.per_target) - 0.5, -0.5))
        axes.set_xlabel("Seconds from the start")
        axes.grid(False, axis="y")
        keys = [Patch(color=colour, label=name) for name, colour in _BANDS.items()]
        figure.legend(handles=keys, loc="outside upper right", ncols=len(keys))
        return figure_uri(figure)


def _curves(scorer: ClipScorer) -> Iterator[tuple[str, str]]:
    """The targets with the most truth come first."""
    per_target = [metrics for metrics in scorer.per_target if any(metrics.true_counts)]
    per_target.sort(key=lambda metrics: -sum(metrics.true_counts))
    for first in range(0, len(per_target), _CURVES_IN_A_PLOT):
        group = per_target[first : first + _CURVES_IN_A_PLOT]
        with plotting() as figure:
            axes, lines = figure.subplots(), []
            for metrics in group:
                curve, counts = metrics.curve(), metrics.counts
                recall = curve.hits / curve.true_count
                precision = curve.hits / np.maximum(curve.finds, 1)
                start = precision[0] if len(precision) else 0
                lines += axes.step(np.append(0, recall), np.append(start, precision))
                if counts.precision is not None:
                    axes.plot(
                        counts.recall or 0, counts.precision, "o", color=lines[-1].get_color()
                    )
            axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="Recall", ylabel="Precision")
            figure.legend(lines, [_name(metrics) for metrics in group], loc="outside right upper")
            yield ", ".join(metrics.target.label for metrics in group), figure_uri(figure)


def _name(metrics: TargetMetrics) -> str:
    label = metrics.target.label
    return label if len(label) <= 30 else label[:27] + "..."


def _drawn(mistakes: Sequence[Mistake]) -> Iterator[tuple[Mistake, Rgb]]:
    """Read each recording once, and decode only these frames."""
    wanted: dict[Clip, dict[tuple[int, int], list[Mistake]]] = defaultdict(dict)
    for mistake in mistakes:
        assert mistake.clip
        wanted[mistake.clip].setdefault(mistake.place, []).append(mistake)
    for clip, by_place in wanted.items():
        # A source that has changed since is no reason to lose the report.
        with suppress(ZsocError):
            for place, rgb in _frames(clip, set(by_place)):
                yield from ((mistake, _draw(rgb, mistake)) for mistake in by_place[place])


def _frames(clip: Clip, places: set[tuple[int, int]]) -> Iterator[tuple[tuple[int, int], Rgb]]:
    if not clip.recording:
        yield min(places), read_picture(clip.path)
        return
    try:
        for shot in clip.recording.shots(min(places)[0], max(places)[0]):
            if shot.place in places:
                yield shot.place, shot.decode()
    finally:
        clip.recording.close()


def _draw(rgb: Rgb, mistake: Mistake) -> Rgb:
    picture = Image.fromarray(rgb)
    picture.thumbnail((_SIDE_PX, _SIDE_PX))
    scale, canvas = picture.width / rgb.shape[1], ImageDraw.Draw(picture)
    for box, colour in ((mistake.true_box, _TRUE_COLOUR), (mistake.found_box, _FOUND_COLOUR)):
        if box and box.area:
            canvas.rectangle([edge * scale for edge in box], outline=colour, width=3)
    return np.asarray(picture)
