"""Writing files so that a reader finds the old one or the new one, never a part of either."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import TextClfError

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise TextClfError(f"{path} is not a regular file. Give a file name to write to.")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        scratch.touch()
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        flush_to_disk(scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def refuse_to_overwrite(output: StrPath, *inputs: object) -> None:
    for source in inputs:
        if (
            isinstance(source, str | os.PathLike)
            and os.path.exists(source)
            and os.path.exists(output)
            and os.path.samefile(source, output)
        ):
            raise TextClfError(f"{output} is also the input, and would be replaced. Choose another --output.")


def write_text(path: StrPath, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def flush_to_disk(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
