"""The parts that the architectures are assembled from."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .convolution import ConvolutionStack, max_pooled_convolutions
from .sequences import length_mask, reverse, take_steps
from .specification import EVIDENCE, pair_bucket

_GROUP_ROWS = 48
Branch = tuple[Tensor, Tensor]  # states, (batch, time, size), and their lengths, (batch,)


class TokenVectors(nn.Embedding):
    """An embedding that stays frozen, if it was, through saving and loading. Id 0 never learns."""

    def __init__(self, vocab_size: int, size: int, frozen: bool) -> None:
        super().__init__(vocab_size, size, padding_idx=0)
        self.frozen = frozen
        self.weight.requires_grad_(not frozen)

    def forward(self, ids: Tensor) -> Tensor:
        return F.embedding(ids, self.weight.detach() if self.frozen else self.weight, padding_idx=0)


class OneHot(nn.Module):
    one: Tensor

    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.embedding_dim = vocab_size
        self.register_buffer("one", torch.ones(()), persistent=False)  # only for its dtype and device

    def forward(self, ids: Tensor) -> Tensor:
        columns = torch.arange(self.embedding_dim, device=ids.device)
        return ((ids[..., None] == columns) & (columns != 0)).to(self.one.dtype)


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

    Vectors, then convolutions and LSTMs where the config has them, then pooling. Another network overrides
    `add_stages` and `branches`.
    """

    convolutions: Any
    embedding: Any

    def __init__(self, config: Any, vocab_size: int, embedding_size: int) -> None:
        super().__init__()
        self.embedding = (
            TokenVectors(vocab_size, embedding_size, config.freeze_embeddings) if embedding_size else OneHot(vocab_size)
        )
        self.add_stages(config, self.embedding.embedding_dim)
        sizes = config.stage_shapes(self.embedding.embedding_dim)[1]
        self.poolings = nn.ModuleList(Pooling(config.pooling, size) for size in sizes)
        self.output_size, self.best_windows_suffice = sum(sizes), config.kernel == "cnn"
        self._stride = 2 ** (getattr(config, "conv_layers", 1) - 1)

    def add_stages(self, config: Any, size: int) -> None:
        widths = getattr(config, "kernel_sizes", [])
        self.convolutions = nn.ModuleList(
            ConvolutionStack(size, config.num_filters, width, config.conv_layers) for width in widths
        )
        size = config.num_filters * len(widths) if widths else size
        # Two one-way LSTMs, the second over reversed rows: unlike packed sequences, this uses the CPU's fused kernel.
        directions = 1 + config.bidirectional if hasattr(config, "lstm_size") else 0
        self.lstms = nn.ModuleList(nn.LSTM(size, config.lstm_size, batch_first=True) for _ in range(directions))

    def branches(self, vectors: Tensor, lengths: Tensor) -> list[Branch]:
        """From vectors packed left, (batch, length, size), to what is pooled."""
        outside = self.outside()
        branches = [stack(vectors, lengths, outside, bool(self.lstms)) for stack in self.convolutions]
        branches = branches or [(vectors, lengths)]
        if not self.lstms:
            return branches
        states, lengths = torch.cat([states for states, _ in branches], 2), branches[0][1]
        return [
            (lstm(reverse(states, lengths) if backward else states)[0], lengths)
            for backward, lstm in enumerate(self.lstms)
        ]

    def pool(self, branches: list[Branch]) -> Tensor:
        return torch.cat([pooling(*branch) for pooling, branch in zip(self.poolings, branches, strict=True)], 1)

    def forward(self, ids: Tensor) -> Tensor:
        def encode(ids: Tensor) -> Tensor:
            return self.pool(self.branches(self.embedding(ids), (ids != 0).sum(1)))

        if not _runs_eagerly_on_cpu(ids):
            return encode(ids)
        if self.best_windows_suffice and self.outside().dtype == torch.float32:
            return max_pooled_convolutions(ids, self.embedding, [stack.layers[0] for stack in self.convolutions])
        # Rows of like length together: in a large batch, most of the work would go on padding.
        lengths, order = (ids != 0).sum(1).clamp(min=1).sort(stable=True)
        groups = zip(order.split(_GROUP_ROWS), lengths.split(_GROUP_ROWS), strict=True)
        return torch.cat([encode(ids[rows, : sizes[-1]]) for rows, sizes in groups])[order.argsort()]

    def outside(self) -> Tensor:
        """The vector of id 0, (size,), without a call to the embedding that a hook would see."""
        if isinstance(self.embedding, OneHot):
            return self.embedding.one.new_zeros(self.embedding.embedding_dim)
        return self.embedding.weight[0].detach()

    @torch.no_grad()
    def nearest_ids(self, vectors: Any) -> Tensor:
        """(batch, length, size) -> (batch, length). Only the very vector of id 0 is padding."""
        if isinstance(self.embedding, OneHot):
            ids = vectors[:, :, 1:].argmax(2)
        else:
            table = self.embedding.weight[1:].float()
            halves = table.square().sum(1) / 2
            parts = vectors.flatten(0, 1).float().split(1024)
            ids = torch.cat([(part @ table.T - halves).argmax(1) for part in parts]).view(vectors.shape[:2])
        return (ids + 1) * (vectors != self.outside()).any(2)

    def token_states(self, branches: list[Branch], lengths: Tensor, places: Tensor) -> Tensor:
        """The state centred on each of `places`, (batch, n), from all branches: (batch, n, output_size)."""
        found = []
        for index, (states, steps) in enumerate(branches):
            states = reverse(states, steps) if index and getattr(self, "lstms", None) else states
            margin = (steps - (lengths + self._stride - 1) // self._stride + 1) // 2  # a wide filter overhangs the text
            found.append(take_steps(states, (places // self._stride + margin[:, None]).clamp(0, states.shape[1] - 1)))
        return torch.cat(found, 2)


def _runs_eagerly_on_cpu(ids: Tensor) -> bool:
    traced = torch.jit.is_tracing() or torch.compiler.is_compiling()
    return ids.device.type == "cpu" and not traced and not torch.is_autocast_enabled("cpu")


class TokenEvidence(nn.Module):
    """What hf-textclf decides "unsure" by. It has no part in the logits; all zeros, it finds every text legible."""

    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        for name in EVIDENCE:
            self.register_buffer(name, torch.zeros(vocab_size))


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
        self.buckets = buckets
        self.register_buffer("weight", torch.zeros(vocab_size + buckets, num_labels))
        self.register_buffer("squared_norm", torch.zeros(vocab_size + buckets))

    def grams(self, ids: Tensor) -> Tensor:
        """(batch, length) -> (batch, 2 * length + 1): each gram's row once, and 0 in the other places."""
        first, second = F.pad(ids, (1, 0)), F.pad(ids, (0, 1))
        pairs = (len(self.weight) - self.buckets + pair_bucket(first, second, self.buckets)) * (first + second > 0)
        grams = torch.cat([ids, pairs], 1).sort(1).values
        return grams * (grams != F.pad(grams, (1, 0))[:, :-1])

    def forward(self, ids: Tensor) -> Tensor:
        grams = self.grams(ids)
        present = (grams != 0).to(self.weight.dtype)
        norm = ((self.squared_norm[grams] * present).sum(1, keepdim=True) + 1e-6).sqrt()
        return (present[:, None] @ F.embedding(grams, self.weight))[:, 0] / norm
