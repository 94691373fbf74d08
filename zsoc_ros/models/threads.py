"""Keeps the cores for the networks. Other libraries' idle threads spin, and would slow them."""

from contextlib import AbstractContextManager
from functools import cache

import cv2
from threadpoolctl import ThreadpoolController

from zsoc_ros.settings import Settings

_pools = cache(ThreadpoolController)


def limit_threads(settings: Settings) -> None:
    """It holds for the whole process, as the same step in Ultralytics does."""
    cv2.setNumThreads(1)
    if settings.threads:
        _pools().limit(limits=settings.threads, user_api="blas")


def numpy_on_one_thread() -> AbstractContextManager[object]:
    """For the small products of matrices between two runs of a network."""
    limit: AbstractContextManager[object] = _pools().limit(limits=1, user_api="blas")
    return limit
