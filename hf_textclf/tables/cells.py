"""Cells as text, and the forms in which names and texts are compared."""

import datetime
import json
import unicodedata
from typing import Any


def cell_text(cell: Any) -> str:
    """What a person would read in the cell: 4.0 from a workbook is "4", and a missing value is ""."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell)


def is_blank(row: list[Any]) -> bool:
    if row and type(row[0]) is str and row[0].strip():  # this runs for every row of every file
        return False
    return not any(cell_text(cell).strip() for cell in row)


def fold(text: str) -> str:
    """Equal for strings that differ only in spaces, width, Unicode form or letter case."""
    folded = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return folded.replace("\u200b", "").replace("\ufeff", "")
