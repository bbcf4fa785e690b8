"""Networks that have no kernel run through their torch class."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig, AutoModelForSequenceClassification

from ..models import modeling_textclf
from ..spec.description import Description
from ..storage.checkpoint import Checkpoint
from .tokenizing import Tokens


def new_model(description: Description) -> modeling_textclf.TextClassifierModel:
    """With random weights."""
    return AutoModelForSequenceClassification.from_config(AutoConfig.for_model(**description.to_config()))


def torch_model(checkpoint: Checkpoint) -> modeling_textclf.TextClassifierModel:
    """The checkpoint as a float32 transformers model, in evaluation mode."""
    with torch.random.fork_rng(devices=[]):  # the caller's seed is not ours to spend
        model = new_model(checkpoint.description)
    model.load_state_dict({name: torch.tensor(tensor) for name, tensor in checkpoint.tensors.items()})
    return model.eval()


class TorchNetwork:
    characters_per_thread = None  # torch has threads of its own
    convolutions = None

    def __init__(self, model: Any) -> None:
        self._model = model

    def logits(self, tokens: Tokens) -> NDArray[np.float32]:
        return self._rows(lambda ids: self._model(ids).logits, tokens, self._model.classifier.out_features)

    def features(self, tokens: Tokens) -> NDArray[np.float32]:
        return self._rows(lambda ids: self._model.features(ids)[0], tokens, self._model.classifier.in_features)

    @torch.no_grad()
    def _rows(self, compute: Callable[[Any], Any], tokens: Tokens, width: int) -> NDArray[np.float32]:
        found = np.empty((len(tokens.offsets) - 1, width), dtype=np.float32)
        for rows, ids in tokens.padded_batches():
            found[rows] = compute(torch.from_numpy(ids).to(self._model.device)).float().cpu().numpy()
        return found
