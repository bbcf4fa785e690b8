"""Rows on disk rather than in memory."""

import mmap
import secrets
import tempfile
from collections.abc import Iterator
from itertools import chain

import datasets
import pyarrow as pa


class ArrowStore:
    """A memory-mapped `Dataset`. The system removes its file once nothing maps it, even if the process is killed."""

    def __init__(self, batches: Iterator[pa.RecordBatch]) -> None:
        first = next(batches)
        with tempfile.TemporaryFile(prefix="hf-textclf-") as file:
            with pa.ipc.new_stream(file, first.schema) as writer:
                for batch in chain([first], batches):
                    writer.write(batch)
            file.flush()
            mapped = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        # Without a fingerprint, `datasets` would read every row to make one.
        self.dataset = datasets.Dataset(pa.ipc.open_stream(mapped).read_all(), fingerprint=secrets.token_hex(8))
