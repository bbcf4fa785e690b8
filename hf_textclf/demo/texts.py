"""What the page makes of one text."""

import time
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

from ..runtime.answers import Answers
from ..runtime.classifier import TextClassifier
from ..runtime.engine import CutTexts
from ..spec.errors import TextClfError
from ..spec.labels import ILLEGIBLE
from ..support.log import silenced
from ..vocabulary.scripts import language_of

MAX_CHARACTERS = 20_000
_LIKELY = 0.5


def answer(name: str, model: TextClassifier, text: str) -> dict[str, Any]:
    """`label` is what `predict` gives. The page shows "unsure" instead whenever there is a `doubt`."""
    if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
        raise TextClfError(f"The limit here is {MAX_CHARACTERS:,} characters. Shorten the text.")
    start, cuts = time.perf_counter(), CutTexts(model.max_length)
    answers = model.answer([text], cuts)
    milliseconds = 1000 * (time.perf_counter() - start)
    with silenced():
        doubt, spans = _doubt(model, text, answers), model.explain(text)
    return {
        "model": name,
        "label": answers.labels()[0],
        "score": answers.likeliest()[0]["score"],
        "unsure": bool(answers.best[0] < 0),
        "doubt": doubt,
        "cut": any(cuts.counts),
        "probabilities": {entry["label"]: entry["score"] for entry in answers.ranked(None)[0]},
        "spans": spans,
        "milliseconds": milliseconds,
    }


def foreign_share(model: TextClassifier, texts: Sequence[str]) -> float:
    """Of the texts that are Japanese or English, those in a language that the model was not trained on."""
    known, found = model.checkpoint.report.languages, list(filter(None, map(language_of, texts)))
    return sum(language not in known for language in found) / len(found) if known and found else 0


def _doubt(model: TextClassifier, text: str, answers: Answers) -> str | None:
    if foreign_share(model, [text]):
        return "foreign"
    if answers.best[0] == ILLEGIBLE or not any(map(str.isalnum, text)):
        return "illegible"
    if model.familiarity([text])[0] < 0:
        return "unfamiliar"
    is_spread = not answers.label_set.several and answers.probabilities.max() < _LIKELY
    return "undecided" if answers.best[0] < 0 or is_spread else None


def best_examples(model: TextClassifier, texts: Sequence[str], most: int = 4) -> list[str]:
    """Those that the model is most at home with, each with another answer, and in each of its languages."""
    texts = [text for text in texts if not foreign_share(model, [text])]
    texts = [text for text in texts if not _doubt(model, text, model.answer([text]))] or texts
    by_answer: dict[str, str] = {}
    for _, text in sorted(zip(model.familiarity(texts), texts, strict=True), reverse=True):
        by_answer.setdefault(str(model.predict([text])[0]), text)
    found = list(by_answer.values())
    by_language = ([text for text in found if language_of(text) == code] for code in ("ja", "en"))
    return list(filter(None, chain.from_iterable(zip_longest(*by_language))))[:most]
