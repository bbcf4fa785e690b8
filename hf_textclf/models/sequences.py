"""Batches of unequal sequences. Every helper here gives a row the same result whatever shares its batch."""

import torch
from torch import Tensor


def pack_left(ids: Tensor, keep: Tensor, max_length: int) -> Tensor:
    """Move the kept ids of each row to its front, and cut it at `max_length`.

    (batch, length) -> (batch, 1 to max_length), with 0 after each row's end.
    """
    keep = keep.long()
    spare = ids.new_zeros(ids.shape[0], 1)  # takes the ids that go, and gives an empty batch a width
    position = keep * keep.cumsum(1)
    packed = torch.cat([spare, torch.zeros_like(ids), spare], 1).scatter(1, position, ids * keep)
    return packed[:, 1 : max_length + 1]


def length_mask(lengths: Tensor, states: Tensor) -> Tensor:
    """(batch,) -> (batch, time, 1), true within each row's length."""
    return (torch.arange(states.shape[1], device=states.device) < lengths[:, None])[:, :, None]


def take_steps(states: Tensor, steps: Tensor) -> Tensor:
    """`states[row, steps[row, i]]`: (batch, time, size) and (batch, n) -> (batch, n, size)."""
    first_steps = torch.arange(states.shape[0], device=states.device)[:, None] * states.shape[1]
    return torch.nn.functional.embedding(first_steps + steps, states.flatten(0, 1))


def reverse(states: Tensor, lengths: Tensor) -> Tensor:
    """Reverse each row within its length."""
    steps = torch.arange(states.shape[1], device=states.device)
    return take_steps(states, (lengths[:, None] - 1 - steps).clamp(min=0))
