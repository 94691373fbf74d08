"""A benchmark's results as text."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.table import Table

from zsoc_ros.evaluation.benchmark.metrics import METRICS
from zsoc_ros.evaluation.benchmark.report import Report
from zsoc_ros.evaluation.text import render, table

HEADINGS = {
    "macro_f1": "Macro F1",
    "accuracy": "Accuracy",
    "auc": "AUC",
    "tpr": "TPR",
    "fpr": "FPR",
}


def as_text(report: Report) -> str:
    return render(_parts(report))


def describe_paper(paper: dict[str, Any]) -> str:
    verdict = "comparable"
    if not paper["comparable"]:
        verdict = f"not comparable (other {', '.join(paper['differences'])})"
    return f"The paper has {paper['macro_f1']:.2f} for {paper['method']}: {verdict}."


def _parts(report: Report) -> Iterator[str | Table]:
    document = report.document
    yield (
        "{model}, fixed threshold {fixed_threshold}, negatives: {negative_source}; {tasks} tasks, "
        "positive rate {positive_rate}, seed {seed}".format(**document["settings"])
    )
    tables = [report.table(metric) for metric in METRICS]
    for column, dataset in enumerate(document["datasets"]):
        yield "\n{name}: {classes} classes, {images} images, {sampling} sampling".format(**dataset)
        rows = [
            [method, *("{:.1f} ± {:.1f}".format(*each[method][column]) for each in tables)]
            for method in tables[0]
        ]
        yield table(["Method", *(HEADINGS[metric] for metric in METRICS)], rows)
        if dataset["paper"]:
            yield describe_paper(dataset["paper"])
        yield from dataset["notes"]
        if dataset["sampling"] == "hierarchical" or "level" in document["sweeps"]:
            levels = ("{level}: {entropy_bits:.2f}".format(**each) for each in dataset["levels"])
            yield f"Entropy in bits by level: {', '.join(levels)}."
        for sweep, records in report.sections[column].sweeps.items():
            if records and "macro_f1" in records[0]:
                yield f"\nMacro F1 on {dataset['name']} by {sweep}"
                yield _sweep_table(sweep, records)
    if len(document["datasets"]) > 1:
        yield "\nMean over the data sets"
        rows = [[method, *(f"{mean(each[method]):.1f}" for each in tables)] for method in tables[0]]
        yield table(["Method", *(HEADINGS[metric] for metric in METRICS)], rows)


def mean(cells: Sequence[tuple[float, float]]) -> float:
    return sum(value for value, _ in cells) / len(cells)


def _sweep_table(sweep: str, records: list[dict[str, Any]]) -> Table:
    rows: dict[float, list[str]] = {}
    for record in records:
        rows.setdefault(record["value"], []).append(f"{record['macro_f1']:.1f}")
    methods = dict.fromkeys(record["method"] for record in records)
    return table([sweep, *methods], [[f"{value:g}", *cells] for value, cells in rows.items()])
