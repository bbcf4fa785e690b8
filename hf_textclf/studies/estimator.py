"""The recipe as a scikit-learn classifier."""

import inspect
import tempfile
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from ..runtime.classifier import TextClassifier
from ..runtime.texts import as_texts
from ..spec.errors import TextClfError
from ..spec.labels import Grades, Labels
from ..spec.options import TrainingOptions, resolve_options
from ..spec.tags import Tags
from ..support.log import silenced
from ..tables.examples import Examples
from ..training.fitting import fit
from ..training.job import Job

_OPTIONS = [*(part.name for part in fields(TrainingOptions)), "ordered"]


class TextEstimator(ClassifierMixin, BaseEstimator):
    """Takes the options of `TrainingOptions`, and `ordered` for ratings. None leaves an option at its default.

    X is texts, or a table of one column. y is labels of any type, which come back as they went in, or a 0/1 matrix of
    tags. After `fit`, `classifier_` is the `TextClassifier`, which can be saved or pushed.
    """

    def __init__(self, **options: Any) -> None:
        if unknown := options.keys() - set(_OPTIONS):
            raise TypeError(f"TextEstimator has no option {min(unknown)!r}.")
        for name in _OPTIONS:
            setattr(self, name, options.get(name))

    # scikit-learn finds an estimator's parameters in this signature.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD),
            *(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in _OPTIONS),
        ]
    )

    def fit(self, X: Any, y: Any) -> Self:
        given = self.get_params()
        kind, texts = Grades if given.pop("ordered") else Labels, _column(X)
        check_consistent_length(texts, y)
        if (target_type := type_of_target(y)) == "multilabel-indicator":
            kind, targets = Tags, np.asarray(y.toarray() if hasattr(y, "toarray") else y, dtype=bool)
            classes = np.arange(targets.shape[1])
        elif target_type in ("binary", "multiclass"):
            classes, targets = np.unique(np.ravel(y), return_inverse=True)
        else:
            raise TextClfError(f"Expected class labels or a 0/1 matrix of tags as y; got {target_type} values.")
        if len(classes) < 2:
            raise TextClfError("y has only one class. Training needs at least two.")
        rows = Examples.of([texts], targets, kind(tuple(map(str, classes))))
        rows = rows.select(np.array([bool(text.strip()) for text in texts]))
        options = resolve_options(given).for_rows(len(rows))
        with tempfile.TemporaryDirectory(prefix="hf-textclf-") as folder, silenced():
            self.classifier_ = TextClassifier(fit(Job.of(rows, options), Path(folder)).checkpoint)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float32]:
        """(texts, classes), in the order of `classes_`."""
        check_is_fitted(self)
        return self.classifier_.predict_proba(_column(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Always a label, never "unsure"."""
        probabilities = self.predict_proba(X)
        return self.classifier_.checkpoint.labels.as_given(probabilities, self.classes_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        tags.classifier_tags.multi_label = True
        return tags


def _column(X: Any) -> list[str]:
    if isinstance(X, str):
        raise TextClfError("Expected a list of texts as X; got one text.")
    return as_texts(np.asarray(X)[:, 0] if getattr(X, "shape", ())[1:] == (1,) else X)
