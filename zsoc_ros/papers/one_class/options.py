"""What to benchmark, declared once for the command line and the evaluation node."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from zsoc_ros.core.declarations import Declaration
from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.rules import RULES
from zsoc_ros.papers.one_class.methods import METHODS

SAMPLINGS = ("auto", "uniform", "hierarchical")
SWEEPS = (
    "positive_rate",
    "alpha",
    "negative_count",
    "fixed_threshold",
    "level",
    "shots",
    "best_thresholds",
    "scores",
)
DESCRIPTIONS = {
    "datasets": "A folder of class folders, or NAME:ROOT for a published set: inaturalist, sun397, "
    "food101, dtd, pets, eurosat or imagenet. For thresholds, also an .npz file of embeddings.",
    "methods": f"{', '.join(METHODS)}, or all. Default: the five rules. The scenarios "
    "have methods of their own, and run them all.",
    "negative_source": "dataset (the nearest other classes), lexicon, llm, or a targets file. "
    "auto is the lexicon, mixed with the LLM if llm_url is set.",
    "sampling": "uniform, or hierarchical for negatives from the target's own branch. auto is "
    "hierarchical for inaturalist alone.",
    "positive_rate": "The share of a task's 100 queries that show the target.",
    "tasks": "Tasks for each data set.",
    "seed": "Decides the tasks, or is the first of the scenarios' seeds.",
    "shots": "Example images for one_class_svm.",
    "sweeps": f"{', '.join(SWEEPS)}, or all.",
    "common_names": "For inaturalist: llm, or a table of scientific names and labels. Default: "
    "scientific names.",
    "out": "A folder for report.html, report.json and labels.csv.",
}
_NUMBERS = {
    "positive_rate": (float, 0.01, 0.99),
    "tasks": (int, 2, 100_000),
    "seed": (int, 0, 2**32 - 1),
    "shots": (int, 1, 1000),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked on construction. Numbers may come as text."""

    datasets: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    negative_source: str = "auto"
    sampling: str = "auto"
    positive_rate: float = 0.5
    tasks: int = 1000
    seed: int = 0
    shots: int = 5
    sweeps: tuple[str, ...] = ()
    common_names: str = ""
    out: str = ""

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "datasets": tuple(dict.fromkeys(each for each in self.datasets if each)),
            "methods": chosen("method", self.methods, METHODS) or RULES,
            "sweeps": chosen("sweep", self.sweeps, SWEEPS),
        }
        for name, (kind, low, high) in _NUMBERS.items():
            checked[name] = checked_number(name, getattr(self, name), kind, low, high)
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if not self.datasets:
            raise ZsocError("no data set is given; name a folder of class folders")
        if self.sampling not in SAMPLINGS:
            raise _unknown("sampling", self.sampling, SAMPLINGS)
        if abs(self.positive_rate - round(self.positive_rate, 2)) > 1e-6:
            raise ZsocError("a task has 100 queries, so positive_rate must be a multiple of 0.01")


def checked_number(name: str, value: object, kind: type, low: float, high: float) -> Any:
    return Declaration(name, kind, None, "", (low, high), False, False).check(value)


def chosen(role: str, given: Iterable[str], known: Collection[str]) -> tuple[str, ...]:
    """Parse a list of `known` names, separated by commas or spaces. `all` stands for every one."""
    names: list[str] = []
    for word in ",".join(given).replace(",", " ").split():
        name = word.lower().replace("-", "_").replace("+", "_")
        if name not in (*known, "all"):
            raise _unknown(role, word, known)
        names += known if name == "all" else [name]
    return tuple(dict.fromkeys(names))


def _unknown(role: str, word: str, known: Collection[str]) -> ZsocError:
    hint = did_you_mean(word, known) or f"; use one of {', '.join(known)}"
    return ZsocError(f"there is no {role} '{word}'{hint}")
