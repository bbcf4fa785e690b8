"""Writing tables that open correctly, and harmlessly, in a spreadsheet."""

import csv
import datetime
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..errors import TextClfError
from ..files import StrPath, atomic_path
from .cells import cell_text

Batches = Iterable[list[list[Any]]]

_FORMULA_STARTS = frozenset("=+-@＝＋－＠ \u3000\t\r\n")
_FORMULA = re.compile(r"(?![-+]?\d+(?:[.,]\d+)*(?:[eE][-+]?\d+)?%?\Z)\s*[=+\-@＝＋－＠]")
_XLSX_ROWS, _XLSX_CELL_CHARACTERS = 1_048_576, 32_767


def check_output_path(path: StrPath) -> None:
    if Path(path).suffix.lower() not in _WRITERS:
        raise TextClfError(f"Cannot tell the format of {path}. End its name with one of: {', '.join(_WRITERS)}.")


def write_table(path: StrPath, columns: list[str], batches: Batches, types: Iterable[Any] = ()) -> None:
    """Stream rows to `path`, in the format that its suffix names. `types`: Arrow types of the leading columns."""
    check_output_path(path)
    suffix = Path(path).suffix.lower()
    with atomic_path(path) as scratch:
        _WRITERS[suffix](scratch, columns, batches, suffix=suffix, types=list(types))


def _inert(cells: Sequence[Any]) -> Sequence[Any]:
    """A column's cells, none of which can run. Spreadsheets take a leading apostrophe to mean "this is text"."""
    kinds = set(map(type, cells))
    if kinds == {str} and _FORMULA_STARTS.isdisjoint([cell[:1] for cell in cells]):
        return cells
    if kinds == {float} and math.isfinite(sum(cells)):
        return cells
    return [f"'{text}" if _FORMULA.match(text) else text for text in map(cell_text, cells)]


def _write_delimited(path: Path, columns: list[str], batches: Batches, *, suffix: str, **_: Any) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.write("\ufeff")  # without it, Excel reads the file in the system's code page
        writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
        writer.writerow(_inert(columns))
        for rows in batches:
            writer.writerows(zip(*map(_inert, zip(*rows, strict=True)), strict=True))


def _write_json(path: Path, columns: list[str], batches: Batches, *, suffix: str, **_: Any) -> None:
    if len(set(columns)) < len(columns):
        raise TextClfError("Several columns share a name, which JSON cannot hold. Write a .csv or .xlsx instead.")
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    opening, between, closing = ("[\n", ",\n", "\n]\n") if suffix == ".json" else ("", "\n", "\n")
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write(opening)
        for index, rows in enumerate(batches):
            lines = (encode(dict(zip(columns, row, strict=True))) for row in rows)
            file.write(between * bool(index) + between.join(lines))
        file.write(closing)


def _write_parquet(path: Path, columns: list[str], batches: Batches, *, types: list[Any], **_: Any) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types += [None] * (len(columns) - len(types))
    schema = pa.schema([(name, kind or pa.string()) for name, kind in zip(columns, types, strict=True)])
    with pq.ParquetWriter(path, schema) as writer:
        for rows in batches:
            cells = zip(*rows, strict=True)
            arrays = [
                list(column if kind else map(cell_text, column)) for column, kind in zip(cells, types, strict=False)
            ]
            writer.write_batch(pa.record_batch(arrays or [[]] * len(columns), schema=schema))


def _write_workbook(path: Path, columns: list[str], batches: Batches, **_: Any) -> None:
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()  # a zip file that meets a full disk prints a traceback of its own
    book = xlsxwriter.Workbook(packed, {"constant_memory": True, "remove_timezone": True, "use_zip64": True})
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(columns) - 1, 20)
    date_formats = {
        datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
        datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }

    def write_row(number: int, row: list[Any], style: Any = None) -> None:
        if number >= _XLSX_ROWS:
            raise TextClfError(f"A workbook holds {_XLSX_ROWS:,} rows at most. Write a .csv or .parquet instead.")
        for column, cell in enumerate(row):
            if type(cell) in (int, float, bool) and math.isfinite(cell) and abs(cell) < 1e15:
                sheet.write(number, column, cell)
            elif type(cell) in date_formats:
                sheet.write_datetime(number, column, cell, date_formats[type(cell)])
            elif len(text := cell_text(cell)) > _XLSX_CELL_CHARACTERS:
                raise TextClfError(
                    f"Row {number + 1} has a cell of {len(text):,} characters, and a workbook holds "
                    f"{_XLSX_CELL_CHARACTERS:,}. Write a .csv or .parquet instead."
                )
            elif text:
                sheet.write_string(number, column, text.encode(errors="replace").decode(), style)  # never a formula

    try:
        with book:
            write_row(0, columns, book.add_format({"bold": True}))
            for number, row in enumerate((row for rows in batches for row in rows), 1):
                write_row(number, row)
    except FileCreateError as error:
        raise OSError(str(error)) from error
    path.write_bytes(packed.getbuffer())


_WRITERS: dict[str, Any] = {
    ".csv": _write_delimited,
    ".tsv": _write_delimited,
    ".xlsx": _write_workbook,
    ".jsonl": _write_json,
    ".json": _write_json,
    ".parquet": _write_parquet,
}
