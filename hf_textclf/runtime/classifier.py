"""The class that users predict with."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import TextClfError
from ..files import StrPath
from ..limits import MAX_TEXT_CHARACTERS, text_too_long
from ..log import listed, logger
from .checkpoint import CONFIG, TOKENIZER, Checkpoint, locate, read_checkpoint, reading
from .compiling import THREADS, map_in_threads
from .decisions import Decisions
from .explaining import Span, explain_tokens
from .folding import FoldedNetwork, has_kernels
from .tokenizing import TextTokenizer, Tokens

Texts = str | Iterable[str]
Scores = tuple[NDArray[np.float32], NDArray[np.int64]]

# A chunk of this size stays in the processor's cache. Each text counts for its length plus its features' room.
_CHUNK_CHARACTERS = 100_000
_CHARACTERS_PER_TEXT = 32
_BEST_ONLY: Any = object()


class CutTexts:
    """Counts the texts that ran into a model's token limit, to say so once for a whole job."""

    def __init__(self, limit: int) -> None:
        self.limit, self.counts = limit, list[int]()

    def say(self) -> None:
        if count := sum(self.counts):
            logger.warning(
                f"{count:,} text(s) reached this model's limit of {self.limit:,} tokens, and were read no further. "
                "A model trained without --max-length reads to the end."
            )


