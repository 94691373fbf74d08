"""Score the pipeline on labelled bags, videos and pictures."""

import argparse
import json
from pathlib import Path

from zsoc_ros.cli.options import add_settings
from zsoc_ros.cli.source_options import (
    add_frame_options,
    add_target_options,
    add_worker_options,
    selection_from,
    targets_from,
    workers_from,
)
from zsoc_ros.evaluation.recordings.options import DESCRIPTIONS, Options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="+", type=Path, metavar="SOURCE", help=DESCRIPTIONS["sources"]
    )
    parser.add_argument("--truth", default="", metavar="FILE|TOPIC", help=DESCRIPTIONS["truth"])
    add_target_options(parser)
    add_frame_options(parser)
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help=DESCRIPTIONS["out"])
    parser.add_argument(
        "--fail-under", type=float, default=0.0, metavar="F1", help=DESCRIPTIONS["fail_under"]
    )
    parser.add_argument(
        "--false-per-minute", type=float, metavar="RATE", help=DESCRIPTIONS["false_per_minute"]
    )
    add_worker_options(parser)
    add_settings(parser, without=("target",))


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.evaluation.recordings.job import exit_status, run_evaluation
    from zsoc_ros.evaluation.recordings.tables import as_text

    settings, requests = targets_from(arguments)
    options = Options(
        sources=tuple(arguments.sources),
        truth=arguments.truth,
        topic=arguments.topic,
        selection=selection_from(arguments, settings),
        out=arguments.out,
        fail_under=arguments.fail_under,
        false_per_minute=arguments.false_per_minute,
        workers=workers_from(arguments),
    )
    report = run_evaluation(options, settings, requests)
    print(json.dumps(report.document) if arguments.json else as_text(report.document), flush=True)
    return exit_status(report)
