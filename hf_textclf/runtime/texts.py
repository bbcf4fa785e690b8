"""From whatever holds a user's texts to the UTF-8 that kernels read. An Arrow column never becomes Python strings."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..spec.errors import TextClfError
from ..spec.limits import MAX_TEXT_CHARACTERS, text_too_long
from ..support.arrow_strings import offsets_and_bytes

Texts = str | Iterable[str]
Column: TypeAlias = Any  # a list, or an Arrow array of strings
ONE_TEXT = np.empty(0, np.int64)
_SAMPLE = 16


class Packed(NamedTuple):
    """At least one text. Each may start with a NUL, which tokenizers of ours drop."""

    data: bytes
    starts: NDArray[np.int64]  # of the texts after the first


def as_column(texts: Any) -> Column:
    if isinstance(texts, list):
        return texts
    if isinstance(texts, str):
        return [texts]
    kind = type(texts)
    # Iterating over a table would give its column names.
    if issubclass(kind, Mapping | bytes) or any(hasattr(kind, name) for name in ("columns", "column_names")):
        raise TextClfError(
            f'Expected texts; got a {kind.__name__}. Pass its text column, such as data["text"], or use predict_file.'
        )
    if not isinstance(texts, Iterable):
        raise TextClfError(f"Expected a text or a list of texts; got a {kind.__name__}. For a file, use predict_file.")
    found = _in_arrow(texts)
    return found if found is not None and str(found.type) in ("string", "large_string") else strings(texts)


def strings(column: Any) -> list[Any]:
    if isinstance(column, list):
        return column
    return column.to_pylist() if hasattr(column, "to_pylist") else list(column)


def as_texts(texts: Any, first: int = 0) -> list[str]:
    """Checked. `first` is the index that messages give to the first."""
    return [_as_text(text, index) for index, text in enumerate(strings(as_column(texts)), first)]


def mean_size(column: Column) -> float:
    """Roughly, in characters or bytes."""
    if not isinstance(column, list):
        return column.nbytes / len(column)
    sample = column[:: len(column) // _SAMPLE + 1]
    try:
        return len("".join(sample)) / len(sample)
    except TypeError:
        return sum(len(text) for text in sample if isinstance(text, str)) / len(sample)


def packed(column: Column, first: int | None = None) -> Packed:
    """With the index of its `first` text, they are checked."""
    if isinstance(column, list | tuple):
        try:
            data = "\0".join(column).encode("utf-8", "surrogatepass")
        except TypeError:
            return packed(as_texts(column, first or 0), first)
        starts = (np.frombuffer(data, np.uint8) == 0).nonzero()[0]
        if len(starts) >= len(column):
            return packed([text.replace("\0", "\1") for text in column], first)
    else:
        array = column.combine_chunks() if hasattr(column, "chunks") else column
        ends, content = offsets_and_bytes(array.fill_null("") if array.null_count else array)
        data, starts = content[ends[0] : ends[-1]].tobytes(), (ends[1:-1] - ends[0]).astype(np.int64)
    too_many_bytes = len(data) > MAX_TEXT_CHARACTERS
    if (
        first is not None
        and too_many_bytes
        and np.diff(starts, prepend=0, append=len(data)).max() > MAX_TEXT_CHARACTERS
    ):
        as_texts(column, first)
    return Packed(data, starts)


def picked(column: Column, rows: NDArray[np.int64]) -> list[str]:
    found = [column[row] for row in rows.tolist()] if isinstance(column, list | tuple) else strings(column.take(rows))
    return [text or "" for text in found]


def _in_arrow(texts: Any) -> Any:
    """If that is how they are stored."""
    if (arrow := sys.modules.get("pyarrow")) is None:
        return None
    if isinstance(texts, arrow.Array | arrow.ChunkedArray):
        return texts
    if getattr(getattr(texts, "dtype", None), "storage", None) == "pyarrow":  # pandas
        return arrow.array(texts)
    source: Any = getattr(texts, "source", None)
    if hasattr(source, "num_rows") and source.format["type"] is None:  # a column of a Dataset with no transform
        return source.with_format("arrow")[texts.column_name]
    return None


def _as_text(text: Any, index: int) -> str:
    """A missing value, as pandas and `datasets` give for an empty cell, is an empty text."""
    if isinstance(text, str):
        if len(text) > MAX_TEXT_CHARACTERS:
            raise text_too_long(f"Text {index + 1}", len(text))
        return text
    if text is None or str(text) in ("nan", "<NA>"):
        return ""
    raise TextClfError(f"Text {index + 1} is of type {type(text).__name__}; expected a string.")
