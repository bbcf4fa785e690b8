"""Workbooks: which sheet, and its cells as they were typed."""

import datetime
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import python_calamine as calamine

from ..spec.errors import TextClfError
from ..spec.read_options import ReadOptions
from ..support.log import listed, logger
from . import names
from .cells import Covered, Formatted, is_blank
from .contents import Contents
from .guesses import is_summary
from .header import locate_header
from .sheet_xml import SheetXml, refuse_stray_ods_rows
from .table import Table, as_texts, head_of, table_from_grid

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DEFAULT_SHEET = re.compile(r"(sheet|シート)\d*")


@dataclass(frozen=True)
class _Glance:
    """Enough of a sheet to tell whether it holds the texts."""

    name: str
    position: int
    rows: int
    columns: list[str]  # none without a header
    has_texts: bool


def read_workbook(path: Path, options: ReadOptions) -> Table:
    try:
        if path.suffix.lower() == ".ods":
            refuse_stray_ods_rows(path)
        with calamine.CalamineWorkbook.from_path(path) as book:
            if options.sheet is None:
                sheet, xml = _choose_sheet(path, book, options)
            elif found := [name for name in book.sheet_names if names.is_called(name, options.sheet)]:
                sheet, xml = _load(path, book, options.sheet if options.sheet in found else found[0])
            else:
                raise TextClfError(f"{path} has no sheet {options.sheet!r}. Its sheets: {listed(book.sheet_names)}.")
            name = f"{path}, sheet {sheet.name!r}" if len(book.sheet_names) > 1 else str(path)
    except (calamine.CalamineError, zipfile.BadZipFile, ParseError, KeyError) as error:
        raise TextClfError(f"{path} cannot be opened as a workbook ({error}). Save it again as .xlsx.") from error
    if xml and (bare := xml.formulas_without_values()):
        logger.warning(
            f"{name}: {len(bare):,} formula(s) have no saved value, and read as blank: {listed(bare, 3)}. "
            "Open the workbook in a spreadsheet and save it."
        )
    grid = _grid(sheet, xml)
    is_telling = options.sheet or not _DEFAULT_SHEET.fullmatch(names.name_key(sheet.name))
    table = table_from_grid(name, lambda: grid, options)
    return replace(table, sheet=sheet.name if is_telling else None, path=path, workbook_sheet=sheet.name)


def shown_sheets(path: Path) -> list[str]:
    """None, if the file cannot be opened: reading it says why."""
    if path.suffix.lower() == ".ods":  # which is loaded whole
        with suppress(zipfile.BadZipFile, KeyError):
            refuse_stray_ods_rows(path)
    with suppress(calamine.CalamineError), calamine.CalamineWorkbook.from_path(path) as book:
        return _sheet_names(book)[1]
    return []


