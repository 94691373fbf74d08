"""Tell what appeared, went or moved in a memory between two times."""

import argparse
import json
import logging
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from zsoc_ros.cli.asking import (
    OF_FRAMES,
    OF_TARGETS,
    add_question_options,
    is_table,
    object_row,
    ready_finder,
    whereabouts,
    write_table,
)
from zsoc_ros.cli.options import add_settings, settings_from
from zsoc_ros.sources.times import moment, parse_moment

if TYPE_CHECKING:
    from zsoc_ros.memory.answers import Changes

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_question_options(parser)
    parser.add_argument(
        "--since",
        required=True,
        metavar="TIME",
        help="A date such as 2026-03-14T09:30, an age such as 1d, or a stamp such as @75.5.",
    )
    parser.add_argument("--until", metavar="TIME", help="By default, up to the last view.")
    add_settings(parser, without=(*OF_TARGETS, *OF_FRAMES))


def run(arguments: argparse.Namespace) -> int:
    since_ns = parse_moment(arguments.since)
    until_ns = None if arguments.until is None else parse_moment(arguments.until)
    with ready_finder(arguments, settings_from(arguments)) as finder:
        memory, out = finder.memory(), arguments.out
        is_page = bool(out) and not is_table(out)
        changes = memory.changes(since_ns, until_ns, arguments.room, with_pictures=is_page)
        if (latest := memory.file.latest()) and latest.time_ns <= since_ns:
            log.warning("The last view is from %s, before --since", moment(latest.time_ns))
        if arguments.json:
            print(json.dumps(changes.to_json(memory.file.frame)))
        else:
            print(*_lines(changes, memory.file.frame), sep="\n")
        if is_page:
            from zsoc_ros.console.pages import save_changes

            save_changes(out, finder, changes, since_ns, until_ns, arguments.room)
        elif out:
            rows = [
                {"kind": it.kind, "at": moment(it.at_ns), **object_row(it.object)} for it in changes
            ]
            rows += [{"kind": "not_seen_again", **object_row(it)} for it in changes.not_seen_again]
            write_table(out, ["kind", "at"], rows)
    return 0


def _lines(changes: "Changes", frame: str) -> Iterator[str]:
    for change in changes:
        found = change.object
        where = whereabouts(found, frame)
        yield f"{moment(change.at_ns)} {change.kind}: {found.name}, id {found.id}, {where}"
    if not changes:
        yield "no change was seen"
    unseen = defaultdict(list)
    for found in changes.not_seen_again:
        unseen[found.room].append(found.name)
    for room, names in sorted(unseen.items()):
        place = f" in the room '{room}'" if room else ""
        yield f"not seen again{place}: {', '.join(sorted(names))}"
