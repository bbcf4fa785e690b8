"""The recipe: n-gram path, network, blend, and a refit with the validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import TextClfError
from ..log import logger
from ..runtime.checkpoint import Checkpoint
from ..runtime.classifier import TextClassifier
from ..runtime.torch_network import TorchNetwork
from ..tables.examples import Examples
from ..third_party import quiet
from ..vocabulary.vocabulary import Vocabulary
from . import ngrams
from .building import build_model, class_weights
from .calibration import Blend, fit_blend, fit_cutoffs, fit_threshold
from .continuing import extend_model, rehearsal_rows
from .options import TrainingOptions
from .rows import Chunk, TokenRows, joined, tokenized, with_soft_rows
from .teacher import teacher_rows
from .trainer import History, run_trainer

_HALF_PRECISION = ("embedding.weight", "ngrams.weight")  # the large tables


@dataclass(frozen=True)
class Fitted:
    checkpoint: Checkpoint
    history: History
    validation_probabilities: NDArray[np.float32]  # from before the refit, so on rows that the model had not seen
    table: dict[str, Any] | None


@quiet()
def fit(
    examples: Examples,
    held_out: NDArray[np.bool_],
    options: TrainingOptions,
    folder: Path,
    *,
    start: TextClassifier | None = None,
    unseen: NDArray[np.bool_] | None = None,
    unlabelled: Sequence[str] = (),
    deadline: float | None = None,
) -> Fitted:
    """Train on `examples`, with the `held_out` ones for validation. `options` come from `for_rows`.

    `unseen` marks the rows that `start` was not trained on.
    """
    training, validation = examples.select(~held_out), examples.select(held_out)
    model, vocabulary = build_model(examples, options) if start is None else extend_model(start, examples, options)
    limit, labels = _training_limit(model, vocabulary, examples, options), len(examples.labels.names)
    soft: list[Chunk] = [] if start is None else rehearsal_rows(start, training, options.seed)
    if options.teacher:
        soft += teacher_rows(training, validation, unlabelled, vocabulary, limit, options, folder / "teacher")
        options = replace(options, batch_size=_grown_batch_size(options, len(training), soft))

    def rows_of(chosen: Examples) -> TokenRows:
        return TokenRows(with_soft_rows(tokenized(chosen, vocabulary.tokenizer, limit), soft, labels))

    rows = rows_of(training)
    validation_chunk = validation_tokens, targets = joined(tokenized(validation, vocabulary.tokenizer, limit))
    lengths = np.concatenate([rows.lengths[: len(training)], np.diff(validation_tokens.offsets)])
    if cut := np.count_nonzero(lengths == limit):
        later = " Prediction reads on to the end." * (limit < model.config.max_length)
        logger.warning(f"{cut:,} row(s) reach {limit:,} tokens, and training cut them there.{later} See --max-length.")

    # A continued model keeps its n-gram path, inside the network's logits: refitting it would need the old texts.
    fitter = ngrams.NgramFitter(vocabulary.pieces, int(lengths.sum()), labels) if options.ngrams and not start else None

    def fit_ngrams(chosen: Examples) -> ngrams.NgramModel | None:
        if fitter is None:
            return None
        sample = chosen.sample(int(ngrams.MOST_TOKENS / max(1, lengths.mean())), options.seed)
        weights = class_weights(examples, options)
        return fitter.fit(*joined(tokenized(sample, vocabulary.tokenizer, limit)), weights)

    ngram_model = fit_ngrams(training)
    margins = [ngram_model.margins(validation_tokens)] if ngram_model else []

    def blend_with(logits: NDArray[np.float32]) -> Blend:
        if not np.isfinite(logits).all():
            raise TextClfError("Training diverged: the loss is no longer finite. Lower --learning-rate.")
        # An earlier model may have seen the validation rows, so they are no ground for more confidence.
        return fit_blend([logits, *margins], targets, **({"largest_scale": 1.0} if start else {}))

    def score(logits: NDArray[np.float32]) -> dict[str, float]:
        blend = blend_with(logits)
        found = blend.probabilities
        right = ((found > 0.5) == targets).all(1) if targets.ndim == 2 else found.argmax(1) == targets
        return {"calibrated_loss": blend.loss, "accuracy": float(right.mean())}

    history = run_trainer(
        model, rows, options, folder / "main", validation=TokenRows([validation_chunk]), score=score, deadline=deadline
    )
    blend = blend_with(TorchNetwork(model.eval()).logits(validation_tokens))
    if options.refit:
        logger.info("Refitting with the validation rows.")
        ngram_model = fit_ngrams(examples)
        # A short, gentle second run gains as much as starting again, for a quarter of the time.
        rate, epochs = (options.learning_rate or 0) / 2, max(2, len(history) // 4)
        again = replace(options, epochs=epochs, max_steps=None, learning_rate=rate)
        run_trainer(model, rows_of(examples), again, folder / "refit", deadline=deadline)

    checkpoint = _assemble(model, vocabulary, ngram_model, blend)
    if targets.ndim == 2:
        checkpoint.config["cutoffs"] = fit_cutoffs(blend.probabilities, targets)
    elif options.target_precision:
        scored = slice(None) if unseen is None else unseen[held_out]
        confidence, right = blend.probabilities.max(1)[scored], (blend.probabilities.argmax(1) == targets)[scored]
        checkpoint.config["unsure_below"] = fit_threshold(confidence, right, options.target_precision)
    return Fitted(checkpoint, history, blend.probabilities.astype(np.float32), vocabulary.origin)


def _training_limit(model: Any, vocabulary: Vocabulary, examples: Examples, options: TrainingOptions) -> int:
    """Most networks hold every position of a padded batch, so one long text would slow the whole run."""
    if options.max_length or model.tokens.best_windows_suffice:
        return int(options.max_length or min(model.config.max_length, 32_768))
    lengths = np.diff(vocabulary.tokenizer.encode(examples.sample(2000).texts(), 2048).offsets)
    return next((limit for limit in (512, 1024) if np.quantile(lengths, 0.99) <= limit), 2048)


def _grown_batch_size(options: TrainingOptions, labelled: int, soft: list[Chunk]) -> int:
    """With many more rows to an epoch, batches grow."""
    growth = 1 + sum(len(targets) for _, targets in soft) / labelled
    assert options.batch_size is not None
    return options.batch_size * (4 if growth > 8 else 2 if growth > 3 else 1)


def _assemble(model: Any, vocabulary: Vocabulary, ngram_model: ngrams.NgramModel | None, blend: Blend) -> Checkpoint:
    """The finished model. The blend is folded into the weights, so every interface gives calibrated logits."""
    config = model.config.to_dict() | {"cutoffs": None, "unsure_below": 0.0}
    tensors = {name: tensor.cpu().numpy().copy() for name, tensor in model.state_dict().items()}
    for name in tensors.keys() & {"classifier.weight", "classifier.bias", "ngrams.weight"}:
        tensors[name] *= blend.scales[0]
    tensors["classifier.bias"] += blend.bias
    if ngram_model is not None:
        config["ngram_buckets"] = ngram_model.buckets
        tensors["ngrams.weight"], tensors["ngrams.squared_norm"] = (
            ngram_model.weight * blend.scales[1],
            ngram_model.squared_norm,
        )
        tensors["classifier.bias"] += ngram_model.bias * blend.scales[1]
    tensors |= {name: tensor.astype(np.float16) for name, tensor in tensors.items() if name.endswith(_HALF_PRECISION)}
    return Checkpoint(config, tensors, vocabulary.tokenizer_json, vocabulary.kind == "mecab")
