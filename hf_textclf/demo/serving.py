"""What the page does with a visitor's text or file. The limits hold here, so API calls meet them too."""

import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import TextClfError
from ..labelling import predict_file, reading_for
from ..runtime.classifier import TextClassifier
from ..tables.options import ReadOptions
from ..tables.sources import open_table
from ..tables.table import Row
from .words import MAX_MEGABYTES, MAX_ROWS

UPLOAD_SUFFIXES = [".csv", ".tsv", ".xlsx", ".jsonl", ".json", ".txt"]
_MOST_UNPACKED_BYTES = 10 * MAX_MEGABYTES * 1_000_000


def answer(name: str, model: TextClassifier, text: str) -> dict[str, Any]:
    start = time.perf_counter()
    probabilities, best = model.score([text])
    milliseconds = 1000 * (time.perf_counter() - start)
    return {
        "model": name,
        "label": model.decisions.answers(probabilities, best)[0],
        "score": float(probabilities.max()),
        "unsure": bool(best[0] < 0),
        "probabilities": {entry["label"]: entry["score"] for entry in model.rank(probabilities, None)[0]},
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
    reading: dict[str, Any] = {"text_column": column.strip() or None}
    table = open_table(upload, reading_for(model, ReadOptions(**reading)))
    table.rows = _limited(table.rows)
    output = folder / f"{upload.stem}-labelled{'.csv' if suffix == '.txt' else suffix}"
    predict_file(model, table, output, **reading)
    return output


def _limited(rows: Iterator[Row]) -> Iterator[Row]:
    for count, row in enumerate(rows):
        if count == MAX_ROWS:
            raise TextClfError(f"The limit here is {MAX_ROWS:,} rows.")
        yield row
