"""The class that users predict with."""

import json
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..spec.errors import TextClfError
from ..spec.limits import MAX_TEXT_CHARACTERS, text_too_long
from ..storage.checkpoint import CONFIG, TOKENIZER, Checkpoint, load_checkpoint, reading
from ..support.files import StrPath
from ..support.log import listed, logger
from ..support.strings import to_json
from .answers import Answers
from .compiling import THREADS, map_in_threads
from .deciding import DECIDERS, mean_familiarity, token_evidence
from .explaining import Span, explain_tokens
from .folding import FoldedNetwork
from .tokenizing import TextTokenizer, Tokens

Texts = str | Iterable[str]
Arrays = tuple[NDArray[Any], ...]

# A chunk of this size stays in the processor's cache. Each text counts for its length plus its features' room.
_CHUNK_CHARACTERS = 100_000
_CHARACTERS_PER_TEXT = 32
_MOST_SPARE_ROWS = 256  # `resize_token_embeddings` can round the vocabulary up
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

    def __init__(self, checkpoint: Checkpoint) -> None:
        network = checkpoint.network
        with reading(checkpoint.name):
            checkpoint.check()
        with reading(f"{TOKENIZER} in {checkpoint.name}"):
            self.tokenizer = TextTokenizer(checkpoint.tokenizer_json, mecab=checkpoint.mecab)
            if not 0 <= network.vocab_size - self.tokenizer.vocab_size < _MOST_SPARE_ROWS:
                raise ValueError(f"it has {self.tokenizer.vocab_size} tokens, and {CONFIG} says {network.vocab_size}")
        self.checkpoint, self.folder, self.labels = checkpoint, checkpoint.folder, list(checkpoint.labels.names)
        self.max_length = min(network.max_length, 1 << 31)
        self._label_set, self._decide = checkpoint.labels, DECIDERS[checkpoint.labels.activation]
        self._evidence, unfamiliar_below = token_evidence(checkpoint), checkpoint.labels.unfamiliar_below
        self._thresholds = (
            checkpoint.labels.unsure_below,
            -np.inf if unfamiliar_below is None else float(unfamiliar_below),
        )
        self._network: Any = FoldedNetwork(checkpoint) if network.kernel else _through_torch(checkpoint)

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
        hub = {"revision": revision, "token": token, "cache_dir": cache_dir, "local_files_only": local_files_only}
        return cls(load_checkpoint(name_or_path, **hub))

    @property
    def report(self) -> dict[str, Any]:
        """What training recorded, as in training_report.json. Empty for a model trained by other means."""
        return json.loads(to_json(self.checkpoint.report.to_json())) if self.checkpoint.report.rows else {}

    def predict(self, texts: Texts) -> list[Any]:
        """A label name for each text, or "unsure"; from a multi-label model, a list of names for each."""
        return self.answer(texts).labels()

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
            found = self._network.features(tokens)
            found[np.diff(tokens.offsets) == 0] = 0
            return (found,)

        return self._in_chunks(features, texts, None)[0]

    def familiarity(self, texts: Texts, cuts: CutTexts | None = None) -> NDArray[np.float32]:
        """How like the training texts each text is. A usual one of them has 1, and one in twenty is below 0."""
        return self._in_chunks(lambda tokens: (mean_familiarity(*tokens, self._evidence),), texts, cuts)[0]

    def answer(self, texts: Texts, cuts: CutTexts | None = None) -> Answers:
        """What `predict`, `predict_proba` and a call are views of."""
        return Answers(self._label_set, *self._in_chunks(self.score_tokens, texts, cuts))

    def _in_chunks(self, compute: Callable[[Tokens], Arrays], texts: Texts, cuts: CutTexts | None) -> Arrays:
        """`compute` gives arrays with a row for each text."""
        if not isinstance(texts, list):
            return self._in_chunks(compute, _as_list(texts), cuts)
        try:
            lengths = np.fromiter(map(str.__len__, texts), np.int64, len(texts))
        except TypeError:
            return self._in_chunks(compute, as_texts(texts), cuts)
        characters = len(texts[0]) if len(texts) == 1 else int(lengths.sum())
        if characters > MAX_TEXT_CHARACTERS and lengths.max() > MAX_TEXT_CHARACTERS:
            raise text_too_long(f"Text {lengths.argmax() + 1}", int(lengths.max()))

        if cuts is None and 2 * characters >= self.max_length:
            arrays = self._in_chunks(compute, texts, cuts := CutTexts(self.max_length))
            cuts.say()
            return arrays

        per_thread = self._network.characters_per_thread
        work = characters + _CHARACTERS_PER_TEXT * len(texts)
        threads = min(THREADS, len(texts), work // per_thread) if per_thread else 1
        if threads <= 1 and work <= _CHUNK_CHARACTERS:
            return compute(self._tokens(texts, lengths, cuts))
        count = threads * -(-work // (threads * _CHUNK_CHARACTERS))
        ends = np.searchsorted((lengths + _CHARACTERS_PER_TEXT).cumsum(), np.arange(1, count) * (work / count))
        chunks = [slice(start, end) for start, end in pairwise([0, *ends.tolist(), len(texts)]) if start < end]
        run: Any = map_in_threads if threads > 1 else map
        parts = run(lambda rows: compute(self._tokens(texts[rows], lengths[rows], cuts)), chunks)
        return tuple(np.concatenate(arrays) for arrays in zip(*parts, strict=True))

    def score_tokens(self, tokens: Tokens) -> Arrays:
        """Probabilities and likeliest label ids, for ids from this model's own tokenizer. They are not checked."""
        scores = self._network.logits(tokens)
        return scores, self._decide(scores, *tokens, self._evidence, *self._thresholds)

    def explain(self, text: str, *, label: str | None = None) -> list[Span]:
        """Spans of `text`, in order, each weighted by how much it speaks for `label` (default: the likeliest)."""
        [text] = as_texts([text])
        if len(text) > MAX_TEXT_CHARACTERS:
            raise text_too_long("Text 1", len(text))
        if label is not None and label not in self.labels:
            raise TextClfError(f"The model has no label {label!r}. Its labels: {listed(self.labels, 30)}.")
        target = int(self.predict_proba([text])[0].argmax()) if label is None else self.labels.index(label)

        def log_odds(tokens: Tokens) -> Any:
            logits = self._network.logits(tokens)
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

    def _tokens(self, texts: list[str], lengths: NDArray[np.int64], cuts: CutTexts | None) -> Tokens:
        tokens = self.tokenizer.encode(texts, self.max_length, lengths)
        if cuts is not None and len(tokens.ids) >= self.max_length:
            cuts.counts.append(int(np.count_nonzero(np.diff(tokens.offsets) == self.max_length)))
        return tokens

    def __reduce__(self) -> Any:
        # The checkpoint travels, not its path: the receiver may be another machine.
        return type(self), (self.checkpoint,)

    def __repr__(self) -> str:
        return f"<TextClassifier {self.checkpoint.network.model_type}: {listed(self.labels)}>"


def as_classifier(model: "TextClassifier | StrPath") -> TextClassifier:
    return model if isinstance(model, TextClassifier) else TextClassifier.from_pretrained(model)


def as_texts(texts: Any) -> list[str]:
    return [_as_text(text, index) for index, text in enumerate(_as_list(texts))]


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
