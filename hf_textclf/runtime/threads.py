"""The threads that run kernels. Numba's own pools are not all safe to call from several threads or after a fork."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS = min(8, int(os.environ.get("NUMBA_NUM_THREADS") or _CORES))


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(max(1, THREADS - 1), thread_name_prefix="hf-textclf")


_pool: ThreadPoolExecutor
_start_pool()
if hasattr(os, "register_at_fork"):  # a forked child inherits the pool but not its threads
    os.register_at_fork(after_in_child=_start_pool)


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map`, with the caller working too: waking a thread costs as much as classifying a hundred texts."""
    results: dict[int, Result] = {}
    pending = list(enumerate(items))[::-1]

    def work() -> None:
        while True:
            try:
                index, item = pending.pop()
            except IndexError:
                return
            results[index] = function(item)

    helpers = [_pool.submit(work) for _ in range(min(THREADS, len(items)) - 1)]
    try:
        work()
    finally:
        pending.clear()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(items))]
