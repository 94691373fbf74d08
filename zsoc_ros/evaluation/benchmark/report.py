"""A benchmark's results, gathered into the JSON document that every other form is made from."""

import platform
from collections import Counter
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any

from zsoc_ros import __version__
from zsoc_ros.core.labels import plain
from zsoc_ros.datasets.common_names import CommonNames
from zsoc_ros.evaluation.benchmark import paper
from zsoc_ros.evaluation.benchmark.experiment import Experiment, Outcome
from zsoc_ros.evaluation.benchmark.methods import METHODS
from zsoc_ros.evaluation.benchmark.metrics import ci95
from zsoc_ros.evaluation.benchmark.options import Options
from zsoc_ros.evaluation.benchmark.sweeps import Record
from zsoc_ros.models.calibration import Calibration
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.settings import Settings

FORMAT_VERSION = 1
_PACKAGES = ("numpy", "torch", "torchvision", "open_clip_torch", "pillow", "scikit-learn")
# Not llm_url, which can hold a password.
_SETTINGS = ("model", "template", "alpha", "negative_count", "min_score")


@dataclass(frozen=True)
class Section:
    """All that was measured on one data set."""

    experiment: Experiment
    outcomes: dict[str, Outcome]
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
        for method, outcome in section.outcomes.items():
            self.document["results"].append(named | {"method": method} | _summarise(outcome))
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


def _summarise(outcome: Outcome) -> dict[str, float]:
    summary = {}
    for metric, values in outcome.metrics.items():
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
        "paper": paper.compare(experiment) if "anp_ft" in section.outcomes else None,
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
    calibrated_on = paper.calibrated_on(experiment) if "guarded" in section.outcomes else []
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
    if "guarded" in section.outcomes:
        notes.append(f"guarded accepts at a min_score of {experiment.tools.settings.min_score:g}.")
    for name, outcome in section.outcomes.items():
        short = sum(len(shots) < experiment.shots for shots in outcome.tasks.shots)
        if "shots" in METHODS[name].uses and short:
            notes.append(f"{name} had fewer than {experiment.shots} shots in {short} tasks.")
    for point in section.sweeps.get("shots", ()):
        if point["mean_shots"] < point["value"]:
            notes.append("At {value} shots, tasks had {mean_shots} on average.".format(**point))
    empty = [name for name, records in section.sweeps.items() if not records]
    return notes + [f"The data set is too small or flat for the {name} sweep." for name in empty]
