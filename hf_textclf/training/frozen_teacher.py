"""The default teacher: the encoder that gave the token vectors, frozen, under a small head."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from transformers import AutoConfig, AutoModel, AutoTokenizer

from ..spec.errors import first_line
from ..spec.options import public_name
from ..spec.thresholds import Floats
from ..support.log import logger
from ..support.memory import give_back_memory
from ..vocabulary.pretrained_tables import forget_tables
from .heads import ridge_logits, smoothed, unit, with_clusters
from .learning import Workbench
from .lessons import Lesson, blended, outputs_of, their_tokens
from .trainer import uses_gpu

_MAX_LENGTH = 128
_LEAST_TEXTS, _LEAST_SHARE = 50, 1 / 3  # fewer texts, or a smaller share of the labelled ones' number, teach nothing
_MOST_LABELLED, _MOST_UNLABELLED = 3_000, 20_000
_ENCODER_WORK = 6e12  # tokens times weights: 280,000 tokens for the usual encoders
_STUDENT_TOKENS = 600_000  # it reads each text to its end


def frozen_lesson(bench: Workbench) -> Lesson | None:
    """None where it cannot help."""
    job, name = bench.job, bench.vocabulary.encoder
    least = max(_LEAST_TEXTS, _LEAST_SHARE * len(job.examples))
    if not job.unlabelled:
        return None
    if min(len(job.unlabelled), _MOST_UNLABELLED) < least:
        return _skipped(bench, "they are too few beside the labelled ones to teach anything")
    forget_tables()  # the encoder needs the room
    give_back_memory()
    try:
        if name is None or not _is_encoder(name):
            return _skipped(bench, "--embeddings names no encoder to label them")
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModel.from_pretrained(name, dtype="float32", trust_remote_code=False)
    except (OSError, ValueError) as error:
        return _skipped(bench, f"{name} cannot be loaded as an encoder to label them ({first_line(error)})")

    rng, max_length = np.random.default_rng(job.options.seed), min(_MAX_LENGTH, model.config.max_position_embeddings)
    budget = _ENCODER_WORK / (model.num_parameters() - model.get_input_embeddings().weight.numel())
    known = rng.permutation(np.unique(job.examples.groups, return_index=True)[1])[:_MOST_LABELLED]
    known_texts = job.examples.select(known).texts()
    costs = their_tokens(tokenizer, known_texts, max_length).offsets
    known = known[: _fitting_in(budget / 2, costs)]
    texts = [job.unlabelled[row] for row in rng.permutation(len(job.unlabelled))[:_MOST_UNLABELLED]]
    tokens = bench.vocabulary.tokenizer.encode(texts, bench.limit)
    texts = texts[: _fitting_in(_STUDENT_TOKENS, tokens.offsets)]
    texts = texts[: _fitting_in(budget - costs[len(known)], their_tokens(tokenizer, texts, max_length).offsets)]
    if len(texts) < least or any(fold[known].all() for fold in job.folds):
        return _skipped(bench, "reading enough of them to teach anything would take too long")

    logger.info(
        f"{public_name(name)} reads {len(texts):,} of the {len(job.unlabelled):,} unlabelled texts, to label them."
    )
    everything = their_tokens(tokenizer, [*known_texts[: len(known)], *texts], max_length)
    del tokenizer
    give_back_memory()
    vectors = unit(outputs_of(model.to("cuda" if uses_gpu(job.options) else "cpu"), everything, _mean_state, "Reading"))
    del model
    vectors, targets = unit(vectors - vectors.mean(axis=0)), job.examples.targets[known]
    (labelled, wanted), smooth = np.split(vectors, [len(known)]), np.split(smoothed(vectors), [len(known)])

    def teach(fold: int, own_logits: Floats) -> Floats:
        shown = ~job.folds[fold][known]
        logits = blended(ridge_logits(smooth[0][shown], targets[shown], bench.labels, smooth[1]), own_logits)
        return with_clusters(labelled[shown], targets[shown], bench.labels, wanted, logits)

    return Lesson(public_name(name), tokens.first(len(texts)), len(texts), teach)


def _is_encoder(name: str) -> bool:
    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    return hasattr(config, "max_position_embeddings") and not config.is_encoder_decoder


def _skipped(bench: Workbench, reason: str) -> Lesson | None:
    if not bench.job.options.teacher:
        logger.info(f"The {len(bench.job.unlabelled):,} unlabelled text(s) are not learned from: {reason}.")
    return None


def _fitting_in(budget: float, offsets: NDArray[np.int64]) -> int:
    """How many texts, from the first."""
    return int(np.searchsorted(offsets, budget, side="right")) - 1


def _mean_state(output: Any, mask: Any) -> Any:
    return (output.last_hidden_state * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
