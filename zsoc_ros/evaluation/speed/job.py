"""Runs the approaches one after another, sums them up, and draws the tables."""

import logging
import multiprocessing
import os
import platform
import signal
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any, TypeVar

import numpy as np
from rich.table import Table

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.evaluation.speed.agreement import BRIEF_FRAMES, run_reference
from zsoc_ros.evaluation.speed.timing import (
    Footage,
    Timings,
    run_detector,
    run_open_detector,
    run_plain,
    run_product,
    spread,
)
from zsoc_ros.evaluation.text import render, table
from zsoc_ros.perception.finder import Finder
from zsoc_ros.settings import Settings

Value = TypeVar("Value")
# The detector alone is quick enough for a larger sample.
_DETECTOR_SAMPLES = 3


_NAMES = {
    "product": "zsoc",
    "plain": "plain",
    "detector_alone": "detector alone",
    "open_detector_alone": "open detector alone",
}
_STAGES = ("detect", "track", "embed", "decide", "frame")

log = logging.getLogger(__name__)


def measure_speed(
    settings: Settings, footage: Sequence[Footage], sample_size: int
) -> dict[str, Any]:
    footage = [piece.with_pictures_sampled(sample_size) for piece in footage]
    _in_subprocess("Getting the models ready", _get_ready, settings)
    started_s = time.monotonic()
    product = _in_subprocess("Timing the product", run_product, settings, footage)
    counts = [len(timings.frames) for timings in product.timings]
    samples = [spread(count, sample_size) for count in counts]
    larger = [spread(count, _DETECTOR_SAMPLES * sample_size) for count in counts]
    runs = {
        "product": product,
        "plain": _in_subprocess("Timing the plain approach", run_plain, settings, footage, samples),
        "detector_alone": _in_subprocess(
            "Timing the detector", run_detector, settings, footage, larger
        ),
    }
    if product.has_open_labels:
        work = run_open_detector, settings, footage, samples
        if run := _in_subprocess("Timing the open detector", *work):
            runs["open_detector_alone"] = run
    accepts = [timings.accepts for timings in product.timings]
    agreements = _in_subprocess(
        "Comparing decisions", run_reference, settings, footage, samples, accepts
    )
    sources: list[dict[str, Any]] = [
        {
            "source": piece.name,
            **{name: _summary(run.timings[at]) for name, run in runs.items()},
            "agreement": asdict(agreements[at]),
        }
        for at, piece in enumerate(footage)
    ]
    return {
        "processor": _processor(),
        "cores": len(os.sched_getaffinity(0)),
        "runtime": product.runtime,
        "first_result_s": product.first_result_s - started_s,
        "peak_memory_mb": {name: run.peak_memory_mb for name, run in runs.items()},
        "speedup": {
            name: geometric_mean(it["product"]["rate_hz"] / it[name]["rate_hz"] for it in sources)
            for name in runs
            if name != "product"
        },
        "sources": sources,
    }


def _get_ready(settings: Settings) -> None:
    """Download and convert first, so that the start that is timed is a warm one."""
    Finder(settings).warm_up()


def _in_subprocess(description: str, work: Callable[..., Value], *arguments: object) -> Value:
    log.info("%s", description)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_up_child) as pool:
        try:
            return pool.submit(work, *arguments).result()
        except BrokenProcessPool as error:
            raise ZsocError(f"{description}: its process died; is there enough memory?") from error
        finally:
            # After a signal, the pool would wait for its work to end.
            for child in multiprocessing.active_children():
                child.terminate()


def _set_up_child() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.getLogger("zsoc_ros").setLevel(logging.INFO)


def _summary(timings: Timings) -> dict[str, Any]:
    by_stage = {stage: [it[stage] for it in timings.frames] for stage in timings.frames[0]}
    count = len(timings.frames)
    return {
        "frames": count,
        "rate_hz": count / sum(by_stage["frame"]),
        "crops_per_frame": timings.crop_count / count,
        "latency_ms": {
            stage: {"median": 1000 * np.median(each), "p99": 1000 * np.percentile(each, 99)}
            for stage, each in by_stage.items()
        },
    }


def _processor() -> str:
    name = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    return name.strip("\t :") or platform.machine()


def as_text(report: dict[str, Any]) -> str:
    parts: list[str | Table] = [
        f"{report['processor']}, {report['cores']} cores, {report['runtime']}"
    ]
    for source in report["sources"]:
        agreement = source["agreement"]
        parts += [
            f"\n{source['source']} (stages in ms: median / 99th percentile)",
            _table(source),
            f"Of {agreement['accepted']} sampled accepts, {agreement['differing']} differ from the "
            f"float32 reference, {agreement['lasting']} for more than {BRIEF_FRAMES} frames",
        ]
    ratios = (f"{ratio:.2f}x {_NAMES[name]}" for name, ratio in report["speedup"].items())
    memory = (f"{_NAMES[name]} {mb:.0f} MB" for name, mb in report["peak_memory_mb"].items())
    parts += [
        f"\nSpeed: {', '.join(ratios)}",
        f"Peak memory: {', '.join(memory)}",
        f"Warm start to the first result: {report['first_result_s']:.1f} s",
    ]
    return render(parts)


def _table(source: dict[str, Any]) -> Table:
    rows = []
    for name, row in ((name, source[key]) for key, name in _NAMES.items() if key in source):
        latencies = map(row["latency_ms"].get, _STAGES)
        stages = (f"{it['median']:.1f} / {it['p99']:.1f}" if it else "" for it in latencies)
        figures = str(row["frames"]), f"{row['rate_hz']:.1f}", f"{row['crops_per_frame']:.2f}"
        rows.append([name, *figures, *stages])
    return table(["", "timed", "frames/s", "crops/frame", *_STAGES], rows)
