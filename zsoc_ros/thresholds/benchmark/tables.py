"""The report's tables, for the terminal and the page."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from zsoc_ros.evaluation.text import render, table
from zsoc_ros.thresholds.benchmark.metrics import LEVELS
from zsoc_ros.thresholds.benchmark.options import SCENARIOS
from zsoc_ros.thresholds.benchmark.report import PAPER_MAE, Record, Report, rows_of

_ERRORS = {
    f"{rate}_error_at_{level}": f"{rate.upper()} {level}%"
    for rate in ("tpr", "tnr")
    for level in LEVELS
}


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]


def as_text(report: Report) -> str:
    parts = ((f"\n{each.title}", table(each.headings, each.rows)) for each in tables(report))
    return render([legend(report), *(part for pair in parts for part in pair)])


def legend(report: Report) -> str:
    return (
        f"Means over {report.document['settings']['seeds']} seeds, ± the standard error. MAE is "
        "MAE_comb in thousandths. Under a rate stands how many points its threshold misses it by.\n"
        "The paper's figures are for Cars, on embeddings that it trained: not comparable."
    )


def tables(report: Report) -> Iterator[Table]:
    document = report.document
    for scenario, test in report.trials:
        for kind, suffix in (("results", ""), ("ablations", ", ablations")):
            if rows := rows_of(document[kind], scenario, test):
                yield _scores(title(scenario, test) + suffix, rows, with_paper=scenario == "same")
    if document["measures"]:
        headings = ["Measure", "Method", "Measured", "Best curve calibration", "Required", "Holds"]
        yield Table("The default estimator", headings, list(map(_measure, document["measures"])))


def title(scenario: str, test: str) -> str:
    return f"{SCENARIOS[scenario]}, {test}"


def _scores(heading: str, records: Mapping[str, Record], *, with_paper: bool) -> Table:
    rows = []
    for method, each in records.items():
        row = [method, _mae(each["mae_comb"], each["mae_comb_se"])]
        row += [f"{each[name]:.1f} ± {each[name + '_se']:.1f}" for name in _ERRORS]
        paper = f"{1000 * PAPER_MAE[method]:.4g}" if method in PAPER_MAE else ""
        rows.append(row + [paper] * with_paper)
    return Table(heading, ["Method", "MAE", *_ERRORS.values(), *["Paper's MAE"] * with_paper], rows)


def _measure(each: Record) -> list[str]:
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
