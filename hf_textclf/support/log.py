"""Notes and progress for people.

They go to the `hf_textclf` logger if the program has set logging up, and otherwise straight to stderr. Either way,
that logger's level silences them. A page can listen to one job's warnings and progress instead.
"""

import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from io import StringIO
from typing import TYPE_CHECKING, Any, NamedTuple

from ..spec.language import holding, translated

if TYPE_CHECKING:
    from tqdm import tqdm

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Listener(NamedTuple):
    warn: Callable[[str], object]
    advance: Callable[[str, int, int | None], object]  # what is going on, the steps done, and all if known


# Not global, because jobs may run side by side in threads.
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_muted: ContextVar[tuple["_Notes", ...]] = ContextVar("muted", default=())


def printable(text: str) -> str:
    """Keep users' text from acting as terminal escape codes."""
    return _CONTROL.sub("\ufffd", text)


class _Notes(logging.LoggerAdapter[logging.Logger]):
    always_print = False

    @property
    def _prints(self) -> bool:
        return self.always_print or not self.logger.hasHandlers()

    def isEnabledFor(self, level: int) -> bool:
        if self in _muted.get() or logger in _muted.get():
            return False
        if _listener.get():
            return True
        if not self._prints:
            return self.logger.isEnabledFor(level)
        return level >= (self.logger.level or logger.logger.level or logging.INFO)

    def log(self, level: int, msg: object, *args: object, **kwargs: Any) -> None:
        if not self.isEnabledFor(level):
            return
        if listener := _listener.get():
            if level >= logging.WARNING:
                listener.warn(str(msg))
        elif self._prints:
            from tqdm import tqdm

            text = translated("Warning: ") * (level >= logging.WARNING) + translated(str(msg))
            tqdm.write(printable(text), file=sys.stderr)  # above any bar
        else:
            self.logger.log(level, printable(translated(str(msg))), stacklevel=3)


logger = _Notes(logging.getLogger("hf_textclf"))
results = _Notes(logging.getLogger("hf_textclf.results"))  # the command prints results on stdout instead


@contextmanager
def on_stderr() -> Iterator[None]:
    """For the command, whose notes no library's logging set-up may divert."""
    _Notes.always_print = True
    try:
        yield
    finally:
        _Notes.always_print = False


def silenced(channel: _Notes = logger) -> AbstractContextManager[None]:
    return holding(_muted, (*_muted.get(), channel))


def heard_by(listener: Listener) -> AbstractContextManager[None]:
    """Nothing of the job reaches the log."""
    return holding(_listener, listener)


def progress(description: str, **options: Any) -> "tqdm[Any]":
    """A bar that shows only on a terminal, and only for work that lasts."""
    from tqdm import tqdm

    options |= {"desc": translated(description), "leave": False, "delay": 0.3}
    is_wanted, listener = logger.isEnabledFor(logging.INFO), _listener.get()
    if not (is_wanted and listener):
        return tqdm(disable=None if is_wanted else True, dynamic_ncols=True, **options)

    advance = listener.advance

    class Heard(tqdm):
        def display(self, *_: Any, **__: Any) -> None:
            advance(self.desc, self.n, self.total)

    return Heard(file=StringIO(), **options)


def listed(items: list[Any], most: int = 10) -> str:
    """`a, b, c and 7 more`."""
    shown = ", ".join(str(item)[:60] for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
