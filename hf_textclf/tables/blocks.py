"""Thousands of rows at a time as Arrow columns, where that gives just what reading or writing them one by one would."""

import re
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from ..spec.limits import MAX_ROW_CHARACTERS, MAX_TEXT_CHARACTERS
from ..support.arrow_strings import offsets_and_bytes
from .cells import is_blank
from .table import Block

_BLOCK_CHARACTERS = 1 << 21
_SPACE_STARTS = {character.encode()[0] for character in map(chr, range(0x3001)) if character.isspace()}
_MAYBE_BLANK = r"^[\s\pZ\pC]*$"


def delimited_blocks(
    file: IO[str], separator: str, quoted: bool, width: int, number: int, is_sound: Callable[[list[str]], bool]
) -> Generator[Block, None, bool]:
    """The rows of `file` after row `number`. It stops, and returns False, at a block that holds anything irregular.

    `is_sound` judges a record that spans several lines.
    """
    parse = pyarrow.csv.ParseOptions(
        delimiter=separator, quote_char=quoted and '"', newlines_in_values=True, ignore_empty_lines=False
    )
    names = [str(column) for column in range(width)]
    convert = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)

    def parsed(data: bytes | None) -> list[Any] | None:
        if data is None:
            return None
        read = pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=len(data) + 1)
        try:
            table = pyarrow.csv.read_csv(pa.BufferReader(data), read, parse, convert)
        except pa.ArrowInvalid:
            return None
        block = Block(np.arange(len(table)), [cells.combine_chunks() for cells in table.columns])
        if quoted and b'"' in data:
            spanning = np.any([_holds(cells, b"\r\n") for cells in block.columns], axis=0)
            if spanning.any() and not all(map(is_sound, _only(block, spanning).rows())):
                return None
        return block.columns

    for columns in _ahead(map(parsed, _whole_records(file, separator, quoted))):
        if columns is None:
            return False
        block = Block(np.arange(number + 1, number + 1 + len(columns[0])), columns)
        if (blank := _blank_rows(block)).any() and width == 1:  # whether they count depends on what follows
            return False
        number += len(blank)
        if not blank.all():
            yield _only(block, ~blank) if blank.any() else block
    return True


