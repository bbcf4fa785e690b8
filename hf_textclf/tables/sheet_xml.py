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


class SheetXml:
    def __init__(self, path: Path, sheet: str) -> None:
        with zipfile.ZipFile(path) as archive:
            targets = {
                part.get("Id"): posixpath.normpath(posixpath.join("xl", part.get("Target", ""))).lstrip("/")
                for part in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            }
            sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
            entry = next(entry for entry in sheets if entry.get("name") == sheet)
            self._xml = archive.read(targets[next(value for key, value in entry.items() if key.endswith("}id"))])
            has_styles = "xl/styles.xml" in archive.namelist()
            styles = ElementTree.fromstring(archive.read("xl/styles.xml") if has_styles else "<none/>")
        own = {entry.get("numFmtId"): entry.get("formatCode") for entry in styles.iterfind("{*}numFmts/*")}
        ids = (entry.get("numFmtId", "0") for entry in styles.iterfind("{*}cellXfs/*"))
        formats = {b"%d" % style: own.get(id_) or int(id_) for style, id_ in enumerate(ids)}
        self._formats = {style: found for style, found in formats.items() if found not in _TEXT_FORMATS}

    def refuse_stray_cells(self, name: str) -> None:
        """calamine fills in the whole rectangle, which one far cell can make gigabytes."""
        declared = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', self._xml[:4096])
        if declared and not is_too_sparse(_column(declared[1]) * int(declared[2]), self._xml.count(b"</c>")):
            return
        cells = re.findall(_CELL + rb"[^>]*(?<!/)>(?!</)", self._xml)
        lowest = max(cells, key=lambda cell: int(cell[1]), default=(b"A", b"1"))
        widest = max(cells, key=lambda cell: (len(cell[0]), cell[0]), default=lowest)
        if is_too_sparse(_column(widest[0]) * int(lowest[1]), len(cells)):
            far = " and ".join(sorted({b"".join(cell).decode() for cell in (lowest, widest)}))
            raise TextClfError(f"{name} is nearly empty out to {far}. Delete the stray cell, and save it again.")

    def number_formats(self) -> Iterator[tuple[int, int, str | int]]:
        """The row and column, from 0, of each cell that has one."""
        pattern = _CELL + rb'[^>]*?\bs="(%b)"' % b"|".join(self._formats)
        for found in re.finditer(pattern, self._xml) if self._formats else ():
            yield int(found[2]) - 1, _column(found[1]) - 1, self._formats[found[3]]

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


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)
