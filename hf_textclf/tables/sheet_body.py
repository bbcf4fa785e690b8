"""The rows under a sheet's header, edited as the XML that they are.

excelize would hold a kilobyte for each cell, so it is given the workbook without them. Cells that are not edited keep
their content byte for byte.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache
from html import escape
from typing import Any

from ..support.strings import well_formed
from .cells import cell_text
from .sheet_xml import column_letters, column_number

_DATA = re.compile(rb"<((?:\w+:)?)sheetData\b[^>]*?(?:/>|>(.*)</\1sheetData>)", re.DOTALL)
_ROW, _CELL = (re.compile(rb"<%b\b([^>]*?)(?:/>|>(.*?)</%b>)" % (tag, tag), re.DOTALL) for tag in (b"row", b"c"))
_REFERENCE = re.compile(rb"""\sr=["']([A-Z]*)(\d+)["']""")
_STYLE = re.compile(rb"""\ss=["'](\d+)["']""")
_SPANS = re.compile(rb"""\sspans=["'][^"']*["']""")  # a hint of which columns are used
_STYLES_ITS_CELLS = re.compile(rb"""customFormat=["'](1|true)""")
_UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class SheetBody:
    def __init__(self, xml: bytes, header: int) -> None:
        data = _DATA.search(xml)
        assert data, "the table was read from it"
        prefix, number = data[1], 0
        self._rows: dict[int, tuple[bytes, bytes]] = {}  # by number: the attributes and the cells
        for row in _ROW.finditer(re.sub(b"<(/?)" + prefix, rb"<\1", data[2]) if prefix else data[2]):
            number = int(found[2]) if (found := _REFERENCE.search(row[1])) else number + 1
            self._rows[number] = _REFERENCE.sub(b"", row[1]), row[2] or b""
        above = b"".join(_row_xml(number, *self._rows.pop(number)) for number in list(self._rows) if number <= header)
        above = re.sub(rb"<(/?)(?=\w+[\s/>])", rb"<\1" + prefix, above)
        self.without_it = xml[: data.start(2)] + above + xml[data.end(2) :]

    def edit(self, number: int, values: Mapping[int, Any], styles: Mapping[int, Callable[[int | None], int]]) -> None:
        """Both are by place, and `styles` has every place to edit. A formula is never replaced.

        Each of `styles` gives the new style from the old one, which is None if the cell takes its column's.
        """
        attributes, content = self._rows.get(number, (b"", b""))
        cells, place = {}, -1
        for cell in _CELL.finditer(content):
            place = _place(found[1]) if (found := _REFERENCE.search(cell[1])) else place + 1
            cells[place] = cell[1] if found else _reference(place, number) + cell[1], cell[2] or b""
        of_row = _STYLES_ITS_CELLS.search(attributes) and _STYLE.search(attributes)
        for place, restyled in styles.items():
            own, inner = cells.get(place) or (_reference(place, number), b"")
            found = _STYLE.search(own) or (None if place in cells else of_row)
            style = int(found[1]) if found else 0 if place in cells else None
            if place in values and not re.search(rb"<f\b", inner):
                kind, inner = _value_xml(values[place])
                own = _reference(place, number) + kind
            style = restyled(style)
            cells[place] = _STYLE.sub(b"", own) + (b' s="%d"' % style if style else b""), inner
        content = b"".join(_cell_xml(*cells[place]) for place in sorted(cells))
        self._rows[number] = _SPANS.sub(b"", attributes), content

    def put_into(self, xml: bytes) -> bytes:
        """`xml` is what excelize made of the sheet `without_it`."""
        before, _, after = xml.rpartition(b"</sheetData>")
        rows = (_row_xml(number, *self._rows[number]) for number in sorted(self._rows))
        return b"".join([before, *rows, b"</sheetData>", after])


_place = cache(lambda letters: column_number(letters) - 1)
_letters = cache(lambda place: column_letters(place).encode())


def _reference(place: int, number: int) -> bytes:
    return b' r="%b%d"' % (_letters(place), number)


def _row_xml(number: int, attributes: bytes, cells: bytes) -> bytes:
    return b'<row r="%d"%b>%b</row>' % (number, attributes, cells)


def _cell_xml(attributes: bytes, content: bytes) -> bytes:
    return b"<c%b>%b</c>" % (attributes, content) if content else b"<c%b/>" % attributes


def _value_xml(value: Any) -> tuple[bytes, bytes]:
    """A cell's type and content. A string is never taken for a formula."""
    if type(value) is bool:
        return b' t="b"', b"<v>%d</v>" % value
    if type(value) in (int, float):
        return b"", b"<v>%a</v>" % value
    text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(well_formed(cell_text(value))))
    return (b' t="inlineStr"', b'<is><t xml:space="preserve">%b</t></is>' % text.encode()) if text else (b"", b"")
