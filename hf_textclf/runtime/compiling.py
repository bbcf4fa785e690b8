"""How kernels are run: compiled by Numba, or for a moment's work as the plain Python that they are."""

import threading
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from ..models import specification
from ..spec.language import holding

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "forceinline": True,
}
_unregistered: list[Any] = []
_registering = threading.Lock()
_interprets = ContextVar("interprets", default=False)


def kernel(function: Function) -> Function:
    """Other kernels may call it. Kernels do not check bounds: `checkpoint.py` checks their inputs."""
    _unregistered.append(function)
    return function


def run(function: Callable[..., Any], *arguments: Any) -> Any:
    return (function if _interprets.get() else compiled(function))(*arguments)


def interpreting() -> AbstractContextManager[None]:
    return holding(_interprets, True)


@cache
def compiled(function: Callable[..., Any]) -> Any:
    """It is compiled on first use and cached on disk, and releases the GIL."""
    import numba
    from numba.extending import register_jitable

    from . import lane_lowering  # noqa: F401

    with _registering:
        while _unregistered:
            register_jitable(**_OPTIONS)(_unregistered.pop())
    # Numba names its cache by the function, and would miss a change in another file that the function calls.
    function.__qualname__ = f"{function.__name__}_{_source_digest():x}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable folder at all: compile in every process
        dispatcher.enable_caching()
    return dispatcher


def unchecked(function: Callable[..., Any], *examples: Any) -> Any:
    """Compiled for arguments of exactly these types, or the types of these. Checking them would outlast a text."""
    import numba

    kinds = (found if isinstance(found, numba.types.Type) else numba.typeof(found) for found in examples)
    return compiled(function).compile(tuple(kinds))


@cache
def _source_digest() -> int:
    paths = [*sorted(Path(__file__).parent.glob("*.py")), Path(specification.__file__)]
    paths.append(Path(__file__).parents[1] / "spec" / "labels.py")
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))
