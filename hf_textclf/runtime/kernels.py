"""The arithmetic of a folded CNN, and of every network's head.

A text's result never depends on the other texts of its batch. Indexes in inner loops are unsigned or count from 0:
one that might be negative keeps a loop from vectorising.
"""

from typing import Any, NamedTuple

import numpy as np

from ..models.specification import pair_bucket
from .compiling import kernel
from .lanes import add, larger, load, prefetch, store

FILTER_LANES = 128
kernel(pair_bucket)


class Convolutions(NamedTuple):
    table: Any  # (vocabulary, taps * padded filters) int16: what each token adds to each tap of each branch
    widths: Any
    affine: Any  # (2, branches * filters): the table's scale, and the bias


class Head(NamedTuple):
    weight: Any  # (labels, features)
    bias: Any
    ngrams: Any  # (vocabulary + buckets, labels + 1): each gram's weights, then its squared norm
    buckets: int  # 0: there is no n-gram path


@kernel
def max_convolutions(ids: Any, offsets: Any, convolutions: Any) -> Any:
    """Max-pooled wide convolutions with ReLU: (texts, branches * filters)."""
    table, widths, affine = convolutions
    filters, margin = affine.shape[1] // len(widths), 0
    padded = -(-filters // FILTER_LANES) * FILTER_LANES
    for width in widths:
        margin = max(margin, width)
    features = np.empty((len(offsets) - 1, affine.shape[1]), dtype=np.float32)
    pooled = np.empty(padded, dtype=np.int16)
    line = np.empty(len(ids) + 2 * margin, dtype=np.int64)  # where one text's rows start, with row 0 on both sides
    for text in range(len(features)):
        start, length, column = offsets[text], offsets[text + 1] - offsets[text], 0
        for at in range(margin):
            line[at] = line[margin + length + at] = 0
        for at in range(length):
            line[np.uint64(margin + at)] = np.int64(ids[np.uint64(start + at)]) * table.shape[1]
        for branch in range(len(widths)):
            width = widths[branch]
            for block in range(0, padded, FILTER_LANES):
                best = _window(table, line, margin - width + 1, width, column + block, padded)
                for at in range(margin - width + 2, margin + length):
                    best = larger(best, _window(table, line, at, width, column + block, padded))
                store(pooled, block, best)
            column += width * padded
            for i in range(filters):
                out = np.uint64(branch * filters + i)
                value = np.float32(pooled[i]) * affine[0, out] + affine[1, out]
                features[text, out] = value if value > 0 else np.float32(0)
    return features


@kernel
def _window(table: Any, line: Any, at: int, width: int, column: int, padded: int) -> Any:
    total = load(table, line[np.uint64(at)] + column, FILTER_LANES)
    for tap in range(1, width):
        total = add(total, load(table, line[np.uint64(at + tap)] + column + tap * padded, FILTER_LANES))
    return total


@kernel
def head_logits(head: Any, features: Any, ids: Any, offsets: Any, logits: Any) -> None:
    linear(features, head.weight, head.bias, logits)
    if head.buckets:
        add_ngram_scores(ids, offsets, head.ngrams, head.buckets, logits)


@kernel
def linear(inputs: Any, weight: Any, bias: Any, out: Any) -> None:
    """out = inputs @ weight.T + bias, in blocks of four rows by two columns that fit in registers."""
    last_row, last_column = len(inputs) - 1, len(weight) - 1
    for r0 in range(0, len(inputs), 4):
        r1, r2, r3 = min(r0 + 1, last_row), min(r0 + 2, last_row), min(r0 + 3, last_row)
        for c0 in range(0, len(weight), 2):
            c1 = min(c0 + 1, last_column)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            for i in range(weight.shape[1]):
                u, v = weight[c0, i], weight[c1, i]
                x0, x1, x2, x3 = inputs[r0, i], inputs[r1, i], inputs[r2, i], inputs[r3, i]
                a0, a1, a2, a3 = a0 + x0 * u, a1 + x1 * u, a2 + x2 * u, a3 + x3 * u
                b0, b1, b2, b3 = b0 + x0 * v, b1 + x1 * v, b2 + x2 * v, b3 + x3 * v
            out[r0, c0], out[r1, c0], out[r2, c0], out[r3, c0] = a0, a1, a2, a3
            out[r0, c1], out[r1, c1], out[r2, c1], out[r3, c1] = b0, b1, b2, b3
    for row in range(len(inputs)):
        for column in range(len(weight)):
            out[row, column] += bias[column]


@kernel
def add_ngram_scores(ids: Any, offsets: Any, table: Any, buckets: int, logits: Any) -> None:
    """`table` is as in `Head`."""
    vocabulary, columns = len(table) - buckets, table.shape[1]
    grams, seen = np.empty(2 * len(ids) + 2, dtype=np.uint32), np.empty(32 * len(ids) + 32, dtype=np.uint32)
    total = np.empty(columns, dtype=np.float32)
    for text in range(len(logits)):
        count, previous, end = np.uint64(0), np.int64(0), offsets[text + 1]
        slots = 32  # of a hash set that stays nearly empty. Its empty slots hold 0, which is no gram
        while slots < 16 * (end - offsets[text]) and slots < 2 * len(table):
            slots *= 2
        for slot in range(slots):
            seen[slot] = 0
        for index in range(offsets[text], end + 1):
            token = np.int64(ids[np.uint64(index)] if index < end else 0)
            for found in (token, np.int64(vocabulary + pair_bucket(previous, token, buckets))):
                prefetch(table, found * columns)
                slot = (found * 2_654_435_761 >> 12) & (slots - 1)
                while (seen[np.uint64(slot)] != 0) & (seen[np.uint64(slot)] != found):
                    slot = (slot + 1) & (slots - 1)
                grams[count] = found
                count += np.uint64(seen[np.uint64(slot)] != found)
                seen[np.uint64(slot)] = found
            previous = token
        if columns <= 8:  # too few to vectorise over
            for i in range(columns):
                column_total = np.float32(0)
                for at in range(count):
                    column_total += table[grams[at], i]
                total[i] = column_total
        else:
            total.fill(0)
            for at in range(count):
                gram = grams[at]
                for i in range(columns):
                    total[i] += table[gram, i]
        inverse_norm = np.float32(1) / np.sqrt(total[columns - 1] + np.float32(1e-6))
        for i in range(columns - 1):
            logits[text, i] += total[i] * inverse_norm
