"""Writes a benchmark's report.json, labels.csv and report.html."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.datasets.taxonomy import Node
from zsoc_ros.evaluation.benchmark import paper
from zsoc_ros.evaluation.benchmark.metrics import METRICS
from zsoc_ros.evaluation.benchmark.plots import plots
from zsoc_ros.evaluation.benchmark.report import FORMAT_VERSION, Report, Section
from zsoc_ros.evaluation.benchmark.terminal import HEADINGS, describe_paper, mean
from zsoc_ros.evaluation.page import thumbnail_uri, write_page
from zsoc_ros.files import write_json, write_text
from zsoc_ros.sources.pictures import read_picture

_MISTAKES_SHOWN = 8


class Mistake(NamedTuple):
    uri: str
    target: str
    truth: str
    score: float
    file: str


def write_report(report: Report, folder: Path) -> None:
    document = report.document
    write_json(folder / "report.json", document, format_version=FORMAT_VERSION)
    write_text(folder / "labels.csv", _labels_csv(report))
    shown = "anp_ft" if "anp_ft" in report.table() else next(iter(report.table()))
    sections = [
        dataset
        | {
            "plots": list(plots(section, document["settings"]["fixed_threshold"])),
            "false_accepts": list(_mistakes(section, shown, of_positives=False)),
            "misses": list(_mistakes(section, shown, of_positives=True)),
        }
        for section, dataset in zip(report.sections, document["datasets"], strict=True)
    ]
    write_page(
        folder / "report.html",
        "benchmark.html",
        document=document,
        tables={HEADINGS[metric]: report.table(metric) for metric in METRICS},
        sections=sections,
        shown=shown,
        paper=paper,
        describe_paper=describe_paper,
        mean=mean,
    )


def _mistakes(section: Section, method: str, *, of_positives: bool) -> Iterator[Mistake]:
    """Yield the surest wrong answers, one for each target so that no class fills the row."""
    outcome, experiment = section.outcomes[method], section.experiment
    dataset, tasks = experiment.data.dataset, outcome.tasks
    is_positive = np.arange(tasks.queries.shape[1]) < tasks.positive_count
    wrong = (outcome.accepts != is_positive) & (is_positive == of_positives)
    sureness = np.where(wrong, -outcome.scores if of_positives else outcome.scores, -np.inf)
    seen: set[Node] = set()
    for task in np.argsort(-sureness.max(axis=1), kind="stable"):
        query, node = sureness[task].argmax(), tasks.targets[task]
        if len(seen) == _MISTAKES_SHOWN or not wrong[task, query]:
            return
        if node in seen:
            continue
        seen.add(node)
        leaf, path = dataset.samples[tasks.queries[task, query]]
        try:
            uri = thumbnail_uri(read_picture(path))
        except ZsocError:  # Changed since it was embedded, which is no reason to lose the report.
            continue
        score = float(outcome.scores[task, query])
        file = path.name.encode(errors="replace").decode()
        yield Mistake(uri, experiment.targets[node].label, dataset.labels[leaf], score, file)


def _labels_csv(report: Report) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["dataset", "class", "label", "negatives", "method", "tasks", *METRICS])
    for section in report.sections:
        for method, outcome in section.outcomes.items():
            for node, numbers in sorted(outcome.tasks.by_target().items()):
                target = section.experiment.targets[node]
                names = section.name, "/".join(node), target.label, "; ".join(target.negatives)
                figures = (f"{outcome.metrics[each][numbers].mean():.2f}" for each in METRICS)
                writer.writerow([*map(_as_text, names), method, len(numbers), *figures])
    return text.getvalue()


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
