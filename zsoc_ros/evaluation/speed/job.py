"""Runs the approaches one after another, and sums them up."""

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

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.evaluation.speed.agreement import run_reference
from zsoc_ros.evaluation.speed.contenders import Timings, run_detector, run_plain, run_product
from zsoc_ros.evaluation.speed.footage import Footage, spread
from zsoc_ros.perception.finder import Finder
from zsoc_ros.settings import Settings

Value = TypeVar("Value")
BASELINES = ("plain", "detector_alone")
# The detector alone is quick enough for a larger sample.
_DETECTOR_SAMPLES = 3

log = logging.getLogger(__name__)


def measure_speed(
    settings: Settings, footage: Sequence[Footage], sample_size: int
) -> dict[str, Any]:
    footage = [piece.with_pictures_sampled(sample_size) for piece in footage]
    _apart("Getting the models ready", _get_ready, settings)
    started_s = time.monotonic()
    product = _apart("Timing the product", run_product, settings, footage)
    counts = [len(timings.frames) for timings in product.timings]
    samples = [spread(count, sample_size) for count in counts]
    larger = [spread(count, _DETECTOR_SAMPLES * sample_size) for count in counts]
    runs = {
        "product": product,
        "plain": _apart("Timing the plain approach", run_plain, settings, footage, samples),
        "detector_alone": _apart("Timing the detector", run_detector, settings, footage, larger),
    }
    accepts = [timings.accepts for timings in product.timings]
    agreements = _apart("Comparing decisions", run_reference, settings, footage, samples, accepts)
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
            for name in BASELINES
        },
        "sources": sources,
    }


def _get_ready(settings: Settings) -> None:
    """Download and convert first, so that the start that is timed is a warm one."""
    Finder(settings).warm_up()


def _apart(description: str, work: Callable[..., Value], *arguments: object) -> Value:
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
