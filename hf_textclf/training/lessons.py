"""What a teacher gives, and how a transformer is run over many texts to get it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..runtime.tokenizing import Tokens
from ..spec.thresholds import Floats
from ..support.log import progress


@dataclass(frozen=True)
class Lesson:
    teacher: str  # a name that gives away no path
    tokens: Tokens  # of the texts that it labelled
    real: int  # so many of them, at the start, are the user's unlabelled texts
    # From a fold's index and our first model's logits for the texts, to the logits to teach without that fold's labels.
    teach: Callable[[int, Floats], Floats]


def blended(its_logits: Floats, own_logits: Floats) -> Floats:
    """The teacher knows the language, and our first model this task's cues. No validation label sets the weights."""
    return 0.8 * its_logits + 0.4 * own_logits


def their_tokens(tokenizer: Any, texts: Sequence[str], max_length: int) -> Tokens:
    rows = []
    for start in range(0, len(texts), 4096):
        rows += tokenizer(list(texts[start : start + 4096]), truncation=True, max_length=max_length)["input_ids"]
    return Tokens.from_rows(rows)


@torch.inference_mode()
def outputs_of(
    model: Any, tokens: Tokens, read: Callable[[Any, torch.Tensor], torch.Tensor], description: str
) -> NDArray[np.float32]:
    """A row for each text. `read` takes the model's output and the mask of a batch, and gives (batch, size)."""
    lengths, order, found = np.diff(tokens.offsets), [], []
    model.eval()
    with progress(description, total=len(lengths), unit="text") as bar:
        for batch, ids in tokens.padded_batches(2048):
            inside = np.arange(ids.shape[1]) < lengths[batch, None]
            padded = np.where(inside, ids, model.config.pad_token_id or 0)
            mask = torch.from_numpy(inside).to(model.device, torch.long)
            output = model(input_ids=torch.from_numpy(padded).to(model.device), attention_mask=mask)
            found.append(read(output, mask).float().cpu().numpy())
            order.append(batch)
            bar.update(len(batch))
    return np.concatenate(found)[np.argsort(np.concatenate(order))]
