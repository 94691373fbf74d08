"""Show the negatives that a label gets, and where they come from."""

import argparse
import json

from zsoc_ros.cli.options import add_settings, settings_from
from zsoc_ros.core.targets import TargetRequest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("label", metavar="LABEL")
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    add_settings(parser, without=("target", "negatives", "targets_file"))


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.models.encoders.encoder import load_encoder
    from zsoc_ros.targets.maker import TargetMaker

    settings, request = settings_from(arguments), TargetRequest.checked(arguments.label)
    maker = TargetMaker(load_encoder(settings), settings)
    maker.generator.announce()
    target = maker.make(request)
    if arguments.json:
        fields = {"label": target.label, "negatives": target.negatives, "source": target.source}
        print(json.dumps({**fields, "message": target.note}))
    else:
        print(f"{target.label}: {target.note}", *target.negatives, sep="\n  ")
        if target.reading:
            print(f"It is read as {target.reading}")
    return 0
