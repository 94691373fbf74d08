"""List what a memory holds, by everyday names."""

import argparse
import json
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from zsoc_ros.cli.options import add_settings, settings_from
from zsoc_ros.cli.recall import OF_FRAMES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="What memory_file named.")
    parser.add_argument("--json", action="store_true", help="Print each object, as JSON.")
    add_settings(parser, without=("target", "negatives", "targets_file", *OF_FRAMES))


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.memory.answers import Question
    from zsoc_ros.perception.finder import Finder
    from zsoc_ros.perception.memory import for_asking
    from zsoc_ros.settings import without_targets

    settings = replace(without_targets(settings_from(arguments)), memory_file=arguments.file)
    lighter = for_asking(settings)
    finder = Finder(lighter or settings)
    with closing(finder.memory().file) as file:
        answer = finder.memory().recall_all([], Question(), scans=not lighter)
        if arguments.json:
            print(json.dumps(answer.to_json(file.frame)))
        else:
            counts = Counter(sorted(it.label for it in answer)).most_common()
            print(*[f"{count} {name}" for name, count in counts] or ["nothing is there"], sep="\n")
    return 0
