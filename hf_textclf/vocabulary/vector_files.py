"""word2vec binary and text files, fastText's .vec and GloVe, optionally gzipped.

gensim's reader is not used: it gives up on a whole file for one odd row.
"""

import gzip
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import numpy as np

from ..runtime.text_rules import TextRules
from ..spec.errors import TextClfError
from ..spec.limits import MAX_ROW_CHARACTERS, MAX_VECTOR_ROWS
from ..support.log import logger
from .vectors import Vectors, distinct_keys, mark_word_starts

Entry = tuple[bytes, Any]  # a key and its values, which are None for a broken row
_MOST_DIMENSIONS = 10_000


def read_vector_file(path: str) -> Vectors:
    keys, rows, seen = [], [], 0
    try:
        with gzip.open(path) if path.endswith(".gz") else open(path, "rb") as file:
            for key, values in islice(_entries(file), MAX_VECTOR_ROWS):  # type: ignore[arg-type]
                seen += 1
                word = key.decode(errors="replace")
                if values is not None and "\ufffd" not in word and np.isfinite(values).all():
                    keys.append(word)
                    rows.append(values)
    except (EOFError, gzip.BadGzipFile) as error:
        raise TextClfError(f"{path} is not a whole gzip file ({error}).") from error
    chosen = distinct_keys(keys, TextRules())
    if len(keys) <= seen / 2 or not chosen:
        raise TextClfError(f"{path} is not a UTF-8 word2vec, fastText .vec or GloVe file: most rows cannot be read.")
    logger.info(
        f"{path}: {len(chosen):,} vectors of {len(rows[0])} dimensions. Skipped {seen - len(keys):,} unreadable "
        f"row(s) and {len(keys) - len(chosen):,} with a blank or repeated key."
    )
    if seen == MAX_VECTOR_ROWS:
        logger.info(f"Only the first {MAX_VECTOR_ROWS:,} rows, which hold the commonest words, are read.")
    scores = zipf_scores(len(chosen)) if mark_word_starts(chosen) else None
    matrix = np.stack([rows[position] for position in chosen.values()])
    return Vectors(list(chosen), matrix, "a local vector file", scores=scores)


def zipf_scores(count: int) -> Any:
    """Log-probabilities for keys of which only the order of frequency is known."""
    return -np.log(10.0 * np.arange(1, count + 1))


def _entries(file: IO[bytes]) -> Iterator[Entry]:
    first = file.readline(MAX_ROW_CHARACTERS).removeprefix(b"\xef\xbb\xbf")
    fields = first.split()
    has_header = len(fields) == 2 and all(field.isdigit() for field in fields)
    size = int(fields[1]) if has_header else len(fields) - 1
    if not 1 < size <= _MOST_DIMENSIONS:
        return
    if has_header:
        start = file.tell()
        is_text = any(_parse_line(file.readline(MAX_ROW_CHARACTERS), size)[1] is not None for _ in range(3))
        file.seek(start)
        if not is_text:
            yield from _binary_entries(file, size)
            return
    else:
        yield _parse_line(first, size)
    yield from (_parse_line(line, size) for line in file if line.strip())


def _parse_line(line: bytes, size: int) -> Entry:
    key, *values = line.rstrip().rsplit(None, size) or [b""]  # bytes split on ASCII spaces only, never on U+3000
    try:
        return key, np.array(values, dtype=np.float32) if len(values) == size else None
    except ValueError:
        return key, None


def _binary_entries(file: IO[bytes], size: int) -> Iterator[Entry]:
    buffer, start = b"", 0
    while block := file.read(1 << 20):
        buffer, start = buffer[start:] + block, 0
        while 0 <= (space := buffer.find(b" ", start)) < len(buffer) - 4 * size:
            yield buffer[start:space].lstrip(b"\n"), np.frombuffer(buffer, "<f4", size, space + 1)
            start = space + 1 + 4 * size
    if buffer[start:].strip():
        yield b"", None
