"""Draws the sweeps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from zsoc_ros.evaluation.benchmark.methods import METHODS, ONE_CLASS_SVM
from zsoc_ros.evaluation.benchmark.report import Section
from zsoc_ros.evaluation.benchmark.sweeps import Record
from zsoc_ros.evaluation.page import figure_uri, plotting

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


class Plot(NamedTuple):
    uri: str
    caption: str


def plots(section: Section, fixed_threshold: float | None) -> Iterator[Plot]:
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
        for method, outcome in section.outcomes.items():
            if method != ONE_CLASS_SVM:
                level = float(outcome.metrics["macro_f1"].mean())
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
