"""One network, compiled for this processor."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import openvino

from zsoc_ros.core.arrays import Floats
from zsoc_ros.models.runtimes import ConversionError
from zsoc_ros.settings import Settings

# Activations are rounded to int8 as they come, each run of 128 by its own range. That needs no
# calibration pictures, and errs several times less than ranges that are fixed in advance.
INT8_HINTS = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128}

_MOST_CREDIT_S = 1.5
_CREDIT_SHARE = 0.25


class RightOfWay:
    """While a thread has it, no other starts a network: two at once take longer than in turn.

    It is given for a quarter of the time at most, or a run of new labels would stop the frames.
    """

    def __init__(self, now_s: Callable[[], float] = time.monotonic) -> None:
        self._now_s, self._lock = now_s, threading.RLock()
        self._repaid_s = -math.inf
        """When the time that it was held for has been earned back."""

    @contextmanager
    def asked_for(self) -> Iterator[None]:
        """The block runs with it or without."""
        with self._lock:
            started_s = self._now_s()
            if (self._repaid_s - started_s) * _CREDIT_SHARE < _MOST_CREDIT_S:
                try:
                    yield
                finally:
                    held_s = self._now_s() - started_s
                    self._repaid_s = max(self._repaid_s, started_s) + held_s / _CREDIT_SHARE
                return
        yield

    def give_way(self) -> None:
        with self._lock:
            pass


RIGHT_OF_WAY = RightOfWay()


class Network:
    """Takes one input at a time, which on a CPU is as fast as a batch. Threads may share it."""

    def __init__(self, model: Path | Any, hints: dict[str, Any], settings: Settings) -> None:
        # Pinned threads would stay on cores that the robot's other programs are using.
        config = {**hints, "INFERENCE_NUM_THREADS": settings.threads, "ENABLE_CPU_PINNING": False}
        try:
            compiled = openvino.Core().compile_model(model, "CPU", config)
        except RuntimeError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise ConversionError(
                f"OpenVINO cannot run a network on this CPU ({cause}); set runtime to torch"
            ) from error
        self._request = compiled.create_infer_request()
        self._lock = threading.Lock()

    def __call__(self, example: np.ndarray) -> Floats:
        RIGHT_OF_WAY.give_way()
        with self._lock:
            return np.asarray(self._request.infer(example[None])[0][0], dtype=np.float32)
