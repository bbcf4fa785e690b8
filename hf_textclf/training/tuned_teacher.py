"""`--teacher`: a fine-tuned transformer labels the unlabelled texts, the training texts and variations of both."""

import math
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer, PrinterCallback, Trainer

from ..runtime.tokenizing import Tokens
from ..spec.errors import TextClfError, first_line
from ..spec.options import TrainingOptions, public_name
from ..spec.thresholds import Floats
from ..support.files import atomic_path
from ..support.hub_errors import explaining_hub_errors
from ..support.log import logger
from ..tables.cells import text_group
from ..tables.examples import Examples
from ..tables.label_cells import label_key
from .augmenting import vary
from .learning import Workbench
from .lessons import Lesson, blended, outputs_of, their_tokens
from .trainer import Progress, is_writer, training_arguments, uses_gpu

_MAX_LENGTH = 256
_MOST_ROWS = 50_000  # to fine-tune on
_VARIATIONS_PER_ROW, _VARIED_TOKENS = 20, 1_500_000


def tuned_lesson(bench: Workbench) -> Lesson | None:
    """The teacher is shown no validation text."""
    job, options, vocabulary, folder = bench.job, bench.job.options, bench.vocabulary, bench.folder / "teacher"
    if not options.teacher:
        return None
    name, saved = public_name(options.teacher), folder / "lesson.npz"

    def lesson(tokens: Tokens, logits: Floats) -> Lesson:
        return Lesson(name, tokens, len(job.unlabelled), lambda _, own_logits: blended(logits, own_logits))

    if saved.exists():
        with np.load(saved) as arrays:
            return lesson(Tokens(arrays["ids"], arrays["offsets"]), arrays["logits"])
    [held_out] = job.folds
    sample, hidden = (
        job.examples.select(~held_out).sample(_MOST_ROWS, options.seed),
        set(job.validation.groups.tolist()),
    )
    real, limit = [*job.unlabelled, *sample.texts()], min(bench.limit, _MAX_LENGTH)
    mean_tokens = len(vocabulary.tokenizer.encode(real, limit).ids) / len(real)
    count = int(min(_VARIATIONS_PER_ROW * len(real), _VARIED_TOKENS / max(1, mean_tokens)))
    varied = vary(real, count, vocabulary, limit, options.seed)
    texts = [*real, *(text for text in varied if text_group(text) not in hidden)]

    model, tokenizer, columns = _teacher_for(sample, options, folder)
    logits = outputs_of(
        model, their_tokens(tokenizer, texts, _MAX_LENGTH), lambda output, _: output.logits, "Labelling"
    )
    logits, tokens = logits[:, columns] / bench.labels.teacher_temperature, vocabulary.tokenizer.encode(texts, limit)
    logger.info(f"The teacher labelled {len(real):,} texts and {len(texts) - len(real):,} variations of them.")
    if is_writer():
        with atomic_path(saved) as scratch, scratch.open("wb") as file:
            np.savez(file, ids=tokens.ids, offsets=tokens.offsets, logits=logits)
    return lesson(tokens, logits)


def _teacher_for(training: Examples, options: TrainingOptions, folder: Path) -> tuple[Any, Any, list[int]]:
    """A classifier, its tokenizer, and its output column for each of our labels."""
    name, labels = str(options.teacher), training.labels
    with explaining_hub_errors(f"Cannot load the teacher {name}"):
        try:
            config = AutoConfig.from_pretrained(name, trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            columns = {label_key(label): index for index, label in (config.id2label or {}).items()}
            is_classifier = any(kind.endswith("ForSequenceClassification") for kind in config.architectures or ())
            if is_classifier and all(label_key(label) in columns for label in labels.names):
                logger.info(f"{name} already has these labels, so it teaches as it is.")
                model = AutoModelForSequenceClassification.from_pretrained(name, dtype="float32")
                device = "cuda" if uses_gpu(options) else "cpu"
                return model.to(device), tokenizer, [columns[label_key(label)] for label in labels.names]
            torch.manual_seed(options.seed)
            config.id2label = dict(enumerate(labels.names))
            config.problem_type = labels.problem_type
            model = AutoModelForSequenceClassification.from_pretrained(
                name, config=config, ignore_mismatched_sizes=True, dtype="float32"
            )
        except (OSError, ValueError) as error:
            raise TextClfError(f"Cannot load the teacher {name}: {first_line(error)}") from error
    if tokenizer.pad_token is None:
        raise TextClfError(f"The teacher {name} has no padding token. Choose an encoder, such as a BERT model.")
    logger.info(f"Fine-tuning {name} on {len(training):,} training rows.")
    fine_tune(model, tokenizer, training, options, folder)
    return model, tokenizer, list(range(len(labels.names)))


def fine_tune(
    model: Any, tokenizer: Any, training: Examples, options: TrainingOptions, folder: Path, epochs: int | None = None
) -> None:
    model.get_input_embeddings().requires_grad_(False)  # most of a small encoder's weights, and little of its gain
    targets: NDArray[Any] = training.targets.astype(training.labels.target_type)
    ids = tokenizer(training.texts(), truncation=True, max_length=_MAX_LENGTH)["input_ids"]
    size, steps_per_epoch = model.num_parameters(only_trainable=True), math.ceil(len(training) / 32)
    # A fresh head over many classes needs more steps than a handful of epochs give.
    epochs = epochs or min(20, max(3, math.ceil((400 + 20 * len(training.labels.names)) / steps_per_epoch)))
    arguments = training_arguments(
        folder,
        options,
        batch_size=32,
        num_train_epochs=epochs,
        learning_rate=2e-4 if size < 15_000_000 else 1e-4 if size < 30_000_000 else 4e-5,
        warmup_steps=0.1,
        weight_decay=0.01,
        train_sampling_strategy="group_by_length",
        save_strategy="no",
    )
    arguments.ddp_find_unused_parameters = True
    rows = datasets.Dataset.from_dict({"input_ids": ids, "labels": targets.tolist()})
    trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer, callbacks=[Progress("Teacher")])
    trainer.remove_callback(PrinterCallback)
    trainer.train()
