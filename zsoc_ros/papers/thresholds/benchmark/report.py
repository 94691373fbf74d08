"""The threshold benchmark's results: a JSON document, and the tables and page made from it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zsoc_ros.evaluation.page import Plot, figure_uri, plotting, write_page
from zsoc_ros.evaluation.text import render, table
from zsoc_ros.papers.one_class.report import versions
from zsoc_ros.papers.thresholds.benchmark.options import (
    CURVE_CALIBRATIONS,
    SCENARIOS,
    SHIPPED,
    Options,
)
from zsoc_ros.papers.thresholds.labelled import VectorDataset, mae_comb
from zsoc_ros.support.files import write_json
from zsoc_ros.thresholds import DEFAULT, ESTIMATORS
from zsoc_ros.thresholds.curves import GRID, STEP, Curves

FORMAT_VERSION = 1
Record = dict[str, Any]

# The column for Cars in the supplement's Tables 1 and 2, which are for SameDist.
PAPER_MAE = {
    "kmeans": 1.93e-2,
    "spectral": 9.55e-3,
    "optics": 1.91e-1,
    "finch": 1.22e-1,
    "platt_joint": 1.68e-1,
    "isotonic_joint": 1.68e-1,
    "platt": 1.55e-2,
    "isotonic": 1.38e-2,
    "hilander": 1.29e-2,
    "hilander_joint": 5.66e-3,
    "opengcn": 5.25e-3,
    "no_fine_tuning": 2.90e-2,
    "joint_training": 1.80e-2,
}
_LEAST_DIFF_GAIN = 1.5
_MOST_TPR_POINTS = 8

LEVELS = (80, 90)

_ERRORS = {
    f"{rate}_error_at_{level}": f"{rate.upper()} {level}%"
    for rate in ("tpr", "tnr")
    for level in LEVELS
}

_PREFERRED = (*ESTIMATORS, SHIPPED, "isotonic", "dbscan", "spectral")


class Run(NamedTuple):
    """The true and the estimated curves of one test set, under one seed."""

    scenario: str
    test: str
    true: Curves
    calibration: Curves
    estimates: Mapping[str, Curves]
    ablations: Mapping[str, Curves]


class Report:
    def __init__(
        self, runs: Sequence[Run], options: Options, datasets: Sequence[VectorDataset]
    ) -> None:
        self.runs: dict[tuple[str, str], list[Run]] = {}
        for run in runs:
            self.runs.setdefault((run.scenario, run.test), []).append(run)
        results = list(self._records("estimates"))
        self.document: Record = {
            "format_version": FORMAT_VERSION,
            "measures": [each for key in self.runs for each in _measures(rows_of(results, *key))],
            "results": results,
            "ablations": list(self._records("ablations")),
            "datasets": [each.summary() for each in datasets],
            "settings": {
                "seed": options.seed,
                "seeds": options.seeds,
                "default_method": DEFAULT,
                "fingerprint": datasets[0].fingerprint,
                "trunk": options.trunk,
            },
            "versions": versions(),
        }

    def _records(self, kind: str) -> Iterator[Record]:
        for (scenario, test), runs in self.runs.items():
            for method in getattr(runs[0], kind):
                by_seed = [scores(getattr(each, kind)[method], each.true) for each in runs]
                record: Record = {"scenario": scenario, "test": test, "method": method}
                for name in by_seed[0]:
                    values = np.array([each[name] for each in by_seed])
                    record[name] = round(float(values.mean()), 6)
                    record[f"{name}_se"] = round(float(values.std(ddof=1) / len(values) ** 0.5), 6)
                yield record


def scores(estimated: Curves, true: Curves) -> dict[str, float]:
    """MAE_comb, and in percent what the threshold solved for each level really gives."""
    found = {"mae_comb": mae_comb(estimated, true)}
    for level in LEVELS:
        tpr, _ = true.at(estimated.distance_for_tpr(level / 100))
        _, tnr = true.at(estimated.distance_for_tnr(level / 100))
        found[f"tpr_at_{level}"] = 100 * tpr
        found[f"tpr_error_at_{level}"] = abs(100 * tpr - level)
        found[f"tnr_error_at_{level}"] = abs(100 * tnr - level)
    return found


def rows_of(records: Sequence[Record], scenario: str, test: str) -> dict[str, Record]:
    key = scenario, test
    return {each["method"]: each for each in records if (each["scenario"], each["test"]) == key}


def _measures(rows: Mapping[str, Record]) -> Iterator[Record]:
    """Check the default estimator against its requirements, where the needed methods were run."""
    rivals = [rows[name] for name in CURVE_CALIBRATIONS if name in rows]
    if DEFAULT in rows and rivals and rows[DEFAULT]["scenario"] != "shift":
        own, best = rows[DEFAULT], min(rivals, key=lambda each: each["mae_comb"])
        gain = best["mae_comb"] / max(own["mae_comb"], 1e-9)
        required, holds = f"{_LEAST_DIFF_GAIN}x lower", gain >= _LEAST_DIFF_GAIN
        if own["scenario"] == "same":
            required = "within one standard error"
            holds = own["mae_comb"] <= best["mae_comb"] + best["mae_comb_se"]
        yield _measure(own, "mae_comb", required, holds) | {
            "baseline": best["method"],
            "baseline_value": best["mae_comb"],
            "baseline_se": best["mae_comb_se"],
            "gain": round(gain, 2),
        }
    for own in (rows[name] for name in (DEFAULT, SHIPPED) if name in rows):
        if own["scenario"] == "diff":
            holds = own["tpr_error_at_80"] <= _MOST_TPR_POINTS
            yield _measure(own, "tpr_at_80", f"within {_MOST_TPR_POINTS} points", holds)


def _measure(own: Record, name: str, required: str, holds: bool) -> Record:
    about = {key: own[key] for key in ("scenario", "test", "method")}
    figures = {"measure": name, "value": own[name], "se": own[f"{name}_se"]}
    return about | figures | {"required": required, "holds": holds}


# The tables, for the terminal and the page.


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]


def as_text(report: Report) -> str:
    parts = ((f"\n{each.title}", table(each.headings, each.rows)) for each in tables(report))
    return render([legend(report), *(part for pair in parts for part in pair)])


def legend(report: Report) -> str:
    seeds, trunk = (report.document["settings"][name] for name in ("seeds", "trunk"))
    embedded = f"The embeddings are a trained layer on a frozen {trunk}.\n" if trunk else ""
    return (
        f"Means over {seeds} seeds, ± the standard error. MAE is MAE_comb in thousandths. "
        f"Under a rate stands how many points its threshold misses it by.\n{embedded}"
        "The paper's figures are for all of Cars, on a network that it trained: not comparable."
    )


def tables(report: Report) -> Iterator[Table]:
    document = report.document
    for scenario, test in report.runs:
        for kind, suffix in (("results", ""), ("ablations", ", ablations")):
            if rows := rows_of(document[kind], scenario, test):
                yield _scores_table(
                    title(scenario, test) + suffix, rows, with_paper=scenario == "same"
                )
    if document["measures"]:
        headings = ["Measure", "Method", "Measured", "Best curve calibration", "Required", "Holds"]
        yield Table(
            "The default estimator", headings, list(map(_measure_row, document["measures"]))
        )


def title(scenario: str, test: str) -> str:
    return f"{SCENARIOS[scenario]}, {test}"


def _scores_table(heading: str, records: Mapping[str, Record], *, with_paper: bool) -> Table:
    rows = []
    for method, each in records.items():
        row = [method, _mae(each["mae_comb"], each["mae_comb_se"])]
        row += [f"{each[name]:.1f} ± {each[name + '_se']:.1f}" for name in _ERRORS]
        paper = f"{1000 * PAPER_MAE[method]:.4g}" if method in PAPER_MAE else ""
        rows.append(row + [paper] * with_paper)
    return Table(heading, ["Method", "MAE", *_ERRORS.values(), *["Paper's MAE"] * with_paper], rows)


def _measure_row(each: Record) -> list[str]:
    name, figure, rival = "TPR when 80% is asked", "{value:.1f} ± {se:.1f}".format(**each), ""
    if each["measure"] == "mae_comb":
        name, figure = "MAE", _mae(each["value"], each["se"])
        ratio = f"{each['baseline']}, {each['gain']:.1f}x"
        rival = f"{_mae(each['baseline_value'], each['baseline_se'])} ({ratio})"
    where = title(each["scenario"], each["test"])
    verdict = "yes" if each["holds"] else "NO"
    return [f"{where}: {name}", each["method"], figure, rival, each["required"], verdict]


def _mae(mean: float, error: float) -> str:
    return f"{1000 * mean:.1f} ± {1000 * error:.1f}"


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
