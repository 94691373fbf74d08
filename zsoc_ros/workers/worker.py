"""What runs in a worker: it loads the models once, and brings back all that the work says."""

import io
import logging
import os
import pickle
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from zsoc_ros.core.errors import ModelError, ZsocError, describe
from zsoc_ros.settings import Settings
from zsoc_ros.support import progress
from zsoc_ros.support.cache import code_key

_SHARED_FOLDER = "the cluster needs a shared folder, at the same path on every machine"

log = logging.getLogger(__name__)


class Job(NamedTuple):
    """What is the same for every recording. It reaches the workers as bytes."""

    start: Callable[[Settings], Callable[[Any], Any]]
    """Loads the models, and returns what takes one item."""
    settings: Settings
    code: bytes
    working_dir: Path
    marker: Path | None
    """Lies in the folder that the workers write to. A folder of that name could be their own."""


class Outcome(NamedTuple):
    value: Any
    error: ZsocError | None
    said: list[tuple[int | None, str]]
    """In order, each text with its level in the log, or with None for standard output."""
    said_on_loading: list[tuple[int | None, str]]


def work(packed_job: bytes, path: Path, packed_item: bytes) -> Outcome:
    value = None
    error: ZsocError | None = None
    loading, working = _Transcript(), _Transcript()
    try:
        with loading.recording(logging.WARNING):
            job, take = _started(packed_job)
        if not os.path.exists(job.working_dir / path):  # noqa: PTH110, as Path's may raise
            raise ZsocError(f"{_this_worker()} cannot see {path}; {_SHARED_FOLDER}")
        with working.recording(logging.INFO):
            value = take(pickle.loads(packed_item))
    except ModelError as cause:
        error = ModelError(
            f"{_this_worker()} cannot start: {cause}; if it lacks a file, {_SHARED_FOLDER}"
        )
    except ZsocError as cause:
        error = cause
    except Exception as cause:  # One odd recording must not cost the run.
        error = ZsocError(f"{path} failed with {describe(cause)}; search it alone to see where")
    return Outcome(value, error, working.said, loading.said)


@lru_cache(maxsize=1)
def _started(packed_job: bytes) -> tuple[Job, Callable[[Any], Any]]:
    try:
        job: Job = pickle.loads(packed_job)
        # So that paths are found, and printed, as the user wrote them.
        with suppress(OSError):
            os.chdir(job.working_dir)
        if job.marker and not (job.working_dir / job.marker).exists():
            raise ZsocError(f"it cannot see the folder {job.marker.parent}")
        if job.code != code_key("."):
            log.warning(
                "Results may differ, since %s has another release of zsoc_ros or of its libraries",
                _this_worker(),
            )
        return job, job.start(job.settings)
    except Exception as error:
        raise ModelError(describe(error)) from error


def _this_worker() -> str:
    return f"a worker on {socket.gethostname()}"


class _Transcript(io.TextIOBase):
    def __init__(self) -> None:
        self.said: list[tuple[int | None, str]] = []

    def write(self, text: str) -> int:
        self.said.append((None, text))
        return len(text)

    @contextmanager
    def recording(self, level: int) -> Iterator[None]:
        def keep(record: logging.LogRecord) -> bool:
            # The run has one progress bar, which is the driver's.
            if record.name != progress.__name__:
                self.said.append((record.levelno, record.getMessage()))
            return False

        handler, logger = logging.Handler(), logging.getLogger("zsoc_ros")
        handler.addFilter(keep)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(level)
        with redirect_stdout(self):
            yield
