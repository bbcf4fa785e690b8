"""Changing a workbook in place. excelize does the styles and sheets, and leaves alone the parts it does not know."""

import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..spec.errors import TextClfError
from ..spec.language import catalogue, translated
from ..spec.plain_text import Section, display_width
from ..support.files import StrPath, atomic_path
from ..support.strings import well_formed
from .guesses import SUMMARY_SHEET, SUMMARY_TITLE, is_summary
from .sheet_body import SheetBody
from .sheet_ranges import widened_parts
from .sheet_xml import SheetXml, column_letters, sheet_part
from .table import Table

_TINT = "FFF2CC"
_SUMMARY_WIDTHS = (30, 14, 14, 14, 14, 30)


@dataclass(frozen=True)
class Edits:
    """Columns are the table's, and go on into those `added`. Rows go by their numbers."""

    added: Sequence[str]
    cells: dict[int, dict[int, Any]]
    tints: dict[int, dict[int, bool]] = field(default_factory=dict)  # False takes an earlier tint away
    summary: Sequence[Section] = ()


def can_edit(table: Table) -> bool:
    return bool(table.header_number and table.path and table.path.suffix.lower() in (".xlsx", ".xlsm"))


def formula_cells(table: Table) -> set[tuple[int, int]]:
    """Row numbers and places."""
    return (
        SheetXml(table.path, table.workbook_sheet).formula_cells()
        if table.path and table.workbook_sheet and can_edit(table)
        else set()
    )


def edit_workbook(table: Table, edits: Edits, output: StrPath) -> None:
    import excelize

    sheet, header, path = table.workbook_sheet or "", table.header_number, Path(table.path or "")
    # A formula that shows nothing reads as a blank, and may stand beside the table.
    taken = max((place for number, place in formula_cells(table) if number >= header), default=0)
    places = table.places_with(len(edits.added), after=taken)
    with tempfile.TemporaryDirectory(prefix="hf-textclf-") as folder, atomic_path(output) as scratch:
        light, edited = (Path(folder, name + path.suffix.lower()) for name in ("light", "edited"))
        with zipfile.ZipFile(path) as source:
            body = SheetBody(source.read(part := sheet_part(source, sheet)), header)
            _copy(source, light, {part: body.without_it}, zipfile.ZIP_STORED)
        try:
            book = excelize.open_file(str(light), excelize.Options(tmp_dir=folder))
            try:
                _add_headings(book, sheet, header, places[len(table.columns) - 1 :], edits.added)
                _write_cells(book, sheet, header, body, places, edits)
                if edits.summary:
                    _write_summary(book, edits.summary)
                # Formulas may count the labels, and their saved values do not know of the new ones.
                book.set_calc_props(excelize.CalcPropsOptions(full_calc_on_load=True))
                book.save_as(str(edited))
            finally:
                book.close()
        except RuntimeError as error:
            raise TextClfError(f"{table.name} cannot be edited ({error}). Save it again, or write a .csv.") from error
        with zipfile.ZipFile(edited) as source:
            added = dict(zip(places[len(table.columns) :], edits.added, strict=True))
            parts = widened_parts(source, sheet, header, added)
            parts[part] = body.put_into(parts.get(part) or source.read(part))
            _copy(source, scratch, parts, zipfile.ZIP_DEFLATED)


def _copy(source: zipfile.ZipFile, path: Path, changed: dict[str, bytes], compression: int) -> None:
    with zipfile.ZipFile(path, "w", compression, compresslevel=3) as target:
        for name in source.namelist():
            target.writestr(name, changed.get(name) or source.read(name))


def _add_headings(book: Any, sheet: str, header: int, places: list[int], names: Sequence[str]) -> None:
    """The first of `places` is the table's last column, whose look the others take."""
    style = book.get_cell_style(sheet, f"{column_letters(places[0])}{header}")
    for letters, name in zip(map(column_letters, places[1:]), names, strict=True):
        book.set_cell_value(sheet, cell := f"{letters}{header}", name)
        book.set_cell_style(sheet, cell, cell, style)
        book.set_col_width(sheet, letters, letters, 28 if name == translated("key_words") else 16)


def _write_cells(book: Any, sheet: str, header: int, body: SheetBody, places: list[int], edits: Edits) -> None:
    from excelize import Fill

    @cache
    def restyled(place: int, is_tinted: bool | None, style: int | None) -> int:
        style = book.get_cell_style(sheet, f"{column_letters(place)}{header + 1}") if style is None else style
        old = book.get_style(style)
        if is_tinted in (None, any(colour.upper().endswith(_TINT) for colour in old.fill.color or ())):
            return style
        fill = Fill(type="pattern", pattern=1, color=[_TINT]) if is_tinted else Fill()
        return int(book.new_style(replace(old, fill=fill)))

    columns = [(places[c], edits.cells.get(c, {}), edits.tints.get(c, {})) for c in {*edits.cells, *edits.tints}]
    for number in {number for _, cells, tints in columns for number in (*cells, *tints)}:
        values = {place: cells[number] for place, cells, _ in columns if number in cells}
        styles = {
            place: partial(restyled, place, tints.get(number))
            for place, cells, tints in columns
            if number in cells or number in tints
        }
        body.edit(number, values, styles)


def _write_summary(book: Any, sections: Sequence[Section]) -> None:
    from excelize import Alignment, Fill, Font, Style

    for old in filter(is_summary, book.get_sheet_list()):
        if book.get_cell_value(old, "A1") not in (SUMMARY_TITLE, catalogue()[SUMMARY_TITLE]):
            raise TextClfError(f"The summary would replace your own sheet {old!r}. Rename that sheet.")
        book.delete_sheet(old)
    book.new_sheet(sheet := translated(SUMMARY_SHEET))
    for place, width in enumerate(_SUMMARY_WIDTHS):
        book.set_col_width(sheet, column_letters(place), column_letters(place), width)
    left, last = Alignment(horizontal="left", vertical="top", wrap_text=True), column_letters(len(_SUMMARY_WIDTHS) - 1)
    title, plain = book.new_style(Style(font=Font(bold=True, size=13))), book.new_style(Style(alignment=left))
    heading = book.new_style(Style(font=Font(bold=True), alignment=left, fill=Fill("pattern", 1, ["E8EAED"])))
    number = 0
    for section in sections:
        lines = [([section.title], title), *(([sentence], plain) for sentence in section.sentences)]
        for cells, style in [*lines, *((row, plain if index else heading) for index, row in enumerate(section.rows))]:
            number += 1
            book.set_sheet_row(
                sheet,
                f"A{number}",
                [well_formed(cell).replace("\0", "") if isinstance(cell, str) else cell for cell in cells],
            )
            book.set_cell_style(sheet, f"A{number}", f"{column_letters(len(cells) - 1)}{number}", style)
            if len(cells) == 1:  # no spreadsheet fits a merged row to its text
                book.merge_cell(sheet, f"A{number}", f"{last}{number}")
                book.set_row_height(sheet, number, 4 + 16 * (1 + display_width(cells[0]) // (sum(_SUMMARY_WIDTHS) - 8)))
        number += 1
