"""The class that users predict with."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..spec.errors import TextClfError
from ..storage.checkpoint import CONFIG, TOKENIZER, Checkpoint, load_checkpoint, reading
from ..support.files import StrPath
from ..support.log import listed
from ..support.strings import to_json
from .answers import Answers
from .compiling import run
from .deciding import mean_familiarity
from .engine import Arrays, CutTexts, Engine
from .explaining import Span, explain_tokens
from .texts import Texts, as_column, as_texts
from .tokenizing import TextTokenizer, Tokens

_MOST_SPARE_ROWS = 256  # `resize_token_embeddings` can round the vocabulary up
_BEST_ONLY: Any = object()


class TextClassifier:
    """A trained model, folded for fast prediction. Safe to share between threads, and picklable.

    >>> router = TextClassifier.from_pretrained("router")  # doctest: +SKIP
    >>> router.predict(["請求書が届きません"])  # doctest: +SKIP
    ['請求']
    """

    def __init__(self, checkpoint: Checkpoint, *, warm: bool = True) -> None:
        network = checkpoint.network
        with reading(checkpoint.name):
            checkpoint.check()
        with reading(f"{TOKENIZER} in {checkpoint.name}"):
            self.tokenizer = TextTokenizer(checkpoint.tokenizer_json, mecab=checkpoint.mecab)
            if not 0 <= network.vocab_size - self.tokenizer.vocab_size < _MOST_SPARE_ROWS:
                raise ValueError(f"it has {self.tokenizer.vocab_size} tokens, and {CONFIG} says {network.vocab_size}")
        self.checkpoint, self.folder, self.labels = checkpoint, checkpoint.folder, list(checkpoint.labels.names)
        self.max_length = min(network.max_length, 1 << 31)
        self._label_set, self._engine = checkpoint.labels, Engine(checkpoint, self.tokenizer)
        if warm:
            self._engine.warm_up()

    @classmethod
    def from_pretrained(
        cls,
        name_or_path: StrPath,
        *,
        revision: str | None = None,
        token: str | bool | None = None,
        cache_dir: StrPath | None = None,
        local_files_only: bool = False,
        warm: bool = True,
    ) -> "TextClassifier":
        """Load a model from a folder or a Hub id. No code from it is run.

        With `warm=False`, the kernels are not loaded or compiled until there is more work than a few texts.
        """
        hub = {"revision": revision, "token": token, "cache_dir": cache_dir, "local_files_only": local_files_only}
        return cls(load_checkpoint(name_or_path, **hub), warm=warm)

    @property
    def report(self) -> dict[str, Any]:
        """What training recorded, as in training_report.json. Empty for a model trained by other means."""
        return json.loads(to_json(self.checkpoint.report.to_json())) if self.checkpoint.report.rows else {}

    def predict(self, texts: Texts, *, min_score: float | None = None) -> list[Any]:
        """A label name for each text, or "unsure"; from a multi-label model, a list of names for each.

        A label with a score under `min_score` is not given.
        """
        if min_score is not None:
            return self.answer(texts).at_least(min_score).labels()
        probabilities, best = self._engine.answer(as_column(texts), self.max_length, None)
        return self._label_set.answers(probabilities, best)

    def predict_proba(self, texts: Texts) -> NDArray[np.float32]:
        """Probabilities, (texts, labels), with columns in the order of `labels`."""
        return self.answer(texts).probabilities

    def __call__(self, texts: Texts, *, top_k: int | None = _BEST_ONLY) -> list[Any]:
        """Answer as the text-classification pipeline does: `{"label", "score"}`, or the `top_k` best (None: all)."""
        if top_k is _BEST_ONLY:
            return self.answer(texts).likeliest()
        ranked = self.answer(texts).ranked(top_k)
        return ranked[0] if isinstance(texts, str) else ranked

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        """(texts, features): what the classifier layer reads. A text without tokens gives zeros."""

        def features(tokens: Tokens) -> Arrays:
            found = self._engine.network.features(tokens)
            found[np.diff(tokens.offsets) == 0] = 0
            return (found,)

        return self._engine.over_tokens(features, as_column(texts), self.max_length, None)[0]

    def familiarity(self, texts: Texts, cuts: CutTexts | None = None) -> NDArray[np.float32]:
        """How like the training texts each text is. A usual one of them has 1, and one in twenty is below 0."""

        def means(tokens: Tokens) -> Arrays:
            return (run(mean_familiarity, *tokens, self._engine.rules.evidence),)

        return self._engine.over_tokens(means, as_column(texts), self.max_length, cuts)[0]

    def answer(self, texts: Texts, cuts: CutTexts | None = None) -> Answers:
        """What `predict`, `predict_proba` and a call are views of."""
        probabilities, best = self._engine.answer(as_column(texts), self.max_length, cuts)
        return Answers(self._label_set, probabilities, best)

    def score_tokens(self, tokens: Tokens) -> Arrays:
        """Probabilities and likeliest label ids, for ids from this model's own tokenizer. They are not checked."""
        return self._engine.score_tokens(tokens)

    def explain(self, text: str, *, label: str | None = None) -> list[Span]:
        """Spans of `text`, in order, each weighted by how much it speaks for `label` (default: the likeliest)."""
        [text] = as_texts([text])
        if label is not None and label not in self.labels:
            raise TextClfError(f"The model has no label {label!r}. Its labels: {listed(self.labels, 30)}.")
        target = int(self.predict_proba([text])[0].argmax()) if label is None else self.labels.index(label)

        def log_odds(tokens: Tokens) -> Any:
            with self._engine.manner_for(len(tokens.offsets), 4 * len(tokens.ids)):
                logits = self._engine.network.logits(tokens)
            logits[np.diff(tokens.offsets) == 0] = 0
            return self._label_set.log_odds(logits, target)

        return explain_tokens(text, *self.tokenizer.locate(text, self.max_length), log_odds)

    def save_pretrained(self, folder: StrPath) -> None:
        """Save the model as training does: whole or not at all, and over nothing but an earlier model."""
        from ..hub.card import card_files
        from ..storage.output_folder import claim, install

        with claim(path := Path(folder).expanduser()):
            install(self.checkpoint, card_files(self.checkpoint), path)

    def push_to_hub(self, repo_id: str, **options: Any) -> str:
        """Upload the model, privately unless `public=True`. Takes the options of `hf_textclf.push`."""
        from ..hub.pushing import push

        return push(self, repo_id, **options)

    def __reduce__(self) -> Any:
        # The checkpoint travels, not its path: the receiver may be another machine.
        return type(self), (self.checkpoint,)

    def __repr__(self) -> str:
        return f"<TextClassifier {self.checkpoint.network.model_type}: {listed(self.labels)}>"


def as_classifier(model: "TextClassifier | StrPath") -> TextClassifier:
    return model if isinstance(model, TextClassifier) else TextClassifier.from_pretrained(model)
