"""How glibc's allocator treats a stream of large frames. Other C libraries lack these calls."""

import ctypes
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def use_one_heap() -> None:
    """Else each thread gets a heap of its own, which grows to its busiest moment."""
    _call("mallopt", _M_ARENA_MAX, 1)


def reuse_frame_memory() -> None:
    """Stop glibc from handing each frame's buffers back, only to fault in new ones for the next."""
    # The most that it would raise them to by itself.
    _call("mallopt", _M_TRIM_THRESHOLD, 64 << 20)
    _call("mallopt", _M_MMAP_THRESHOLD, 32 << 20)


def trim_heap() -> None:
    """Give freed blocks back to the system."""
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    with suppress(AttributeError):
        getattr(ctypes.CDLL(None), name)(*arguments)
