"""A user's file back with some cells changed and some columns added, and as much else as it was as can be."""

import csv
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..spec.errors import TextClfError
from ..spec.read_options import ReadOptions
from ..support.files import StrPath, atomic_path
from ..support.log import logger
from .delimited import dialect_of, read_records
from .header import Header
from .table import Row, Table
from .text_files import opened, read_lines, suffix_of
from .workbook_editing import Edits, can_edit, edit_workbook
from .writing import check_output_path, inert, write_table

_BATCH_ROWS = 1024


def check_editable(table: Table, output: StrPath) -> None:
    """Refuse a format that cannot be written, and name what would be lost."""
    if keeps_workbook(table, output):
        return
    check_output_path(output)
    if table.path and table.workbook_sheet is not None and Path(output).suffix.lower() == ".xlsx":
        suffix = table.path.suffix.lower()
        advice = (
            f"End --output with {suffix} to keep them."
            if can_edit(table)
            else "Save it as .xlsx, with a header row, to keep them."
        )
        logger.warning(
            f"{output} will hold the values of this table alone, without the workbook's other sheets, titles, layout, "
            f"formulas, charts or macros. {advice}"
        )


def own_suffix(table: Table, path: Path) -> str:
    """Of the format that it came in, or the nearest that can be written."""
    suffix = path.suffix.lower()
    if table.workbook_sheet is not None:
        return suffix if can_edit(table) else ".xlsx"
    return {".tsv": ".tsv", ".tab": ".tsv", ".json": ".json", ".jsonl": ".jsonl", ".ndjson": ".jsonl"}.get(
        suffix, ".csv"
    )


def keeps_workbook(table: Table, output: StrPath) -> bool:
    return can_edit(table) and table.path is not None and table.path.suffix.lower() == Path(output).suffix.lower()


def write_edited(table: Table, rows: Sequence[Row], edits: Edits, output: StrPath, reading: ReadOptions) -> None:
    """`rows` are the table's."""
    suffix = Path(output).suffix.lower()
    if keeps_workbook(table, output):
        edit_workbook(table, edits, output)
    elif table.path and table.header_number and suffix_of(table.path) == suffix in (".csv", ".tsv"):
        _edit_delimited(table, table.path, edits, output, reading)
    elif suffix == ".xlsx":
        _edit_new_workbook(table, rows, edits, output)
    else:
        columns, types = (
            [*table.columns, *edits.added],
            [None] * len(table.columns) if table.schema is None else table.schema.types,
        )
        for column in range(len(table.columns), len(columns)):
            kinds = {type(cell) for cell in edits.cells.get(column, {}).values()} - {type(None)}
            types.append("double" if kinds == {float} else "int64" if kinds == {int} else None)
        types = [None if str(kind) == "null" else kind for kind in types]
        write_table(output, columns, _edited_batches(rows, edits, len(columns)), types)


def _edited_batches(rows: Sequence[Row], edits: Edits, width: int) -> Iterator[list[list[Any]]]:
    for start in range(0, len(rows), _BATCH_ROWS):
        batch = [(number, cells + [None] * (width - len(cells))) for number, cells in rows[start : start + _BATCH_ROWS]]
        for column, changed in edits.cells.items():
            for number, cells in batch:
                cells[column] = changed.get(number, cells[column])
        yield [cells for _, cells in batch]


def _edit_new_workbook(table: Table, rows: Sequence[Row], edits: Edits, output: StrPath) -> None:
    with tempfile.TemporaryDirectory(prefix="hf-textclf-") as folder:
        write_table(plain := Path(folder, "plain.xlsx"), table.columns, [[cells for _, cells in rows]])
        written = Table(table.name, table.columns, iter(rows), header=Header(0), path=plain, workbook_sheet="Sheet1")
        moved = {number: place for place, (number, _) in enumerate(rows, 2)}
        cells = {
            column: {moved[number]: cell for number, cell in found.items()} for column, found in edits.cells.items()
        }
        tints = {
            column: {moved[number]: tint for number, tint in found.items()} for column, found in edits.tints.items()
        }
        edit_workbook(written, replace(edits, cells=cells, tints=tints), output)


def _edit_delimited(table: Table, path: Path, edits: Edits, output: StrPath, reading: ReadOptions) -> None:
    """With its encoding, separator, line ends, title and blank lines."""
    (encoding, dialect), places = dialect_of(path, reading), table.places_with(len(edits.added))
    first_line = next(read_lines(path, encoding))
    line_end = first_line[len(first_line.rstrip("\r\n")) :] or "\r\n"
    with opened(path, encoding) as source:
        mark = "\ufeff" * source.read(1).startswith("\ufeff")
    changes = {column: dict(found) for column, found in edits.cells.items()}
    for column, name in enumerate(edits.added, len(table.columns)):
        changes.setdefault(column, {})[table.header_number] = name
    quoting: Any = {} if dialect.quoted else {"quoting": csv.QUOTE_NONE, "quotechar": None}
    try:
        with atomic_path(output) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
            file.write(mark)
            writer = csv.writer(file, delimiter=dialect.separator, lineterminator=line_end, **quoting)
            for number, record in enumerate(read_records(path, encoding, dialect, doubt=reading.quotes is None), 1):
                cells: list[Any] = record + [""] * (places[-1] + 1 - len(record)) * bool(
                    record and number >= table.header_number
                )
                for column, changed in changes.items():
                    if number in changed:
                        cells[places[column]] = changed[number]
                writer.writerow(inert(cells))
    except (UnicodeError, csv.Error) as error:
        raise TextClfError(
            f"A label or a heading cannot be written in the encoding and quoting of {path} ({error}). "
            "End --output with .xlsx, or pass --language en."
        ) from error
