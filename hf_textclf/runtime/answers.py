"""A model's answers to some texts, in each of the shapes that the command, Python and the page give them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..spec.errors import TextClfError
from ..spec.labels import UNSURE, Labels
from ..spec.limits import check_min_score
from ..spec.thresholds import highest

_DECIMALS = 4


@dataclass(slots=True)
class Answers:
    label_set: Labels
    probabilities: NDArray[np.float32]  # (texts, labels)
    best: NDArray[np.int64]  # each text's likeliest label id; or, below 0, why it is "unsure"

    def labels(self) -> list[Any]:
        """A name for each text, or "unsure"; from a multi-label model, a list of names for each."""
        return self.label_set.answers(self.probabilities, self.best)

    def at_least(self, min_score: float) -> "Answers":
        check_min_score(min_score)
        labels = self.label_set.at_least(min_score)
        is_unsure = (self.best >= 0) & (highest(self.probabilities) < labels.unsure_below)
        return Answers(labels, self.probabilities, np.where(is_unsure, UNSURE, self.best))

    def likeliest(self) -> list[dict[str, Any]]:
        """`{"label", "score"}` for each text, as the text-classification pipeline gives."""
        is_one = len(self.best) == 1  # then NumPy's set-up would take longer than the prediction
        scores = [max(self.probabilities[0].tolist())] if is_one else highest(self.probabilities).tolist()
        names = self.label_set.named(self.best)
        return [{"label": name, "score": score} for name, score in zip(names, scores, strict=True)]

    def ranked(self, top_k: int | None) -> list[list[dict[str, Any]]]:
        """The same for the `top_k` likeliest labels of each text, or for all."""
        order, scores = self._ranking(top_k)
        return [
            [{"label": name, "score": score} for name, score in zip(*row, strict=True)]
            for row in zip(self.label_set.named(order), scores.tolist(), strict=True)
        ]

    def columns(self, top_k: int = 1, *, as_cells: bool = False) -> dict[str, list[Any]]:
        """`label` and `score`; then `label_2`, `score_2` and so on. Tags come as lists, or joined `as_cells`."""
        labels = self.label_set
        columns = {"label": self.labels(), "score": labels.answer_scores(self.probabilities, self.best, _DECIMALS)}
        if as_cells:
            columns = {name: labels.as_cells(column) for name, column in columns.items()}
        if top_k != 1:
            order, scores = self._ranking(top_k)
            for rank in range(labels.answers_with_likeliest, order.shape[1]):
                columns[f"label_{rank + 1}"] = labels.named(order[:, rank])
                columns[f"score_{rank + 1}"] = scores[:, rank].astype(np.float64).round(_DECIMALS).tolist()
        return columns

    def _ranking(self, top_k: int | None) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        if top_k is not None and top_k < 1:
            raise TextClfError(f"--top-k is {top_k}; expected at least 1.")
        order = np.argsort(-self.probabilities, axis=1, kind="stable")[:, :top_k]
        return order, np.take_along_axis(self.probabilities, order, 1)