def _whole_records(file: IO[str], separator: str, quoted: bool) -> Iterator[bytes | None]:
    """In UTF-8. None stands for lines that Arrow might read otherwise than Python's strict reader."""
    ends = f"\\x{ord(separator):02x}\\r\\n"
    well_quoted = f'^(?:(?:"(?:[^"]|"")*"|[^"{ends}][^{ends}]*)?[{ends}])*$'
    while text := file.read(_BLOCK_CHARACTERS):
        text, found = (text + file.readline(MAX_ROW_CHARACTERS // 2)).lstrip("\ufeff"), None
        for _ in range(4):  # it may end inside a cell, and the line that closes that may open another
            if not text.endswith(("\r", "\n")):
                if file.read(1):
                    break
                text += "\n"
            data = text.encode(errors="surrogatepass")
            if not quoted or b'"' not in data or pc.match_substring_regex(pa.array([data]), well_quoted)[0].as_py():
                found = data
                break
            text += _to_closing_quote(file)
        yield None if "\ufeff" in text and re.search("[\r\n]\ufeff", text) else found


def _to_closing_quote(file: IO[str]) -> str:
    lines, size = [], 0
    while size < MAX_ROW_CHARACTERS // 10 and (line := file.readline(MAX_ROW_CHARACTERS // 10)):
        lines.append(line)
        size += len(line)
        if '"' in line.replace('""', ""):
            break
    return "".join(lines)


def _ahead(items: Iterator[Any]) -> Iterator[Any]:
    """Each is made in another thread, while the one before it is in use."""
    end = object()
    with ThreadPoolExecutor(1, "hf-textclf") as pool:
        coming = pool.submit(next, items, end)
        while (item := coming.result()) is not end:
            coming = pool.submit(next, items, end)
            yield item


def _blank_rows(block: Block) -> NDArray[np.bool_]:
    blank = _starts_with(block.columns[0], _SPACE_STARTS, if_empty=True)
    for cells in block.columns:
        if blank.any():
            blank &= pc.match_substring_regex(cells, _MAYBE_BLANK).to_numpy(zero_copy_only=False)
    if blank.any():
        blank[blank] = list(map(is_blank, _only(block, blank).rows()))
    return blank


def _only(block: Block, rows: NDArray[np.bool_]) -> Block:
    return Block(block.numbers[rows], [cells.filter(rows) for cells in block.columns])


def texts_in(block: Block, columns: Sequence[int]) -> tuple[Any, NDArray[np.bool_]] | None:
    """The texts, and which rows have none. None if they need a look one by one."""
    if not all(block.columns[column].type in (pa.string(), pa.large_string()) for column in columns):
        return None
    parts = [block.columns[column].cast(pa.large_string()).fill_null("") for column in columns]
    texts = parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, pa.scalar("\n", pa.large_string()))
    sizes = np.diff(offsets_and_bytes(texts)[0])
    return None if sizes.max() > MAX_TEXT_CHARACTERS else (texts, sizes < len(parts))


def delimited_lines(block: Block, separator: str, starts: Collection[str], inert: Callable[[Any], Any]) -> Any:
    """As `csv.writer` would write them, or None. Cells that begin with one of `starts` pass through `inert`."""
    parts, first_bytes = [], {character.encode()[0] for character in starts}
    for column in block.columns:
        if isinstance(column, list) and type(column[0]) is float:  # scores, from 0 to 1
            parts += [pc.cast(scores := pa.array(column, pa.float64()), pa.string())]
            parts += [pc.if_else(pc.equal(pc.floor(scores), scores), ".0" + separator, separator)]
            continue
        cells = pa.array(column, pa.string()) if isinstance(column, list) else column
        if not (pa.types.is_integer(cells.type) or cells.type in (pa.string(), pa.large_string())):
            return None
        cells = cells.cast(pa.string()).fill_null("")
        if _starts_with(cells, first_bytes).any():
            risky = pc.is_in(pc.utf8_slice_codeunits(cells, 0, 1), pa.array(list(starts)))
            cells = pc.replace_with_mask(cells, risky, pa.array(inert(cells.filter(risky).to_pylist()), pa.string()))
        if (is_wrapped := _holds(cells, f'"\r\n{separator}'.encode())).any():
            quote = pc.if_else(is_wrapped, '"', "")
            parts += [quote, pc.replace_substring(cells, '"', '""') if _holds(cells, b'"').any() else cells, quote]
        else:
            parts.append(cells)
        parts.append(separator)
    last = parts.pop()
    end = "\r\n" if isinstance(last, str) else pc.replace_substring(last, separator, "\r\n")
    offsets, content = offsets_and_bytes(pc.binary_join_element_wise(*parts, end, ""))
    return content[offsets[0] : offsets[-1]]


def _holds(cells: Any, characters: bytes) -> NDArray[np.bool_]:
    """Which hold any of these ASCII characters. It is several times faster than a regular expression on each."""
    (offsets, content), found = offsets_and_bytes(cells), np.zeros(len(cells), bool)
    content = content[offsets[0] : offsets[-1]]
    for character in characters:
        found[np.searchsorted(offsets, np.flatnonzero(content == character) + offsets[0], "right") - 1] = True
    return found


def _starts_with(cells: Any, first_bytes: Collection[int], *, if_empty: bool = False) -> NDArray[np.bool_]:
    (offsets, content), is_wanted = offsets_and_bytes(cells), np.zeros(256, bool)
    is_wanted[list(first_bytes)] = True
    found, is_filled = np.full(len(cells), if_empty), np.diff(offsets) > 0
    found[is_filled] = is_wanted[content[offsets[:-1][is_filled]]]
    return found
