"""The columns that `fill` adds, by which a model's guess is told from a person's label."""

from collections.abc import Callable
from typing import Any

from ..spec.labels import TAG_JOINER
from ..spec.language import catalogue
from . import names
from .cells import cell_text
from .label_cells import LEVEL_JOINER, LabelCell, label_key
from .table import Table

ADDED = ("check_order", "guess_score", "runner_up", "key_words", "guess_checked", "model_guess")
SUMMARY_SHEET, SUMMARY_TITLE = "Label summary", "What was done"
GIVEN = "*"  # in the record of a guess, a level that a person wrote


def added_columns(table: Table) -> dict[str, int]:
    """Those that the table has, under their names in either language. Without the record of guesses, none."""
    roles = {names.name_key(name): role for role in ADDED for name in (role, catalogue()[role])}
    found = {roles[key]: column for column, name in enumerate(table.columns) if (key := names.name_key(name)) in roles}
    return found if "model_guess" in found else {}


def is_summary(sheet: str) -> bool:
    return sheet in (SUMMARY_SHEET, catalogue()[SUMMARY_SHEET])


def record_of(label: LabelCell) -> str:
    """A label cell, as the column of guesses holds it."""
    return label if isinstance(label, str) else TAG_JOINER.join(label) or "[]"


def guess_finder(table: Table) -> Callable[[list[Any], LabelCell], bool]:
    """Whether a row's label is still as the model wrote it, and unconfirmed."""
    columns = added_columns(table)

    def is_guess(row: list[Any], label: LabelCell) -> bool:
        if "guess_checked" in columns and cell_text(row[columns["guess_checked"]]).strip():
            return False
        recorded, now = (
            text.split(LEVEL_JOINER) for text in (cell_text(row[columns["model_guess"]]), record_of(label))
        )
        return len(recorded) == len(now) and all(
            was == GIVEN or label_key(was) == label_key(level) for was, level in zip(recorded, now, strict=True)
        )

    return is_guess if columns else lambda row, label: False
