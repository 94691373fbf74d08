"""Writes the benchmark's report.json, labels.csv, and report.html with plots of the sweeps."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.evaluation.page import Plot, figure_uri, plotting, thumbnail_uri, write_page
from zsoc_ros.papers.datasets.class_folders import Node
from zsoc_ros.papers.one_class import paper
from zsoc_ros.papers.one_class.experiment import Record
from zsoc_ros.papers.one_class.methods import METHODS, ONE_CLASS_SVM
from zsoc_ros.papers.one_class.report import (
    FORMAT_VERSION,
    Report,
    Section,
    describe_paper,
    mean,
)
from zsoc_ros.papers.one_class.tasks import METRICS
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.support.files import spreadsheet_text, write_json, write_text

_MISTAKES_SHOWN = 8

# Each sweep's axis, and the paper's figure that it corresponds to.
_AXES = {
    "positive_rate": ("Positive rate", 5),
    "alpha": ("Alpha", 7),
    "negative_count": ("Number of negatives", 10),
    "fixed_threshold": ("Fixed threshold", 6),
    "level": ("Taxonomy level (0: leaves)", 4),
    "shots": ("Shots", 11),
    "best_thresholds": ("Each task's best threshold", 3),
    "scores": ("Score", 12),
}
_LOGARITHMIC = ("positive_rate", "negative_count", "shots")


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
            "plots": list(_plots(section, document["settings"]["fixed_threshold"])),
            "false_accepts": list(_mistakes(section, shown, of_positives=False)),
            "misses": list(_mistakes(section, shown, of_positives=True)),
        }
        for section, dataset in zip(report.sections, document["datasets"], strict=True)
    ]
    write_page(
        folder / "report.html",
        "benchmark.html",
        document=document,
        tables={heading: report.table(metric) for metric, heading in METRICS.items()},
        sections=sections,
        shown=shown,
        paper=paper,
        describe_paper=describe_paper,
        mean=mean,
    )


def _mistakes(section: Section, method: str, *, of_positives: bool) -> Iterator[Mistake]:
    """Yield the most confident wrong answers, one per target so that no class fills the row."""
    predicted, experiment = section.predictions[method], section.experiment
    dataset, tasks = experiment.data.dataset, predicted.tasks
    is_positive = np.arange(tasks.queries.shape[1]) < tasks.positive_count
    wrong = (predicted.accepts != is_positive) & (is_positive == of_positives)
    confidence = np.where(wrong, -predicted.scores if of_positives else predicted.scores, -np.inf)
    seen: set[Node] = set()
    for task in np.argsort(-confidence.max(axis=1), kind="stable"):
        query, node = confidence[task].argmax(), tasks.targets[task]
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
        score = float(predicted.scores[task, query])
        file = path.name.encode(errors="replace").decode()
        yield Mistake(uri, experiment.targets[node].label, dataset.labels[leaf], score, file)


def _labels_csv(report: Report) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["dataset", "class", "label", "negatives", "method", "tasks", *METRICS])
    for section in report.sections:
        for method, predicted in section.predictions.items():
            for node, numbers in sorted(predicted.tasks.by_target().items()):
                target = section.experiment.targets[node]
                names = section.name, "/".join(node), target.label, "; ".join(target.negatives)
                figures = (f"{predicted.metrics[each][numbers].mean():.2f}" for each in METRICS)
                writer.writerow([*map(spreadsheet_text, names), method, len(numbers), *figures])
    return text.getvalue()


def _plots(section: Section, fixed_threshold: float | None) -> Iterator[Plot]:
    for sweep, records in section.sweeps.items():
        if not records:
            continue
        title, figure_number = _AXES[sweep]
        series: dict[str, list[Record]] = {}
        for record in records:
            series.setdefault(record["method"], []).append(record)
        rows = -(-len(series) // 3)
        with plotting(height_in=max(3.4, 1.3 * rows) if sweep == "scores" else 3.4) as figure:
            if sweep == "scores":
                for index, (method, histograms) in enumerate(series.items(), start=1):
                    axes = figure.add_subplot(rows, min(3, len(series)), index, title=method)
                    _histograms(axes, {each["of"]: each for each in histograms})
            else:
                axes = figure.add_subplot(xlabel=title)
                if sweep == "best_thresholds":
                    _histograms(axes, {method: each for method, (each,) in series.items()})
                else:
                    _curves(axes, sweep, series, section)
                if "threshold" in sweep and fixed_threshold is not None:
                    axes.axvline(fixed_threshold, color="black", linestyle=":", label="in use")
            legend = figure.axes[0].get_legend_handles_labels()
            figure.legend(*legend, loc="outside upper center", ncols=3)
            yield Plot(figure_uri(figure), f"{title}, as in the paper's Figure {figure_number}.")


def _curves(axes: Axes, sweep: str, series: dict[str, list[Record]], section: Section) -> None:
    for method, points in series.items():
        x, f1, interval = np.array([[p["value"], p["macro_f1"], p["ci95"]] for p in points]).T
        (line,) = axes.plot(x, f1, marker=".", label=method, color=_colour(method))
        axes.fill_between(x, f1 - interval, f1 + interval, color=line.get_color(), alpha=0.15)
    if sweep == "shots":
        for method, predicted in section.predictions.items():
            if method != ONE_CLASS_SVM:
                level = float(predicted.metrics["macro_f1"].mean())
                axes.axhline(level, linestyle="--", label=method, color=_colour(method))
    if sweep in _LOGARITHMIC:
        axes.set_xscale("log")
        axes.set_xticks(x, [f"{value:g}" for value in x])
        axes.xaxis.set_minor_locator(NullLocator())
    elif sweep == "level":
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_ylabel("Macro F1")


def _histograms(axes: Axes, histograms: dict[str, Record]) -> None:
    for name, histogram in histograms.items():
        counts = np.array(histogram["counts"])
        axes.stairs(counts / counts.sum(), histogram["edges"], label=name, fill=True, alpha=0.5)
    axes.set_yticks([])


def _colour(method: str) -> str | None:
    """A method keeps its colour from plot to plot."""
    if method == "guarded":  # The cycle has only ten colours.
        return "black"
    others = [name for name in METHODS if name != "guarded"]
    return f"C{others.index(method)}" if method in others else None
