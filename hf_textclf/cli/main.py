"""The entry point: choose the verb, and turn failures into one message and an exit code."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ..spec.errors import TextClfError
from ..spec.language import speaking, translated
from ..support.log import on_stderr, printable
from . import verbs
from .parser import parse


@on_stderr()
def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    if argv is None:  # the process is ours. Looking for garbage among the libraries' objects would cost it 0.2 s
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    with ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGTERM, previous)
        return _run(sys.argv[1:] if argv is None else list(argv), stack, owns_process=argv is None)


def _run(argv: list[str], stack: ExitStack, *, owns_process: bool) -> int:
    try:
        verb, arguments = parse(argv)
        stack.enter_context(speaking(arguments.pop("language", None)))  # until any failure has been told
        only_scores = verb == "evaluate" or (verb == "fill" and "model" in arguments)
        if owns_process and only_scores and "transformers" not in sys.modules:
            _load_evaluate_lightly()
        code = getattr(verbs, verb)(**arguments) or 0
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has what it wanted, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return _fail("Interrupted. Nothing was left half-written.", 130, heading="")
    except TextClfError as error:
        return _fail(str(error), 2)
    except OSError as error:
        return _fail(f"{error}. Check the path, its permissions and the free space, then try again.", 2)
    return code


def _load_evaluate_lightly() -> None:
    """`evaluate` would spend seconds on loading transformers, for pipelines that nothing in this process runs."""
    modules: Any = sys.modules
    modules["transformers"] = None
    try:
        import evaluate  # noqa: F401
    finally:
        del modules["transformers"]


def _fail(message: str, code: int, heading: str = "Error: ") -> int:
    print(printable(translated(heading) + translated(message)), file=sys.stderr)
    return code
