"""What the page does with a visitor's file. The limits hold here, so API calls meet them too."""

import re
import threading
import zipfile
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from ..runtime.classifier import TextClassifier
from ..runtime.engine import CutTexts
from ..spec.errors import TextClfError
from ..spec.language import translated
from ..spec.plain_text import Section
from ..spec.read_options import Layout, ReadOptions
from ..studies.labelling import LabelledTable
from ..support.log import logger
from ..tables.cells import cell_text
from ..tables.columns import choose_label_columns, choose_text_columns, texts_of
from ..tables.editing import own_suffix
from ..tables.guesses import added_columns
from ..tables.label_cells import label_key
from ..tables.sources import open_table
from ..tables.table import Table, as_texts
from ..tables.workbooks import SUFFIXES as WORKBOOKS
from ..tables.workbooks import shown_sheets
from .texts import foreign_share

MAX_ROWS, MAX_MEGABYTES = 100_000, 20
SUFFIXES = [".csv", ".tsv", ".tab", *WORKBOOKS, ".jsonl", ".ndjson", ".json", ".txt"]
_MOST_UNPACKED_BYTES = 10 * MAX_MEGABYTES * 1_000_000
_ROWS_PREVIEWED, _ROWS_SHOWN, _COLUMNS_SHOWN = 3, 8, 30
_FLAG = re.compile(r"(?<![\w-])--(?:no-)?([a-z][a-z-]+)")
_ADVICE = {  # in place of the sentences that name the command's options
    "text-column": "Choose the column with the texts.",
    "label-column": "Choose the column with the labels.",
    "header-row": "Choose the row with the column names.",
    "sheet": "Choose the sheet.",
    "encoding": "Save the file as .xlsx or as CSV UTF-8, and upload it again.",
    "quotes": "Save the file as .xlsx or as CSV UTF-8, and upload it again.",
}
_training = threading.Lock()  # it takes every core, and torch's seed is global


@dataclass
class Glance:
    """How a file would be read, for the visitor to check and change."""

    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    columns: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    has_own_labels: bool = False  # some that the model lacks
    rows: list[list[str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def glance(path: Path, model: TextClassifier, sheet: str | None, header_row: int | None) -> Glance:
    found = Glance(sheet=sheet)
    reading = ReadOptions(sheet=sheet, header_row=header_row, earlier=model.checkpoint.report.layout)
    try:
        _refuse_unusable(path)
        found.sheets = shown_sheets(path) if path.suffix.lower() in WORKBOOKS else []
        table = open_table(path, reading)
        found.sheet, found.columns = table.workbook_sheet, table.columns
        rows = [table.columns, *as_texts(table.sample[:_ROWS_PREVIEWED])]
        found.rows = [row[:_COLUMNS_SHOWN] for row in rows]
        texts = choose_text_columns(table, reading)
        found.text_columns = [table.columns[column] for column in texts]
    except TextClfError as error:
        return replace(found, notices=[for_visitor(str(error), path)])
    with suppress(TextClfError):  # most sheets to be labelled have no labels
        [column] = choose_label_columns(table, replace(reading, earlier=Layout()), texts, ())
        held = {cell_text(cells[column]).strip() for _, cells in islice(table.rows, MAX_ROWS)}
        if "" in held or added_columns(table):
            found.label_columns = [table.columns[column]]
            found.has_own_labels = not set(map(label_key, held - {""})) <= set(map(label_key, model.labels))
    return found


def label(
    path: Path, model: TextClassifier | None, reading: ReadOptions, **training: Any
) -> tuple[Path, list[Section]]:
    """The file that was written beside `path`, and what to show of it. With no `model`, one is trained."""
    _refuse_unusable(path)
    reading = replace(reading, earlier=model.checkpoint.report.layout) if model else reading
    table = open_table(path, reading)
    if len(rows := list(islice(table.rows, MAX_ROWS + 1))) > MAX_ROWS:
        raise TextClfError(f"The limit here is {MAX_ROWS:,} rows.")
    numbers, cells = map(list, zip(*rows, strict=True))
    texts = texts_of(table, numbers, cells, choose_text_columns(table, reading))
    if model and (share := foreign_share(model, texts[:: len(texts) // 500 + 1])) > 1 / 3:
        logger.warning(
            f"{share:.0%} of these texts are in a language that the model was not trained on. Their labels mean little."
        )
    table.rows, output = iter(rows), path.with_name(f"{path.stem}-labelled{own_suffix(table, path)}")
    if model and not reading.label_columns:
        LabelledTable(model, table, reading).write(output)
        return output, _answered(model, texts)
    return output, _filled(table, output, model, reading, training)


def _answered(model: TextClassifier, texts: list[str]) -> list[Section]:
    answers = model.answer(texts, CutTexts(0))
    columns, labels = answers.columns(as_cells=True), answers.labels()
    counts = Counter(name for found in labels for name in ([found] if isinstance(found, str) else found))
    return [
        _first_rows(zip(texts, columns["label"], columns["score"], strict=True)),
        _section("Rows for each label", ["label", "rows"], counts.most_common()),
    ]


def _filled(
    table: Table, output: Path, model: TextClassifier | None, reading: ReadOptions, training: dict[str, Any]
) -> list[Section]:
    from ..studies.filling import fill_sheet

    if not reading.label_columns:
        raise TextClfError("Choose the column with the labels.")
    with nullcontext() if model else _training:
        filled = fill_sheet(table, output, model=model, **vars(reading), **({} if model else training))
    work, *trust, counts = filled.summary
    return [_first_rows(filled.sheet.guesses()), counts, work, *trust]


def _first_rows(rows: Iterable[Any]) -> Section:
    first = islice(rows, _ROWS_SHOWN)
    shown = ((text, name, f"{score:.0%}" if isinstance(score, float) else score) for text, name, score in first)
    return _section("The first rows", ["text", "label", "score"], shown)


def _section(title: str, header: list[str], rows: Iterable[Any]) -> Section:
    return Section(translated(title), [], [list(map(translated, header)), *map(list, rows)])


def _refuse_unusable(path: Path) -> None:
    if not path.is_file():
        raise TextClfError("The file has been deleted. Upload it again.")
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise TextClfError("The workbook is too large for this page once unpacked.")


def for_visitor(message: str, path: Path) -> str:
    """In their language, with no path of the server's and no option of the command's."""
    advice = [translated(_ADVICE[flag]) for flag in _FLAG.findall(message) if flag in _ADVICE]
    sentences = re.split(r"(?<=\.) +|(?<=。)", translated(message).replace(str(path.parent / "_")[:-1], ""))
    kept = [sentence for sentence in sentences if sentence and not _FLAG.search(sentence)]
    return " ".join([*kept, *advice[:1]] or sentences).replace("。 ", "。")
