"""Running a model over a column of texts: in which pieces, on how many threads, and through which kernels."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..spec.errors import TextClfError
from ..storage.checkpoint import Checkpoint
from ..support.log import logger
from .compiling import interpreting, run, unchecked
from .deciding import Rules, decide
from .folding import FoldedNetwork
from .fused import SKIPPED, Fused, answer_texts
from .texts import ONE_TEXT, Column, as_texts, mean_size, packed, picked
from .threads import THREADS, map_in_threads
from .tokenizing import TextTokenizer, Tokens

Arrays = tuple[NDArray[Any], ...]
Result = TypeVar("Result")

# Work is counted in characters, with some more for each text.
_CHUNK_WORK, _WORK_PER_TEXT = 60_000, 32
_FEW_TEXTS, _FEW_CHARACTERS = 128, 20_000
_FLOAT, _INT = np.dtype(np.float32), np.dtype(np.int64)
_INTERPRETED_WORK = 40_000  # takes about as long as loading the compiled kernels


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


class Engine:
    def __init__(self, checkpoint: Checkpoint, tokenizer: TextTokenizer) -> None:
        self.tokenizer, self.rules, self._labels = tokenizer, Rules.of(checkpoint), len(checkpoint.labels.names)
        self.network: Any = FoldedNetwork(checkpoint) if checkpoint.network.kernel else _through_torch(checkpoint)
        self._allowance = _INTERPRETED_WORK if self.network.convolutions else -1  # below 0: nothing is interpreted
        self._pinned: Any = None
        self._answer_texts: Any = None

    def warm_up(self) -> None:
        """Load or compile what answering needs."""
        if self.network.convolutions and (twin := self.tokenizer.twin):
            from .pinning import Pinned

            pinned = Pinned(Fused(twin, self.network.convolutions, self.network.head, self.rules))
            self._answer_texts = unchecked(
                answer_texts, pinned.kind, b"", ONE_TEXT, 1, np.empty((2, 2), _FLOAT), np.empty(2, _INT)
            )
            self._pinned = pinned
        self._allowance = -1
        self.answer(["a"], 9, CutTexts(9))
        self.score_tokens(Tokens.from_rows([[1]]))  # as for a text that `tokenizers` has to cut

    def manner_for(self, texts: int, characters: float) -> AbstractContextManager[Any]:
        """Until it is warm, a little work is interpreted. Entering gives None then, and otherwise True."""
        if self._allowance >= 0:
            if (work := self._work(texts, characters)) <= self._allowance:
                self._allowance -= work
                return interpreting()
            self.warm_up()
        return nullcontext(True)

    def answer(self, texts: Column, limit: int, cuts: CutTexts | None) -> Arrays:
        """Probabilities, and likeliest label ids. Without `cuts`, it says itself what was cut."""
        if self._allowance >= 0 and self._work(len(texts), self._characters(texts)) > self._allowance:
            self.warm_up()
        if (pinned := self._pinned) is None:
            return self.over_tokens(self.score_tokens, texts, limit, cuts)
        count = len(texts)
        arrays = probabilities, best = np.empty((count, self._labels), _FLOAT), np.empty(count, _INT)
        if 0 < count <= _FEW_TEXTS and type(text := texts[0]) is str and count * len(text) <= _FEW_CHARACTERS:
            data, starts = packed(texts, 0) if count > 1 else (text.encode("utf-8", "surrogatepass"), ONE_TEXT)
            if len(data) <= 4 * _FEW_CHARACTERS and (  # for so little, planning would cost as much as the work
                self._answer_texts(pinned.address, data, starts, limit, probabilities, best) == (0, 0)
            ):
                return arrays
        return self._answer_in_chunks(pinned, texts, limit, cuts, arrays)

    def _answer_in_chunks(
        self, pinned: Any, texts: Column, limit: int, cuts: CutTexts | None, arrays: Arrays
    ) -> Arrays:
        def answer_rows(rows: slice) -> int:
            probabilities, best = arrays[0][rows], arrays[1][rows]
            data, starts = packed(part := texts[rows], rows.start)
            skips, cut = self._answer_texts(pinned.address, data, starts, limit, probabilities, best)
            if skips:
                tokens = self.tokenizer.by_reference(picked(part, skipped := np.flatnonzero(best == SKIPPED)), limit)
                probabilities[skipped], best[skipped] = self.score_tokens(tokens)
                cut += _count_cut(tokens, limit)
            return cut

        if len(texts):
            _note_cuts(sum(self._in_chunks(answer_rows, texts)), limit, cuts)
        return arrays

    def over_tokens(
        self, compute: Callable[[Tokens], Arrays], texts: Column, limit: int, cuts: CutTexts | None
    ) -> Arrays:
        """`compute` gives arrays with a row for each text."""

        def compute_rows(rows: slice) -> tuple[Arrays, int]:
            if is_compiled:
                tokens = self.tokenizer.encode(texts[rows], limit, rows.start)
            else:
                tokens = self.tokenizer.by_reference(as_texts(texts[rows], rows.start), limit)
            return compute(tokens), _count_cut(tokens, limit)

        with self.manner_for(len(texts), self._characters(texts)) as is_compiled:
            is_whole = not is_compiled or len(texts) < 2
            found = [compute_rows(slice(0, None))] if is_whole else self._in_chunks(compute_rows, texts)
        parts, cut = zip(*found, strict=True)
        _note_cuts(sum(cut), limit, cuts)
        return parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))

    def score_tokens(self, tokens: Tokens) -> Arrays:
        scores = self.network.logits(tokens)
        run(decide, self.rules, *tokens, scores, best := np.empty(len(scores), np.int64))
        return scores, best

    def _characters(self, texts: Column) -> float:
        """Counted only while it matters."""
        return len(texts) * mean_size(texts) if len(texts) and self._allowance >= 0 else 0

    def _work(self, texts: int, characters: float) -> int:
        return int(characters) + texts * (100 + 30 * self._labels)

    def _in_chunks(self, function: Callable[[slice], Result], texts: Column) -> list[Result]:
        work, per_thread = int(len(texts) * (mean_size(texts) + _WORK_PER_TEXT)), self.network.characters_per_thread
        threads = max(1, min(THREADS, work // per_thread)) if per_thread else 1
        if threads == 1 and work <= _CHUNK_WORK:
            return [function(slice(0, None))]
        size = -(-len(texts) // (threads * -(-work // (threads * _CHUNK_WORK))))
        chunks = [slice(start, start + size) for start in range(0, len(texts), size)]
        return map_in_threads(function, chunks) if threads > 1 else list(map(function, chunks))


def _count_cut(tokens: Tokens, limit: int) -> int:
    return int(np.count_nonzero(np.diff(tokens.offsets) == limit)) if len(tokens.ids) >= limit else 0


def _note_cuts(count: int, limit: int, cuts: CutTexts | None) -> None:
    if count:
        (counted := cuts or CutTexts(limit)).counts.append(count)
        if cuts is None:
            counted.say()


def _through_torch(checkpoint: Checkpoint) -> Any:
    try:
        from .torch_network import TorchNetwork, torch_model
    except ImportError as error:
        raise TextClfError(f"{checkpoint.name} has no fast kernel. Run: pip install torch transformers") from error
    return TorchNetwork(torch_model(checkpoint))
