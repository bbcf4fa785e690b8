"""The entry point: choose the verb, and turn failures into one message and an exit code."""

import io
import os
import signal
import sys
from collections.abc import Sequence

from ..spec.errors import TextClfError
from ..support.log import on_stderr, printable
from . import verbs
from .parser import parse


@on_stderr()
def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    try:
        verb, arguments = parse(sys.argv[1:] if argv is None else list(argv))
        code = getattr(verbs, verb)(**arguments) or 0
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has what it wanted, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return _fail("Interrupted. Nothing was left half-written.", 130)
    except TextClfError as error:
        return _fail(f"Error: {error}", 2)
    except OSError as error:
        return _fail(f"Error: {error}. Check the path, its permissions and the free space, then try again.", 2)
    finally:
        signal.signal(signal.SIGTERM, previous)
    return code


def _fail(message: str, code: int) -> int:
    print(printable(message), file=sys.stderr)
    return code
