"""The arithmetic of a folded CNN, and of every network's head.

A text's result never depends on the other texts of its batch. Indexes in inner loops are unsigned or count from 0:
one that might be negative keeps a loop from vectorising.
"""

from typing import Any, NamedTuple

import numpy as np

from ..models.specification import pair_bucket
from .compiling import kernel
from .lanes import add, count_bits, larger, load, prefetch, store

FILTER_LANES, _GRAM_LANES = 128, 8
kernel(pair_bucket)  # the torch model's own


class Convolutions(NamedTuple):
    table: Any  # (vocabulary, taps * padded filters) int16: what each token adds to each tap of each branch
    widths: Any
    affine: Any  # (2, branches * filters): the table's scale, and the bias


class Ngrams(NamedTuple):
    """Most buckets of pairs are empty, and are left out so that the rest fit in the cache."""

    table: Any  # (vocabulary + buckets in use, labels + 1): each gram's weights and squared norm. Zeros follow
    in_use: Any  # for each 32 buckets: a bit for each, and above those the row of the first that is in use
    buckets: int  # 0: there is no n-gram path

    @classmethod
    def of(cls, weight: Any, squared_norm: Any, buckets: int) -> "Ngrams":
        vocabulary = len(weight) - buckets
        is_used = (squared_norm != 0) | (weight != 0).any(axis=1) | (np.arange(len(weight)) < vocabulary)
        padding = np.zeros(-buckets % 32, bool)
        bits = np.packbits(np.append(is_used[vocabulary:], padding), bitorder="little").view("<u4")
        firsts = vocabulary + np.bitwise_count(bits).cumsum(dtype=np.int64) - np.bitwise_count(bits)
        table = np.concatenate([weight[is_used], squared_norm[is_used, None]], axis=1, dtype=np.float32)
        return cls(np.ascontiguousarray(np.pad(table, [(0, _GRAM_LANES), (0, 0)])), firsts << 32 | bits, buckets)


class Head(NamedTuple):
    weight: Any  # (labels, features)
    bias: Any
    ngrams: Ngrams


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
    add_ngram_scores(ids, offsets, head.ngrams, logits)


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
def add_ngram_scores(ids: Any, offsets: Any, ngrams: Any, logits: Any) -> None:
    grams, ends = distinct_grams(ids, offsets, ngrams)
    add_gram_scores(grams, ends, ngrams.table, logits)


@kernel
def distinct_grams(ids: Any, offsets: Any, ngrams: Any) -> Any:
    """Each text's rows of the table, flat, and their offsets. Many are far from the cache, so they are sent for now."""
    table, in_use, buckets = ngrams
    texts, count = len(offsets) - 1 if buckets else 0, np.uint64(0)
    grams, ends = np.empty(2 * (len(ids) + texts), dtype=np.uint32), np.empty(texts + 1, dtype=np.uint64)
    seen = np.empty(len(table) // 64 + 1, dtype=np.uint64)  # a bit for each row. Only the words in use are cleared
    for text in range(texts):
        ends[text], found, previous, end = count, count, np.int64(0), offsets[text + 1]
        for index in range(offsets[text], end + 1):
            token = np.int64(ids[np.uint64(index)] if index < end else 0)
            bucket = pair_bucket(previous, token, buckets)
            entry, bit = in_use[np.uint64(bucket >> 5)], bucket & 31
            pair = ((entry >> 32) + count_bits(entry & ((1 << bit) - 1))) * ((entry >> bit) & 1)
            prefetch(table, pair * table.shape[1])
            grams[found], grams[found + np.uint64(1)], previous = token, pair, token
            seen[np.uint64(token >> 6)] = seen[np.uint64(pair >> 6)] = 0
            found += np.uint64(2)
        seen[0] = 1  # row 0 is no gram
        for at in range(count, found):
            gram = np.uint64(grams[at])
            word, mask = gram >> np.uint64(6), np.uint64(1) << (gram & np.uint64(63))
            grams[count] = gram
            count += np.uint64(seen[word] & mask == 0)
            seen[word] |= mask
    ends[texts] = count
    return grams, ends


@kernel
def add_gram_scores(grams: Any, ends: Any, table: Any, logits: Any) -> None:
    columns = table.shape[1]
    total = np.empty(columns + _GRAM_LANES, dtype=np.float32)
    for text in range(len(ends) - 1):
        for column in range(0, columns, _GRAM_LANES):  # the last lanes run on into the next row, and are ignored
            sums = load(table, len(table) * columns - _GRAM_LANES, _GRAM_LANES)
            for at in range(ends[text], ends[text + 1]):
                sums = add(sums, load(table, np.int64(grams[at]) * columns + column, _GRAM_LANES))
            store(total, column, sums)
        inverse_norm = np.float32(1) / np.sqrt(total[columns - 1] + np.float32(1e-6))
        for i in range(columns - 1):
            logits[text, i] += total[i] * inverse_norm
