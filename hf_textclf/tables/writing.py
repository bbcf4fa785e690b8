"""Writing tables that open correctly, and harmlessly, in a spreadsheet."""

import csv
import datetime
import io
import math
import re
import tempfile
import unicodedata
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from ..spec.errors import TextClfError
from ..support.files import StrPath, atomic_path
from ..support.strings import json_encoder
from .cells import Covered, Formatted, cell_text
from .table import Block

Batches = Iterable[list[list[Any]] | Block]

_FORMULA_STARTS = frozenset("=+-@＝＋－＠ \u3000\t\r\n")
# After + - or @, what makes a spreadsheet do something. "-500円", a phone number or a bullet point does not.
_FORMULA = re.compile(
    r"""\s*+ (?: = | (?=[-+@]) (?:
        [-+]++ \s*+ \$?[a-z]{1,3}\$?\d++ \b                               # a cell
        | [-+]++ [\d\s.()]++ [+*/^&] \s*+ [-\d("]                         # arithmetic
        | .*? (?: [a-z]\d{0,3}\( | [-+@*/&^(=<>] \s*+ [a-z][\w.]*+ \s++ \(  # a call
                | \| | [\w'\]]!\$?[a-z]                                  # another program or sheet
    )))""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def check_output_path(path: StrPath) -> None:
    if Path(path).suffix.lower() not in _WRITERS:
        raise TextClfError(f"Cannot tell the format of {path}. End its name with one of: {', '.join(_WRITERS)}.")


def write_table(path: StrPath, columns: list[str], batches: Batches, types: Iterable[Any] = ()) -> None:
    """Stream rows to `path`, in the format that its suffix names. `types`: Arrow types of the leading columns."""
    check_output_path(path)
    suffix = Path(path).suffix.lower()
    with atomic_path(path) as scratch:
        _WRITERS[suffix](scratch, columns, batches, suffix=suffix, types=list(types))


def inert(cells: Sequence[Any]) -> Sequence[Any]:
    """The cells, none of which can run. Spreadsheets take a leading apostrophe to mean "this is text"."""
    kinds = set(map(type, cells))
    if kinds == {str} and _FORMULA_STARTS.isdisjoint([cell[:1] for cell in cells]):
        return cells
    if kinds == {float} and math.isfinite(sum(cells)):
        return cells
    return [f"'{text}" if text[:1] in _FORMULA_STARTS and _could_run(text) else text for text in map(_written, cells)]


def _could_run(text: str) -> bool:
    return _FORMULA.match(unicodedata.normalize("NFKC", text)) is not None


def _written(cell: Any) -> str:
    return "" if type(cell) is Covered else cell_text(cell)


def _for_json(cell: Any) -> Any:
    if type(cell) is Formatted:
        return cell.value
    return cell.isoformat() if isinstance(cell, datetime.datetime) else _written(cell)


def _rows(batch: list[list[Any]] | Block) -> list[list[Any]]:
    return batch.rows() if isinstance(batch, Block) else batch


def _write_delimited(path: Path, columns: list[str], batches: Batches, *, suffix: str, **_: Any) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.write("\ufeff")  # without it, Excel reads the file in the system's code page
        writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
        writer.writerow(inert(columns))

        def write(batch: Any) -> None:
            if isinstance(batch, Block):
                from .blocks import delimited_lines

                if (lines := delimited_lines(batch, writer.dialect.delimiter, _FORMULA_STARTS, inert)) is not None:
                    file.flush()
                    file.buffer.write(lines)
                    return
            writer.writerows(zip(*map(inert, zip(*_rows(batch), strict=True)), strict=True))

        with ThreadPoolExecutor(1, "hf-textclf") as pool:  # a block is written while the next is being made
            writing: Future[None] = pool.submit(file.flush)
            for batch in batches:
                writing.result()
                if isinstance(batch, Block):
                    writing = pool.submit(write, batch)
                else:
                    write(batch)
            writing.result()


def _write_json(path: Path, columns: list[str], batches: Batches, *, suffix: str, **_: Any) -> None:
    if len(set(columns)) < len(columns):
        raise TextClfError("Several columns share a name, which JSON cannot hold. Write a .csv or .xlsx instead.")
    encode = json_encoder(_for_json)
    opening, between, closing = ("[\n", ",\n", "\n]\n") if suffix == ".json" else ("", "\n", "\n")
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write(opening)
        for index, rows in enumerate(map(_rows, batches)):
            lines = (encode(dict(zip(columns, row, strict=True))) for row in rows)
            file.write(between * bool(index) + between.join(lines))
        file.write(closing)


def _write_parquet(path: Path, columns: list[str], batches: Batches, *, types: list[Any], **_: Any) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types += [None] * (len(columns) - len(types))
    schema = pa.schema([(name, kind or pa.string()) for name, kind in zip(columns, types, strict=True)])
    with pq.ParquetWriter(path, schema) as writer:
        for batch in batches:
            cells = batch.columns if isinstance(batch, Block) else zip(*batch, strict=True)
            arrays = [
                column if isinstance(column, pa.Array) else list(column if kind else map(_written, column))
                for column, kind in zip(cells, types, strict=False)
            ]
            writer.write_batch(pa.record_batch(arrays or [[]] * len(columns), schema=schema))


def _write_workbook(path: Path, columns: list[str], batches: Batches, **_: Any) -> None:
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

    if len(columns) > _XLSX_COLUMNS:
        raise TextClfError(f"A workbook holds {_XLSX_COLUMNS:,} columns at most. Write a .csv or .parquet instead.")
    packed = io.BytesIO()  # a zip file that meets a full disk prints a traceback of its own
    try:
        with (
            tempfile.TemporaryDirectory(prefix="hf-textclf-") as scratch,
            xlsxwriter.Workbook(packed, {"constant_memory": True, "use_zip64": True, "tmpdir": scratch}) as book,
        ):
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(columns) - 1, 20)
            sheet.set_row(0, None, book.add_format({"bold": True}))
            style = cache(lambda number_format: book.add_format({"num_format": number_format}))
            for number, row in enumerate(chain([columns], chain.from_iterable(map(_rows, batches)))):
                if number >= _XLSX_ROWS:
                    raise TextClfError(
                        f"A workbook holds {_XLSX_ROWS:,} rows at most. Write a .csv or .parquet instead."
                    )
                for column, cell in enumerate(row):
                    _write_cell(sheet, number, column, cell, style)
    except FileCreateError as error:
        raise OSError(str(error)) from error
    path.write_bytes(packed.getbuffer())


def _write_cell(sheet: Any, row: int, column: int, cell: Any, style: Any) -> None:
    if type(cell) is Formatted:
        sheet.write(row, column, cell.stored, style(cell.number_format))
    elif type(cell) in (int, float, bool) and abs(cell) < 1e15:
        sheet.write(row, column, cell)
    elif type(cell) is not str and (number_format := _time_format(cell)):
        sheet.write_datetime(row, column, cell, style(number_format))
    elif len(text := _written(cell).encode(errors="replace").decode()) > _XLSX_CELL_CHARACTERS:
        raise TextClfError(
            f"Row {row + 1} has a cell of {len(text):,} characters, and a workbook holds "
            f"{_XLSX_CELL_CHARACTERS:,}. Write a .csv or .parquet instead."
        )
    elif text.startswith("<r>"):  # xlsxwriter would copy it into the file as markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text)  # never a formula


def _time_format(cell: Any) -> str | None:
    """None also for what a workbook has no number for: a time zone, a date before 1900, a negative span."""
    if getattr(cell, "tzinfo", None) or getattr(cell, "year", 1901) <= 1900 or getattr(cell, "days", 0) < 0:
        return None
    return next((found for kind, found in _TIME_FORMATS.items() if isinstance(cell, kind)), None)


_WRITERS: dict[str, Any] = {
    ".csv": _write_delimited,
    ".tsv": _write_delimited,
    ".xlsx": _write_workbook,
    ".jsonl": _write_json,
    ".json": _write_json,
    ".parquet": _write_parquet,
}
