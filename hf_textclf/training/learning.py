"""One run of the recipe: a network and an n-gram path, learned from some rows."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.tokenizing import Tokens
from ..runtime.torch_network import TorchNetwork
from ..spec.errors import TextClfError
from ..spec.options import TrainingOptions
from ..spec.thresholds import Floats
from ..support.log import logger
from ..tables.examples import Examples
from . import ngrams
from .building import build_model, class_weights
from .calibration import Blend, fit_blend
from .continuing import extend_model
from .job import Job
from .rehearsing import Rehearsal
from .rows import Chunk, TokenRows, joined, tokenized, with_soft_rows
from .trainer import History, Validation, Watchers, run_trainer

_BRIEF_TOKENS = 200_000  # a fold with fewer is trained again sooner than its checkpoints are written


@dataclass(frozen=True)
class SoftRows:
    """Texts with a teacher's probabilities. The first `real` are the user's own, and the n-gram path learns those."""

    tokens: Tokens
    probabilities: Floats
    real: int


@dataclass(frozen=True)
class Learner:
    model: Any
    ngram_model: ngrams.NgramModel | None
    history: History

    def parts(self, tokens: Tokens) -> list[Floats]:
        """What a `Blend` weighs."""
        margins = [self.ngram_model.margins(tokens)] if self.ngram_model else []
        return [TorchNetwork(self.model.eval()).logits(tokens), *margins]


class Workbench:
    """What the runs of one job share: the vocabulary, the untrained model and a folder for checkpoints."""

    def __init__(self, job: Job, folder: Path) -> None:
        self.job, self.folder, self.labels = job, folder, job.examples.labels
        self._untrained, self.network, self.vocabulary = (
            extend_model(job.start, job.examples, job.options) if job.start else build_model(job.examples, job.options)
        )
        self.rehearsal = Rehearsal(job.start, job.examples) if job.start else None
        # Whether a run goes to its end and is then repeated on all rows, or keeps its best epoch and is touched up.
        self.repeats_runs = job.cross_validates or bool(self.rehearsal and self.rehearsal.covers_most)
        self.limit = self._token_limit()
        self._lengths = np.concatenate([np.diff(tokens.offsets) for tokens, _ in self._tokenized(job.examples)])
        if cut := np.count_nonzero(self._lengths == self.limit):
            later = " Prediction reads on to the end." * (self.limit < self.network.max_length)
            logger.warning(
                f"{cut:,} row(s) reach {self.limit:,} tokens, and training cut them there.{later} See --max-length."
            )

    def options_with(self, taught_rows: int) -> TrainingOptions:
        """Rows beyond the labelled ones take larger batches and fewer epochs."""
        more_rows = taught_rows + (self.rehearsal.size if self.rehearsal else 0)
        options, growth = self.job.options, 1 + more_rows / len(self.job.examples)
        widening, epochs = 4 if growth > 8 else 2 if growth > 3 else 1, options.epochs or 0
        return replace(
            options,
            batch_size=(options.batch_size or 0) * widening,
            learning_rate=(options.learning_rate or 0) * widening**0.5,
            epochs=min(epochs, max(8 if taught_rows else 3, math.ceil(epochs * widening / growth))),
        )

    def tokens_of(self, examples: Examples) -> Tokens:
        return joined(self._tokenized(examples))[0]

    def learn(
        self,
        name: str,
        training: Examples,
        options: TrainingOptions,
        soft: SoftRows | None,
        *,
        watched_on: Examples | None = None,
        model: Any = None,
    ) -> Learner:
        """Train `model`, or else a fresh one. A run that is `watched_on` validation rows has a history."""
        job, ngram_model = self.job, self._fit_ngrams(training, soft)
        model = copy.deepcopy(self._untrained) if model is None else model
        more: list[Chunk] = [(soft.tokens, soft.probabilities)] if soft else []
        if self.rehearsal and self.rehearsal.size:
            more.append(self.rehearsal.rows(training, options.seed))
        rows = TokenRows(with_soft_rows(self._tokenized(training), more, self.labels))
        watchers = Watchers(job.watchers.deadline) if watched_on is None else job.watchers
        validation = None if watched_on is None else self._validation(watched_on, ngram_model)
        saves = not job.cross_validates or rows.lengths.sum() > _BRIEF_TOKENS
        history = run_trainer(
            model, self.labels, rows, options, self.folder / name, watchers, validation, saves_epochs=saves
        )
        return Learner(model, ngram_model, history)

    def blend(self, parts: Sequence[Floats], rows: Examples) -> Blend:
        if not np.isfinite(parts[0]).all():
            raise TextClfError("Training diverged: the loss is no longer finite. Lower --learning-rate.")
        if self.rehearsal and self.rehearsal.covers_most:
            return self.rehearsal.blend(parts[0], rows)
        # An earlier model may have seen the validation rows, so they are no ground for more confidence.
        return fit_blend(list(parts), rows.targets, self.labels, 1.0 if self.job.start else 50.0)

    def _validation(self, rows: Examples, ngram_model: ngrams.NgramModel | None) -> Validation:
        tokens = self.tokens_of(rows)
        margins = [ngram_model.margins(tokens)] if ngram_model else []

        def score(logits: NDArray[np.float32]) -> dict[str, float]:
            blend = self.blend([logits, *margins], rows)
            accuracy = self.labels.hits(blend.logits, rows.targets).mean()
            return {"calibrated_loss": blend.loss, "accuracy": float(accuracy)}

        return Validation(TokenRows([(tokens, rows.targets)]), score, keeps_best=not self.repeats_runs)

    def _fit_ngrams(self, examples: Examples, soft: SoftRows | None) -> ngrams.NgramModel | None:
        options = self.job.options
        # A continued model keeps its n-gram path, inside the network's logits: refitting it would need the old texts.
        if not options.ngrams or self.job.start:
            return None
        most = int(ngrams.MOST_TOKENS / max(1, self._lengths.mean()))
        chunks = self._tokenized(examples.sample(most, options.seed))
        if soft and (count := min(soft.real, most - len(examples))) > 0:
            guesses = replace(self.labels, cutoffs=None).predictions(soft.probabilities[:count])
            chunks = chain(chunks, [(soft.tokens.first(count), guesses)])
        return self._ngram_fitter.fit(*joined(chunks), class_weights(self.job.examples, options))

    @cached_property
    def _ngram_fitter(self) -> ngrams.NgramFitter:
        tokens = self._lengths.mean() * (len(self._lengths) + len(self.job.unlabelled))
        return ngrams.NgramFitter(self.vocabulary.pieces, round(tokens), self.labels)

    def _token_limit(self) -> int:
        """Most networks hold every position of a padded batch, so one long text would slow the whole run."""
        if self.job.options.max_length or self._untrained.tokens.best_windows_suffice:
            return self.job.options.max_length or min(self.network.max_length, 32_768)
        lengths = np.diff(self.vocabulary.tokenizer.encode(self.job.examples.sample(2000).texts(), 2048).offsets)
        return next((limit for limit in (512, 1024) if np.quantile(lengths, 0.99) <= limit), 2048)

    def _tokenized(self, examples: Examples) -> Iterator[Chunk]:
        return tokenized(examples, self.vocabulary.tokenizer, self.limit)
