"""One reader for each kind of file or folder."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotLoaded, MergedCellsNotSupported

from ..errors import TextClfError
from ..log import listed, logger
from .cells import cell_text, is_blank
from .headers import named_header
from .table import Row, Table, table_from_grid, without_trailing_blanks
from .text_files import detect_encoding, read_lines, read_records

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def read_delimited(path: Path, encoding: str | None, wanted: Collection[str]) -> Table:
    return table_from_grid(str(path), read_records(path, encoding or detect_encoding(path), wanted), wanted)


def read_workbook(path: Path, sheet: str | None, wanted: Collection[str]) -> Table:
    try:
        book = CalamineWorkbook.from_path(path)
        if sheet is not None and sheet not in book.sheet_names:
            raise TextClfError(f"{path} has no sheet {sheet!r}. Its sheets: {listed(book.sheet_names)}.")
        names = book.sheet_names if sheet is None else [sheet]
        grids = {
            name: _grid(book.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")) for name in names
        }
    except CalamineError as error:
        raise TextClfError(f"{path} cannot be opened as a workbook ({error}). Save it again as .xlsx.") from error
    filled = [name for name, grid in grids.items() if not all(map(is_blank, grid))]
    if not filled:
        raise TextClfError(f"{path} is empty.")
    heads = {name: [[cell_text(cell) for cell in row] for row in grids[name][:100]] for name in filled}
    candidates = [name for name in filled if named_header(heads[name], wanted)[1]] or filled
    if len(candidates) > 1:
        raise TextClfError(f"{path} has several sheets with data: {listed(candidates)}. Choose one with --sheet.")
    if len(names) > 1:
        logger.info(f"{path}: reading the sheet {candidates[0]!r}.")
    return table_from_grid(str(path), grids[candidates[0]], wanted)


def _grid(sheet: Any) -> list[list[Any]]:
    """A label merged over several rows is stored in the first alone, and belongs to them all."""
    grid: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    with suppress(MergedCellsNotSupported, MergedCellsNotLoaded):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in grid[top + 1 : bottom + 1]:
                row[left : left + 1] = grid[top][left : left + 1]
    return grid


def read_parquet(path: Path) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def batches() -> Iterator[Any]:
        try:
            file = pq.ParquetFile(path)
            yield file.schema_arrow
            yield from file.iter_batches(batch_size=2048, use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise TextClfError(f"{path} cannot be read as Parquet ({error}).") from error

    stream = batches()
    return read_arrow(str(path), next(stream), stream)


def read_arrow(name: str, schema: Any, batches: Iterable[Any]) -> Table:
    """Arrow batches. `datasets` describes its `ClassLabel` columns in the schema; they become names."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    class_names = {
        column: names
        for column, feature in described.items()
        if isinstance(feature, dict) and (names := feature.get("feature", feature).get("names"))
    }

    def named(cell: Any, names: list[str]) -> Any:
        if isinstance(cell, list):
            return [named(item, names) for item in cell]
        return names[cell] if cell is not None and 0 <= cell < len(names) else None

    def rows() -> Iterator[list[Any]]:
        for batch in batches:
            columns = [column.to_pylist() for column in batch.columns]
            for column, names in class_names.items():
                index = schema.names.index(column)
                columns[index] = [named(cell, names) for cell in columns[index]]
            yield from map(list, zip(*columns, strict=True))

    return Table(name, schema.names, enumerate(rows(), 1), None if class_names else schema, class_names)


def read_data_frame(frame: Any) -> Table:
    cells = frame.astype(object).where(frame.notna(), None)
    rows = (
        [
            cell.tolist() if hasattr(cell, "tolist") else list(cell) if isinstance(cell, tuple | set) else cell
            for cell in row
        ]
        for row in cells.itertuples(index=False, name=None)
    )
    return Table("the DataFrame", [str(column) for column in frame.columns], enumerate(rows, 1))


