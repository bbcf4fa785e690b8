"""Convolutions over token vectors.

They are wide: a filter of width w sees each of the n + w - 1 windows that overlap a text of n tokens, and reads
the vector of id 0 outside it. So no text is too short for a filter, and a filter can tell where a text ends.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .sequences import length_mask


class ConvolutionStack(nn.Module):
    """One branch: a convolution with ReLU, or a stack with ReLU and a max-pool (4, stride 2) between layers."""

    def __init__(self, input_size: int, filters: int, width: int, layers: int) -> None:
        super().__init__()
        self.width = width
        self.layers = nn.ModuleList(nn.Conv1d(filters if i else input_size, filters, width) for i in range(layers))

    def forward(self, vectors: Tensor, lengths: Tensor, outside: Tensor, aligned: bool) -> tuple[Tensor, Tensor]:
        """(batch, time, size) -> (batch, time', filters) and the new lengths.

        `outside` is (size,). With `aligned`, each step has the one window centred on it, so that branches of
        different widths can be joined step by step.
        """
        before, after = ((self.width - 1) // 2, self.width // 2) if aligned else (self.width - 1, self.width - 1)
        states = vectors.transpose(1, 2)
        for index, convolution in enumerate(self.layers):
            if index:
                states, lengths = F.max_pool1d(F.pad(states.relu(), (1, 2)), 4, 2), (lengths + 1) // 2
                states = F.pad(_zero_past_end(states, lengths), (before, after))
            else:
                states = F.pad(states - outside[:, None], (before, after)) + outside[:, None]
            lengths = lengths + before + after - (self.width - 1)
            states = _zero_past_end(convolution(states), lengths)
        return (states.relu() if len(self.layers) == 1 else states).transpose(1, 2), lengths


def _zero_past_end(states: Tensor, lengths: Tensor) -> Tensor:
    return states * length_mask(lengths, states.transpose(1, 2)).transpose(1, 2)


def max_pooled_convolutions(ids: Tensor, embed: nn.Module, convolutions: list[Any]) -> Tensor:
    """Max-pooled single-layer branches, (batch, length) -> (batch, branches * filters), at a fraction of the cost.

    Each distinct token is projected once and padding is never touched.
    """
    gap = max(convolution.kernel_size[0] for convolution in convolutions)
    lengths = (ids != 0).sum(1)
    # All texts in one line, with `gap` zeros around each.
    spaced = F.pad(ids, (gap, 0))
    line = F.pad(spaced[torch.arange(spaced.shape[1]) < lengths[:, None] + gap], (0, gap))
    starts = (lengths + gap).cumsum(0) - lengths
    distinct, line = line.unique(return_inverse=True)
    vectors = embed(distinct)
    pooled = []
    for convolution in convolutions:
        width = convolution.kernel_size[0]
        counts = (lengths + width - 1).clamp(min=1)
        offsets = counts.cumsum(0) - counts
        firsts = (starts - (width - 1) - offsets).repeat_interleave(counts) + torch.arange(int(counts.sum()))
        windows = line.unfold(0, width, 1).index_select(0, firsts)
        pooled.append(_BestWindow.apply(vectors, convolution.weight, windows, offsets) + convolution.bias)
    return torch.cat(pooled, 1).relu()


class _BestWindow(torch.autograd.Function):
    """Each filter's highest response to each text. Only that window has a gradient, so only it is revisited."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, weight: Tensor, windows: Tensor, offsets: Tensor) -> Tensor:
        """vectors (tokens, size), weight (filters, size, width), windows (n, width), offsets (batch,) into them."""
        filters, _, width = weight.shape
        taps = weight.permute(2, 0, 1).flatten(0, 1)  # (width * filters, size)
        table = (vectors @ taps.T).view(-1, filters)  # (tokens * width, filters)
        responses = F.embedding_bag(windows * width + torch.arange(width), table, mode="sum")
        best, _, _, winners = torch.embedding_bag(responses, torch.arange(len(windows)), offsets, mode=2)  # max
        ctx.save_for_backward(vectors, taps, windows, winners)
        return best

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None, None]:
        vectors, taps, windows, winners = ctx.saved_tensors
        (batch, filters), width = winners.shape, windows.shape[1]
        tokens = windows.T.index_select(1, winners.T.flatten()).view(width * filters, batch)
        shares = gradient.T.repeat(width, 1)  # (width * filters, batch)
        of_taps = F.embedding_bag(tokens, vectors, mode="sum", per_sample_weights=shares)
        of_vectors = None
        if ctx.needs_input_grad[0]:
            of_vectors = taps.new_zeros(len(taps), len(vectors)).scatter_add_(1, tokens, shares).T @ taps
        return of_vectors, of_taps.view(width, filters, -1).permute(1, 2, 0), None, None
