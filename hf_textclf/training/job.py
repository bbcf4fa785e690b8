"""What the recipe is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.classifier import TextClassifier
from ..spec.options import TrainingOptions
from ..storage.checkpoint import Checkpoint
from ..tables.examples import Examples
from ..tables.splits import fold_numbers, hold_out
from .trainer import Watchers

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Job:
    """What to train on, and how."""

    examples: Examples
    folds: Sequence[Mask]  # the validation rows of each run. Several cover every row once
    options: TrainingOptions  # from `for_rows`
    start: TextClassifier | None = None
    unseen: Mask | None = None  # the rows that `start` was not trained on, if not all
    keeps_validation_apart: bool = False  # they are the user's own, and may be scored on again
    unlabelled: Sequence[str] = ()  # none of them is among `examples`
    watchers: Watchers = field(default_factory=Watchers)

    @classmethod
    def of(cls, examples: Examples, options: TrainingOptions, **others: Any) -> "Job":
        """Split as the options say."""
        if (count := min(options.validation_folds or 1, len(np.unique(examples.groups)) // 2)) > 1:
            folds = list(fold_numbers(examples, count, options.seed) == np.arange(count)[:, None])
        else:
            folds = [hold_out(examples, options.validation_share or 0, options.seed)]
        return cls(examples, folds, options, **others)

    @property
    def cross_validates(self) -> bool:
        return len(self.folds) > 1

    @property
    def validation(self) -> Examples:
        """The rows of each fold in turn."""
        return self.examples.select(np.concatenate([np.flatnonzero(fold) for fold in self.folds]))

    @property
    def scored(self) -> Mask:
        """Among the validation rows, those that no earlier model has learned."""
        return np.concatenate([(fold if self.unseen is None else self.unseen)[fold] for fold in self.folds])


@dataclass(frozen=True)
class Fitted:
    checkpoint: Checkpoint  # its report has all that is not a score
    validation_probabilities: NDArray[np.float32]  # each from a run that had not seen the row
    validation_familiarity: NDArray[np.float32]
