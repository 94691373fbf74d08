"""Writes report.json, and report.html with its reliability plots and distance histograms."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from zsoc_ros.evaluation.page import Plot, figure_uri, plotting, write_page
from zsoc_ros.files import write_json
from zsoc_ros.thresholds.benchmark.options import SHIPPED
from zsoc_ros.thresholds.benchmark.report import FORMAT_VERSION, Report, Run, legend, tables, title
from zsoc_ros.thresholds.curves import GRID, STEP
from zsoc_ros.thresholds.methods import ESTIMATORS

_PREFERRED = (*ESTIMATORS, SHIPPED, "isotonic", "dbscan", "spectral")


def write_report(report: Report, folder: Path) -> None:
    write_json(folder / "report.json", report.document, format_version=FORMAT_VERSION)
    write_page(
        folder / "report.html",
        "thresholds.html",
        legend=legend(report),
        tables=list(tables(report)),
        plots=list(_plots(report)),
        datasets=report.document["datasets"],
    )


def _plots(report: Report) -> Iterator[Plot]:
    for key, runs in report.runs.items():
        yield Plot(_reliability(runs), f"{title(*key)}: estimated against true rates.")
        yield Plot(_histograms(runs), f"{title(*key)}: distances between pairs.")


def _reliability(runs: Sequence[Run]) -> str:
    tested = list(runs[0].estimates)
    methods = [name for name in _PREFERRED if name in tested] or tested
    true = np.mean([each.true for each in runs], axis=0)
    with plotting() as figure:
        for row, rate in enumerate(("TPR", "TNR")):
            axes = figure.add_subplot(1, 2, row + 1, xlabel=f"True {rate}", ylabel="Estimated")
            axes.plot([0, 1], [0, 1], color="black", linestyle=":")
            for name in methods:
                estimated = np.mean([each.estimates[name] for each in runs], axis=0)
                axes.plot(true[row], estimated[row], label=name)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
        return figure_uri(figure)


def _histograms(runs: Sequence[Run]) -> str:
    with plotting() as figure:
        axes = figure.add_subplot(xlabel="Distance", ylabel="Density", xlim=(0, 1.5))
        for part, curves in {
            "test": [each.true for each in runs],
            "calibration": [each.calibration for each in runs],
        }.items():
            densities = np.abs(np.diff(np.mean(curves, axis=0))) / STEP
            for density, pairs, colour in zip(
                densities, ("same", "other"), ("C0", "C3"), strict=True
            ):
                is_test, label = part == "test", f"{part}, {pairs} class"
                axes.stairs(density, GRID, fill=is_test, alpha=0.6, color=colour, label=label)
        figure.legend(loc="outside upper center", ncols=2)
        return figure_uri(figure)
