"""The recipe: rows in, checkpoint out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.classifier import TextClassifier
from ..runtime.text_rules import PAD, UNKNOWN
from ..runtime.torch_network import TorchNetwork
from ..spec.description import Description
from ..spec.errors import TextClfError
from ..spec.options import TrainingOptions
from ..spec.report import Report
from ..storage.checkpoint import Checkpoint
from ..storage.saving import tokenizer_config
from ..support.log import logger
from ..support.third_party import quiet
from ..tables.examples import Examples
from . import ngrams
from .building import build_model, class_weights
from .calibration import Blend, fit_blend
from .continuing import extend_model, rehearsal_rows
from .rows import Chunk, TokenRows, joined, tokenized, with_soft_rows
from .teacher import teacher_rows
from .trainer import History, Watchers, run_trainer

_HALF_PRECISION = ("embedding.weight", "ngrams.weight")  # the large tables


@dataclass(frozen=True)
class Job:
    """What to train on, and how."""

    examples: Examples
    held_out: NDArray[np.bool_]  # for validation
    options: TrainingOptions  # from `for_rows`
    start: TextClassifier | None = None
    unseen: NDArray[np.bool_] | None = None  # the rows that `start` was not trained on, if not all
    keeps_validation_apart: bool = False  # they are the user's own, and may be scored on again
    unlabelled: Sequence[str] = ()
    watchers: Watchers = field(default_factory=Watchers)

    @property
    def scored(self) -> NDArray[np.bool_]:
        """Among the held-out rows, those that no model has learned."""
        return (self.held_out if self.unseen is None else self.unseen)[self.held_out]


@dataclass(frozen=True)
class Fitted:
    checkpoint: Checkpoint  # its report has the options, the history and the vectors' source
    validation_probabilities: NDArray[np.float32]  # from before the refit, so on rows that the model had not seen


@quiet()
def fit(job: Job, folder: Path) -> Fitted:
    """`folder` is for checkpoints."""
    run = _Run(job, folder)
    run.tokenise()
    run.add_soft_rows()
    run.fit_ngrams(run.training)
    history = run.train_network()
    blend = run.calibrate()
    if job.options.refit:
        run.refit(epochs=max(2, len(history) // 4))
    return Fitted(run.assemble(blend, history), blend.probabilities.astype(np.float32))


class _Run:
    """The steps of `fit`, and what they hand to each other."""

    def __init__(self, job: Job, folder: Path) -> None:
        self.job, self.folder, self.options, self.labels = job, folder, job.options, job.examples.labels
        self.training, self.validation = job.examples.select(~job.held_out), job.examples.select(job.held_out)
        self.model, self.network, self.vocabulary = (
            extend_model(job.start, job.examples, job.options) if job.start else build_model(job.examples, job.options)
        )
        self.soft: list[Chunk] = []  # rows whose targets are another model's probabilities
        self.ngram_fitter: ngrams.NgramFitter | None = None
        self.ngram_model: ngrams.NgramModel | None = None

    def tokenise(self) -> None:
        self.limit = self._token_limit()
        self.rows = TokenRows(self._tokenized(self.training))
        self.validation_tokens, _ = joined(self._tokenized(self.validation))
        self.lengths = np.concatenate([self.rows.lengths, np.diff(self.validation_tokens.offsets)])
        if cut := np.count_nonzero(self.lengths == self.limit):
            later = " Prediction reads on to the end." * (self.limit < self.network.max_length)
            logger.warning(
                f"{cut:,} row(s) reach {self.limit:,} tokens, and training cut them there.{later} See --max-length."
            )

    def add_soft_rows(self) -> None:
        job, options = self.job, self.options
        if job.start:
            self.soft += rehearsal_rows(job.start, self.training, options.seed)
        if options.teacher:
            folder = self.folder / "teacher"
            self.soft += teacher_rows(
                self.training, self.validation, job.unlabelled, self.vocabulary, self.limit, options, folder
            )
            growth = 1 + sum(len(targets) for _, targets in self.soft) / len(self.training)
            self.options = replace(
                options, batch_size=(options.batch_size or 0) * (4 if growth > 8 else 2 if growth > 3 else 1)
            )
        if self.soft:
            self.rows = self._with_soft_rows(self.training)

    def fit_ngrams(self, examples: Examples) -> None:
        # A continued model keeps its n-gram path, inside the network's logits: refitting it would need the old texts.
        if not self.options.ngrams or self.job.start:
            return
        if self.ngram_fitter is None:
            self.ngram_fitter = ngrams.NgramFitter(self.vocabulary.pieces, int(self.lengths.sum()), self.labels)
        sample = examples.sample(int(ngrams.MOST_TOKENS / max(1, self.lengths.mean())), self.options.seed)
        weights = class_weights(self.job.examples, self.options)
        self.ngram_model = self.ngram_fitter.fit(*joined(self._tokenized(sample)), weights)

    def train_network(self) -> History:
        self.margins = [self.ngram_model.margins(self.validation_tokens)] if self.ngram_model else []

        def score(logits: NDArray[np.float32]) -> dict[str, float]:
            blend = self._blend(logits)
            accuracy = self.labels.hits(blend.logits, self.validation.targets).mean()
            return {"calibrated_loss": blend.loss, "accuracy": float(accuracy)}

        validation = TokenRows([(self.validation_tokens, self.validation.targets)]), score
        return run_trainer(
            self.model, self.labels, self.rows, self.options, self.folder / "main", self.job.watchers, validation
        )

    def calibrate(self) -> Blend:
        blend, scored = self._blend(TorchNetwork(self.model.eval()).logits(self.validation_tokens)), self.job.scored
        truth, precision = self.validation.targets[scored], self.options.target_precision
        self.labels = self.labels.with_thresholds(blend.probabilities[scored], truth, precision)
        return blend

    def refit(self, epochs: int) -> None:
        """A short, gentle second run gains as much as starting again, for a quarter of the time."""
        logger.info("Refitting with the validation rows.")
        self.fit_ngrams(self.job.examples)
        options = replace(
            self.options, epochs=epochs, max_steps=None, learning_rate=(self.options.learning_rate or 0) / 2
        )
        rows, watchers = self._with_soft_rows(self.job.examples), Watchers(deadline=self.job.watchers.deadline)
        run_trainer(self.model, self.labels, rows, options, self.folder / "refit", watchers)

    def assemble(self, blend: Blend, history: History) -> Checkpoint:
        """The blend is folded into the weights, so every interface gives calibrated logits."""
        network, found = self.network, self.ngram_model
        tensors = {name: tensor.cpu().numpy().copy() for name, tensor in self.model.state_dict().items()}
        for name in tensors.keys() & {"classifier.weight", "classifier.bias", "ngrams.weight"}:
            tensors[name] *= blend.scales[0]
        tensors["classifier.bias"] += blend.bias
        if found is not None:
            network = replace(network, ngram_buckets=found.buckets)
            tensors |= {"ngrams.weight": found.weight * blend.scales[1], "ngrams.squared_norm": found.squared_norm}
            tensors["classifier.bias"] += found.bias * blend.scales[1]
        tensors |= {name: value.astype(np.float16) for name, value in tensors.items() if name.endswith(_HALF_PRECISION)}
        vocabulary = self.vocabulary
        tokenizer = tokenizer_config(network.max_length, pad=PAD, unknown=UNKNOWN, mecab=vocabulary.kind == "mecab")
        report = Report(options=self.job.options.without_paths(), sources=vocabulary.origins, history=history)
        return Checkpoint(Description(network, self.labels), tensors, vocabulary.tokenizer_json, tokenizer, report)

    def _token_limit(self) -> int:
        """Most networks hold every position of a padded batch, so one long text would slow the whole run."""
        if self.options.max_length or self.model.tokens.best_windows_suffice:
            return self.options.max_length or min(self.network.max_length, 32_768)
        lengths = np.diff(self.vocabulary.tokenizer.encode(self.job.examples.sample(2000).texts(), 2048).offsets)
        return next((limit for limit in (512, 1024) if np.quantile(lengths, 0.99) <= limit), 2048)

    def _tokenized(self, examples: Examples) -> Any:
        return tokenized(examples, self.vocabulary.tokenizer, self.limit)

    def _with_soft_rows(self, examples: Examples) -> TokenRows:
        return TokenRows(with_soft_rows(self._tokenized(examples), self.soft, self.labels))

    def _blend(self, logits: NDArray[np.float32]) -> Blend:
        if not np.isfinite(logits).all():
            raise TextClfError("Training diverged: the loss is no longer finite. Lower --learning-rate.")
        # An earlier model may have seen the validation rows, so they are no ground for more confidence.
        largest_scale = 1.0 if self.job.start else 50.0
        return fit_blend([logits, *self.margins], self.validation.targets, self.labels, largest_scale)
