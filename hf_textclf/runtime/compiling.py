"""How kernels are compiled, and the threads that run them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = min(8, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use and cache on disk. Kernels do not check bounds: `checkpoint.py` checks their inputs.

    They release the GIL and run under ordinary threads, because Numba's own thread pools are not all safe to
    call from several threads or after a fork.
    """
    fast_but_finite = {"reassoc", "contract", "nsz", "arcp"}
    compiled = numba.njit(nogil=True, fastmath=fast_but_finite, error_model="numpy")(function)
    with suppress(RuntimeError):  # no writable folder at all: compile in every process
        compiled.enable_caching()
    return compiled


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
    pending = list(enumerate(items))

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
