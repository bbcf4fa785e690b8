"""What calamine does not tell of a sheet: its extent before it is loaded, number formats, bare formulas."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree

from ..spec.errors import TextClfError
from ..spec.limits import is_too_sparse

_CELL = rb'<(?:\w+:)?c (?=[^>]*?\br="([A-Z]+)(\d+)")'
_TEXT_FORMATS = (0, 49, "General", "@")


def related_parts(archive: zipfile.ZipFile, part: str) -> dict[str | None, str]:
    """By the id of their relation."""
    folder, name = posixpath.split(part)
    if (relations := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return {}
    return {
        found.get("Id"): posixpath.normpath(posixpath.join(folder, found.get("Target", ""))).lstrip("/")
        for found in ElementTree.fromstring(archive.read(relations))
    }


def sheet_part(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    entry = next(entry for entry in sheets if entry.get("name") == sheet)
    return related_parts(archive, "xl/workbook.xml")[next(value for key, value in entry.items() if key.endswith("}id"))]


class SheetXml:
    def __init__(self, path: Path, sheet: str) -> None:
        with zipfile.ZipFile(path) as archive:
            self._xml = archive.read(sheet_part(archive, sheet))
            has_styles = "xl/styles.xml" in archive.namelist()
            styles = ElementTree.fromstring(archive.read("xl/styles.xml") if has_styles else "<none/>")
        own = {entry.get("numFmtId"): entry.get("formatCode") for entry in styles.iterfind("{*}numFmts/*")}
        ids = (entry.get("numFmtId", "0") for entry in styles.iterfind("{*}cellXfs/*"))
        formats = {b"%d" % style: own.get(id_) or int(id_) for style, id_ in enumerate(ids)}
        self._formats = {style: found for style, found in formats.items() if found not in _TEXT_FORMATS}

    def refuse_stray_cells(self, name: str) -> None:
        """calamine fills in the whole rectangle, which one far cell can make gigabytes."""
        declared = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', self._xml[:4096])
        if declared and not is_too_sparse(column_number(declared[1]) * int(declared[2]), self._xml.count(b"</c>")):
            return
        cells = re.findall(_CELL + rb"[^>]*(?<!/)>(?!</)", self._xml)
        lowest = max(cells, key=lambda cell: int(cell[1]), default=(b"A", b"1"))
        widest = max(cells, key=lambda cell: (len(cell[0]), cell[0]), default=lowest)
        if is_too_sparse(column_number(widest[0]) * int(lowest[1]), len(cells)):
            far = " and ".join(sorted({b"".join(cell).decode() for cell in (lowest, widest)}))
            raise TextClfError(f"{name} is nearly empty out to {far}. Delete the stray cell, and save it again.")

    def number_formats(self) -> Iterator[tuple[int, int, str | int]]:
        """The row and column, from 0, of each cell that has one."""
        pattern = _CELL + rb'[^>]*?\bs="(%b)"' % b"|".join(self._formats)
        for found in re.finditer(pattern, self._xml) if self._formats else ():
            yield int(found[2]) - 1, column_number(found[1]) - 1, self._formats[found[3]]

    def formula_cells(self) -> set[tuple[int, int]]:
        """The number of each one's row, and its column from 0."""
        found = re.findall(_CELL + rb"[^>]*(?<!/)>\s*<(?:\w+:)?f\b", self._xml)
        return {(int(number), column_number(letters) - 1) for letters, number in found}

    def formulas_without_values(self) -> list[str]:
        """A script can save formulas that no spreadsheet has yet worked out."""
        pattern = _CELL + rb'(?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
        return [b"".join(cell).decode() for cell in re.findall(pattern, self._xml)] if b"</f>" in self._xml else []


def refuse_stray_ods_rows(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        sheets = archive.read("content.xml").split(b"</table:table>")
    for xml in sheets:
        gaps = re.findall(rb'number-rows-repeated="(\d{6,})"', xml[: max(0, xml.rfind(b"office:value-type"))])
        if gaps:
            raise TextClfError(f"{path} has a stray cell below {int(gaps[0]):,} empty rows. Delete it, and save again.")


def column_letters(place: int) -> str:
    """0 is "A"."""
    return (column_letters(place // 26 - 1) if place >= 26 else "") + chr(65 + place % 26)


def column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)
