"""Ask a memory where things were seen."""

import argparse
import json
from dataclasses import replace
from typing import TYPE_CHECKING

from zsoc_ros.cli.asking import (
    OF_FRAMES,
    add_question_options,
    ready_finder,
    whereabouts,
    write_answer,
)
from zsoc_ros.cli.options import add_settings
from zsoc_ros.cli.source_options import add_target_options, targets_from
from zsoc_ros.core.errors import ZsocError

if TYPE_CHECKING:
    from zsoc_ros.memory.answers import RememberedObject


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_question_options(parser)
    add_target_options(parser)
    parser.add_argument("--order", default="surest", help="surest (default), latest or nearest.")
    parser.add_argument(
        "--point",
        nargs=3,
        type=float,
        metavar=("X", "Y", "Z"),
        help="What 'nearest' is measured from. By default it is the last view.",
    )
    parser.add_argument("--radius-m", type=float, metavar="R", help="Only this near to the point.")
    add_settings(parser, without=("target", *OF_FRAMES))


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.memory.answers import Question

    settings, requests = targets_from(arguments)
    if not requests:
        raise ZsocError("nothing to recall; add --target LABEL or --example PICTURE")
    point = arguments.point and tuple(arguments.point)
    question = Question(arguments.order, point, arguments.radius_m)
    with ready_finder(arguments, settings, requests) as finder:
        answer = finder.memory().recall(finder.targets, replace(question, room=arguments.room))
        frame = finder.memory().file.frame
        if arguments.json:
            print(json.dumps(answer.to_json(frame)))
        else:
            nowhere = f"not seen in the room '{arguments.room}'" if arguments.room else "not seen"
            for label in (target.label for target in finder.targets):
                lines = [_line(it, frame) for it in answer if it.label == label]
                lines += [_line(it, frame, "maybe ") for it in answer.maybe if it.label == label]
                print(*lines or [f"{label}: {nowhere}"], sep="\n")
        if arguments.out:
            write_answer(arguments, finder, answer)
    return 0


def _line(found: "RememberedObject", frame: str, doubt: str = "") -> str:
    where = whereabouts(found, frame)
    return f"{found.label}: {doubt}id {found.id}, score {found.score:.2f}, {where}"
