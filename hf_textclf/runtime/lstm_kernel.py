"""The arithmetic of a folded LSTM."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .compiling import kernel
from .lane_lowering import HAS_WIDE_REGISTERS
from .lanes import add_multiple, load, store

POOLING_CODES = {"max": 0, "mean": 1, "sum": 2, "last": 3}
LANES = 32 if HAS_WIDE_REGISTERS else 16  # six rows of them fill twelve registers
_TEXTS = 24  # that take a step together, so that the recurrent weights are read once for all


def in_panels(recurrent: NDArray[np.float32]) -> NDArray[np.float32]:
    """(gates, size) -> (gates / LANES, size, LANES), with the gates padded."""
    padded = np.pad(recurrent, [(0, -len(recurrent) % LANES), (0, 0)])
    return np.ascontiguousarray(padded.reshape(-1, LANES, recurrent.shape[1]).transpose(0, 2, 1))


@kernel
def _set_gates(hidden: Any, rows: int, inputs: int, panels: Any, table: Any, tokens: Any, gates: Any) -> None:
    """gates = table[tokens] + hidden @ recurrent.T, six rows at a time. Only the first `inputs` states count."""
    size, width = panels.shape[1], gates.shape[1]
    for panel in range(len(panels)):
        column = panel * LANES
        for row in range(0, rows, 6):
            a, b = (
                load(table, tokens[row] * width + column, LANES),
                load(table, tokens[row + 1] * width + column, LANES),
            )
            c = load(table, tokens[row + 2] * width + column, LANES)
            d = load(table, tokens[row + 3] * width + column, LANES)
            e = load(table, tokens[row + 4] * width + column, LANES)
            f = load(table, tokens[row + 5] * width + column, LANES)
            states = hidden[row : row + 6]
            for i in range(inputs):
                weights = load(panels, (panel * size + i) * LANES, LANES)
                a, b = add_multiple(a, states[0, i], weights), add_multiple(b, states[1, i], weights)
                c, d = add_multiple(c, states[2, i], weights), add_multiple(d, states[3, i], weights)
                e, f = add_multiple(e, states[4, i], weights), add_multiple(f, states[5, i], weights)
            for index, total in enumerate((a, b, c, d, e, f)):
                store(gates, (row + index) * width + column, total)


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
def lstm(ids: Any, offsets: Any, order: Any, table: Any, panels: Any, backward: bool, pooling: int) -> Any:
    """One pooled direction: (texts, size). `order` lists the texts from longest to shortest.

    table, (vocabulary, padded gates), is each token's input to the gates, with their bias.
    """
    size = panels.shape[1]
    features = np.zeros((len(order), size), dtype=np.float32)
    gates, tokens = np.empty((_TEXTS, table.shape[1]), dtype=np.float32), np.zeros(_TEXTS, dtype=np.int64)
    for block in range(0, len(order), _TEXTS):
        texts = order[block : block + _TEXTS]
        hidden, cells = np.zeros((_TEXTS, size), np.float32), np.zeros((_TEXTS, size), np.float32)
        active = len(texts)
        for step in range(offsets[texts[0] + 1] - offsets[texts[0]]):
            while offsets[texts[active - 1] + 1] - offsets[texts[active - 1]] <= step:
                active -= 1
            for row in range(active):
                tokens[row] = ids[offsets[texts[row] + 1] - 1 - step if backward else offsets[texts[row]] + step]
            _set_gates(hidden, active, size if step else 0, panels, table, tokens, gates)
            for row in range(active):
                gate, state, cell, pooled = gates[row], hidden[row], cells[row], features[texts[row]]
                forget, candidate, output = gate[size:], gate[2 * size :], gate[3 * size :]
                for i in range(size):
                    cell[i] = _sigmoid(forget[i]) * cell[i] + _sigmoid(gate[i]) * _tanh(candidate[i])
                for i in range(size):
                    state[i] = _sigmoid(output[i]) * _tanh(cell[i])
                share = np.float32(1 / (offsets[texts[row] + 1] - offsets[texts[row]]) if pooling == 1 else 1)
                for i in range(size):
                    if pooling == 0:
                        pooled[i] = state[i] if step == 0 or state[i] > pooled[i] else pooled[i]
                    else:
                        pooled[i] = state[i] if pooling == 3 else pooled[i] + share * state[i]
    return features
