"""The page's HTML. Every text and label passes through `escape`."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from ..runtime.classifier import TextClassifier
from ..runtime.explaining import cut_at_spans
from ..spec import score_tables

Words = Mapping[str, str]
_LABELS_SHOWN = 5


def heading(words: Words) -> str:
    return f'<header class="top"><h1>{words["title"]}</h1><p>{words["tagline"]}</p></header>'


def note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def answer_cards(text: str, answers: Sequence[Mapping[str, Any]], words: Words) -> str:
    cards = []
    for answer in answers:
        label = answer["label"]
        verdict = (
            words["unsure"]
            if answer["unsure"]
            else label
            if isinstance(label, str)
            else ", ".join(label) or words["no_tag"]
        )
        bars = "".join(
            f"<span>{escape(name)}</span>"
            f'<span class="track"><span style="width:{score:.1%}"></span></span><span>{score:.0%}</span>'
            for name, score in list(answer["probabilities"].items())[:_LABELS_SHOWN]
        )
        reasons = "".join(_highlighted(piece, weight) for piece, weight in cut_at_spans(text, answer["spans"]))
        cards.append(
            _card(
                answer["model"],
                f"{answer['milliseconds']:.2f} ms",
                f'<div class="verdict{" unsure" * answer["unsure"]}">{escape(verdict)}</div>'
                f'<div class="bars">{bars}</div><div class="reasons">{reasons}</div>',
            )
        )
    return f'<div class="cards">{"".join(cards)}</div>{note(words["legend"])}'


def score_cards(models: Mapping[str, TextClassifier], words: Words) -> str:
    cards = []
    for name, model in models.items():
        if scores := (report := model.checkpoint.report).scores:
            headlines = score_tables.headline_rows({"this model": scores, **report.baselines})
            body = _table(headlines, words, range(4)) + _table(
                score_tables.class_rows(scores), words, (0, len(scores["classes"]) + 1, len(scores["classes"]) + 2)
            )
            cards.append(_card(name, words[report.split].format(scores["rows"]), body))
        else:
            cards.append(_card(name, "", note(words["no_scores"])))
    return f'<div class="cards">{"".join(cards)}</div>'


def _card(title: str, aside: str, body: str) -> str:
    return f'<section class="card"><div class="title"><b>{escape(title)}</b><span>{aside}</span></div>{body}</section>'


def _highlighted(piece: str, weight: float) -> str:
    if abs(weight) < 0.1:
        return escape(piece)
    colour = "249 115 22" if weight > 0 else "59 130 246"
    return f'<mark style="background:rgb({colour} / {0.6 * abs(weight):.2f})">{escape(piece)}</mark>'


def _table(rows: score_tables.Rows, words: Words, translated: Sequence[int]) -> str:
    lines = (
        "".join(f"<td>{escape(words.get(cell, cell) if index in translated else cell)}</td>" for cell in row)
        for index, row in enumerate(rows)
    )
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