def read_json(path: Path, encoding: str | None) -> Table:
    """JSON Lines, an array of objects, an object that holds such an array, or an object of columns."""
    codec = encoding or detect_encoding(path)

    def json_lines() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(read_lines(path, codec), 1):
            if line.strip():
                yield number, _parse_json(line, path, number)

    if path.suffix.lower() != ".json" and not next(read_lines(path, codec), "").startswith("["):
        return _read_objects(path, json_lines)
    try:
        whole = path.read_text(encoding=codec).lstrip("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise TextClfError(f"{path} cannot be read as {codec} ({error}). Pass --encoding.") from error
    if not whole.strip() or re.match(r"\s*\{.*\}\s*[\r\n]\s*\{", whole):
        return _read_objects(path, json_lines)
    items = _json_items(_parse_json(whole, path, 1))
    return _read_objects(path, lambda: enumerate(items, 1))


def _parse_json(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise TextClfError(f"{path}, line {line}: not valid JSON ({getattr(error, 'msg', error)}).") from error


def _json_items(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) == 1:
        return tables[0]
    if values and all(isinstance(value, dict) for value in values):  # pandas' default layout
        return [{name: column.get(key) for name, column in document.items()} for key in values[0]]
    if values and all(isinstance(value, list) for value in values):
        return [dict(zip(document, cells, strict=True)) for cells in zip_longest(*values)]
    return [document]


def _read_objects(path: Path, read: Callable[[], Iterable[tuple[int, Any]]]) -> Table:
    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, item in read():
            if not isinstance(item, dict | str):
                raise TextClfError(f'{path}, item {number}: expected an object such as {{"text": "..."}}.')
            yield number, item if isinstance(item, dict) else {"text": item}

    # A first pass, because a key may first appear on the last line.
    columns = list({key: None for _, item in objects() for key in item})
    return Table(str(path), columns, ((number, [item.get(key) for key in columns]) for number, item in objects()))


def read_text(path: Path, encoding: str | None, wanted: Collection[str]) -> Table:
    """fastText lines, a table under a header (Excel's "Unicode text" is one), or one text a line."""
    codec = encoding or detect_encoding(path)
    first = next((line for line in read_lines(path, codec) if line.strip()), None)
    if first is None:
        raise TextClfError(f"{path} is empty.")
    lines = enumerate((line.rstrip("\r\n") for line in read_lines(path, codec)), 1)
    if _FASTTEXT_LABEL.search(first):
        return Table(str(path), ["text", "label"], (_fasttext_row(*line) for line in lines if line[1].strip()))
    head = [
        re.split(r"[\t,;|]", line.replace('"', "")) for _, line in zip(range(30), read_lines(path, codec), strict=False)
    ]
    header, names = named_header(head, wanted)
    if names > 1 or (names and header == 0 and ("\t" in first or wanted)):
        return read_delimited(path, codec, wanted)
    return Table(str(path), ["text"], without_trailing_blanks((number, [line]) for number, line in lines))


def _fasttext_row(number: int, line: str) -> Row:
    labels = _FASTTEXT_LABEL.findall(line)
    return number, [_FASTTEXT_LABEL.sub("", line).strip(), labels[0] if len(labels) == 1 else labels or ""]


def read_class_folders(folder: Path, encoding: str | None) -> Table:
    """`folder/<class>/<one text>.txt`."""
    paths = sorted(
        path
        for path in folder.glob("*/**/*")
        if path.is_file()
        and path.suffix.lower() in {"", ".txt", ".text", ".md"}
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    if not paths:
        raise TextClfError(
            f"{folder} holds no data. Expected a subfolder of .txt files for each class, a train file, "
            "or features.csv with labels.csv."
        )

    def row(path: Path) -> list[str]:
        name = path.relative_to(folder)
        return [name.as_posix(), "".join(read_lines(path, encoding or detect_encoding(path))), name.parts[0]]

    return Table(str(folder), ["file", "text", "label"], enumerate(map(row, paths), 1))


def read_features_and_labels(folder: Path, encoding: str | None) -> Table:
    """`features.csv` beside `labels.csv`, matched by row; the last column of each holds the value."""
    features, labels = (read_delimited(folder / name, encoding, ()) for name in ("features.csv", "labels.csv"))

    def rows() -> Iterator[Row]:
        for feature, label in zip_longest(features.rows, labels.rows):
            if feature is None or label is None:
                raise TextClfError(f"features.csv and labels.csv in {folder} have different numbers of rows.")
            yield feature[0], [feature[1][-1], label[1][-1]]

    return Table(features.name, ["text", "label"], rows())
