"""List what a memory holds, by everyday names."""

import argparse
import json
from collections import Counter

from zsoc_ros.cli.asking import (
    OF_FRAMES,
    OF_TARGETS,
    add_question_options,
    ready_finder,
    write_answer,
)
from zsoc_ros.cli.options import add_settings, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_question_options(parser)
    add_settings(parser, without=(*OF_TARGETS, *OF_FRAMES))


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.memory.answers import Question

    with ready_finder(arguments, settings_from(arguments)) as finder:
        answer = finder.memory().recall([], Question(room=arguments.room))
        if arguments.json:
            print(json.dumps(answer.to_json(finder.memory().file.frame)))
        else:
            counts = Counter(sorted(it.label for it in answer)).most_common()
            lines = [f"{count} {name}" for name, count in counts]
            print(*lines or ["nothing is known to be there"], sep="\n")
        if arguments.out:
            write_answer(arguments, finder, answer)
    return 0
