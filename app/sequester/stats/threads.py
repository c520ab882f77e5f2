"""Runs work on large arrays in threads. NumPy releases the GIL, and no result depends on the number of threads."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
_pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4), "scoring")  # each thread holds a batch's arrays


def started(work: Callable[[], T]) -> Future[T]:
    return _pool.submit(work)
