"""The benchmark's results: a JSON document, and the text that is made from it."""

import platform
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any

from rich.table import Table

from zsoc_ros import __version__
from zsoc_ros.core.labels import plain
from zsoc_ros.evaluation.text import render, table
from zsoc_ros.models.calibration import Calibration
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.papers.datasets.published import CommonNames
from zsoc_ros.papers.one_class import paper
from zsoc_ros.papers.one_class.experiment import Experiment, Predictions, Record
from zsoc_ros.papers.one_class.methods import METHODS
from zsoc_ros.papers.one_class.options import Options
from zsoc_ros.papers.one_class.tasks import METRICS, ci95
from zsoc_ros.settings import Settings

FORMAT_VERSION = 1
_PACKAGES = ("numpy", "torch", "torchvision", "open_clip_torch", "pillow", "scikit-learn")
# Not llm_url, which can hold a password.
_SETTINGS = ("model", "template", "alpha", "negative_count", "min_score")


@dataclass(frozen=True)
class Section:
    """All that was measured on one data set."""

    experiment: Experiment
    predictions: dict[str, Predictions]
    sweeps: dict[str, list[Record]]
    common_names: CommonNames | None

    @property
    def name(self) -> str:
        return self.experiment.data.dataset.name


@dataclass
class Report:
    document: dict[str, Any]
    sections: list[Section] = field(default_factory=list)

    def add(self, section: Section) -> None:
        self.sections.append(section)
        named = {"dataset": section.name}
        self.document["datasets"].append(_describe(section))
        for method, predicted in section.predictions.items():
            self.document["results"].append(named | {"method": method} | _summarise(predicted))
        for sweep, records in section.sweeps.items():
            self.document["sweeps"].setdefault(sweep, []).extend(named | each for each in records)

    def table(self, metric: str = "macro_f1") -> dict[str, list[tuple[float, float]]]:
        """Return each method's mean and interval on each data set."""
        rows: dict[str, list[tuple[float, float]]] = {}
        for result in self.document["results"]:
            cell = result[metric], result[_interval_key(metric)]
            rows.setdefault(result["method"], []).append(cell)
        return rows


def new_report(
    options: Options,
    settings: Settings,
    encoder: Encoder,
    calibration: Calibration | None,
    negative_source: str,
) -> Report:
    recorded = {name: getattr(settings, name) for name in _SETTINGS}
    fixed = settings.fixed_threshold
    if fixed is None and calibration:
        fixed = calibration.fixed_threshold
    recorded |= {
        "fingerprint": encoder.fingerprint,
        "runtime": encoder.runtime,
        "fixed_threshold": fixed,
        "negative_source": negative_source,
        "llm_model": settings.llm_model
        if "llm" in (negative_source, options.common_names)
        else None,
    }
    protocol = ("seed", "tasks", "positive_rate", "shots", "common_names")
    return Report(
        {
            "format_version": FORMAT_VERSION,
            "results": [],
            "datasets": [],
            "sweeps": {},
            "settings": {name: getattr(options, name) for name in protocol} | recorded,
            "calibration": calibration.provenance if calibration else None,
            "versions": versions(),
        }
    )


def versions() -> dict[str, str]:
    found = {"zsoc_ros": __version__, "python": platform.python_version()}
    for package in _PACKAGES:
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            continue
    return found


def _interval_key(metric: str) -> str:
    return "ci95" if metric == "macro_f1" else f"{metric}_ci95"


def _summarise(predicted: Predictions) -> dict[str, float]:
    summary = {}
    for metric, values in predicted.metrics.items():
        summary[metric] = round(float(values.mean()), 2)
        summary[_interval_key(metric)] = round(ci95(values), 2)
    return summary


def _describe(section: Section) -> dict[str, Any]:
    experiment = section.experiment
    taxonomy = experiment.data.dataset.taxonomy
    return experiment.data.summary() | {
        "sampling": "hierarchical" if experiment.sampler.levels else "uniform",
        "tasks_with_replacement": experiment.tasks().resampled_count,
        "levels": [
            {
                "level": level,
                "targets": len(set(taxonomy.candidates(level))),
                "entropy_bits": round(taxonomy.entropy_bits(level), 3),
            }
            for level in taxonomy.levels
        ],
        "paper": paper.compare(experiment) if "anp_ft" in section.predictions else None,
        "notes": [*_data_notes(section), *_method_notes(section)],
    }


def _data_notes(section: Section) -> list[str]:
    experiment, notes = section.experiment, []
    summary, tasks = experiment.data.summary(), experiment.tasks()
    if tasks.resampled_count:
        notes.append(
            f"{tasks.resampled_count} of {len(tasks.targets)} tasks had too few images, and "
            "sampled with replacement."
        )
    if summary["skipped"]:
        counts = (f"{reason} ({count})" for reason, count in summary["skipped"].items())
        notes.append(f"Skipped: {', '.join(counts)}.")
    dataset = experiment.data.dataset
    labels = Counter(plain(dataset.labels[leaf]) for leaf in dataset.taxonomy.leaves)
    shared = sorted(label for label, count in labels.items() if count > 1)
    if shared:
        notes.append(f"Labels that name several classes ({len(shared)}): {', '.join(shared[:5])}.")
    if any(each.get("digest") == summary["digest"] for each in paper.fitted_on(experiment)):
        notes.append("The fixed threshold was fitted on these pictures, which flatters it.")
    calibrated_on = paper.calibrated_on(experiment) if "guarded" in section.predictions else []
    if any(each.get("digest") == summary["digest"] for each in calibrated_on):
        notes.append("The guard was fitted on these pictures, which flatters it.")
    if (names := section.common_names) and names.unnamed:
        notes.append(f"{len(names.unnamed)} of {len(names.labels)} taxa have no common name.")
    return notes


def _method_notes(section: Section) -> list[str]:
    experiment, notes = section.experiment, []
    if experiment.source.kind == "llm":
        targets = experiment.targets.values()
        failed = sum(target.source == "lexicon" for target in targets)
        if mixed := sum("lexicon" in target.note for target in targets):
            notes.append(
                f"The lexicon stood in for the LLM on {failed} of {len(targets)} labels, and "
                f"topped up its answer on {mixed - failed}."
            )
    if "guarded" in section.predictions:
        notes.append(
            f"guarded accepts at a min_score of {experiment.context.settings.min_score:g}."
        )
    for name, predicted in section.predictions.items():
        short = sum(len(shots) < experiment.shots for shots in predicted.tasks.shots)
        if "shots" in METHODS[name].uses and short:
            notes.append(f"{name} had fewer than {experiment.shots} shots in {short} tasks.")
    for point in section.sweeps.get("shots", ()):
        if point["mean_shots"] < point["value"]:
            notes.append("At {value} shots, tasks had {mean_shots} on average.".format(**point))
    empty = [name for name, records in section.sweeps.items() if not records]
    return notes + [f"The data set is too small or flat for the {name} sweep." for name in empty]


# The results as text.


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
        yield table(["Method", *METRICS.values()], rows)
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
        yield table(["Method", *METRICS.values()], rows)


def mean(cells: Sequence[tuple[float, float]]) -> float:
    return sum(value for value, _ in cells) / len(cells)


def _sweep_table(sweep: str, records: list[dict[str, Any]]) -> Table:
    rows: dict[float, list[str]] = {}
    for record in records:
        rows.setdefault(record["value"], []).append(f"{record['macro_f1']:.1f}")
    methods = dict.fromkeys(record["method"] for record in records)
    return table([sweep, *methods], [[f"{value:g}", *cells] for value, cells in rows.items()])
