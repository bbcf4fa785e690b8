"""The loss of each `problem_type`."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .specification import MULTI_LABEL, REGRESSION, SINGLE_LABEL


def loss_of(config: Any, logits: Tensor, labels: Tensor) -> Tensor:
    if config.problem_type is None:  # the first labels settle it, as in transformers' own models
        config.problem_type = MULTI_LABEL if labels.dim() == 2 and labels.shape[1] > 1 else SINGLE_LABEL
    logits, labels = logits.float(), labels.to(logits.device)
    weights = None if config.class_weights is None else logits.new_tensor(config.class_weights)
    if config.problem_type == REGRESSION:
        return F.mse_loss(logits, labels.float().view_as(logits))
    if config.problem_type == MULTI_LABEL:
        truth = labels.float().view_as(logits)
        return F.binary_cross_entropy_with_logits(logits, truth, pos_weight=weights, reduction="none").sum(1).mean()
    labels = labels.float() if labels.shape == logits.shape else labels.long().view(-1)
    loss = F.cross_entropy(logits, labels, weight=weights)
    return (
        loss + _ranked_loss(config, logits, labels) if config.label_kind == "ordered" and config.ordinal_loss else loss
    )


def _ranked_loss(config: Any, logits: Tensor, labels: Tensor) -> Tensor:
    """The ranked probability score: a miss costs more the further off it is."""
    truth = labels if labels.dim() == 2 else labels[:, None] == torch.arange(config.num_labels, device=labels.device)
    order = sorted(range(config.num_labels), key=lambda index: _grade(config.id2label[index], index))
    gaps = (logits.softmax(1) - truth.float())[:, order].cumsum(1)
    return (gaps.square().sum(1) * truth.any(1)).mean()  # a label of -100 counts for nothing


def _grade(name: str, index: int) -> float:
    try:
        return float(name)
    except ValueError:
        return index
