"""A checkpoint folded into tables.

An embedding followed by a convolution, or by an LSTM's input projection, is linear. So its result is computed once
for each token of the vocabulary. A convolution's table holds 16-bit integers, which halves what a window reads. An
LSTM's stays float32, because the recurrence can magnify a rounding error a thousandfold.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..models.specification import Cnn, Lstm
from ..storage.checkpoint import Checkpoint
from . import kernels
from .compiling import run
from .tokenizing import Tokens

Floats = NDArray[np.float32]
_INT16_RANGE = 32_000  # leaves room for rounding in a window's sum


class FoldedNetwork:
    def __init__(self, checkpoint: Checkpoint) -> None:
        network, weights = checkpoint.network, checkpoint.weights
        encoder: Any = _FoldedCnn if network.kernel == "cnn" else _FoldedLstm
        self._encoders = {stream: encoder(checkpoint, stream) for stream in network.streams}
        self._spellings = checkpoint.tensors["token_chars"].astype(np.int32) if network.char_vocab_size else None
        self._dense = (weights("dense.weight"), weights("dense.bias")) if network.dense_size else None
        self._tanh = network.dense_activation == "tanh"
        weight = checkpoint.tensors.get("ngrams.weight", np.zeros((1, 1)))
        ngrams = kernels.Ngrams.of(
            weight, checkpoint.tensors.get("ngrams.squared_norm", np.zeros(1)), network.ngram_buckets
        )
        self.head = kernels.Head(weights("classifier.weight"), weights("classifier.bias"), ngrams)
        first = self._encoders["tokens"]
        is_plain = isinstance(first, _FoldedCnn) and self._spellings is None and self._dense is None
        self.convolutions = first.convolutions if is_plain else None  # if they are all that comes before the head
        # Below this many characters, a second thread costs more than it saves.
        self.characters_per_thread = 12_000 if encoder is _FoldedCnn else 200

    def features(self, tokens: Tokens) -> Floats:
        """(texts, features). Here and in `logits`, the rows of texts without tokens mean nothing."""
        features = self._encoders["tokens"](tokens)
        if self._spellings is not None:
            spelled = self._spellings[tokens.ids]
            ends = np.concatenate([[0], np.count_nonzero(spelled, axis=1).cumsum()])
            characters = Tokens(spelled[spelled != 0], ends[tokens.offsets])
            features = np.hstack([features, self._encoders["chars"](characters)])
        if self._dense is not None:
            run(
                kernels.linear,
                features,
                *self._dense,
                dense := np.empty((len(features), len(self._dense[1])), np.float32),
            )
            features = np.tanh(dense) if self._tanh else dense.clip(min=0)
        return features

    def logits(self, tokens: Tokens) -> Floats:
        logits = np.empty((len(tokens.offsets) - 1, len(self.head.bias)), np.float32)
        run(kernels.head_logits, self.head, self.features(tokens), *tokens, logits)
        return logits


class _FoldedCnn:
    def __init__(self, checkpoint: Checkpoint, stream: str) -> None:
        network = checkpoint.network
        assert isinstance(network, Cnn)
        widths, filters = network.kernel_sizes, network.num_filters
        vectors = _vectors(checkpoint, stream)
        table = _aligned_table(network.streams[stream][0], sum(widths), filters + -filters % kernels.FILTER_LANES)
        affine = np.empty((2, len(widths), filters), dtype=np.float32)
        for branch, (width, end) in enumerate(zip(widths, np.cumsum(widths), strict=True)):
            layer, taps = f"{stream}.convolutions.{branch}.layers.0", slice(end - width, end)
            affine[0, branch] = _fold(
                vectors, checkpoint.weights(f"{layer}.weight").transpose(1, 2, 0), table[:, taps, :filters]
            )
            affine[1, branch] = checkpoint.weights(f"{layer}.bias")
        self.convolutions = kernels.Convolutions(table.reshape(len(table), -1), np.array(widths), affine.reshape(2, -1))

    def __call__(self, tokens: Tokens) -> Floats:
        return run(kernels.max_convolutions, *tokens, self.convolutions)


class _FoldedLstm:
    def __init__(self, checkpoint: Checkpoint, stream: str) -> None:
        network = checkpoint.network
        assert isinstance(network, Lstm)
        from .lstm_kernel import LANES, POOLING_CODES, in_panels, lstm  # it asks the compiler about the processor

        vectors = _vectors(checkpoint, stream)
        self._kernel, self._directions = lstm, []
        for direction in range(1 + bool(network.bidirectional)):
            inputs, recurrent, *biases = (
                checkpoint.weights(f"{stream}.lstms.{direction}.{part}_l0")
                for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            )
            inputs = np.pad(inputs.T, [(0, 0), (0, -len(inputs) % LANES)])
            table = np.ascontiguousarray(inputs) if vectors is None else vectors @ inputs
            table[:, : len(recurrent)] += biases[0] + biases[1]
            self._directions.append((table, in_panels(recurrent), bool(direction), POOLING_CODES[network.pooling]))

    def __call__(self, tokens: Tokens) -> Floats:
        order = np.argsort(-np.diff(tokens.offsets))
        return np.hstack([run(self._kernel, *tokens, order, *direction) for direction in self._directions])


def _aligned_table(*shape: int) -> NDArray[np.int16]:
    """Rows that start on a cache line are read a fifth faster."""
    room = np.zeros(math.prod(shape) + 32, dtype=np.int16)
    start = -room.ctypes.data % 64 // 2
    return room[start : start + math.prod(shape)].reshape(shape)


def _vectors(checkpoint: Checkpoint, stream: str) -> Floats | None:
    name = f"{stream}.embedding.weight"
    return checkpoint.weights(name) if name in checkpoint.tensors else None


def _fold(vectors: Floats | None, weight: Floats, table: NDArray[np.int16]) -> Floats:
    """Fill table, (vocabulary, taps, outputs), from weight, (inputs, taps, outputs). Gives each output's scale.

    The scale keeps any sum over the taps within 16 bits. Without `vectors`, the input is one-hot.
    """
    scale = np.empty(weight.shape[2], dtype=np.float32)
    step = max(16, 64 // weight.shape[1])  # a few outputs at a time keeps the floats small
    for start in range(0, len(scale), step):
        outputs = slice(start, start + step)
        block = np.ascontiguousarray(weight[:, :, outputs])
        if vectors is None:
            block[0] = 0
        else:
            block = (vectors @ block.reshape(len(block), -1)).reshape(len(vectors), *block.shape[1:])
        reach = np.maximum(block.max(axis=0), -block.min(axis=0)).sum(axis=0)
        scale[outputs] = np.maximum(reach, 1e-20) / _INT16_RANGE
        block *= 1 / scale[outputs]
        table[:, :, outputs] = np.rint(block, out=block)
    return scale