def _sheet_names(book: Any) -> tuple[list[str], list[str]]:
    """Those that may hold data, and the visible ones among them."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    sheets = [sheet for sheet in sheets if not is_summary(sheet.name)]
    return [s.name for s in sheets], [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]


def _load(path: Path, book: Any, name: str) -> tuple[Any, SheetXml | None]:
    xml = None
    with suppress(zipfile.BadZipFile, KeyError):  # .xls, .xlsb and .ods have no such parts
        xml = SheetXml(path, name)
        xml.refuse_stray_cells(f"{path}, sheet {name!r},")
    return book.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods"), xml


def _choose_sheet(path: Path, book: Any, options: ReadOptions) -> tuple[Any, SheetXml | None]:
    sheets, visible = _sheet_names(book)
    if len(visible) == len(sheets) == 1:
        return _load(path, book, visible[0])
    glances = (_glance(_load(path, book, name)[0], position, options) for position, name in enumerate(visible))
    if not (filled := [glance for glance in glances if glance]):
        hidden = listed([name for name in sheets if name not in visible])
        raise TextClfError(f"{path} is empty." + f" To read a hidden sheet ({hidden}), pass --sheet." * bool(hidden))

    def holding(wanted: Any, among: list[_Glance]) -> list[_Glance]:
        return [s for s in among if all(any(names.is_called(name, one) for name in s.columns) for one in wanted)]

    filled = holding([*options.text_columns, *options.label_columns], filled) or filled
    main = max(filled, key=lambda sheet: (sheet.has_texts, sheet.rows))
    rivals = [sheet for sheet in filled if not _is_aside(sheet, main)]
    as_before = holding(options.earlier.text_columns, filled) + rivals
    remembered = [sheet for sheet in as_before if names.is_called(sheet.name, options.earlier.sheet or "")]
    if len(rivals := remembered[:1] or rivals) > 1:
        choices = " or ".join(f"--sheet {sheet.name!r}" for sheet in rivals[:10])
        raise TextClfError(f"{path} has several sheets that may hold the texts. Choose with {choices}.")
    return _load(path, book, rivals[0].name)


def _glance(sheet: Any, position: int, options: ReadOptions) -> _Glance | None:
    if not sheet.height or not (head := as_texts(head_of(iter(sheet.iter_rows())))):
        return None
    row = locate_header(head, replace(options, header_row=None)).row
    columns, body = ([], head) if row is None else ([cell for cell in head[row] if cell.strip()], head[row + 1 :])
    is_named = any(names.name_key(name) in names.TEXT for name in columns)
    has_prose = any(Contents(cells).is_prose for cells in zip_longest(*body, fillvalue=""))
    rows = max(sheet.height - len(head), 0) + sum(not is_blank(cells) for cells in body)
    return _Glance(sheet.name, position, rows, columns, is_named or has_prose) if rows else None


def _is_aside(sheet: _Glance, main: _Glance) -> bool:
    """Whether it is a cover, a legend or a list, beside the largest sheet of texts."""
    ours, theirs = ({names.name_key(name) for name in found.columns} for found in (sheet, main))
    if sheet is main or len(ours & theirs) > len(ours | theirs) / 2:
        return False
    is_later, is_smaller = sheet.position > main.position, sheet.rows < main.rows
    if names.ASIDE_SHEET.search(names.name_key(main.name)) or not main.has_texts:
        return False
    if not sheet.has_texts:
        return is_later or is_smaller
    is_cover = bool(main.columns and not sheet.columns and sheet.rows <= 10)
    is_notes = is_cover or bool(names.ASIDE_SHEET.search(names.name_key(sheet.name)))
    is_list = is_later and bool(main.columns) and sheet.rows < main.rows / 2 and not ours & theirs & names.TEXT
    return (is_smaller and is_notes) or is_list


def _grid(sheet: Any, xml: SheetXml | None) -> list[list[Any]]:
    grid: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row in grid:
        for column, cell in enumerate(row):
            if type(cell) is float and cell.is_integer():  # a workbook has no other kind of number
                row[column] = int(cell) if abs(cell) < 1e15 else Formatted(int(cell), cell, "General")
            elif type(cell) is calamine.CellError:
                row[column] = cell.value
    for top, left, number_format in xml.number_formats() if xml else ():
        if top < len(grid) and left < len(grid[top]) and type(cell := grid[top][left]) not in (str, bool):
            value, stored = (cell.value, cell.stored) if type(cell) is Formatted else (cell, cell)
            grid[top][left] = Formatted(_as_shown(value, number_format), stored, number_format)
    with suppress(calamine.MergedCellsNotSupported, calamine.MergedCellsNotLoaded):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in grid[top + 1 : bottom + 1]:
                row[left : left + 1] = map(Covered, grid[top][left : left + 1])
    return grid


def _as_shown(value: Any, number_format: str | int) -> Any:
    """Two things live in the format alone: a code's leading zeros, and that a date is a midnight."""
    if type(value) is datetime.date and _shows_time(number_format):
        return datetime.datetime.combine(value, datetime.time())
    if type(value) is int and value >= 0 and (pattern := _code_pattern(number_format)):
        digits = str(value).zfill(places := pattern.count("{}"))
        return pattern.format(digits[: len(digits) - places + 1], *digits[len(digits) - places + 1 :])
    return value


@cache
def _shows_time(number_format: str | int) -> bool:
    return number_format == 22 or "h" in re.sub(r'"[^"]*"|\[[^]]*]', "", str(number_format).lower())


@cache
def _code_pattern(number_format: str | int) -> str | None:
    """`000\\-0000` gives "{}{}{}-{}{}{}{}"."""
    plain = re.sub(r'["\\]|;@$', "", number_format) if isinstance(number_format, str) else ""
    return plain.replace("0", "{}") if re.fullmatch(r"[A-Z〒#]*-?00[-0]*", plain) and plain[0] != "#" else None
