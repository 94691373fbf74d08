"""Hands back the memory of models that were dropped."""

import contextlib
import ctypes
import gc
import sys


def release_memory() -> None:
    gc.collect()
    if "torch" in sys.modules:
        sys.modules["torch"].cuda.empty_cache()
    # glibc keeps freed blocks for the process unless asked; other C libraries lack the call.
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
