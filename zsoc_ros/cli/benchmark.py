"""Run the paper's benchmark on labelled pictures."""

import argparse
import json
from dataclasses import fields

from zsoc_ros.cli.options import add_settings, settings_from
from zsoc_ros.evaluation.benchmark.options import DESCRIPTIONS, Options
from zsoc_ros.settings import DECLARATIONS

ENCODER_SETTINGS = (
    *("model", "device", "runtime", "template"),
    *("model_dir", "cache_dir", "cache_max_mb", "offline"),
)
_SETTINGS = (
    *ENCODER_SETTINGS,
    *("alpha", "fixed_threshold", "calibration", "min_score", "negative_count"),
    *("llm_url", "llm_model", "llm_timeout_s"),
)
_METAVARS = {
    "negative_source": "dataset|lexicon|llm|FILE",
    "sampling": "uniform|hierarchical",
    "positive_rate": "RATE",
    "tasks": "N",
    "seed": "N",
    "shots": "N",
    "common_names": "llm|FILE",
    "out": "FOLDER",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("datasets", nargs="+", metavar="DATASET", help=DESCRIPTIONS["datasets"])
    for flag, name in (("--method", "methods"), ("--sweep", "sweeps")):
        description = f"{DESCRIPTIONS[name]} Can be repeated."
        parser.add_argument(flag, dest=name, action="append", metavar="NAME", help=description)
    for name in _METAVARS:
        add_option(parser, name)
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    add_settings(parser, without=DECLARATIONS.keys() - _SETTINGS)


def add_option(parser: argparse.ArgumentParser, name: str) -> None:
    default = getattr(Options, name)
    description = DESCRIPTIONS[name] + ("" if default == "" else f" ({default})")
    parser.add_argument("--" + name.replace("_", "-"), metavar=_METAVARS[name], help=description)


def options_from(arguments: argparse.Namespace) -> Options:
    given = {each.name: getattr(arguments, each.name, None) for each in fields(Options)}
    return Options(**{name: value for name, value in given.items() if value is not None})


def run(arguments: argparse.Namespace) -> int:
    options, settings = options_from(arguments), settings_from(arguments)

    from zsoc_ros.evaluation.benchmark.job import run_benchmark
    from zsoc_ros.evaluation.benchmark.terminal import as_text

    report = run_benchmark(options, settings)
    print(json.dumps(report.document) if arguments.json else as_text(report))
    return 0
