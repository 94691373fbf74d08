"""From the evaluation node's parameters to its work. The launch file imports this too."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from zsoc_ros.core.declarations import Declaration
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.evaluation.recordings import options as recordings
from zsoc_ros.papers.benchmarks import choose_options, run_benchmark
from zsoc_ros.papers.one_class import options as benchmark
from zsoc_ros.papers.thresholds.benchmark import options as thresholds
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.sources.recordings import Selection
from zsoc_ros.sources.times import parse_time

Job = Callable[[], int]
"""Does the work, logs its results, and returns the exit status."""

DESCRIPTIONS = {
    **benchmark.DESCRIPTIONS,
    **thresholds.DESCRIPTIONS,
    **recordings.DESCRIPTIONS,
    "out": "The report's folder.",
}
_OF_BENCHMARK = {
    each.name: each.default for each in (*fields(benchmark.Options), *fields(thresholds.Options))
}
_OF_RECORDINGS = dict.fromkeys(recordings.DESCRIPTIONS, "") | {
    "every": 1,
    "fail_under": 0.0,
    "false_per_minute": 0.0,
}
# The benchmark's negative_source takes more than the setting does, and replaces it.
PARAMETERS = {name: (each.default, each.description) for name, each in DECLARATIONS.items()} | {
    name: (default, DESCRIPTIONS[name])
    for name, default in (_OF_BENCHMARK | _OF_RECORDINGS).items()
}
"""Each one's default and description."""

log = logging.getLogger(__name__)


def choose_job(values: Mapping[str, Any]) -> Job:
    def given(defaults: Mapping[str, Any]) -> list[str]:
        own = (name for name in defaults if name not in ("out", "negative_source"))
        return [name for name in own if values[name] and values[name] != defaults[name]]

    of_benchmark, of_recordings = given(_OF_BENCHMARK), given(_OF_RECORDINGS)
    if of_benchmark and of_recordings:
        raise ZsocError(
            f"{of_benchmark[0]} is for the benchmark, and {of_recordings[0]} for recordings; "
            "run them apart"
        )
    if not of_benchmark and not of_recordings:
        raise ZsocError("nothing to evaluate; set datasets, or sources and truth")
    return _recordings(values) if of_recordings else _benchmark(values)


def _benchmark(values: Mapping[str, Any]) -> Job:
    read = {name: _option(default, values[name]) for name, default in _OF_BENCHMARK.items()}
    given = {name: each for name, each in read.items() if each not in (_OF_BENCHMARK[name], ("",))}
    settings = _settings({name: values[name] for name in DECLARATIONS.keys() - DESCRIPTIONS})
    options = choose_options(given)

    def run() -> int:
        log.info("Results:\n%s", run_benchmark(options, settings).text)
        return 0

    return run


def _recordings(values: Mapping[str, Any]) -> Job:
    def number(name: str, kind: type, low: float, high: float) -> Any:
        return Declaration(name, kind, None, "", (low, high), False, False).check(values[name])

    def time_ns(name: str) -> int | None:
        # A number that ROS has parsed is not in doubt, though it may print as 1e-05.
        text = f"{values[name]:.9f}" if isinstance(values[name], float) else str(values[name])
        return parse_time(text) if text else None

    settings = _settings({name: values[name] for name in DECLARATIONS})
    every = number("every", int, 1, 1_000_000)
    options = recordings.Options(
        sources=tuple(Path(each).expanduser() for each in _option((), values["sources"]) if each),
        truth=_option("", values["truth"]),
        topic=_option("", values["topic"]) or None,
        selection=Selection(time_ns("start") or 0, time_ns("end"), every, settings.max_rate_hz),
        out=Path(str(values["out"])).expanduser() if values["out"] else None,
        fail_under=number("fail_under", float, 0, 1),
        false_per_minute=number("false_per_minute", float, 0, 1e6) or None,
    )

    def run() -> int:
        from zsoc_ros.evaluation.recordings.job import exit_status, run_evaluation
        from zsoc_ros.evaluation.recordings.tables import as_text
        from zsoc_ros.perception.engine import starting_requests

        report = run_evaluation(options, settings, starting_requests(settings))
        log.info("Results:\n%s", as_text(report.document))
        return exit_status(report)

    return run


def _option(default: object, value: Any) -> Any:
    """A launch argument is text, so a list may also come with commas between its entries."""
    if not isinstance(default, tuple):
        return str(value or "") if isinstance(default, str) else value
    if isinstance(value, list):
        return tuple(map(str, value))
    return tuple(entry.strip() for entry in str(value or "").split(","))


def _settings(values: dict[str, Any]) -> Settings:
    # The launch files import this module, with only ROS's own packages at hand.
    from zsoc_ros.perception.default_model import with_model

    return with_model(Settings(**values))
