"""Look for objects by name or by example in pictures, folders, videos and bags."""

import argparse
import logging
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from zsoc_ros.cli.options import add_settings, given_flags
from zsoc_ros.cli.source_options import (
    add_depth_options,
    add_frame_options,
    add_target_options,
    add_worker_options,
    cameras_from,
    selection_from,
    targets_from,
    workers_from,
)
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.targets import AnyRequest, Targets
from zsoc_ros.settings import Settings
from zsoc_ros.workers.options import Workers

if TYPE_CHECKING:
    from zsoc_ros.cli.finding import FindJob, Task
    from zsoc_ros.perception.finder import Finder

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE")
    add_target_options(parser)
    add_frame_options(parser, several_cameras=True)
    add_depth_options(parser, several_cameras=True)
    parser.add_argument("--json", action="store_true", help="Print a JSON line for each frame.")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="PATH",
        help="A folder, a picture or a video to draw into, or a new bag: NAME.mcap or NAME.db3.",
    )
    parser.add_argument("--overwrite", action="store_true", help="Let --out replace files.")
    add_worker_options(parser)
    add_settings(parser, without=("target",), remembers=True)


def run(arguments: argparse.Namespace) -> int:
    from zsoc_ros.cli.finding import FindJob, Task
    from zsoc_ros.cli.outputs import plan_outputs
    from zsoc_ros.perception.memory import check_memory_file
    from zsoc_ros.sources.discovery import check_options, discover

    workers = workers_from(arguments)
    settings, requests = targets_from(arguments)
    # A robot's parameter file must not make a search at the desk write to the robot's memory.
    settings = replace(settings, memory_file=given_flags(arguments).get("memory_file", ""))
    if not (requests or settings.memory_file):
        raise ZsocError("nothing to look for; add --target LABEL or --example PICTURE")
    sources, selection = discover(arguments.sources), selection_from(arguments, settings)
    check_options(sources, arguments.topic and arguments.topic[0], selection)
    cameras = cameras_from(arguments, sources)
    are_all_bags = all(it.kind == "bag" for it in sources)
    if settings.memory_file and not (any(cameras.values()) and are_all_bags):
        raise ZsocError("--memory-file needs depth and poses; give it bags, with --depth-topic")
    if settings.memory_file and workers:
        raise ZsocError(
            "a memory is built in order, by one process; leave out --workers and --ray-address"
        )
    if (arguments.out or arguments.json) and not requests:
        raise ZsocError("--out and --json show what is found; add --target LABEL")
    outputs = {}
    if arguments.out:
        outputs = plan_outputs(sources, arguments.out, len(cameras), overwrite=arguments.overwrite)
    check_memory_file(settings)
    job = FindJob(cameras, selection, as_json=arguments.json)
    tasks = [Task(source, outputs.get(source.path)) for source in sources]
    if workers:
        is_one_file = arguments.out in outputs.values()
        folder = arguments.out.parent if is_one_file else arguments.out
        faults = _search_on_workers(job, tasks, settings, requests, workers, folder)
    else:
        faults = _search_here(job, tasks, settings, requests)
    failures = 0
    with closing(faults):
        for fault in faults:
            if len(sources) == 1:
                raise fault
            log.warning("Skipped: %s", fault)
            failures += 1
    if failures:
        raise ZsocError(f"{failures} of {len(sources)} sources were skipped, as said above")
    return 0


def _search_here(
    job: "FindJob", tasks: list["Task"], settings: Settings, requests: list[AnyRequest]
) -> Generator[ZsocError, None, None]:
    """Yield what is wrong with each source that is skipped."""
    finder = cache(partial(load_finder, settings, requests))
    # One source is opened before the models load, so that a wrong topic is refused at once.
    if len(tasks) > 1:
        finder()
    for task in tasks:
        try:
            job.run(settings, finder, task)
        except ZsocError as error:
            yield error
    if settings.memory_file:
        with closing(finder().memory().file) as file:
            if not (count := file.view_count()):
                raise ZsocError("nothing was remembered, since no frame had depth and a pose")
            finder().memory().catch_up()
            log.info("%s holds %d views and %d objects", file.path, count, len(file.objects))


def _search_on_workers(
    job: "FindJob",
    tasks: list["Task"],
    settings: Settings,
    requests: list[AnyRequest],
    workers: Workers,
    out_folder: Path | None,
) -> Generator[ZsocError, None, None]:
    from zsoc_ros.models.runtimes import release_memory
    from zsoc_ros.workers.pool import open_pool

    with open_pool(workers, settings, len(tasks)) as pool:
        finder = load_finder(settings, requests)
        start = partial(_start_worker, job, finder.targets, finder.fingerprint)
        del finder
        release_memory()
        items = [(task.source.path, task) for task in tasks]
        yield from filter(None, pool.map(start, items, out_folder))


def _start_worker(
    job: "FindJob", targets: Targets, fingerprint: str, settings: Settings
) -> Callable[["Task"], None]:
    finder = load_finder(settings, [])
    finder.adopt(targets, fingerprint)
    return partial(job.run, settings, lambda: finder)


def load_finder(settings: Settings, requests: list[AnyRequest]) -> "Finder":
    from zsoc_ros.perception.finder import Finder

    finder = Finder(settings)
    for request in requests:
        finder.apply(request, add=True)
    return finder
