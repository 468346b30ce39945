"""Runs independent jobs side by side."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

__all__ = ["CORES", "parallel_map"]

T = TypeVar("T")
R = TypeVar("R")

CORES = os.cpu_count() or 1


def parallel_map(job: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` on threads: enough, as the jobs wait on outside programs or on native code."""
    pool = ThreadPoolExecutor(CORES)
    try:
        return list(pool.map(job, items))
    except Exception:
        pool.shutdown(cancel_futures=True)  # running jobs may be using the caller's files
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for them