class TextClassifier:
    """A trained model, folded for fast prediction. Safe to share between threads, and picklable.

    >>> router = TextClassifier.from_pretrained("router")  # doctest: +SKIP
    >>> router.predict(["請求書が届きません"])  # doctest: +SKIP
    ['請求']
    """

    def __init__(self, checkpoint: Checkpoint, folder: Path | None = None) -> None:
        with reading(checkpoint.name):
            checkpoint.check()
            self.labels = checkpoint.labels
            self.decisions = Decisions(checkpoint.config, self.labels)
        with reading(f"{TOKENIZER} in {checkpoint.name}"):
            self.tokenizer = TextTokenizer(checkpoint.tokenizer_json, mecab=checkpoint.mecab)
            if self.tokenizer.vocab_size != checkpoint.config["vocab_size"]:
                raise ValueError(
                    f"it has {self.tokenizer.vocab_size} tokens, and {CONFIG} says {checkpoint.config['vocab_size']}"
                )
        self.checkpoint, self.folder = checkpoint, folder
        self.max_length = min(checkpoint.config["max_length"], 1 << 31)
        self._network: Any = FoldedNetwork(checkpoint) if has_kernels(checkpoint.config) else _through_torch(checkpoint)

    @classmethod
    def from_pretrained(
        cls,
        name_or_path: StrPath,
        *,
        revision: str | None = None,
        token: str | bool | None = None,
        cache_dir: StrPath | None = None,
        local_files_only: bool = False,
    ) -> "TextClassifier":
        """Load a model from a folder or a Hub id. No code from it is run."""
        folder = locate(
            name_or_path, revision=revision, token=token, cache_dir=cache_dir, local_files_only=local_files_only
        )
        return cls(read_checkpoint(folder, str(name_or_path)), folder.resolve())

    @property
    def report(self) -> dict[str, Any]:
        """What training recorded: options, history and scores. Empty for a model trained by other means."""
        return self.checkpoint.report or {}

    def predict(self, texts: Texts) -> list[Any]:
        """A label name for each text, or "unsure"; from a multi-label model, a list of names for each."""
        return self.decisions.answers(*self.score(texts))

    def predict_proba(self, texts: Texts) -> NDArray[np.float32]:
        """Probabilities, (texts, labels), with columns in the order of `labels`."""
        return self.score(texts)[0]

    def __call__(self, texts: Texts, *, top_k: int | None = _BEST_ONLY) -> list[Any]:
        """Answer as the text-classification pipeline does: `{"label", "score"}`, or the `top_k` best (None: all)."""
        probabilities, best = self.score(texts)
        if top_k is _BEST_ONLY:
            scores = probabilities[np.arange(len(best)), best].tolist()
            for row in np.flatnonzero(best < 0):
                scores[row] = float(probabilities[row].max())
            names = self.decisions.names(best)
            return [{"label": name, "score": score} for name, score in zip(names, scores, strict=True)]
        ranked = self.rank(probabilities, top_k)
        return ranked[0] if isinstance(texts, str) else ranked

    def rank(self, probabilities: NDArray[np.float32], top_k: int | None) -> list[list[dict[str, Any]]]:
        if top_k is not None and top_k < 1:
            raise TextClfError(f"top_k is {top_k}; expected at least 1.")
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
        return [
            [{"label": self.labels[label], "score": score} for label, score in zip(labels, scores, strict=True)]
            for labels, scores in zip(order.tolist(), np.take_along_axis(probabilities, order, 1).tolist(), strict=True)
        ]

    def score(self, texts: Texts, cuts: CutTexts | None = None) -> Scores:
        """Probabilities, and each text's best label id, which is -1 where the answer is "unsure"."""
        if not isinstance(texts, list):
            return self.score(_as_list(texts), cuts)
        try:
            lengths = np.fromiter(map(str.__len__, texts), np.int64, len(texts))
        except TypeError:
            return self.score([_as_text(text, index) for index, text in enumerate(texts)], cuts)
        characters = len(texts[0]) if len(texts) == 1 else int(lengths.sum())
        if characters > MAX_TEXT_CHARACTERS and lengths.max() > MAX_TEXT_CHARACTERS:
            raise text_too_long(f"Text {lengths.argmax() + 1}", int(lengths.max()))

        if cuts is None and 2 * characters >= self.max_length:
            scores = self.score(texts, cuts := CutTexts(self.max_length))
            cuts.say()
            return scores

        per_thread = self._network.characters_per_thread
        work = characters + _CHARACTERS_PER_TEXT * len(texts)
        threads = min(THREADS, len(texts), work // per_thread) if per_thread else 1
        if threads <= 1 and work <= _CHUNK_CHARACTERS:
            return self._score_chunk(texts, lengths, cuts)
        count = threads * -(-work // (threads * _CHUNK_CHARACTERS))
        ends = np.searchsorted((lengths + _CHARACTERS_PER_TEXT).cumsum(), np.arange(1, count) * (work / count))
        chunks = [slice(start, end) for start, end in pairwise([0, *ends.tolist(), len(texts)]) if start < end]
        run: Any = map_in_threads if threads > 1 else map
        scored = run(lambda rows: self._score_chunk(texts[rows], lengths[rows], cuts), chunks)
        probabilities, best = zip(*scored, strict=True)
        return np.concatenate(probabilities), np.concatenate(best)

    def score_tokens(self, tokens: Tokens) -> Scores:
        """As `score`, for ids from this model's own tokenizer. They are not checked."""
        return self.decisions.decide(self._network.logits(tokens), tokens.offsets)

    def explain(self, text: str, *, label: str | None = None) -> list[Span]:
        """Spans of `text`, in order, each weighted by how much it speaks for `label` (default: the likeliest)."""
        likeliest = int(self.predict_proba([text])[0].argmax())
        if label is not None and label not in self.labels:
            raise TextClfError(f"The model has no label {label!r}. Its labels: {listed(self.labels, 30)}.")
        target = likeliest if label is None else self.labels.index(label)

        def log_odds(tokens: Tokens) -> Any:
            logits = self._network.logits(tokens)
            logits[np.diff(tokens.offsets) == 0] = 0
            rest = np.logaddexp.reduce(np.delete(logits, target, axis=1), axis=1)
            return logits[:, target] - (0 if self.decisions.multi_label else rest)

        return explain_tokens(text, *self.tokenizer.locate(text, self.max_length), log_odds)

    def push_to_hub(self, repo_id: str, **options: Any) -> str:
        """Upload the model, privately unless `public=True`. Takes the options of `hf_textclf.push`."""
        from ..hub.pushing import push

        return push(self, repo_id, **options)

    def _score_chunk(self, texts: list[str], lengths: NDArray[np.int64], cuts: CutTexts | None) -> Scores:
        tokens = self.tokenizer.encode(texts, self.max_length, lengths)
        if cuts is not None and len(tokens.ids) >= self.max_length:
            cuts.counts.append(int(np.count_nonzero(np.diff(tokens.offsets) == self.max_length)))
        return self.score_tokens(tokens)

    def __reduce__(self) -> Any:
        # The checkpoint travels, not its path: the receiver may be another machine.
        return type(self), (self.checkpoint, self.folder)

    def __repr__(self) -> str:
        return f"<TextClassifier {self.checkpoint.config['model_type']}: {listed(self.labels)}>"


def as_classifier(model: "TextClassifier | StrPath") -> TextClassifier:
    return model if isinstance(model, TextClassifier) else TextClassifier.from_pretrained(model)


def _as_list(texts: Any) -> list[Any]:
    if isinstance(texts, str):
        return [texts]
    kind = type(texts)
    # Iterating over a table would give its column names.
    if issubclass(kind, Mapping | bytes) or any(hasattr(kind, name) for name in ("columns", "column_names")):
        raise TextClfError(
            f'Expected texts; got a {kind.__name__}. Pass its text column, such as data["text"], or use predict_file.'
        )
    if not isinstance(texts, Iterable):
        raise TextClfError(f"Expected a text or a list of texts; got a {kind.__name__}. For a file, use predict_file.")
    return texts.to_pylist() if hasattr(texts, "to_pylist") else list(texts)


def _as_text(text: Any, index: int) -> str:
    """A missing value, as pandas and `datasets` give for an empty cell, is an empty text."""
    if isinstance(text, str):
        return text
    if text is None or str(text) in ("nan", "<NA>"):
        return ""
    raise TextClfError(f"Text {index + 1} is of type {type(text).__name__}; expected a string.")


def _through_torch(checkpoint: Checkpoint) -> Any:
    try:
        from .torch_network import TorchNetwork, torch_model
    except ImportError as error:
        raise TextClfError(f"{checkpoint.name} has no fast kernel. Run: pip install torch transformers") from error
    return TorchNetwork(torch_model(checkpoint))
