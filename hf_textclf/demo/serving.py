"""What the page does with a visitor's text or file. The limits hold here, so API calls meet them too."""

import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..runtime.classifier import TextClassifier
from ..spec.errors import TextClfError
from ..spec.read_options import ReadOptions
from ..studies.labelling import LabelledTable
from ..tables.table import Row
from .words import MAX_MEGABYTES, MAX_ROWS

UPLOAD_SUFFIXES = [".csv", ".tsv", ".xlsx", ".jsonl", ".json", ".txt"]
_MOST_UNPACKED_BYTES = 10 * MAX_MEGABYTES * 1_000_000


def answer(name: str, model: TextClassifier, text: str) -> dict[str, Any]:
    start = time.perf_counter()
    answers = model.answer([text])
    milliseconds = 1000 * (time.perf_counter() - start)
    return {
        "model": name,
        "label": answers.labels()[0],
        "score": answers.likeliest()[0]["score"],
        "unsure": bool(answers.best[0] < 0),
        "probabilities": {entry["label"]: entry["score"] for entry in answers.ranked(None)[0]},
        "spans": model.explain(text),
        "milliseconds": milliseconds,
    }


def label_upload(model: TextClassifier, upload: Path, column: str, folder: Path) -> Path:
    """Write the labelled sheet into `folder`, in the format that it came in."""
    suffix = upload.suffix.lower()
    if zipfile.is_zipfile(upload):
        with zipfile.ZipFile(upload) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise TextClfError("The workbook is too large for this page once unpacked.")
    labelled = LabelledTable(model, upload, ReadOptions(text_column=column.strip() or None))
    labelled.table.rows = _limited(labelled.table.rows)
    output = folder / f"{upload.stem}-labelled{'.csv' if suffix == '.txt' else suffix}"
    labelled.write(output)
    return output


def _limited(rows: Iterator[Row]) -> Iterator[Row]:
    for count, row in enumerate(rows):
        if count == MAX_ROWS:
            raise TextClfError(f"The limit here is {MAX_ROWS:,} rows.")
        yield row
