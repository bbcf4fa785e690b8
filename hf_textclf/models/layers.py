"""The parts that the architectures are assembled from."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_textclf import TextClassifierConfig
from .convolution import ConvolutionStack, max_pooled_convolutions
from .sequences import length_mask, reverse, take_steps
from .specification import pair_bucket

_GROUP_ROWS = 48


class TokenVectors(nn.Embedding):
    """An embedding that stays frozen, if it was, through saving and loading. Id 0 never learns."""

    def __init__(self, vocab_size: int, size: int, frozen: bool) -> None:
        super().__init__(vocab_size, size, padding_idx=0)
        self.frozen = frozen
        self.weight.requires_grad_(not frozen)

    def forward(self, ids: Tensor) -> Tensor:
        return F.embedding(ids, self.weight.detach() if self.frozen else self.weight, padding_idx=0)


class OneHot(nn.Module):
    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.embedding_dim = vocab_size

    def forward(self, ids: Tensor) -> Tensor:
        columns = torch.arange(self.embedding_dim, device=ids.device)
        return ((ids[..., None] == columns) & (columns != 0)).float()


class Pooling(nn.Module):
    """(batch, time, size) -> (batch, size), over each row's own length."""

    def __init__(self, kind: str, size: int) -> None:
        super().__init__()
        self.kind = kind
        if kind == "attention":
            self.score = nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Linear(size, 1, bias=False))

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        lengths = lengths.clamp(min=1)  # the model overrides what an empty text gives
        if self.kind == "last":
            return take_steps(states, lengths[:, None] - 1)[:, 0]
        outside = ~length_mask(lengths, states)
        if self.kind == "max":
            return states.masked_fill(outside, -torch.inf).max(1).values
        if self.kind == "attention":
            return (states * self.score(states).masked_fill(outside, -torch.inf).softmax(1)).sum(1)
        total = states.masked_fill(outside, 0).sum(1)
        return total / lengths[:, None] if self.kind == "mean" else total


class Encoder(nn.Module):
    """One stream of ids, (batch, length), to one vector a text, (batch, output_size).

    Vectors, then convolutions and an LSTM where the config has them, then pooling.
    """

    convolutions: Any

    def __init__(self, config: TextClassifierConfig, vocab_size: int, embedding_size: int) -> None:
        super().__init__()
        self.embedding = (
            TokenVectors(vocab_size, embedding_size, config.freeze_embeddings) if embedding_size else OneHot(vocab_size)
        )
        size = self.embedding.embedding_dim
        widths = getattr(config, "kernel_sizes", [])
        self.convolutions = nn.ModuleList(
            ConvolutionStack(size, config.num_filters, width, config.conv_layers) for width in widths
        )
        sizes = [config.num_filters for _ in widths] or [size]
        # Two one-way LSTMs, the second over reversed rows: unlike packed sequences, this uses the CPU's fused kernel.
        directions = 1 + config.bidirectional if hasattr(config, "lstm_size") else 0
        self.lstms = nn.ModuleList(nn.LSTM(sum(sizes), config.lstm_size, batch_first=True) for _ in range(directions))
        if directions:
            sizes = [config.lstm_size] * directions
        self.poolings = nn.ModuleList(Pooling(config.pooling, size) for size in sizes)
        self.output_size = sum(sizes)
        self.best_windows_suffice = bool(widths and not directions) and (config.pooling, config.conv_layers) == (
            "max",
            1,
        )

    def forward(self, ids: Tensor) -> Tensor:
        if not _runs_eagerly_on_cpu(ids):
            return self._encode_padded(ids)
        if self.best_windows_suffice:
            return max_pooled_convolutions(ids, self.embedding, [stack.layers[0] for stack in self.convolutions])
        # Rows of like length together: in a large batch, most of the work would go on padding.
        lengths, order = (ids != 0).sum(1).clamp(min=1).sort(stable=True)
        groups = zip(order.split(_GROUP_ROWS), lengths.split(_GROUP_ROWS), strict=True)
        return torch.cat([self._encode_padded(ids[rows, : sizes[-1]]) for rows, sizes in groups])[order.argsort()]

    def _encode_padded(self, ids: Tensor) -> Tensor:
        vectors, lengths = self.embedding(ids), (ids != 0).sum(1)
        outside = self.embedding(ids.new_zeros(1))[0]
        branches = [stack(vectors, lengths, outside, bool(self.lstms)) for stack in self.convolutions]
        branches = branches or [(vectors, lengths)]
        if self.lstms:
            states, lengths = torch.cat([states for states, _ in branches], 2), branches[0][1]
            branches = [
                (lstm(reverse(states, lengths) if backward else states)[0], lengths)
                for backward, lstm in enumerate(self.lstms)
            ]
        return torch.cat([pool(*branch) for pool, branch in zip(self.poolings, branches, strict=True)], 1)


def _runs_eagerly_on_cpu(ids: Tensor) -> bool:
    traced = torch.jit.is_tracing() or torch.compiler.is_compiling()
    return ids.device.type == "cpu" and not traced and not torch.is_autocast_enabled("cpu")


class NgramScores(nn.Module):
    """A linear model over the distinct tokens and token pairs of a text, scaled to unit length like TF-IDF.

    Character n-grams inside a token are folded into that token's row. The rows after the vocabulary's are buckets of
    pairs, where id 0 stands for either end of the text. The weights are fitted apart from the network, so they are
    buffers; all zeros, they add nothing.
    """

    weight: Tensor
    squared_norm: Tensor

    def __init__(self, vocab_size: int, buckets: int, num_labels: int) -> None:
        super().__init__()
        self.vocab_size, self.buckets = vocab_size, buckets
        self.register_buffer("weight", torch.zeros(vocab_size + buckets, num_labels))
        self.register_buffer("squared_norm", torch.zeros(vocab_size + buckets))

    def grams(self, ids: Tensor) -> Tensor:
        """(batch, length) -> (batch, 2 * length + 1): each gram's row once, and 0 in the other places."""
        first, second = F.pad(ids, (1, 0)), F.pad(ids, (0, 1))
        pairs = (self.vocab_size + pair_bucket(first, second, self.buckets)) * (first + second > 0)
        grams = torch.cat([ids, pairs], 1).sort(1).values
        return grams * (grams != F.pad(grams, (1, 0))[:, :-1])

    def forward(self, ids: Tensor) -> Tensor:
        grams = self.grams(ids)
        present = (grams != 0).to(self.weight.dtype)
        norm = ((self.squared_norm[grams] * present).sum(1, keepdim=True) + 1e-6).sqrt()
        return (present[:, None] @ F.embedding(grams, self.weight))[:, 0] / norm
