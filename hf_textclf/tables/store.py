"""Rows on disk rather than in memory."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from itertools import chain

import datasets
import pyarrow as pa


class ArrowStore:
    """A memory-mapped `Dataset` in a temporary file, which goes when this object does."""

    def __init__(self, batches: Iterator[pa.RecordBatch]) -> None:
        folder = tempfile.mkdtemp(prefix="hf-textclf-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        path, first = os.path.join(folder, "rows.arrow"), next(batches)
        with pa.OSFile(path, "wb") as file, pa.ipc.new_stream(file, first.schema) as writer:
            for batch in chain([first], batches):
                writer.write(batch)
        self.dataset = datasets.Dataset.from_file(path)
        # Where a mapped file can lose its name, not even a killed process leaves users' texts behind.
        shutil.rmtree(folder, ignore_errors=True)
