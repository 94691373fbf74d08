"""Look for objects by name in pictures, folders and videos."""

import argparse
import json
import logging
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from zsoc_ros.cli.options import add_settings, given_flags, settings_from
from zsoc_ros.cli.outputs import plan_outputs, video_writer, write_picture
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S, RateCap
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.drawing import annotate
from zsoc_ros.finder import Finder
from zsoc_ros.progress import progress
from zsoc_ros.sources.discovery import discover
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.videos import Video, is_video

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE")
    parser.add_argument(
        "--target", action="append", metavar="LABEL", help="What to look for. May be repeated."
    )
    parser.add_argument("--json", action="store_true", help="Print a JSON line for each frame.")
    parser.add_argument("--out", type=Path, help="A picture, a video or a folder to draw into.")
    parser.add_argument("--overwrite", action="store_true", help="Let --out replace files.")
    add_settings(parser, without=("target",))


def run(arguments: argparse.Namespace) -> int:
    sources = discover(arguments.sources)
    outputs = (
        plan_outputs(sources, arguments.out, overwrite=arguments.overwrite) if arguments.out else {}
    )
    finder = finder_from(arguments)
    failures = 0
    for source in sources:
        search = _search_video if is_video(source.path) else _search_picture
        try:
            search(finder, source.path, outputs.get(source.path), as_json=arguments.json)
        except ZsocError as error:
            if len(sources) == 1:
                raise
            log.warning("Skipped: %s", error)
            failures += 1
    if failures:
        raise ZsocError(f"{failures} of {len(sources)} files were skipped, as said above")
    return 0


def finder_from(arguments: argparse.Namespace) -> Finder:
    """`--target` replaces the parameter file's targets, and `--negatives` go with each one."""
    settings = settings_from(arguments)
    if not arguments.target:
        if not settings.target and not settings.targets_file:
            raise ZsocError("nothing to look for; add --target LABEL")
        return Finder(settings)
    flags = given_flags(arguments)
    negatives = settings.negatives if "negatives" in flags or not settings.target else ()
    requests = [TargetRequest.checked(label, negatives) for label in arguments.target]
    finder = Finder(
        replace(settings, target="", negatives=(), targets_file=flags.get("targets_file", ""))
    )
    for request in requests:
        finder.apply(request, add=True)
    return finder


def _search_picture(finder: Finder, path: Path, out: Path | None, *, as_json: bool) -> None:
    rgb = read_picture(path)
    result = finder.find(rgb)
    _print(path, result, as_json=as_json)
    if not as_json and not result.accepted:
        print(f"{path}: nothing found")
    if out:
        write_picture(out, annotate(rgb, result))


def _search_video(finder: Finder, path: Path, out: Path | None, *, as_json: bool) -> None:
    video, stream, cap = Video(path), finder.stream(), RateCap()
    max_rate_hz = finder.settings.max_rate_hz
    found_any = False
    with ExitStack() as stack:
        rate_hz = min(video.rate_hz, max_rate_hz or video.rate_hz)
        append = stack.enter_context(video_writer(out, rate_hz)) if out else None
        for frame in progress(video.frames(), path.name, video.frame_count):
            stamp_ns = frame.stamp_ns or 0
            if cap.admits(stamp_ns, max_rate_hz):
                result = stream.update(frame.rgb, stamp_ns)
                _print(path, result, as_json=as_json)
                found_any |= bool(result.accepted)
                if append:
                    append(annotate(frame.rgb, result))
    if not as_json and not found_any:
        print(f"{path}: nothing found")


def _print(path: Path, result: Result, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"source": str(path), **result.to_json()}), flush=True)
        return
    when = "" if result.stamp_ns is None else f" {result.stamp_ns / NS_PER_S:.2f} s"
    for seen in result.accepted:
        where = (
            f"at {[round(edge) for edge in seen.box]}" if seen.localized else "somewhere in view"
        )
        for decision in seen.decisions:
            if decision.accepted:
                print(f"{path}{when}: {decision.label} {decision.score:.2f} {where}", flush=True)
