"""The recipe: rows in, checkpoint out."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..runtime.text_rules import PAD, UNKNOWN
from ..spec.description import Description
from ..spec.options import TrainingOptions
from ..spec.report import Report
from ..spec.thresholds import Floats
from ..storage.checkpoint import Checkpoint
from ..storage.saving import tokenizer_config
from ..support.log import logger, progress, silenced
from ..support.third_party import quiet
from .calibration import Blend, usual_logits
from .familiarity import TokenCounts
from .frozen_teacher import frozen_lesson
from .job import Fitted, Job
from .learning import Learner, SoftRows, Workbench
from .lessons import Lesson
from .tuned_teacher import tuned_lesson

_HALF_PRECISION = ("embedding.weight", "ngrams.weight")  # the large tables


@dataclass(frozen=True)
class _Attempt:
    """One way to train, tried on every fold."""

    options: TrainingOptions
    first: Learner
    blend: Blend  # on the validation rows
    opinions: list[list[Floats]]  # for each fold, its logits for the texts of each lesson
    lesson: Lesson | None = None
    soft: SoftRows | None = None  # what the folds were taught, on average


@quiet()
def fit(job: Job, folder: Path) -> Fitted:
    """`folder` is for checkpoints."""
    bench = Workbench(job, folder)
    lessons = [lesson for prepare in (frozen_lesson, tuned_lesson) if (lesson := prepare(bench))]
    best = alone = _attempt(bench, "alone", bench.options_with(0), [None] * len(job.folds), lessons)
    for index, lesson in enumerate(lessons):
        taught = _taught(bench, f"taught-{index}", lesson, [opinions[index] for opinions in alone.opinions])
        is_better = taught.blend.loss < best.blend.loss
        logger.info(
            f"Taught by {lesson.teacher}, the validation loss is {taught.blend.loss:.3f} against {best.blend.loss:.3f}"
            f", so that model is {'kept' if is_better else 'dropped'}."
        )
        best = taught if is_better else best
    return _assemble(bench, best, _refit(bench, best) if job.options.refit else best.first)


def _attempt(
    bench: Workbench, name: str, options: TrainingOptions, soft: Sequence[SoftRows | None], lessons: Sequence[Lesson]
) -> _Attempt:
    """`soft` has an entry for each fold. The first fold is the one that people watch."""
    job, parts, opinions, first = bench.job, [], [], None
    with (
        progress("Cross-validating", total=len(job.folds), unit="fold") if job.cross_validates else nullcontext() as bar
    ):
        for index, fold in enumerate(job.folds):
            training, validation = job.examples.select(~fold), job.examples.select(fold)
            with silenced() if index else nullcontext():
                watched_on = None if index else validation
                learner = bench.learn(f"{name}-{index}", training, options, soft[index], watched_on=watched_on)
            if first is None:
                first, options = learner, replace(options, epochs=len(learner.history))
            parts.append(learner.parts(bench.tokens_of(validation)))
            opinions.append([usual_logits(learner.parts(lesson.tokens)) for lesson in lessons])
            if bar is not None:
                bar.update()
    assert first is not None
    blend = bench.blend([np.concatenate(part) for part in zip(*parts, strict=True)], job.validation)
    return _Attempt(options, first, blend, opinions)


def _taught(bench: Workbench, name: str, lesson: Lesson, own_logits: Sequence[Floats]) -> _Attempt:
    logits = [lesson.teach(fold, own) for fold, own in enumerate(own_logits)]
    *each, mean = (
        SoftRows(lesson.tokens, bench.labels.probabilities(found), lesson.real)
        for found in (*logits, np.mean(logits, axis=0))
    )
    options = bench.options_with(len(mean.probabilities))
    logger.info(f"Training again, with the {len(mean.probabilities):,} texts that the teacher labelled.")
    return replace(_attempt(bench, name, options, each, ()), lesson=lesson, soft=mean)


def _refit(bench: Workbench, attempt: _Attempt) -> Learner:
    logger.info("Refitting with the validation rows.")
    options, examples = attempt.options, bench.job.examples
    if bench.repeats_runs:  # just as the scored runs were trained, so that their calibration holds
        return bench.learn("refit", examples, options, attempt.soft)
    # A short, gentle second run gains as much as starting again, for a quarter of the time.
    epochs, rate = max(2, (options.epochs or 0) // 4), (options.learning_rate or 0) / 2
    options = replace(options, epochs=epochs, max_steps=None, learning_rate=rate)
    return bench.learn("refit", examples, options, attempt.soft, model=attempt.first.model)


def _assemble(bench: Workbench, attempt: _Attempt, learner: Learner) -> Fitted:
    """The blend is folded into the weights, so every interface gives calibrated logits."""
    job, vocabulary, network, blend, found = (
        bench.job,
        bench.vocabulary,
        bench.network,
        attempt.blend,
        learner.ngram_model,
    )
    tensors = {name: tensor.cpu().numpy().copy() for name, tensor in learner.model.state_dict().items()}
    for name in tensors.keys() & {"classifier.weight", "classifier.bias", "ngrams.weight"}:
        tensors[name] *= blend.scales[0]
    tensors["classifier.bias"] += blend.bias
    if found is not None:
        network = replace(network, ngram_buckets=found.buckets)
        tensors |= {"ngrams.weight": found.weight * blend.scales[1], "ngrams.squared_norm": found.squared_norm}
        tensors["classifier.bias"] += found.bias * blend.scales[1]
    tensors |= {name: value.astype(np.float16) for name, value in tensors.items() if name.endswith(_HALF_PRECISION)}

    validation = job.validation
    familiarity: Floats = np.ones(len(validation))
    # If an earlier model kept no evidence of its texts, the new rows alone would make strangers of them.
    if job.start is None or network.token_evidence:
        counts = TokenCounts(
            job.examples, vocabulary, job.options.min_rows, job.start.checkpoint if job.start else None
        )
        network, familiarity = replace(network, token_evidence=True), counts.left_out_familiarity(validation)
        tensors |= counts.tensors()
    probabilities, truth = blend.probabilities[job.scored], validation.targets[job.scored]
    labels = bench.labels.with_thresholds(probabilities, truth, job.options.target_precision)
    labels = bench.rehearsal.with_old_cutoffs(labels) if bench.rehearsal else labels
    tokenizer = tokenizer_config(network.max_length, pad=PAD, unknown=UNKNOWN, mecab=vocabulary.kind == "mecab")
    report = Report(
        options=job.options.without_paths(),
        sources=vocabulary.origins,
        history=attempt.first.history,
        folds=len(job.folds),
        teacher=attempt.lesson.teacher if attempt.lesson else None,
        model_labelled_rows=attempt.lesson.real if attempt.lesson else 0,
    )
    checkpoint = Checkpoint(Description(network, labels), tensors, vocabulary.tokenizer_json, tokenizer, report)
    return Fitted(checkpoint, blend.probabilities.astype(np.float32), familiarity.astype(np.float32))
