"""What kernels need and Numba lacks: rows of numbers that stay in the processor's vector registers.

These are the definitions, which an interpreted kernel runs. lane_lowering.py has each as LLVM instructions. Arrays are
contiguous, an index counts their elements in order, and `count` is a constant.
"""

from typing import Any

import numpy as np


def load(array: Any, index: Any, count: int) -> Any:
    return array.reshape(-1)[index : index + count]


def store(array: Any, index: Any, lanes: Any) -> None:
    array.reshape(-1)[index : index + len(lanes)] = lanes


def add(first: Any, second: Any) -> Any:
    return first + second


def larger(first: Any, second: Any) -> Any:
    """Of integers."""
    return np.maximum(first, second)


def add_multiple(total: Any, factor: Any, lanes: Any) -> Any:
    """Of floats. `factor` is one number."""
    return total + factor * lanes


def count_bits(number: Any) -> Any:
    return int(number).bit_count()


def eight_bytes(array: Any, index: Any) -> Any:
    return array[index : index + 8].view("<u8")[0]


def prefetch(array: Any, index: Any) -> None:
    """Start bringing an element into the cache."""
