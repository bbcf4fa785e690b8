"""The default CNN from bytes to decisions in one kernel, some texts at a time so that its arrays stay small."""

from typing import Any, NamedTuple

from .compiling import kernel
from .deciding import Rules, decide
from .kernels import Convolutions, Head, add_gram_scores, distinct_grams, linear, max_convolutions
from .lanes import prefetch
from .unigram import Pieces, encode, text_bounds

SKIPPED = -100  # in place of a decision: the text is one for `tokenizers`
_BLOCK_TEXTS, _BLOCK_BYTES = 512, 65_536
_FEATURE_ROWS = 32


class Fused(NamedTuple):
    pieces: Pieces
    convolutions: Convolutions
    head: Head
    rules: Rules


@kernel
def answer_texts(pinned: Any, data: Any, starts: Any, limit: int, probabilities: Any, best: Any) -> tuple[int, int]:
    """`pinned` points at a `Fused`. Fills the last two, and gives the numbers of texts skipped and cut."""
    model, bounds = pinned[0], text_bounds(data, starts)
    first = skips = cut = 0
    while first < len(best):
        last = first + 1
        while last < min(first + _BLOCK_TEXTS, len(best)) and bounds[last] - bounds[first] < _BLOCK_BYTES:
            last += 1
        ids, offsets, skipped = encode(model.pieces, data, bounds[first : last + 1], limit)
        head, scores = model.head, probabilities[first:last]
        if len(best) == 1:  # nothing else will hide the wait for its rows
            width = model.convolutions.table.shape[1]
            for token in ids[:64]:
                for column in range(0, width, 32):
                    prefetch(model.convolutions.table, token * width + column)
        # The grams come first, so that their rows have arrived by the time they are needed.
        grams, ends = distinct_grams(ids, offsets, head.ngrams)
        for at in range(0, last - first, _FEATURE_ROWS):
            features = max_convolutions(ids, offsets[at : at + _FEATURE_ROWS + 1], model.convolutions)
            linear(features, head.weight, head.bias, scores[at:])
        add_gram_scores(grams, ends, head.ngrams.table, scores)
        decide(model.rules, ids, offsets, scores, best[first:last])
        for text in range(last - first):
            cut += offsets[text + 1] - offsets[text] == limit
        for text in skipped:
            best[first + text] = SKIPPED
        first, skips = last, skips + len(skipped)
    return skips, cut
