"""Keeping a continued model from forgetting the classes that its new data is short of."""

from dataclasses import replace

import numpy as np

from ..runtime.classifier import TextClassifier
from ..runtime.text_rules import UNKNOWN_ID
from ..runtime.tokenizing import Tokens
from ..spec.labels import Labels
from ..spec.thresholds import Floats
from ..support.log import listed, logger
from ..tables.examples import Examples
from .calibration import Blend
from .familiarity import general_frequencies
from .rows import Chunk

_ROWS_PER_CLASS, _MOST_ROWS = (300, 2000), 8000
_COMMON_SHARE = 0.02  # a token in more of the old rows belongs to the frame of a sentence
_AFFINITY_POWER = 3  # a token read alone gets timid probabilities
_RECALL_SHARE = 0.8  # of the old classes' recall


class Rehearsal:
    def __init__(self, start: TextClassifier, examples: Examples) -> None:
        self._start, counts = start, examples.counts()
        self._usual = counts[counts > 0].mean()
        self._short = np.flatnonzero(counts[: len(start.labels)] < self._usual / 2)
        self._each = int(min(np.clip(3 * self._usual, *_ROWS_PER_CLASS), _MOST_ROWS / max(1, len(self._short))))
        self.size = self._each * len(self._short)
        # Then the validation rows cannot speak for the old classes: not for an epoch, nor for a calibration.
        self.covers_most = len(self._short) > len(start.labels) / 2
        if self.size:
            names = listed([start.labels[label] for label in self._short])
            logger.info(
                f"The data has few or no rows of {names}, so they are rehearsed. Real rows would keep them better."
            )

    def rows(self, training: Examples, seed: int) -> Chunk:
        """Made-up rows, labelled by the old model.

        No training text is saved with a model. So each row is tokens drawn as an old class would use them, set among
        some of the common words of a new text: reading like real text must not become the mark of the new classes.
        """
        start, shares, rng, rows = self._start, self._shares_of_old_rows(), np.random.default_rng(seed), []
        tokens = np.arange(len(shares), dtype=np.int32)
        affinity = start.score_tokens(Tokens(tokens, np.arange(len(tokens) + 1)))[0].astype(np.float64) + 1e-9
        affinity = (affinity / affinity.mean(axis=0)) ** _AFFINITY_POWER  # (tokens, old labels)
        usage = affinity / affinity.sum(axis=1, keepdims=True) * shares[:, None]
        texts = start.tokenizer.encode(training.sample(2000, seed).texts(), 512).rows()
        for label in self._short:
            ids, offsets = Tokens.from_rows([texts[row] for row in rng.integers(len(texts), size=self._each)])
            drawn = rng.choice(tokens, len(ids), p=usage[:, label] / usage[:, label].sum())
            is_kept = rng.random(len(ids)) < np.repeat(rng.random(self._each), np.diff(offsets))
            rows += Tokens(np.where(is_kept & (shares[ids] > _COMMON_SHARE), ids, drawn), offsets).rows()
        made_up, new_labels = Tokens.from_rows(rows), len(training.labels.names) - len(start.labels)
        return made_up, np.pad(start.score_tokens(made_up)[0], [(0, 0), (0, new_labels)])

    def blend(self, logits: Floats, validation: Examples) -> Blend:
        """The old calibration stays. Nothing shows how many old texts a new class takes, but it takes few while it
        finds a little less of its own than the old classes found of theirs. So its bias is set by that."""
        labels, old, shift = validation.labels, len(self._start.labels), np.zeros(logits.shape[1])
        truth = labels.indicators(validation.targets)
        if not labels.calibrates_each_label and (is_new := truth[:, old:].any(axis=1)).any():
            recall = _RECALL_SHARE * (self._start.checkpoint.report.scores or {}).get("macro_recall", 0.9)
            leads = logits[is_new, old:].max(axis=1) - logits[is_new, :old].max(axis=1)
            # A class that training could not tell apart is raised only so far.
            shift[old:] = min(-np.quantile(leads, 1 - recall), 1 + np.log(max(1, self._each / self._usual)))
        logits = logits + shift
        return Blend(
            np.ones(1), shift, labels.loss(logits, truth.astype(np.float64)), logits, labels.probabilities(logits)
        )

    def with_old_cutoffs(self, labels: Labels) -> Labels:
        if not (labels.cutoffs and (old := self._start.checkpoint.labels.cutoffs)):
            return labels
        return replace(
            labels, cutoffs=tuple(old[i] if i in self._short else new for i, new in enumerate(labels.cutoffs))
        )

    def _shares_of_old_rows(self) -> Floats:
        """That hold each token. Where that was not saved, by Zipf's law and the tokens that have n-gram weight."""
        checkpoint = self._start.checkpoint
        shares = 10 * general_frequencies(checkpoint.tokenizer_json)
        if checkpoint.network.token_evidence:
            shares = checkpoint.weights("evidence.row_share") + shares / 1000
        elif checkpoint.network.ngram_buckets:
            weights = np.abs(checkpoint.weights("ngrams.weight")[: len(shares)]).max(axis=1)
            shares = shares + 0.05 * (weights / (weights.max() + 1e-9)) ** 2
        shares[: UNKNOWN_ID + 1] = 0
        return shares
