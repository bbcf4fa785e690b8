"""Notes and progress for people.

They go to the `hf_textclf` logger if the program has set logging up, and otherwise straight to stderr. Either way,
that logger's level silences them.
"""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..spec.language import translated

if TYPE_CHECKING:
    from tqdm import tqdm

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Keep users' text from acting as terminal escape codes."""
    return _CONTROL.sub("\ufffd", text)


class _Notes(logging.LoggerAdapter[logging.Logger]):
    always_print = False

    @property
    def _prints(self) -> bool:
        return self.always_print or not self.logger.hasHandlers()

    def isEnabledFor(self, level: int) -> bool:
        if not self._prints:
            return self.logger.isEnabledFor(level)
        return level >= (self.logger.level or logger.logger.level or logging.INFO)

    def log(self, level: int, msg: object, *args: object, **kwargs: Any) -> None:
        if self.isEnabledFor(level) and self._prints:
            from tqdm import tqdm

            text = translated("Warning: ") * (level >= logging.WARNING) + translated(str(msg))
            tqdm.write(printable(text), file=sys.stderr)  # above any bar
        elif self.isEnabledFor(level):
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


@contextmanager
def silenced(channel: _Notes = logger) -> Iterator[None]:
    level = channel.logger.level
    channel.setLevel(logging.ERROR)
    try:
        yield
    finally:
        channel.setLevel(level)


def progress(description: str, **options: Any) -> "tqdm[Any]":
    """A bar that shows only on a terminal, and only for work that lasts."""
    from tqdm import tqdm

    hidden = None if logger.isEnabledFor(logging.INFO) else True
    return tqdm(desc=translated(description), disable=hidden, leave=False, delay=0.3, dynamic_ncols=True, **options)


def listed(items: list[Any], most: int = 10) -> str:
    """`a, b, c and 7 more`."""
    shown = ", ".join(str(item)[:60] for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
