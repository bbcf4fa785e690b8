"""Cells as text, and the form in which names and texts are compared."""

import datetime
import hashlib
import json
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from ..support.strings import LOOKALIKES

_PLAIN = {form: plain for plain, forms in LOOKALIKES.items() for form in forms} | {"\u200b": "", "\ufeff": ""}
_VARIANTS = re.compile(f"[{''.join(_PLAIN)}]")


@dataclass(slots=True)
class Formatted:
    """A workbook's cell with a number format. `value` is what it means: "00042" for a `stored` 42 shown as 00000."""

    value: Any
    stored: Any
    number_format: str | int  # an int names one of Excel's own


@dataclass(slots=True)
class Covered:
    """A cell under a merged one. It reads as that one's `value`, and is written blank."""

    value: Any


def cell_text(cell: Any) -> str:
    """What a person would read in the cell: 4.0 is "4", and a missing value is ""."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Formatted | Covered):
        return cell_text(cell.value)
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e21:
        return str(int(cell))
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, datetime.timedelta):
        hours, rest = divmod(abs(cell), datetime.timedelta(hours=1))
        return f"{'-' * (cell.days < 0)}{hours}{str(rest)[1:]}"
    return str(cell)


def is_blank(row: list[Any]) -> bool:
    if row and type(row[0]) is str and row[0].strip():  # this runs for every row of every file
        return False
    return not any(type(cell) is not Covered and cell_text(cell).strip() for cell in row)


def fold(text: str) -> str:
    """Equal for strings that differ only in spaces, width, Unicode form, letter case or the shape of quotes."""
    folded = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return folded if folded.isascii() else _VARIANTS.sub(lambda found: _PLAIN[found[0]], folded)


def text_group(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(fold(text).encode(errors="ignore"), digest_size=8).digest())
