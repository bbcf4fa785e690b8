"""Writing files so that a reader finds the old one or the new one, never a part of either."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..spec.errors import TextClfError

StrPath = str | os.PathLike[str]
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    target = Path(path).expanduser().resolve()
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


def refuse_to_overwrite(output: StrPath, inputs: Iterable[Path]) -> None:
    """An input may be a folder, and then so is everything in it."""
    if not (target := Path(output).expanduser()).exists():
        return
    places = {target, *target.resolve().parents, *Path(os.path.abspath(target)).parents}
    if any(source.exists() and source.samefile(place) for source in inputs for place in places):
        raise TextClfError(
            f"{output} is also the input, or part of it, and would be replaced. Choose another --output."
        )


def write_text(path: StrPath, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def flush_to_disk(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
