"""Tokenised rows with their targets, as a memory-mapped `Dataset` and as padded batches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from ..runtime.tokenizing import TextTokenizer, Tokens
from ..spec.labels import Labels
from ..tables.examples import Examples
from ..tables.store import ArrowStore

Chunk = tuple[Tokens, NDArray[Any]]  # targets are label ids, (rows,), or tags or probabilities, (rows, labels)


def tokenized(examples: Examples, tokenizer: TextTokenizer, max_length: int) -> Iterator[Chunk]:
    done = 0
    for texts in examples.batches():
        yield tokenizer.encode(texts, max_length), examples.targets[done : done + len(texts)]
        done += len(texts)


def joined(chunks: Iterable[Chunk]) -> Chunk:
    tokens, targets = zip(*chunks, strict=True)
    lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in tokens)])
    return Tokens(np.concatenate([part.ids for part in tokens]), lengths.cumsum()), np.concatenate(targets)


class TokenRows(torch.utils.data.Dataset[Any]):
    """`dataset` has the columns `input_ids` and `labels`.

    A batch is gathered straight from its Arrow buffers: through Python lists, it would cost a third of a step.
    """

    def __init__(self, chunks: Iterable[Chunk]) -> None:
        self._store = ArrowStore(_record_batch(*chunk) for chunk in chunks)
        self.dataset = self._store.dataset
        ids, labels = (self.dataset.data.table.column(name).chunks for name in ("input_ids", "labels"))
        self._tokens = [Tokens(chunk.values.to_numpy(), chunk.offsets.to_numpy()) for chunk in ids]
        self._labels = [
            chunk.to_numpy() if pa.types.is_integer(chunk.type) else chunk.values.to_numpy().reshape(len(chunk), -1)
            for chunk in labels
        ]
        self._starts = np.cumsum([0, *map(len, ids)])
        self.lengths = np.concatenate([np.diff(tokens.offsets) for tokens in self._tokens])

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> int:
        return row

    def collate(self, rows: Sequence[int]) -> dict[str, torch.Tensor]:
        chunks = np.searchsorted(self._starts, rows, side="right") - 1
        padded = np.zeros((len(rows), self.lengths[rows].max()), dtype=np.int64)
        labels = []
        for out, chunk, row in zip(padded, chunks.tolist(), (rows - self._starts[chunks]).tolist(), strict=True):
            ids, offsets = self._tokens[chunk]
            found = ids[offsets[row] : offsets[row + 1]]
            out[: len(found)] = found
            labels.append(self._labels[chunk][row])
        return {"input_ids": torch.from_numpy(padded), "labels": torch.from_numpy(np.array(labels))}


def with_soft_rows(labelled: Iterable[Chunk], soft: Sequence[Chunk], labels: Labels) -> Iterable[Chunk]:
    """One column must hold both kinds of target, so ids become probabilities if there are soft rows."""
    if not soft:
        return labelled
    return chain(((tokens, labels.indicators(targets)) for tokens, targets in labelled), soft)


def _record_batch(tokens: Tokens, targets: NDArray[Any]) -> pa.RecordBatch:
    labels = (
        pa.array(targets, pa.int64())
        if targets.ndim == 1
        else pa.FixedSizeListArray.from_arrays(targets.astype(np.float32).ravel(), targets.shape[1])
    )
    return pa.record_batch({"input_ids": pa.LargeListArray.from_arrays(tokens.offsets, tokens.ids), "labels": labels})
