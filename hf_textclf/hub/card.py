"""The model card."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from ..spec import score_tables
from ..spec.limits import WHOLE_TEXT
from ..storage.checkpoint import CARD, CONFUSION, Checkpoint
from ..support.log import printable
from .confusion import confusion_svg
from .licenses import inherited_license

LOWEST_TRANSFORMERS = "4.57.1"  # that tests/models/test_remote_code.py loads a model with
_LABELS_IN_TITLE = 4
_SETTINGS = (
    "preset tokens optimizer learning_rate batch_size epochs dropout token_dropout ngrams refit teacher "
    "target_precision seed"
)


def card_files(checkpoint: Checkpoint) -> dict[str, bytes]:
    """The card and its picture."""
    scores = checkpoint.report.scores or {}
    picture = {CONFUSION: confusion_svg(scores).encode()} if "confusion" in scores else {}
    return {CARD: _model_card(checkpoint).encode(), **picture}


def _model_card(checkpoint: Checkpoint) -> str:
    network, report = checkpoint.network, checkpoint.report
    scores, sources, title = report.scores, report.sources, _title(checkpoint)
    results = [
        EvalResult(
            task_type="text-classification",
            dataset_type=report.dataset or "custom",
            dataset_name=report.dataset or "The author's own data",
            dataset_split=report.split,
            metric_type=metric,
            metric_name=score_tables.METRIC_NAMES[metric],
            metric_value=round(value, 4),
        )
        for metric, value in score_tables.headlines(scores or {}).items()
    ]
    on_hub = [source.source for source in sources if "/" in source.source]
    data = ModelCardData(
        language=list(report.languages) or None,
        license=inherited_license(sources),
        pipeline_tag="text-classification",
        library_name="transformers",
        tags=["hf-textclf", network.model_type, "custom_code"],
        base_model=on_hub if len(on_hub) > 1 else next(iter(on_hub), None),
        datasets=[report.dataset] if report.dataset else None,
        model_name=title,
        eval_results=results or None,
        widget=_widget(report.examples),
    )
    shape = ["vocab_size", "embedding_size", *network.own_fields(), "pooling"]
    settings = {name: getattr(network, name) for name in shape}
    settings |= {name: getattr(report.options, name, None) for name in _SETTINGS.split()}
    settings["epochs"] = len(report.history) or None  # training may stop before those planned
    card = ModelCard.from_template(
        data,
        template_str=Path(__file__).with_name("card.md.jinja").read_text("utf-8"),
        title=as_markdown(title),
        network=network.title,
        report=report,
        label_set=checkpoint.labels,
        labels=", ".join(map(as_markdown, checkpoint.labels.names)),
        placeholder="ここに文章を入力してください" if "ja" in report.languages else "Your text here",
        mecab=checkpoint.mecab,
        checks_texts=network.token_evidence,
        lowest_transformers=LOWEST_TRANSFORMERS,
        max_length=network.max_length if network.max_length < WHOLE_TEXT else None,
        scored_on=scores and score_tables.scored_on(report),
        headlines=scores and markdown_table(score_tables.headline_rows({"this model": scores, **report.baselines})),
        classes=scores and markdown_table(score_tables.class_rows(scores)),
        remarks=scores and " ".join(score_tables.remarks(scores)),
        confusion=scores and "confusion" in scores and CONFUSION,
        settings=markdown_table([["setting", "value"], *([k, str(v)] for k, v in settings.items() if v is not None)]),
    )
    return str(card)


def _title(checkpoint: Checkpoint) -> str:
    names, languages = checkpoint.labels.names, " and ".join(checkpoint.report.language_names)
    shown = [" ".join(name.split())[:30] for name in names[:_LABELS_IN_TITLE]]
    rest = f" and {len(names) - len(shown):,} more" * (len(names) > len(shown))
    return f"{languages + ' text' if languages else 'Text'} classifier for {', '.join(shown)}{rest}"


def card_for_repo(text: str, repo_id: str, examples: Sequence[str] = (), license: str | None = None) -> ModelCard:
    """A saved card, edits and all, with its snippets naming the repo."""
    if text.count("---") < 2:
        raise ValueError("the card has lost its front matter")
    card = ModelCard(re.sub('^model_id = ".*', lambda _: f'model_id = "{repo_id}"', text, flags=re.MULTILINE))
    if examples:
        card.data["widget"] = _widget(examples)
    if license:
        card.data["license"] = license
    return card


def _widget(examples: Sequence[str]) -> list[dict[str, Any]] | None:
    # On one line each: a line of dashes inside a text would end the card's front matter.
    return [{"text": " ".join(text.split())} for text in examples] or None


def as_markdown(text: str) -> str:
    """Users' text with nothing left in it that Markdown or HTML would act on."""
    plain = " ".join(printable(text).split())
    return re.sub(
        r"[!#$&*:<>@\[\\\]`{|}~]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", lambda found: f"&#{ord(found[0])};", plain
    )


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = ("| " + " | ".join(map(as_markdown, row)) + " |" for row in rows)
    return "\n".join([header, "|---" + "|--:" * (len(rows[0]) - 1) + "|", *body])
