"""Run a paper's benchmark on labelled pictures: of the rules, or of distance thresholds."""

import argparse
import json
from dataclasses import fields
from typing import Any

from zsoc_ros.cli.options import ENCODER_SETTINGS, add_settings, settings_from
from zsoc_ros.papers.benchmarks import choose_options, run_benchmark
from zsoc_ros.papers.one_class.options import DESCRIPTIONS, Options
from zsoc_ros.papers.thresholds.benchmark import options as thresholds
from zsoc_ros.settings import DECLARATIONS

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
    _add_threshold_options(parser)
    add_settings(parser, without=DECLARATIONS.keys() - _SETTINGS)


def _add_threshold_options(parser: argparse.ArgumentParser) -> None:
    methods = f"--method takes {', '.join(thresholds.METHODS)}."
    group, texts = parser.add_argument_group("thresholds", methods), thresholds.DESCRIPTIONS
    for flag, name, metavar in (
        ("--scenario", "scenarios", "same|shift|diff|all"),
        ("--unseen", "unseen", "DATASET"),
    ):
        description = f"{texts[name]} Can be repeated."
        group.add_argument(flag, dest=name, action="append", metavar=metavar, help=description)
    group.add_argument(
        "--seeds", metavar="N", help=f"{texts['seeds']} ({thresholds.Options.seeds})"
    )
    group.add_argument("--ablations", action="store_true", default=None, help=texts["ablations"])
    group.add_argument("--trunk", metavar="REPO", help=texts["trunk"])


def add_option(parser: argparse.ArgumentParser, name: str) -> None:
    default = getattr(Options, name)
    description = DESCRIPTIONS[name] + ("" if default == "" else f" ({default})")
    parser.add_argument("--" + name.replace("_", "-"), metavar=_METAVARS[name], help=description)


def options_from(arguments: argparse.Namespace) -> Options:
    return Options(**_given(arguments))


def _given(arguments: argparse.Namespace) -> dict[str, Any]:
    names = [each.name for each in (*fields(Options), *fields(thresholds.Options))]
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def run(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)
    results = run_benchmark(choose_options(_given(arguments)), settings)
    print(json.dumps(results.document) if arguments.json else results.text)
    return 0
