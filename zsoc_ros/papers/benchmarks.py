"""Which paper's benchmark some options ask for, on the command line and in the evaluation node."""

from typing import Any, NamedTuple

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.papers.one_class import options as one_class
from zsoc_ros.papers.thresholds.benchmark import options as thresholds
from zsoc_ros.settings import Settings

AnyOptions = one_class.Options | thresholds.Options


class Results(NamedTuple):
    document: dict[str, Any]
    text: str


def choose_options(given: dict[str, Any]) -> AnyOptions:
    """`given` holds the options that were set. A mix of both benchmarks' is refused."""
    if not given.keys() & thresholds.DESCRIPTIONS:
        return one_class.Options(**given)
    if strays := sorted(given.keys() - thresholds.Options.__dataclass_fields__):
        raise ZsocError(f"{strays[0]} is not for the benchmark of thresholds; leave it out")
    return thresholds.Options(**given)


def run_benchmark(options: AnyOptions, settings: Settings) -> Results:
    if isinstance(options, one_class.Options):
        return _of_rules(options, settings)
    return _of_thresholds(options, settings)


def _of_rules(options: one_class.Options, settings: Settings) -> Results:
    from zsoc_ros.papers.one_class import job, report

    found = job.run_benchmark(options, settings)
    return Results(found.document, report.as_text(found))


def _of_thresholds(options: thresholds.Options, settings: Settings) -> Results:
    from zsoc_ros.papers.thresholds.benchmark import job, report

    found = job.run_benchmark(options, settings)
    return Results(found.document, report.as_text(found))
