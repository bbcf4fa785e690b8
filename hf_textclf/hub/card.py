"""The model card."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from ..evaluation import tables
from ..limits import WHOLE_TEXT
from ..log import printable
from ..runtime.checkpoint import Checkpoint

CONFUSION = "confusion.svg"
_NETWORKS = {"text-cnn": "CNN", "text-lstm": "LSTM", "text-cnn-lstm": "CNN-LSTM"}
_SETTINGS = (
    "preset tokens optimizer learning_rate batch_size epochs dropout token_dropout ngrams refit teacher "
    "target_precision seed"
)


def model_card(checkpoint: Checkpoint) -> str:
    config, report = checkpoint.config, checkpoint.report or {}
    scores, table, options = report.get("scores"), report.get("table") or {}, report.get("options", {})
    title = f"{_NETWORKS[config['model_type']]} text classifier"
    results = [
        EvalResult(
            task_type="text-classification",
            dataset_type=report.get("dataset") or "custom",
            dataset_name=report.get("dataset") or "The author's own data",
            dataset_split=report["split"],
            metric_type=metric,
            metric_name=name,
            metric_value=round(scores[metric], 4),
        )
        for metric, name in tables.METRIC_NAMES.items()
        if scores and metric in scores
    ]
    data = ModelCardData(
        language=report.get("languages") or None,
        # The table's licence travels with its vectors. Only the author can license the rest.
        license=table.get("license") or "unknown",
        pipeline_tag="text-classification",
        library_name="transformers",
        tags=["hf-textclf", config["model_type"], "custom_code"],
        base_model=table["source"] if "/" in table.get("source", "") else None,
        datasets=[report["dataset"]] if report.get("dataset") else None,
        model_name=title,
        eval_results=results or None,
        widget=_widget(report.get("examples", ())),
    )
    shape = {
        name: config[name]
        for name in ("vocab_size", "embedding_size", "kernel_sizes", "num_filters", "lstm_size", "pooling")
        if name in config
    }
    settings = shape | {name: options[name] for name in _SETTINGS.split() if options.get(name) is not None}
    card = ModelCard.from_template(
        data,
        template_str=Path(__file__).with_name("card.md.jinja").read_text("utf-8"),
        title=title,
        config=config,
        report=report,
        table=table,
        mecab=checkpoint.mecab,
        is_cut=config["max_length"] < WHOLE_TEXT,
        labels=", ".join(map(as_markdown, checkpoint.labels)),
        scored_on=scores and tables.scored_on(report),
        headlines=scores and markdown_table(tables.headline_rows({"this model": scores, **report["baselines"]})),
        classes=scores and markdown_table(tables.class_rows(scores)),
        remarks=scores and " ".join(tables.remarks(scores)),
        confusion=scores and "confusion" in scores and CONFUSION,
        settings=markdown_table([["setting", "value"], *([name, str(value)] for name, value in settings.items())]),
    )
    return str(card)


def card_for_repo(text: str, repo_id: str, examples: Sequence[str] = (), license: str | None = None) -> str:
    """A saved card, edits and all, with its snippets naming the repo."""
    if text.count("---") < 2:
        raise ValueError("the card has lost its front matter")
    card = ModelCard(re.sub('^model_id = ".*', lambda _: f'model_id = "{repo_id}"', text, flags=re.MULTILINE))
    if examples:
        card.data["widget"] = _widget(examples)
    if license:
        card.data["license"] = license
    return str(card)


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
