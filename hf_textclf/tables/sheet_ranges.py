"""Widening a sheet's filter or table over added columns. Sorting moves only what is inside, and excelize cannot."""

import re
import zipfile
from collections.abc import Sequence
from html import escape

from .sheet_xml import column_letters, column_number, related_parts, sheet_part

_RANGE = rb"""(<(?:\w+:)?(?:%b)\b[^>]*?\bref="[A-Z]+(\d+):)([A-Z]+)"""


def widened_parts(archive: zipfile.ZipFile, sheet: str, header: int, added: dict[int, str]) -> dict[str, bytes]:
    """The parts that change. `added` has the new columns' names by place."""
    if not added:
        return {}
    part, last = sheet_part(archive, sheet), column_letters(max(added)).encode()

    def widened(found: re.Match[bytes]) -> bytes:
        return found[1] + last if column_number(found[3]) <= max(added) else found[0]

    parts = {part: re.sub(_RANGE % b"dimension|autoFilter|sortState", widened, archive.read(part))}
    # Excel keeps the filter's range in a hidden name too.
    if (found := re.search(_RANGE % b"autoFilter", parts[part])) is not None:
        name = re.escape(escape(sheet.replace("'", "''"), quote=False).encode()).replace(b"'", b"(?:'|&#39;)")
        pattern = rb"(_FilterDatabase[^>]*>(?:\'|&#39;)?" + name + rb"(?:\'|&#39;)?!\$[A-Z]+\$(\d+):\$)([A-Z]+)"
        parts["xl/workbook.xml"] = re.sub(pattern, widened, archive.read("xl/workbook.xml"))
    for name_of_part in related_parts(archive, part).values():
        if "/tables/" in name_of_part:
            xml = archive.read(name_of_part)
            found = re.search(_RANGE % b"table", xml)
            if found and (int(found[2]), column_number(found[3])) == (header, min(added)):
                parts[name_of_part] = _with_columns(
                    re.sub(_RANGE % b"table|autoFilter|sortState", widened, xml), list(added.values())
                )
    return parts


def _with_columns(table: bytes, names: Sequence[str]) -> bytes:
    ids = [int(found) for found in re.findall(rb'tableColumn\b[^>]*?\bid="(\d+)"', table)]

    def with_more(end: re.Match[bytes]) -> bytes:
        prefix = end[1].decode()
        more = (
            f'<{prefix}tableColumn id="{id_}" name="{escape(name)}"/>' for id_, name in enumerate(names, max(ids) + 1)
        )
        return "".join(more).encode() + end[0]

    table = re.sub(rb'(tableColumns count=")\d+', rb"\g<1>%d" % (len(ids) + len(names)), table)
    return re.sub(rb"</((?:\w+:)?)tableColumns>", with_more, table)
