"""Which parts of a text drove an answer: each is taken out in turn, and the answer's log-odds are watched."""

from collections.abc import Callable
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from .tokenizing import Tokens

# Each part costs one pass over the text, so a long text is explained in longer parts.
_MOST_PARTS, _MOST_TOKENS_READ = 128, 1_000_000


class Span(TypedDict):
    """`text` is `original[start:end]`. `weight` is the log-odds lost without it; below 0, it spoke against."""

    start: int
    end: int
    text: str
    weight: float


def explain_tokens(
    text: str, ids: list[int], places: list[tuple[int, int]], log_odds: Callable[[Tokens], NDArray[np.float32]]
) -> list[Span]:
    firsts = [index for index in range(len(ids)) if _starts_part(text, places, index)]
    most = min(_MOST_PARTS, 4 + _MOST_TOKENS_READ // (len(ids) + 1))
    firsts = firsts[:: -(-len(firsts) // most) or 1]
    parts = list(zip(firsts, [*firsts[1:], len(ids)], strict=False))
    if not parts:
        return []
    part_of = np.repeat(np.arange(len(parts)), [end - first for first, end in parts])
    is_kept = part_of != np.arange(-1, len(parts))[:, None]  # (the whole text, then one for each part; tokens)
    copies = np.broadcast_to(np.array(ids, np.int32), is_kept.shape)[is_kept]
    whole, *without = log_odds(Tokens(copies, np.append(0, is_kept.sum(axis=1).cumsum()))).tolist()
    spans = []
    for (first, last), remaining in zip(parts, without, strict=True):
        start, end = places[first][0], max(end for _, end in places[first:last])
        spans.append(Span(start=start, end=end, text=text[start:end], weight=whole - remaining))
    return spans


def cut_at_spans(text: str, spans: list[Span]) -> list[tuple[str, float]]:
    """The whole text in pieces, each with a weight from -1 to 1 relative to the strongest span."""
    strongest = max((abs(span["weight"]) for span in spans), default=0) or 1
    pieces, done = [], 0
    for span in spans:
        pieces += [(text[done : span["start"]], 0.0), (span["text"], span["weight"] / strongest)]
        done = span["end"]
    return [(piece, weight) for piece, weight in [*pieces, (text[done:], 0.0)] if piece]


def _starts_part(text: str, places: list[tuple[int, int]], index: int) -> bool:
    """Tokens that share a character stay together, and so do the pieces of a word in a spaced script."""
    if index == 0:
        return True
    start, previous_end = places[index][0], places[index - 1][1]
    joint = text[start - 1 : start + 1]
    return start > previous_end or (start == previous_end and not (joint.isalnum() and max(joint) < "\u2000"))
