"""Notes and progress for people, on stderr. Silence them by raising the `hf_textclf` logger's level."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Keep users' text from acting as terminal escape codes."""
    return _CONTROL.sub("\ufffd", text)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + printable(record.getMessage()), file=sys.stderr)  # above any progress bar


logger = logging.getLogger("hf_textclf")
logger.addHandler(_StderrHandler())
logger.propagate = False
if logger.level == logging.NOTSET:
    logger.setLevel(logging.INFO)
results = logger.getChild("results")  # the command turns these off, and prints results on stdout itself


@contextmanager
def silenced(channel: logging.Logger = logger) -> Iterator[None]:
    level = channel.level
    channel.setLevel(logging.ERROR)
    try:
        yield
    finally:
        channel.setLevel(level)


def progress(description: str, **options: Any) -> "tqdm[Any]":
    """A bar that shows only on a terminal, and only for work that lasts."""
    from tqdm import tqdm

    hidden = None if logger.isEnabledFor(logging.INFO) else True
    return tqdm(desc=description, disable=hidden, leave=False, delay=0.3, dynamic_ncols=True, **options)


def listed(items: list[Any], most: int = 10) -> str:
    """`a, b, c and 7 more`."""
    shown = ", ".join(str(item)[:60] for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
