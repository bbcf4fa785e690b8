"""The arithmetic of a folded network. A text's result never depends on the other texts of its batch.

Indexes in inner loops are unsigned or count from 0: one that might be negative keeps a loop from vectorising.
"""

from typing import Any

import numpy as np

from ..models.specification import pair_bucket
from .compiling import kernel

POOLING_CODES = {"max": 0, "mean": 1, "sum": 2, "last": 3}
_LSTM_ROWS = 32  # texts that take a step together, so that the recurrent weights are read once for all

_pair_bucket = kernel(pair_bucket)


@kernel
def max_convolutions(ids: Any, offsets: Any, table: Any, widths: Any, affine: Any) -> Any:
    """Max-pooled wide convolutions with ReLU: (texts, branches * filters).

    table, (vocabulary, taps * filters) int16, is what each token adds to each tap of each branch.
    affine, (2, branches * filters), holds the table's scale and the bias.
    """
    filters, margin = np.uint64(affine.shape[1] // len(widths)), widths.max() + 1
    features = np.empty((len(offsets) - 1, affine.shape[1]), dtype=np.float32)
    best, total = np.empty(filters, dtype=np.int16), np.empty(filters, dtype=np.int16)
    line = np.zeros(len(ids) + 2 * margin, dtype=np.uint32)  # one text, with zeros on both sides
    for text in range(len(features)):
        length, first = offsets[text + 1] - offsets[text], np.uint64(0)
        for at in range(length + margin):
            line[margin + at] = ids[offsets[text] + at] if at < length else 0
        for branch, width in enumerate(widths):
            second, third = first + filters, first + filters + filters
            start, end = margin - width + 1, margin + length
            for i in range(filters):
                best[i] = -32768
            # The usual widths are written out, two windows at a time, so that their sums stay in registers.
            if width == 1:
                for at in range(start, end, 2):
                    a, b = line[at], line[min(at + 1, end - 1)]
                    for i in range(filters):
                        best[i] = max(best[i], max(table[a, first + i], table[b, first + i]))
            elif width == 2:
                for at in range(start, end, 2):
                    then = min(at + 1, end - 1)
                    a, b, c, d = line[at], line[at + 1], line[then], line[then + 1]
                    for i in range(filters):
                        one = np.int16(table[a, first + i] + table[b, second + i])
                        best[i] = max(best[i], max(one, np.int16(table[c, first + i] + table[d, second + i])))
            elif width == 3:
                for at in range(start, end):
                    a, b, c = line[at], line[at + 1], line[at + 2]
                    for i in range(filters):
                        one = np.int16(table[a, first + i] + table[b, second + i] + table[c, third + i])
                        best[i] = max(best[i], one)
            else:
                for at in range(start, end):
                    for tap in range(width):
                        a, column = line[at + tap], first + np.uint64(tap) * filters
                        for i in range(filters):
                            total[i] = table[a, column + i] + (total[i] if tap else 0)
                    for i in range(filters):
                        best[i] = max(best[i], total[i])
            out = np.uint64(branch) * filters
            for i in range(filters):
                value = np.float32(best[i]) * affine[0, out + i] + affine[1, out + i]
                features[text, out + i] = value if value > 0 else np.float32(0)
            first += np.uint64(width) * filters
    return features


@kernel
def _multiply(inputs: Any, weight: Any, bias: Any, out: Any) -> None:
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
def linear(inputs: Any, weight: Any, bias: Any) -> Any:
    out = np.empty((len(inputs), len(weight)), dtype=np.float32)
    _multiply(inputs, weight, bias, out)
    return out


@kernel
def _tanh(x: Any) -> Any:
    """The [7/6] Padé approximant of tanh(x / 2), doubled. Unlike libm's it vectorises; its error is under 1e-6."""
    limit = np.float32(8)
    x = np.float32(0.5) * (limit if x > limit else -limit if x < -limit else x)
    square = x * x
    above = x * (np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square)))
    below = np.float32(135135) + square * (np.float32(62370) + square * (np.float32(3150) + square * np.float32(28)))
    return np.float32(2) * above * below / (above * above + below * below)


@kernel
def _sigmoid(x: Any) -> Any:
    return np.float32(0.5) + np.float32(0.5) * _tanh(np.float32(0.5) * x)


@kernel
def lstm(
    ids: Any, offsets: Any, order: Any, table: Any, bias: Any, recurrent: Any, backward: bool, pooling: int
) -> Any:
    """One pooled direction: (texts, size). `order` lists the texts from longest to shortest.

    table, (vocabulary, 4 * size), is each token's input to the gates.
    """
    size = recurrent.shape[1]
    features = np.zeros((len(order), size), dtype=np.float32)
    gates = np.empty((_LSTM_ROWS, 4 * size), dtype=np.float32)
    for block in range(0, len(order), _LSTM_ROWS):
        texts = order[block : block + _LSTM_ROWS]
        hidden, cells = np.zeros((len(texts), size), np.float32), np.zeros((len(texts), size), np.float32)
        active = len(texts)
        for step in range(offsets[texts[0] + 1] - offsets[texts[0]]):
            while offsets[texts[active - 1] + 1] - offsets[texts[active - 1]] <= step:
                active -= 1
            _multiply(hidden[:active], recurrent, bias, gates)
            for row in range(active):
                start, end = offsets[texts[row]], offsets[texts[row] + 1]
                gate, inputs = gates[row], table[ids[end - 1 - step if backward else start + step]]
                for i in range(4 * size):
                    gate[i] += inputs[i]
                state, cell, pooled = hidden[row], cells[row], features[texts[row]]
                forget, candidate, output = gate[size:], gate[2 * size :], gate[3 * size :]
                for i in range(size):
                    cell[i] = _sigmoid(forget[i]) * cell[i] + _sigmoid(gate[i]) * _tanh(candidate[i])
                for i in range(size):
                    state[i] = _sigmoid(output[i]) * _tanh(cell[i])
                share = np.float32(1 / (end - start) if pooling == 1 else 1)
                for i in range(size):
                    if pooling == 0:
                        pooled[i] = state[i] if step == 0 or state[i] > pooled[i] else pooled[i]
                    else:
                        pooled[i] = state[i] if pooling == 3 else pooled[i] + share * state[i]
    return features


@kernel
def add_ngram_scores(ids: Any, offsets: Any, table: Any, buckets: int, logits: Any) -> None:
    """table is (vocabulary + buckets, labels + 1): each gram's weights, then its squared norm."""
    vocabulary, columns = len(table) - buckets, table.shape[1]
    seen = np.zeros(len(table) // 64 + 1, dtype=np.uint64)
    grams = np.empty(2 * len(ids) + 2, dtype=np.uint32)
    total = np.empty(columns, dtype=np.float32)
    for text in range(len(logits)):
        count, previous, end = np.uint64(0), np.int64(0), offsets[text + 1]
        seen[0] = 1  # row 0 is no gram
        for index in range(offsets[text], end + 1):
            token = np.int64(ids[np.uint64(index)] if index < end else 0)
            for found in (np.uint64(token), np.uint64(vocabulary + _pair_bucket(previous, token, buckets))):
                word, bit = found >> np.uint64(6), np.uint64(1) << (found & np.uint64(63))
                grams[count] = found
                count += np.uint64(seen[word] & bit == 0)
                seen[word] |= bit
            previous = token
        for at in range(count):
            seen[grams[at] >> np.uint32(6)] = 0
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
