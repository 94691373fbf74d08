"""Writes an evaluation's report.json, targets.yaml and report.html."""

from pathlib import Path
from typing import Any

import yaml

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.targets import ExampleTarget
from zsoc_ros.evaluation.page import thumbnail_uri, write_page
from zsoc_ros.evaluation.recordings import plots, tables
from zsoc_ros.evaluation.recordings.mistakes import SIDE_PX, Mistake, drawn
from zsoc_ros.evaluation.recordings.report import FORMAT_VERSION, Report
from zsoc_ros.files import check_writable, read_text, write_json, write_text
from zsoc_ros.sources.times import clock
from zsoc_ros.user_files import TARGETS_FORMAT_VERSION

_TARGETS_HEADING = "# From zsoc evaluate, which replaces this file. Load it with targets_file.\n"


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
        tally.target.label: {
            "False finds": tally.worst_false_finds.mistakes,
            "Misses": tally.worst_misses.mistakes,
        }
        for tally in report.ledger.tallies
    }
    mistakes = [each for kinds in galleries.values() for kind in kinds.values() for each in kind]
    write_page(
        folder / "report.html",
        "recordings.html",
        document=report.document,
        tables=tables,
        timelines=list(plots.timelines(report.ledger)),
        curves=list(plots.curves(report.ledger)),
        galleries={label: kinds for label, kinds in galleries.items() if any(kinds.values())},
        pictures={mistake: thumbnail_uri(rgb, SIDE_PX) for mistake, rgb in drawn(mistakes)},
        where=_where,
    )


def _where(mistake: Mistake) -> str:
    clip = mistake.clip
    return f"{clip.path.name} at {clock(mistake.place[0])}" if clip.recording else clip.path.name


def _targets_file(report: Report) -> str:
    entries = []
    rows = zip(report.ledger.tallies, report.recommendations, report.budgets, strict=True)
    for tally, advice, budget in rows:
        target = tally.target
        entry: dict[str, Any] = {"label": target.label}
        if isinstance(target, ExampleTarget):
            entry |= {"examples": list(map(str, target.paths)), "distance": target.distance}
        elif target.source == "given":
            entry["negatives"] = list(target.negatives)
        strictest = max(advice.min_score or 0, (budget and budget.min_score) or 0)
        if min_score := strictest or target.min_score:
            entry["min_score"] = min_score
        entries.append(entry)
    document = {"format_version": TARGETS_FORMAT_VERSION, "targets": entries}
    return _TARGETS_HEADING + yaml.safe_dump(document, sort_keys=False, allow_unicode=True)
