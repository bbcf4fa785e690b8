"""The arithmetic of a folded network. A text's result never depends on the other texts of its batch.

Inner loops run over whole one-dimensional slices, which is the form that the compiler vectorises.
"""

from typing import Any

import numpy as np

from ..models.specification import pair_bucket
from .compiling import kernel

POOLING_CODES = {"max": 0, "mean": 1, "sum": 2, "last": 3}
_LSTM_ROWS = 32  # texts that take a step together, so that the recurrent weights are read once for all

_pair_bucket = kernel(pair_bucket)


@kernel
def max_convolutions(ids: Any, offsets: Any, table: Any, edges: Any, widths: Any, affine: Any) -> Any:
    """Max-pooled wide convolutions with ReLU: (texts, branches * filters).

    table, (vocabulary, taps * filters) int16, is what each token adds to each tap. A window's sum moves one tap on
    with each token. edges, (3, taps * filters): the sums before a text; what the outside adds to finish each after
    it; and -1 or 0 for whether a tap continues the one before. affine, (2, branches * filters): scale and bias.
    """
    size, filters = table.shape[1], affine.shape[1] // len(widths)
    features = np.empty((len(offsets) - 1, affine.shape[1]), dtype=np.float32)
    sums = np.zeros((2, filters + size), dtype=np.int16)  # before and after a token, by turns
    best = np.empty(size, dtype=np.int16)
    opening, closing, continues = edges[0], edges[1], edges[2]
    for text in range(len(features)):
        turn = 0
        current = sums[turn, filters:]
        for i in range(size):
            current[i], best[i] = opening[i], -32768
        for token in ids[offsets[text] : offsets[text + 1]]:
            shifted, current, row = sums[turn], sums[1 - turn, filters:], table[token]
            for i in range(size):
                current[i] = np.int16(row[i] + (shifted[i] & continues[i]))
                best[i] = max(best[i], current[i])
            turn = 1 - turn
        first = 0
        for branch, width in enumerate(widths):
            last = first + (width - 1) * filters
            top = best[last : last + filters]
            for tap in range(first, last, filters):
                unfinished, rest = current[tap:], closing[tap:]
                for i in range(filters):
                    top[i] = max(top[i], np.int16(unfinished[i] + rest[i]))
            at = branch * filters
            out, scale, bias = features[text, at:], affine[0, at:], affine[1, at:]
            for i in range(filters):
                value = np.float32(top[i]) * scale[i] + bias[i]
                out[i] = value if value > 0 else np.float32(0)
            first = last + filters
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
    ids: Any, offsets: Any, order: Any, table: Any, affine: Any, recurrent: Any, backward: bool, pooling: int
) -> Any:
    """One pooled direction: (texts, size). `order` lists the texts from longest to shortest.

    table, (vocabulary, 4 * size) int16, is each token's input to the gates; affine holds its scale and the bias.
    """
    size = recurrent.shape[1]
    features = np.zeros((len(order), size), dtype=np.float32)
    gates = np.empty((_LSTM_ROWS, 4 * size), dtype=np.float32)
    scale = affine[0]
    for block in range(0, len(order), _LSTM_ROWS):
        texts = order[block : block + _LSTM_ROWS]
        hidden, cells = np.zeros((len(texts), size), np.float32), np.zeros((len(texts), size), np.float32)
        active = len(texts)
        for step in range(offsets[texts[0] + 1] - offsets[texts[0]]):
            while offsets[texts[active - 1] + 1] - offsets[texts[active - 1]] <= step:
                active -= 1
            _multiply(hidden[:active], recurrent, affine[1], gates)
            for row in range(active):
                start, end = offsets[texts[row]], offsets[texts[row] + 1]
                gate, inputs = gates[row], table[ids[end - 1 - step if backward else start + step]]
                for i in range(4 * size):
                    gate[i] += np.float32(inputs[i]) * scale[i]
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
    vocabulary = len(table) - buckets
    seen = np.zeros(len(table) // 64 + 1, dtype=np.uint64)
    grams = np.empty(2 * len(ids) + 1, dtype=np.int64)
    total = np.empty(table.shape[1], dtype=np.float32)
    for text in range(len(logits)):
        count, previous = 0, np.int64(0)
        for index in range(offsets[text], offsets[text + 1] + 1):
            token = np.int64(ids[index] if index < offsets[text + 1] else 0)
            for gram in (token, vocabulary + _pair_bucket(previous, token, buckets)):
                word, bit = np.uint64(gram >> 6), np.uint64(1) << np.uint64(gram & 63)
                if gram and not seen[word] & bit:
                    seen[word] |= bit
                    grams[count] = gram
                    count += 1
            previous = token
        for i in range(len(total)):
            total[i] = 0
        for gram in grams[:count]:
            seen[gram >> 6] = 0
            for i in range(len(total)):
                total[i] += table[np.uint64(gram), i]
        inverse_norm = np.float32(1 / np.sqrt(total[-1] + 1e-6))
        for i in range(len(total) - 1):
            logits[text, i] += total[i] * inverse_norm
